package main

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strconv"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/online"
	"github.com/ogive-project/ogive/online/backtest"
	"github.com/ogive-project/ogive/schemas"
)

// servingLoop returns a loop that serves a model of the given rows.
func servingLoop(ctx context.Context, spec schemas.Spec, rows *schemas.Table) (*online.Loop, online.Fitted, error) {
	loop, err := online.New(spec)
	if err != nil {
		return nil, online.Fitted{}, err
	}
	loop.Observe(online.Message{Rows: rows})
	fitted, err := loop.Fit(ctx, online.FitOptions{})
	if err == nil {
		loop.Serve(1, fitted, false)
	}
	return loop, fitted, err
}

// hourly gives rows a host and a time: every host has one row an hour. first is
// the number of rows that came before them.
func hourly(rows *schemas.Table, hosts, first int) *schemas.Table {
	host, at := schemas.Column{Name: "host"}, schemas.Column{Name: "at"}
	for i := first; i < first+rows.Rows; i++ {
		host.Append(schemas.Parse("h" + strconv.Itoa(i%hosts)))
		at.Append(schemas.NumberValue(float64(1_700_000_000 + 3600*(i/hosts))))
	}
	rows.Columns = append(rows.Columns, host, at)
	return rows
}

func studyLoopSpeed(ctx context.Context) (*table, error) {
	stream := newDriftStream(1, 10)
	loop, fitted, err := servingLoop(ctx, driftSpec, stream.draw(20_000))
	if err != nil {
		return nil, err
	}
	rows := stream.draw(50_000)
	figures := newTable("The loop alone, 10 features", "Figure")
	rate := func(name string, rows int, seconds float64) {
		figures.add(name, figure(float64(rows)/seconds, 3)+" rows per CPU second")
	}
	for _, c := range []struct {
		name string
		size int
		at   time.Time // rows that all come at one time are a flood
	}{{"1,000-row messages, a sample scored", 1000, time.Unix(1, 0)}, {"1,000-row messages, every row scored", 1000, time.Time{}}, {"Single rows", 1, time.Time{}}} {
		from := 0
		rate(c.name, c.size, perCall(time.Second, func() {
			loop.Observe(online.Message{Rows: rows.Slice(from, from+c.size), At: c.at})
			from = (from + c.size) % rows.Rows
		}))
	}
	seconds, scored, err := timeEntities(ctx, stream)
	if err != nil {
		return nil, err
	}
	rate("The same for 10,000 hourly entities, with every row's score", scored, seconds)

	var checkpoint []byte
	saving := perCall(time.Second/4, func() { checkpoint, err = loop.MarshalBinary() })
	restoring := perCall(time.Second/4, func() { _, err = online.Restore(checkpoint) })
	figures.add(fmt.Sprintf("Checkpoint of %d rows", loop.WindowRows()),
		fmt.Sprintf("%s MB, written in %s ms, read in %s ms", figure(float64(len(checkpoint))/1e6, 2), figure(1e3*saving, 2), figure(1e3*restoring, 2)))

	loops, before := make([]*online.Loop, 20), liveHeap()
	for k := 0; k < len(loops) && err == nil; k++ {
		if loops[k], err = online.New(driftSpec); err == nil {
			loops[k].Serve(1, fitted, false)
			loops[k].Observe(online.Message{Rows: rows.Slice(0, 2000)})
		}
	}
	figures.add("Memory of a loop of 2,000 rows, without its models", figure((liveHeap()-before)/1e3/float64(len(loops)), 2)+" kB")
	runtime.KeepAlive([]any{loops, loop, rows, checkpoint})
	if err != nil {
		return nil, err
	}
	// The learners that a fit chooses, and so both costs, vary from one stream to the next.
	ratios := make([]float64, 9)
	for i := range ratios {
		if ratios[i], err = backtestOverFit(ctx, newDriftStream(i+1, 10).draw(10_000)); err != nil {
			return nil, err
		}
	}
	figures.add(fmt.Sprintf("CPU of a backtest of 10,000 rows over one cold fit, median of %d streams", len(ratios)),
		fmt.Sprintf("%s (%s to %s)", figure(median(ratios), 2), figure(slices.Min(ratios), 2), figure(slices.Max(ratios), 2)))
	return figures, nil
}

// timeEntities returns the CPU time that some rows of many entities took.
func timeEntities(ctx context.Context, stream *driftStream) (seconds float64, rows int, err error) {
	const hosts, history, size, messages = 10_000, 300_000, 1000, 200
	spec := driftSpec
	spec.Time, spec.By, spec.Scores = "at", schemas.Names{"host"}, true
	loop, _, err := servingLoop(ctx, spec, hourly(stream.draw(history), hosts, 0))
	if err != nil {
		return 0, 0, err
	}
	tables := make([]*schemas.Table, messages)
	for k := range tables {
		tables[k] = hourly(stream.draw(size), hosts, history+k*size)
	}
	took, err := measure(func() error {
		for _, t := range tables {
			rows += len(loop.Observe(online.Message{Rows: t}).Scores)
		}
		return nil
	})
	return took.CPU, rows, err
}

func backtestOverFit(ctx context.Context, rows *schemas.Table) (float64, error) {
	fit, err := measure(func() error {
		_, err := batch.Fit(ctx, driftSpec, rows, batch.Options{})
		return err
	})
	if err != nil {
		return 0, err
	}
	replay, err := measure(func() error {
		b, err := backtest.New(driftSpec, backtest.Options{})
		if err == nil {
			_, err = b.Add(ctx, rows)
		}
		if err != nil {
			return err
		}
		_, err = b.Report()
		return err
	})
	return replay.CPU / fit.CPU, err
}

func studyLoopMemory(ctx context.Context) (*table, error) {
	figures := newTable("Rows", "Memory, MB", "Estimate, MB")
	spec, stream := driftSpec, newDriftStream(1, 10)
	spec.ID = schemas.Names{"id"}
	loop, _, err := servingLoop(ctx, spec, stream.draw(2000))
	if err != nil {
		return nil, err
	}
	before := liveHeap()
	for first := 0; first < 1_000_000; first += 1000 {
		rows := stream.draw(1000)
		ids := rows.Find("y")
		*ids = schemas.Column{Name: "id"}
		for i := range rows.Rows {
			ids.Append(schemas.Parse(strconv.Itoa(1234567890123450000 + first + i)))
		}
		loop.Observe(online.Message{Rows: rows})
	}
	figures.add(fmt.Sprintf("%d waiting, of 10 features", loop.Counts().Waiting), figure((liveHeap()-before)/1e6, 3), figure(float64(loop.Bytes())/1e6, 3))

	for _, c := range []struct{ rows, features int }{{2000, 10}, {100_000, 2}, {100_000, 10}, {20_000, 200}} {
		if loop, err = online.New(driftSpec); err != nil {
			return nil, err
		}
		loop.Observe(online.Message{Rows: newDriftStream(1, c.features).draw(c.rows)})
		peak := peakHeap(func() { _, err = loop.Fit(ctx, online.FitOptions{}) })
		if err != nil {
			return nil, err
		}
		figures.add(fmt.Sprintf("A refit of %d, of %d features", c.rows, c.features), figure(peak/1e6, 3), figure(float64(loop.FitBytes())/1e6, 3))
	}
	return figures, nil
}

// liveHeap is the bytes in use. The second collection empties the pools.
func liveHeap() float64 {
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// peakHeap is the most bytes that work has in use at any of many collections.
func peakHeap(work func()) (peak float64) {
	defer debug.SetGCPercent(debug.SetGCPercent(10))
	before, done := liveHeap(), make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	for sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}; ; {
		select {
		case <-done:
			return peak
		case <-time.After(2 * time.Millisecond):
			metrics.Read(sample)
			peak = max(peak, float64(sample[0].Value.Uint64())-before)
		}
	}
}
