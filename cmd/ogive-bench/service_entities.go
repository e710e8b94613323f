//go:build unix

package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/ogive-project/ogive/schemas"
)

func init() {
	b := new(entitiesBench)
	cmd := b.command("entities OGIVE", "Time forecasts and scored ingest, and measure memory, with many hourly entities on the binary OGIVE", b.run)
	cmd.Flags().IntVar(&b.keys, "keys", 10_000, "entities")
	cmd.Flags().IntVar(&b.hours, "hours", 400, "hours of history of each")
	cmd.Flags().IntVar(&b.rows, "rows", 500_000, "live rows whose ingest is timed")
	cmd.Flags().DurationVar(&b.span, "span", 2*time.Second, "time to ask for forecasts")
}

type entitiesBench struct {
	serviceBench
	keys, hours int
}

const (
	panelModel = "panel"
	// forecastSteps is the horizon of the forecasts that are timed.
	forecastSteps = 48
	// firstFitHours is the history of the first fit. Later rows extend it in the state.
	firstFitHours = 72
	// mostHours keeps the times of one entity's rows within the years that are accepted.
	mostHours = 1_000_000
)

// hourlyRows returns rows from..to of a panel that has a row for each of so many
// hosts in each hour. A host has its own size and phase, and a daily season.
func hourlyRows(hosts, from, to int) *schemas.Table {
	const start = 1_767_225_600 // 2026-01-01, in Unix seconds
	rng, t := rand.New(rand.NewPCG(uint64(from), 0)), new(schemas.Table)
	for i := from; i < to; i++ {
		host, hour := i%hosts, i/hosts
		level := float64(10+host%90) * (1 + 0.3*math.Sin(2*math.Pi*float64(hour+host)/24))
		t.Append(schemas.Row{
			schemas.NumberField("at", float64(start+3600*hour)), schemas.TextField("host", fmt.Sprint("h", host)),
			schemas.NumberField("y", level*math.Exp(0.05*rng.NormFloat64())),
		})
	}
	return t
}

func (b *entitiesBench) run(ctx context.Context) ([]*table, error) {
	ingest := newTable("Ingest", "Rows/s", "× the first", "Server CPU, µs a row", "Share scored", "Scores published")
	plain := schemas.Spec{Target: schemas.Names{"y"}, Time: "at", By: schemas.Names{schemas.None}, Horizon: new(0), Scores: true}
	if err := b.load(ctx, "plain", plain, hourlyRows(1, 0, 20_000)); err != nil {
		return nil, err
	}
	first, err := b.timeScoredIngest(ctx, ingest, "One entity, no history", "plain", hourlyRows(1, 20_000, 20_000+min(b.rows, mostHours)), 0)
	if err = cmp.Or(err, b.client.Delete(ctx, "plain")); err != nil {
		return nil, err
	}

	notef("importing %d hours of %d entities", b.hours, b.keys)
	importCPU, err := b.server.cpuOf(ctx, func() error { return b.importPanel(ctx) })
	if err != nil {
		return nil, err
	}
	live := hourlyRows(b.keys, b.keys*b.hours, b.keys*b.hours+b.rows)
	if _, err := b.timeScoredIngest(ctx, ingest, fmt.Sprint(b.keys, " entities"), panelModel, live, first); err != nil {
		return nil, err
	}
	if _, err := b.client.RefitAndWait(ctx, panelModel, nil); err != nil {
		return nil, err
	}
	forecasts, err := b.timeForecasts(ctx)
	if err != nil {
		return []*table{ingest}, err
	}
	state, err := b.measureState(ctx, b.hours+(b.rows+b.keys-1)/b.keys, importCPU)
	return []*table{ingest, forecasts, state}, err
}

// importPanel holds the model between its first fit and its last, so that the
// import is not slowed by a refit for each tenth of a window.
func (b *entitiesBench) importPanel(ctx context.Context) error {
	spec := schemas.Spec{Target: schemas.Names{"y"}, Time: "at", By: schemas.Names{"host"}, Horizon: new(forecastSteps), Scores: true}
	first := min(b.hours, firstFitHours)
	err := cmp.Or(b.load(ctx, panelModel, spec, hourlyRows(b.keys, 0, b.keys*first)), b.hold(ctx, panelModel))
	for hour := first; hour < b.hours && err == nil; hour++ {
		err = b.client.Import(ctx, panelModel, "start", int64(b.keys*hour), hourlyRows(b.keys, b.keys*hour, b.keys*(hour+1)))
	}
	return cmp.Or(err, failure(b.client.Release(ctx, panelModel)), failure(b.client.RefitAndWait(ctx, panelModel, nil)))
}

// timeScoredIngest returns the rows a second that are counted, while the model goes
// on being refitted as it would by default.
func (b *entitiesBench) timeScoredIngest(ctx context.Context, figures *table, label, model string, rows *schemas.Table, first float64) (float64, error) {
	bodies, subjects := encodeBatches(schemas.MessagePack, rows, ingestBatch), schemas.Subjects{Prefix: schemas.DefaultPrefix}
	var published atomic.Int64
	scores, err := b.nc.Subscribe(subjects.Score(model), func(m *nats.Msg) { published.Add(int64(bytes.Count(m.Data, []byte(`"row":`)))) })
	if err != nil {
		return 0, err
	}
	defer scores.Unsubscribe()
	var info *schemas.Info
	send, start := b.toStream(ctx, subjects.Observe(model), schemas.MessagePack, bodies), time.Now()
	cpu, err := b.server.cpuOf(ctx, func() (err error) {
		for i := 0; i < len(bodies) && err == nil; i++ {
			err = send(i)
		}
		if err == nil {
			info, err = b.client.AwaitRows(ctx, model, nil)
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	sent := float64(len(bodies) * ingestBatch)
	rate := sent / time.Since(start).Seconds()
	figures.add(label, figure(rate, 3), figure(rate/cmp.Or(first, rate), 2), figure(1e6*cpu/sent, 2), figure(info.Scores.Share, 2), fmt.Sprint(published.Load()))
	return rate, nil
}

func (b *entitiesBench) forecastQuery(host int) *schemas.Query {
	return &schemas.Query{Row: schemas.Row{schemas.TextField("host", fmt.Sprint("h", host%b.keys))}, Horizon: forecastSteps}
}

func (b *entitiesBench) timeForecasts(ctx context.Context) (*table, error) {
	queries := make([]*schemas.Query, distinctQueries)
	for i := range queries {
		queries[i] = b.forecastQuery(i)
	}
	return b.besideEcho(func(figures *table) error {
		return b.timeQuery(ctx, figures, panelModel, queries, fmt.Sprint("A forecast of ", forecastSteps, " steps"), lasting(b.span))
	})
}

// measureState sends a row for every entity, hour after hour, and times how soon a
// second process forecasts from the last of them. Then it reads both processes' memory.
func (b *entitiesBench) measureState(ctx context.Context, hour int, importCPU float64) (*table, error) {
	replica, err := serve(ctx, b.binary, "--server", b.server.nats, "--roles", "query")
	if err != nil {
		return nil, err
	}
	defer replica.stop(syscall.SIGTERM)
	query, _ := schemas.JSON.Marshal(b.forecastQuery(b.keys - 1)) // it holds only finite numbers
	var delays []float64
	for end := hour + 10; hour < end; hour++ {
		rows := hourlyRows(b.keys, b.keys*hour, b.keys*(hour+1))
		if err := b.client.ObserveTable(ctx, panelModel, rows); err != nil {
			return nil, err
		}
		next := time.Unix(int64(rows.Find("at").Numbers[0]), 0).Add(time.Hour).UTC().Format(time.RFC3339)
		start := time.Now()
		for reply := []byte(nil); !bytes.Contains(reply, []byte(`"times":["`+next)); time.Sleep(5 * time.Millisecond) {
			if reply, err = replica.call(ctx, "/v1/models/"+panelModel+"/query", schemas.JSON, query); err != nil {
				return nil, err
			} else if time.Since(start) > time.Minute {
				return nil, fmt.Errorf("the replica's forecast does not start at %s: %.200s", next, reply)
			}
		}
		delays = append(delays, 1e3*time.Since(start).Seconds())
	}
	all, err := b.server.metrics(ctx)
	queryOnly, replicaErr := replica.metrics(ctx)
	figures := newTable(fmt.Sprint(b.keys, " entities"), "Import and fits, CPU s", "The whole run, CPU s", "Row to a replica's forecast, median ms", "Worst ms", "Resident MB, all roles and NATS", "Resident MB, the replica")
	figures.add(fmt.Sprint(hour, " hours"), figure(importCPU, 3), figure(all[cpuSeconds], 3), figure(median(delays), 2), figure(slices.Max(delays), 2), figure(all[residentBytes]/1e6, 3), figure(queryOnly[residentBytes]/1e6, 3))
	return figures, cmp.Or(err, replicaErr)
}
