//go:build unix

package main

import (
	"cmp"
	"context"
	"fmt"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ogive-project/ogive/schemas"
)

func init() {
	b := new(scaleBench)
	cmd := b.command("scale OGIVE", "Measure the memory and idle CPU of the binary OGIVE with many models", b.run)
	cmd.Long = cmd.Short + `. One process
has every role and embeds NATS, so the figures include the NATS server's.`
	cmd.Flags().IntVar(&b.models, "models", 1000, "models, each with ten features and the default spec")
	cmd.Flags().IntVar(&b.rows, "rows", 250, "rows of each model's first fit")
	cmd.Flags().DurationVar(&b.idle, "idle", time.Minute, "time to let the process settle, and then to watch it")
}

type scaleBench struct {
	serviceBench
	models  int
	idle    time.Duration
	figures *table
}

func (b *scaleBench) run(ctx context.Context) ([]*table, error) {
	const scored = 10
	data, err := simulatedRows(b.folder, b.rows+scored+b.models)
	if err != nil {
		return nil, err
	}
	b.figures = newTable(fmt.Sprint(b.models, " models"), "Wall s", "CPU, % of a core", "Resident MB at the end", "Goroutines")
	query := func(model string, i int) error {
		return failure(b.client.Query(ctx, model, &schemas.Query{Row: data[0].Row(i, nil)}))
	}
	rest := func() error {
		select {
		case <-ctx.Done():
		case <-time.After(b.idle):
		}
		return ctx.Err()
	}
	for _, phase := range []struct {
		name string
		work func() error
	}{
		{"Create, send rows and fit", b.each(func(model string, i int) error { return b.load(ctx, model, serviceSpec(1), data[0].Slice(i, i+b.rows)) })},
		{"Score more rows, refit and answer", b.each(func(model string, i int) error {
			err := b.client.ObserveTable(ctx, model, data[0].Slice(i+b.rows, i+b.rows+scored))
			return cmp.Or(err, failure(b.client.RefitAndWait(ctx, model, nil)), query(model, i))
		})},
		{"Settle", rest},
		{"Idle", rest},
		{"Restart after kill -9, and answer", func() error {
			b.stop(syscall.SIGKILL)
			if err := b.start(ctx); err != nil {
				return err
			}
			return b.each(query)()
		}},
	} {
		if err := b.phase(ctx, phase.name, phase.work); err != nil {
			return nil, fmt.Errorf("%s: %w", phase.name, err)
		}
	}
	return []*table{b.figures}, nil
}

func (b *scaleBench) each(work func(model string, i int) error) func() error {
	return func() error {
		var group errgroup.Group
		group.SetLimit(4)
		for i := range b.models {
			group.Go(func() error { return work(fmt.Sprint("m", i), i) })
		}
		return group.Wait()
	}
}

func (b *scaleBench) phase(ctx context.Context, name string, work func() error) error {
	notef("%s", name)
	before, err := b.server.metrics(ctx)
	start, server := time.Now(), b.server
	if err := cmp.Or(err, work()); err != nil {
		return err
	}
	wall := time.Since(start).Seconds()
	after, err := b.server.metrics(ctx)
	if b.server != server {
		before[cpuSeconds] = 0
	}
	b.figures.add(name, figure(wall, 2), figure(100*(after[cpuSeconds]-before[cpuSeconds])/wall, 2), figure(after[residentBytes]/1e6, 3), fmt.Sprint(after["go_goroutines"]))
	return err
}
