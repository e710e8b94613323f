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

// demoModel is a model of the demo, with its rows and questions.
type demoModel struct {
	name, story string
	csv         []byte
	spec        schemas.Spec
	// The demo waits for a fit after firstStop rows, and each time they have grown fourfold.
	firstStop int
	questions []schemas.Query
	// This share of the rows is held back. With --keep they arrive one at a time, at this pace.
	heldBack float64
	pace     time.Duration

	rows *schemas.Table
	sent int
}

// leastRows is enough for two versions.
const leastRows = 500

func flightsDemo() *demoModel {
	flight := func(departure float64, more ...schemas.Field) schemas.Query {
		return schemas.Query{Row: append(schemas.Row{
			schemas.TextField("carrier", "UA"), schemas.TextField("origin", "EWR"), schemas.TextField("dest", "IAH"),
			schemas.NumberField("distance", 1400), schemas.NumberField("dep_delay", departure),
			schemas.TextField("scheduled", "2013-10-04T17:00"),
		}, more...)}
	}
	return &demoModel{
		name: "delay", story: "How many minutes late will a flight from New York arrive?", csv: dataset.Flights,
		spec: schemas.Spec{
			Target: schemas.Names{"arr_delay"}, Time: "scheduled", TimeZone: "America/New_York",
			RefitEvery: schemas.Duration(time.Minute), AlertTail: "upper",
		},
		firstStop: 350, heldBack: 0.2, pace: 250 * time.Millisecond,
		questions: []schemas.Query{flight(0), flight(45, schemas.NumberField("arr_delay", 60))},
	}
}

func temperatureDemo() *demoModel {
	return &demoModel{
		name: "temperature", story: "How warm will it be at JFK airport over the next two days?", csv: dataset.Weather,
		spec: schemas.Spec{
			Target: schemas.Names{"temp"}, Ignore: schemas.Names{"humid", "wind_dir", "wind_speed", "pressure"},
			Time: "time", TimeZone: "America/New_York", Horizon: new(48), RefitEvery: schemas.Duration(10 * time.Minute),
		},
		// The rows stop in the middle of July.
		firstStop: 10_000, heldBack: 0.45, pace: time.Second,
		questions: []schemas.Query{{Row: schemas.Row{}, Horizon: 48, Quantiles: render.FanLevels}},
	}
}

func weatherDemo() *demoModel {
	return &demoModel{
		name: "weather", story: "How do temperature and humidity move together at JFK airport?", csv: dataset.Weather,
		spec: schemas.Spec{
			Target: schemas.Names{"temp", "humid"}, Time: "time", TimeZone: "America/New_York",
			RefitEvery: schemas.Duration(10 * time.Minute), Horizon: new(0), Calibration: "index", // so that the console has an index to plot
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
		Short: "Stream real flights through a temporary server, and forecast the weather",
		Long:  "Start a server on free ports and in a temporary folder, stream real flights and weather\nthrough it, and show its updates, answers and a forecast. The data are from " + dataset.Credit + ".",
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
			flights := flightsDemo()
			flights.heldBack = 0
			if err := showAll(cmd.Context(), n.service.Client(), most, flights, temperatureDemo()); err != nil {
				return err
			}
			fmt.Printf("Data: %s.\nNext: \"ogive demo --keep\" stays up with a live console, and \"ogive serve\" takes your own rows.\n", dataset.Credit)
			return nil
		},
	}
	cmd.Flags().BoolVar(&keep, "keep", false, "stay up with the console, and add a pair of weather targets")
	cmd.Flags().IntVar(&most, "rows", 20_000, "stream at most `N` rows to a model, and at least 500")
	cmd.Flags().StringVar(&n.embedded.Listen, "listen", "127.0.0.1:0", "loopback `ADDRESS` of NATS")
	cmd.Flags().StringVar(&n.web.Address, "http", "127.0.0.1:0", "loopback `ADDRESS` of the console")
	return cmd
}

// keepDemo shows every model, and then feeds them slowly until ctx ends.
func keepDemo(ctx context.Context, n *node, most int) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return n.serve(ctx) })
	group.Go(func() error {
		c, demoModels := n.service.Client(), []*demoModel{flightsDemo(), temperatureDemo(), weatherDemo()}
		if err := showAll(ctx, c, most, demoModels...); err != nil {
			return err
		}
		fmt.Printf("Data: %s.\nMore rows keep arriving. Open the console, or try this, and press Ctrl-C to stop:\n  ogive query delay dep_delay=20 --server %s\n", dataset.Credit, n.natsURL)
		n.announce()
		for _, e := range demoModels {
			group.Go(func() error { return e.feed(ctx, c) })
		}
		return nil
	})
	return group.Wait()
}

func showAll(ctx context.Context, c *client.Client, most int, demoModels ...*demoModel) error {
	for _, e := range demoModels {
		if err := e.show(ctx, c, most); err != nil {
			return err
		}
		fmt.Println()
	}
	return nil
}

// show streams the rows that are not held back, prints each version that it waits for, and asks its questions.
func (e *demoModel) show(ctx context.Context, c *client.Client, most int) (err error) {
	if e.rows, err = datafile.Parse(e.name, e.csv, datafile.Options{}.For(e.spec)); err != nil {
		return err
	}
	e.rows = e.rows.Slice(0, min(e.rows.Rows, max(most, leastRows)))
	if _, err := c.Create(ctx, e.name, e.spec); err != nil {
		return err
	}
	fmt.Printf("%s\nPublishing to %s; the model refits in the background.\n\n", e.story, schemas.Subjects{Prefix: schemas.DefaultPrefix}.Observe(e.name))
	last := int((1 - e.heldBack) * float64(e.rows.Rows))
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
		if !q.WantsForecast() {
			q.Grid = render.PlotGrid
		}
		reply, err := c.Query(ctx, e.name, &q)
		if err != nil {
			return err
		}
		fmt.Println()
		if asked := (render.Question{Query: &q, Targets: e.spec.Target}); reply.Forecast != nil {
			past := e.rows.Find(e.spec.Target[0]).Dense(e.rows.Rows).Numbers[e.sent-render.FanPast : e.sent]
			asked.Fan(os.Stdout, past, reply.Forecast)
		} else {
			asked.Answer(os.Stdout, reply)
		}
	}
	return nil
}

// send publishes the rows that are left of the first n.
func (e *demoModel) send(ctx context.Context, c *client.Client, n int) error {
	from := e.sent
	e.sent = n
	return c.ObserveTable(ctx, e.name, e.rows.Slice(from, n))
}

func (e *demoModel) feed(ctx context.Context, c *client.Client) (err error) {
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
