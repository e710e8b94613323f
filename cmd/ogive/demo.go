package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/ogive-project/ogive/cmd/internal/dataset"
	"github.com/ogive-project/ogive/cmd/internal/render"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/schemas/datafile"
	"github.com/ogive-project/ogive/stream/client"
)

// exhibit is a model of the demo.
type exhibit struct {
	name, story string
	csv         []byte
	spec        schemas.Spec
	// The demo waits for a fit after firstStop rows, and each time they have grown fourfold.
	firstStop int
	questions []schemas.Query
	// With --keep, this share of the rows is held back, to arrive one at a time at this pace.
	heldBack float64
	pace     time.Duration

	rows *schemas.Table
	sent int
}

// leastRows is enough for two versions.
const leastRows = 500

func flightsExhibit() *exhibit {
	flight := func(departure float64, more ...schemas.Field) schemas.Query {
		return schemas.Query{Row: append(schemas.Row{
			schemas.TextField("carrier", "UA"), schemas.TextField("origin", "EWR"), schemas.TextField("dest", "IAH"),
			schemas.NumberField("distance", 1400), schemas.NumberField("dep_delay", departure),
			schemas.TextField("scheduled", "2013-10-04T17:00"),
		}, more...)}
	}
	return &exhibit{
		name: "delay", story: "How many minutes late will a flight from New York arrive?", csv: dataset.Flights,
		spec: schemas.Spec{
			Target: schemas.Names{"arr_delay"}, Time: "scheduled", TimeZone: "America/New_York",
			RefitEvery: schemas.Duration(time.Minute), AlertTail: "upper",
		},
		firstStop: 350, heldBack: 0.2, pace: 250 * time.Millisecond,
		questions: []schemas.Query{flight(0), flight(45, schemas.NumberField("arr_delay", 60))},
	}
}

func weatherExhibit() *exhibit {
	return &exhibit{
		name: "weather", story: "How do temperature and humidity move together at JFK airport?", csv: dataset.Weather,
		spec: schemas.Spec{
			Target: schemas.Names{"temp", "humid"}, Time: "time", TimeZone: "America/New_York",
			RefitEvery: schemas.Duration(10 * time.Minute), Calibration: "index", // so that the console has an index to plot
		},
		// The first fit needs nearly a whole year to learn the seasons.
		firstStop: 10_000, heldBack: 0.025, pace: 4 * time.Second,
		questions: []schemas.Query{{
			Row:       schemas.Row{schemas.TextField("time", "2013-07-18T15:00"), schemas.NumberField("wind_dir", 180), schemas.NumberField("wind_speed", 12)},
			Rectangle: map[string]schemas.Interval{"temp": {Lo: 85, Hi: schemas.Everything.Hi}, "humid": {Lo: 60, Hi: schemas.Everything.Hi}},
		}},
	}
}

func demoCommand() *cobra.Command {
	var (
		n    node
		keep bool
		most int
	)
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Stream real flights through a temporary server, and ask about them",
		Long:  "Start a server on free ports and in a temporary folder, stream real flights through\nit, and show its updates and answers. The data are from " + dataset.Credit + ".",
		Example: `  ogive demo
  ogive demo --keep`,
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		Annotations:       map[string]string{drains: ""},
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if n.embedded.Dir, err = os.MkdirTemp("", "ogive-demo-"); err != nil {
				return err
			}
			defer os.RemoveAll(n.embedded.Dir)
			defer n.close()
			if n.stream.Prefix = schemas.DefaultPrefix; !keep {
				n.web.Address = "off"
			}
			if err := n.start(cmd.Context(), slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))); err != nil {
				return err
			}
			if keep {
				return stopped(cmd.Context(), keepDemo(cmd.Context(), &n, most))
			}
			if err := flightsExhibit().show(cmd.Context(), n.service.Client(), most, 1); err != nil {
				return err
			}
			fmt.Printf("\nData: %s.\nNext: \"ogive demo --keep\" stays up with a live console, and \"ogive serve\" takes your own rows.\n", dataset.Credit)
			return nil
		},
	}
	cmd.Flags().BoolVar(&keep, "keep", false, "stay up with the console, the flights and a pair of weather targets")
	cmd.Flags().IntVar(&most, "rows", 20_000, "stream at most `N` rows to a model, and at least 500")
	cmd.Flags().StringVar(&n.embedded.Listen, "listen", "127.0.0.1:0", "loopback `ADDRESS` of NATS")
	cmd.Flags().StringVar(&n.web.Address, "http", "127.0.0.1:0", "loopback `ADDRESS` of the console")
	return cmd
}

// keepDemo shows both models, and then feeds them slowly until ctx ends.
func keepDemo(ctx context.Context, n *node, most int) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return n.serve(ctx) })
	group.Go(func() error {
		c, exhibits := n.service.Client(), []*exhibit{flightsExhibit(), weatherExhibit()}
		for _, e := range exhibits {
			if err := e.show(ctx, c, most, 1-e.heldBack); err != nil {
				return err
			}
			fmt.Println()
		}
		fmt.Printf("Data: %s.\nMore rows keep arriving. Open the console, or try this, and press Ctrl-C to stop:\n  ogive query delay dep_delay=20 --server %s\n", dataset.Credit, n.natsURL)
		n.announce()
		for _, e := range exhibits {
			group.Go(func() error { return e.feed(ctx, c) })
		}
		return nil
	})
	return group.Wait()
}

// show streams a share of the first rows, prints each version that it waits for, and asks its questions.
func (e *exhibit) show(ctx context.Context, c *client.Client, most int, share float64) (err error) {
	if e.rows, err = datafile.Parse(e.name, e.csv, datafile.Options{}.For(e.spec)); err != nil {
		return err
	}
	e.rows = e.rows.Slice(0, min(e.rows.Rows, max(most, leastRows)))
	if _, err := c.Create(ctx, e.name, e.spec); err != nil {
		return err
	}
	fmt.Printf("%s\nPublishing to %s; the model refits in the background.\n\n", e.story, schemas.Subjects{Prefix: schemas.DefaultPrefix}.Observe(e.name))
	last := int(share * float64(e.rows.Rows))
	for stop := e.firstStop; e.sent < last; stop *= 4 {
		if err := e.send(ctx, c, min(stop, last)); err != nil {
			return err
		}
		info, err := refitAndWait(ctx, c, e.name)
		if err != nil {
			return err
		}
		fmt.Println("  " + render.Progress(info))
	}
	for _, q := range e.questions {
		q.Grid = render.PlotGrid
		reply, err := c.Query(ctx, e.name, &q)
		if err != nil {
			return err
		}
		fmt.Println()
		render.Question{Query: &q, Targets: e.spec.Target}.Answer(os.Stdout, reply)
	}
	return nil
}

// send publishes the rows that are left of the first n.
func (e *exhibit) send(ctx context.Context, c *client.Client, n int) error {
	from := e.sent
	e.sent = n
	return c.ObserveTable(ctx, e.name, e.rows.Slice(from, n))
}

func (e *exhibit) feed(ctx context.Context, c *client.Client) (err error) {
	for tick := time.Tick(e.pace); err == nil && e.sent < e.rows.Rows; {
		select {
		case <-tick:
			err = e.send(ctx, c, e.sent+1)
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}
