//go:build unix

package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/ogive-project/ogive/schemas"
)

const (
	ingestBatch = 1000
	ingestModel = "ingest"
	// bareSubject is that of a stream with default settings, which nothing reads.
	bareSubject = "bench.bare"
)

// ingestCase sends batches at a rate in rows a second, or with 0 as fast as they
// are acknowledged, to a model that is fitted and goes on being refitted.
type ingestCase struct {
	targets  int
	encoding schemas.Encoding
	http     bool
	rate     float64
}

var ingestCases = []ingestCase{
	{1, schemas.MessagePack, false, 25_000},
	{1, schemas.MessagePack, false, 100_000},
	{1, schemas.MessagePack, false, 0},
	{1, schemas.JSON, false, 100_000},
	{1, schemas.MessagePack, true, 100_000},
	{2, schemas.MessagePack, false, 25_000},
	{2, schemas.MessagePack, false, 100_000},
}

// sender stores the i-th of some messages.
type sender func(i int) error

func (b *serviceBench) toStream(ctx context.Context, subject string, encoding schemas.Encoding, bodies [][]byte) sender {
	return func(i int) error {
		return failure(b.js.PublishMsg(ctx, natsMessage(subject, encoding, bodies[i%len(bodies)])))
	}
}

func encodeBatches(encoding schemas.Encoding, data *schemas.Table, size int) (bodies [][]byte) {
	for from := 0; from+size <= data.Rows; from += size {
		bodies = append(bodies, encoding.AppendRows(nil, data.Slice(from, from+size)))
	}
	return bodies
}

// withTargets runs work while a fitted model and a bare stream exist.
func (b *serviceBench) withTargets(ctx context.Context, targets int, work func() error) error {
	if _, err := b.js.CreateStream(ctx, jetstream.StreamConfig{Name: "bare", Subjects: []string{bareSubject}}); err != nil {
		return err
	}
	defer b.js.DeleteStream(ctx, "bare")
	// The model that scores the rows is as large as the one that is queried.
	if err := b.load(ctx, ingestModel, serviceSpec(targets), b.data[targets-1].Slice(0, []int{b.rows, b.rows / 10}[targets-1])); err != nil {
		return err
	}
	defer b.client.Delete(ctx, ingestModel)
	return work()
}

// flood sends from so many producers at once for a while, and counts the messages.
func flood(d time.Duration, producers int, send sender) (messages int, seconds float64, err error) {
	var group errgroup.Group
	start, counts := time.Now(), make([]int, producers)
	for k := range producers {
		group.Go(func() error {
			for ; time.Since(start) < d; counts[k]++ {
				if err := send(counts[k]*producers + k); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err = group.Wait()
	for _, n := range counts {
		messages += n
	}
	return messages, time.Since(start).Seconds(), err
}

func (b *serviceBench) ingest(ctx context.Context) (*table, error) {
	figures := newTable("Batches of 1,000 rows", "Targets", "Offered rows/s", "Counted rows/s", "Lag halfway, s", "Lag at the end, s", "Least share scored", "Refits", "Bare stream rows/s")
	for _, c := range ingestCases {
		if err := b.withTargets(ctx, c.targets, func() error { return b.timeIngest(ctx, figures, c) }); err != nil {
			return nil, err
		}
	}
	return figures, nil
}

func (b *serviceBench) timeIngest(ctx context.Context, figures *table, c ingestCase) error {
	bodies, label := encodeBatches(c.encoding, b.data[c.targets-1], ingestBatch), "NATS "
	bare, bareSeconds, err := flood(b.span/20, 1, b.toStream(ctx, bareSubject, c.encoding, bodies))
	if err != nil {
		return err
	}
	send := b.toStream(ctx, schemas.Subjects{Prefix: schemas.DefaultPrefix}.Observe(ingestModel), c.encoding, bodies)
	if c.http {
		label, send = "HTTP ", func(i int) error {
			return failure(b.server.call(ctx, "/v1/models/"+ingestModel+"/observe", c.encoding, bodies[i%len(bodies)]))
		}
	}
	before, err := b.server.metrics(ctx)
	if err != nil {
		return err
	}
	span, offered := b.span, math.NaN()
	if c.rate == 0 { // the backlog takes far longer to read than to send
		span /= 10
	} else {
		offered = c.rate
	}

	// Lag is the time from an acknowledgement until its rows are counted.
	var lags [2]float64
	var probes errgroup.Group
	start, share := time.Now(), 1.0
	probe := func(lag *float64) error {
		asked := time.Now()
		info, err := b.client.AwaitRows(ctx, ingestModel, nil)
		if *lag = time.Since(asked).Seconds(); err == nil && info.Scores != nil {
			share = min(share, info.Scores.Share)
		}
		return err
	}
	probes.Go(func() error {
		time.Sleep(span / 2)
		return probe(&lags[0])
	})
	messages, _, err := flood(span, 1, func(i int) error {
		if c.rate > 0 {
			time.Sleep(time.Until(start.Add(time.Duration(float64(i*ingestBatch) / c.rate * float64(time.Second)))))
		}
		return send(i)
	})
	if err := cmp.Or(err, probes.Wait(), probe(&lags[1])); err != nil {
		return err
	}
	counted := float64(messages*ingestBatch) / time.Since(start).Seconds()
	after, err := b.server.metrics(ctx)
	const refits = "ogive_refit_duration_seconds_count"
	figures.add(label+c.encoding.String(), fmt.Sprint(c.targets), figure(offered, 3), figure(counted, 3), figure(lags[0], 2), figure(lags[1], 2),
		figure(share, 2), fmt.Sprint(after[refits]-before[refits]), figure(float64(bare*ingestBatch)/bareSeconds, 3))
	return err
}

// singleRows alternates between the bare stream and the model. The model's time
// runs until every row is counted.
func (b *serviceBench) singleRows(ctx context.Context) (*table, error) {
	figures := newTable("Single-row JSON messages", "Bare stream rows/s", "ogive rows/s", "Ratio")
	bodies := encodeBatches(schemas.JSON, b.data[0], 1)
	senders := [2]sender{
		b.toStream(ctx, bareSubject, schemas.JSON, bodies),
		b.toStream(ctx, schemas.Subjects{Prefix: schemas.DefaultPrefix}.Observe(ingestModel), schemas.JSON, bodies),
	}
	for _, producers := range []int{1, 64} {
		var rows, seconds [2]float64
		err := b.withTargets(ctx, 1, func() error {
			for turn := range 4 {
				start, sent := time.Now(), int(rows[turn%2])
				messages, _, err := flood(b.span/5, producers, func(i int) error { return senders[turn%2](b.rows + sent + i) })
				if err == nil {
					_, err = b.client.AwaitRows(ctx, ingestModel, nil)
				}
				rows[turn%2], seconds[turn%2] = float64(sent+messages), seconds[turn%2]+time.Since(start).Seconds()
				if err == nil && turn == 1 { // so that no refit slows the bare stream's turn
					_, err = b.client.RefitAndWait(ctx, ingestModel, nil)
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		bare, ours := rows[0]/seconds[0], rows[1]/seconds[1]
		figures.add(fmt.Sprint(producers, " in flight"), figure(bare, 3), figure(ours, 3), figure(ours/bare, 2))
	}
	return figures, nil
}
