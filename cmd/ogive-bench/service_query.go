//go:build unix

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"
	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/connect"
)

// queryCase is a kind of question, asked at one row after another.
type queryCase struct {
	name    string
	targets int
	rows    int
	options schemas.Query
}

var queryCases = []queryCase{
	{"3 quantiles and the density", 1, 0, schemas.Query{}},
	{"a grid of 200", 1, 0, schemas.Query{Grid: 200}},
	{"100 samples", 1, 0, schemas.Query{Samples: 100}},
	{"100 rows", 1, 100, schemas.Query{}},
	{"τ and the margins", 2, 0, schemas.Query{}},
	{"one target given the other", 2, 0, schemas.Query{Given: &schemas.Given{Target: "z", Op: "=", Value: 2}}},
	{"a rectangle", 2, 0, schemas.Query{Rectangle: map[string]schemas.Interval{"y": {Lo: 5, Hi: 15}, "z": {Lo: 0, Hi: 2}}}},
}

// distinctQueries keeps a model's trees from being walked along one cached path.
const distinctQueries = 200

func (c queryCase) queries(data *schemas.Table) []*schemas.Query {
	queries := make([]*schemas.Query, distinctQueries)
	for i := range queries {
		q := c.options
		if c.rows == 0 {
			q.Row = data.Row(data.Rows-1-i, nil)
		}
		for k := range c.rows {
			q.Rows = append(q.Rows, data.Row(data.Rows-1-i*c.rows-k, nil))
		}
		queries[i] = &q
	}
	return queries
}

// asker asks the i-th of some questions.
type asker func(i int) error

// latencies lets the askers take short turns while goOn holds, so that the
// machine's moods fall on all alike. It returns the sorted times of each, in µs.
func latencies(goOn func() bool, askers ...asker) ([][]float64, error) {
	const turn = 20
	times := make([][]float64, len(askers))
	for round := 0; round == 0 || goOn(); round++ {
		for k, ask := range askers {
			for i := range turn {
				start := time.Now()
				if err := ask((round*turn + i) % distinctQueries); err != nil {
					return nil, err
				}
				times[k] = append(times[k], 1e6*time.Since(start).Seconds())
			}
		}
	}
	for k := range times {
		slices.Sort(times[k])
	}
	return times, nil
}

func lasting(d time.Duration) func() bool {
	end := time.Now().Add(d)
	return func() bool { return time.Now().Before(end) }
}

func encodeAll(encoding schemas.Encoding, queries []*schemas.Query) [][]byte {
	bodies := make([][]byte, len(queries))
	for i, q := range queries {
		bodies[i], _ = encoding.Marshal(q) // these hold only finite numbers
	}
	return bodies
}

func natsMessage(subject string, encoding schemas.Encoding, body []byte) *nats.Msg {
	msg := &nats.Msg{Subject: subject, Data: body}
	if encoding != schemas.JSON {
		msg.Header = nats.Header{"Content-Type": {encoding.ContentType()}}
	}
	return msg
}

func (b *serviceBench) overNATS(subject string, encoding schemas.Encoding, queries []*schemas.Query) asker {
	bodies := encodeAll(encoding, queries)
	return func(i int) error {
		reply, err := b.nc.RequestMsg(natsMessage(subject, encoding, bodies[i]), time.Minute)
		if err == nil && reply.Header.Get(micro.ErrorHeader) != "" {
			return errors.New(reply.Header.Get(micro.ErrorHeader))
		}
		return err
	}
}

const echoSubject = "bench.echo"

// besideEcho has work fill a table of queries, while an echo answers. The echo returns
// the JSON request, from a connection of its own. HTTP's echo is GET /healthz.
func (b *serviceBench) besideEcho(work func(figures *table) error) (*table, error) {
	echo, err := connect.Options{Server: b.server.nats}.Dial()
	if err != nil {
		return nil, err
	}
	defer echo.Close()
	_, err = echo.Subscribe(echoSubject, func(m *nats.Msg) { m.Respond(m.Data) })
	if err := errors.Join(err, echo.Flush()); err != nil {
		return nil, err
	}
	figures := newTable("Query: median µs (× echo), p99", "NATS echo", "NATS JSON", "NATS MessagePack", "Go client", "HTTP echo", "HTTP JSON", "Following client")
	return figures, work(figures)
}

// queries times each kind of question through each interface.
func (b *serviceBench) queries(ctx context.Context) (*table, error) {
	return b.besideEcho(func(figures *table) error {
		for _, c := range queryCases {
			if err := b.timeCase(ctx, figures, c, "", lasting(b.span/10)); err != nil {
				return err
			}
		}
		return cmp.Or(b.timeQueryInRefits(ctx, figures, queryCases[0]), b.timeQueryInRefits(ctx, figures, queryCases[4]))
	})
}

func (b *serviceBench) timeCase(ctx context.Context, figures *table, c queryCase, when string, goOn func() bool) error {
	k := c.targets - 1
	return b.timeQuery(ctx, figures, serviceModels[k], c.queries(b.data[k]), targetsLabel(k)+": "+c.name+when, goOn)
}

func (b *serviceBench) timeQuery(ctx context.Context, figures *table, model string, queries []*schemas.Query, label string, goOn func() bool) error {
	follower, err := b.client.Follow(ctx, model)
	if err != nil {
		return err
	}
	defer follower.Close()
	subject, bodies := schemas.Subjects{Prefix: schemas.DefaultPrefix}.Query(model), encodeAll(schemas.JSON, queries)
	times, err := latencies(goOn,
		b.overNATS(echoSubject, schemas.JSON, queries),
		b.overNATS(subject, schemas.JSON, queries),
		b.overNATS(subject, schemas.MessagePack, queries),
		func(i int) error { return failure(b.client.Query(ctx, model, queries[i])) },
		func(int) error { return failure(b.server.call(ctx, "/healthz", schemas.JSON, nil)) },
		func(i int) error {
			return failure(b.server.call(ctx, "/v1/models/"+model+"/query", schemas.JSON, bodies[i]))
		},
		func(i int) error { return failure(follower.Query(ctx, queries[i])) },
	)
	if err != nil {
		return err
	}
	cells := []string{label}
	for k, echo := range []int{0, 0, 0, 0, 4, 4, 6} {
		cell := figure(median(times[k]), 2)
		if echo != k {
			cell += fmt.Sprintf(" (%.1f×)", median(times[k])/median(times[echo]))
		}
		cells = append(cells, cell+", "+figure(stat.Quantile(0.99, stat.Empirical, times[k], nil), 2))
	}
	figures.add(cells...)
	return nil
}

func failure[T any](_ T, err error) error { return err }

// timeQueryInRefits asks while the model is refitted, again and again.
func (b *serviceBench) timeQueryInRefits(ctx context.Context, figures *table, c queryCase) error {
	refits, done := context.WithCancelCause(ctx)
	go func() {
		var err error
		for goOn := lasting(b.span / 2); err == nil && goOn(); {
			_, err = b.client.RefitAndWait(ctx, serviceModels[c.targets-1], nil)
		}
		done(err)
	}()
	err := b.timeCase(ctx, figures, c, ", during refits", func() bool { return refits.Err() == nil })
	if cause := context.Cause(refits); err == nil && cause != context.Canceled {
		return cause
	}
	return err
}
