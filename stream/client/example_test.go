package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/nats-io/nats.go"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream"
	"github.com/ogive-project/ogive/stream/client"
	"github.com/ogive-project/ogive/stream/embedded"
	"github.com/ogive-project/ogive/stream/streamtest"
)

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// service stands in for `ogive serve`, and returns a connection to it.
func service() (nc *nats.Conn, stop func()) {
	dir, err := os.MkdirTemp("", "ogive")
	check(err)
	server, err := embedded.Start(embedded.Config{Dir: dir, Listen: "127.0.0.1:0"})
	check(err)
	nc, err = server.Dial()
	check(err)
	running, err := stream.Start(context.Background(), stream.Config{Conn: nc})
	check(err)
	return nc, func() {
		running.Close()
		nc.Close()
		server.Close()
		check(os.RemoveAll(dir))
	}
}

// In these rows y is 10x plus standard normal noise.
func Example() {
	nc, stop := service()
	defer stop()
	ctx := context.Background()
	c, err := client.New(nc, client.Options{})
	check(err)
	_, err = c.Create(ctx, "line", schemas.Spec{Target: schemas.Names{"y"}, Features: schemas.Names{"x"}, Learner: "lasso"})
	check(err)

	question := &schemas.Query{Row: schemas.Row{schemas.NumberField("x", 0.5)}, Quantiles: []float64{0.025, 0.975}}
	_, err = c.Query(ctx, "line", question)
	fmt.Println("not ready:", errors.Is(err, schemas.ErrNotReady))

	check(c.ObserveTable(ctx, "line", streamtest.Rows(1000, 1)))
	_, err = c.RefitAndWait(ctx, "line", nil)
	check(err)
	reply, err := c.Query(ctx, "line", question)
	check(err)
	fmt.Printf("mean %.0f, 95%% between %.0f and %.0f\n", *reply.Answer.Mean, reply.Answer.Quantiles[0], reply.Answer.Quantiles[1])
	// Output:
	// not ready: true
	// mean 5, 95% between 3 and 7
}

func ExampleClient_Watch() {
	nc, stop := service()
	defer stop()
	ctx := context.Background()
	c, err := client.New(nc, client.Options{})
	check(err)
	watcher, err := c.Watch(ctx, "line", client.WatchOptions{})
	check(err)
	defer watcher.Close()

	_, err = c.Create(ctx, "line", streamtest.Spec())
	check(err)
	check(c.ObserveTable(ctx, "line", streamtest.Rows(200, 1)))
	event, err := watcher.Next(ctx)
	check(err)
	fmt.Println(event.Kind, "to version", event.Version, "from", event.Rows, "rows")

	check(c.Observe(ctx, "line", schemas.Row{schemas.NumberField("x", 0.5), schemas.TextField("y", "unknown")}))
	event, err = watcher.Next(ctx)
	check(err)
	fmt.Println(event.Kind, event.Rejected.Rows, "row for its", event.Rejected.Causes[0].Field)
	// Output:
	// updated to version 1 from 200 rows
	// rejected 1 row for its y
}

func ExampleClient_Follow() {
	nc, stop := service()
	defer stop()
	ctx := context.Background()
	c, err := client.New(nc, client.Options{})
	check(err)
	_, err = c.Create(ctx, "line", streamtest.Spec())
	check(err)
	follower, err := c.Follow(ctx, "line")
	check(err)
	defer follower.Close()

	check(c.ObserveTable(ctx, "line", streamtest.Rows(500, 1)))
	info, err := c.RefitAndWait(ctx, "line", nil)
	check(err)
	row := schemas.Row{schemas.NumberField("x", 0.2), schemas.NumberField("y", 7)}
	reply, err := follower.Query(ctx, &schemas.Query{Row: row, MinVersion: info.Version})
	check(err)
	fmt.Println("surprisingly high:", *reply.Answer.SF < 0.01)
	// Output: surprisingly high: true
}

func ExampleClient_Batcher() {
	nc, stop := service()
	defer stop()
	ctx := context.Background()
	c, err := client.New(nc, client.Options{})
	check(err)
	_, err = c.Create(ctx, "line", streamtest.Spec())
	check(err)

	batcher := c.Batcher("line")
	for i := range 100 {
		check(batcher.Add(ctx, schemas.Row{schemas.NumberField("x", float64(i)), schemas.NumberField("y", float64(10*i))}))
	}
	check(batcher.Close(ctx))
	info, err := c.AwaitRows(ctx, "line", nil)
	check(err)
	fmt.Println(info.Rows.Accepted, "rows accepted")
	// Output: 100 rows accepted
}
