//go:build unix

package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/ogive-project/ogive/schemas"
)

func init() {
	b := new(eventsBench)
	cmd := b.command("events OGIVE", "Measure the CPU that alerts and HTTP event streams cost the binary OGIVE", b.run)
	cmd.Flags().IntVar(&b.rows, "rows", 30_000, "live rows")
	cmd.Flags().IntVar(&b.streams, "streams", 256, "open event streams")
}

type eventsBench struct {
	serviceBench
	streams int
}

const (
	// eventsFitRows is the size of the model that scores the rows.
	eventsFitRows = 2000
	// spikeInterval is the rows from one spike to the next. It lets each incident
	// resolve, so that 30,000 rows give about 2,700 alerts.
	spikeInterval = 22
	// eventsAlertRate is so low that the rows without spikes open no incident.
	eventsAlertRate = 1e-6
	// eventsRounds are averaged, since one takes only about ten ticks of the CPU clock.
	eventsRounds = 8
)

func (b *eventsBench) run(ctx context.Context) ([]*table, error) {
	data, err := simulatedRows(b.folder, eventsFitRows+b.rows)
	if err != nil {
		return nil, err
	}
	history, steady := data[0].Slice(0, eventsFitRows), data[0].Slice(eventsFitRows, data[0].Rows)
	spiky := &schemas.Table{Rows: steady.Rows, Columns: slices.Clone(steady.Columns)}
	y := schemas.Column{Name: "y"} // a new column, since the old one also holds its values' spellings
	for i, value := range steady.Find("y").Numbers {
		if (i+1)%spikeInterval == 0 {
			value += 1000
		}
		y.Append(schemas.NumberValue(value))
	}
	*spiky.Find("y") = y
	cases := []struct {
		name    string
		rows    *schemas.Table
		streams int
		plain   bool
	}{
		{"Steady rows", steady, 0, false}, {"With spikes", spiky, 0, false},
		{"With spikes and streams", spiky, b.streams, false}, {"With spikes and streams that refuse gzip", spiky, b.streams, true},
	}
	spec := serviceSpec(1)
	spec.AlertTail, spec.AlertRate, spec.RefitRows = "upper", eventsAlertRate, math.MaxInt32
	spec.By = schemas.Names{schemas.None} // with a key, an entity's spikes would often share an incident
	alerts, cpu := make([]int, len(cases)), make([]float64, len(cases))
	for run := range eventsRounds * len(cases) {
		k, model := run%len(cases), fmt.Sprint("events", run)
		if err := cmp.Or(b.load(ctx, model, spec, history), b.hold(ctx, model)); err != nil {
			return nil, err
		}
		n, seconds, err := b.timeEvents(ctx, model, cases[k].rows, cases[k].streams, cases[k].plain)
		if err := cmp.Or(err, b.client.Delete(ctx, model)); err != nil {
			return nil, err
		}
		alerts[k], cpu[k] = n, cpu[k]+seconds/eventsRounds
	}
	figures := newTable(fmt.Sprint(b.rows, " rows"), "Alerts", "Event streams", "CPU s", "× the first")
	for k, c := range cases {
		figures.add(c.name, fmt.Sprint(alerts[k]), fmt.Sprint(c.streams), figure(cpu[k], 2), figure(cpu[k]/cpu[0], 2))
	}
	return []*table{figures}, nil
}

// timeEvents sends the rows, and returns the server's CPU seconds until every stream
// has every event. A row with no target comes last, and its event marks the end.
func (b *eventsBench) timeEvents(ctx context.Context, model string, rows *schemas.Table, streams int, plain bool) (alerts int, cpu float64, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var readers errgroup.Group
	counts := make([]int, streams)
	for k := range streams {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, b.server.http+"/v1/events?model="+model, nil) // the URL is the server's own
		if plain {                                                                                                  // by default Go's client takes gzip, as browsers do
			request.Header.Set("Accept-Encoding", "identity")
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return 0, 0, err
		}
		defer response.Body.Close()
		readers.Go(func() error {
			lines := bufio.NewScanner(response.Body)
			lines.Buffer(make([]byte, 256<<10), 1<<20)
			for lines.Scan() {
				if bytes.Equal(lines.Bytes(), []byte("event: alert")) {
					counts[k]++
				} else if bytes.Equal(lines.Bytes(), []byte("event: rejected")) {
					return nil
				}
			}
			return fmt.Errorf("an event stream ended early: %s, %v", response.Status, lines.Err())
		})
	}
	events, err := b.nc.SubscribeSync(schemas.Subjects{Prefix: schemas.DefaultPrefix}.Event(model, "*"))
	if err != nil {
		return 0, 0, err
	}
	defer events.Unsubscribe()
	cpu, err = b.server.cpuOf(ctx, func() error {
		if err := cmp.Or(b.client.ObserveTable(ctx, model, rows), b.client.Observe(ctx, model, schemas.Row{})); err != nil {
			return err
		}
		for {
			m, err := events.NextMsgWithContext(ctx)
			if err != nil {
				return err
			}
			switch schemas.LastToken(m.Subject) {
			case schemas.EventAlert:
				alerts++
			case schemas.EventRejected:
				return readers.Wait()
			}
		}
	})
	if err == nil && slices.ContainsFunc(counts, func(n int) bool { return n != alerts }) {
		err = fmt.Errorf("there were %d alerts, and the streams got from %d to %d", alerts, slices.Min(counts), slices.Max(counts))
	}
	return alerts, cpu, err
}
