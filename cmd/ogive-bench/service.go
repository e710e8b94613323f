//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/spf13/cobra"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/client"
	"github.com/ogive-project/ogive/stream/connect"
)

func init() {
	b := new(serviceBench)
	var parts []string
	cmd := b.command("service OGIVE", "Time queries, ingest, promotion and restart on the binary OGIVE, beside bare NATS",
		func(ctx context.Context) ([]*table, error) { return b.run(ctx, parts) })
	cmd.Flags().IntVar(&b.rows, "rows", 20_000, "rows of the model that is queried; two targets get a tenth")
	cmd.Flags().DurationVar(&b.span, "span", 10*time.Second, "length of each run of ingest; each kind of query gets a tenth")
	cmd.Flags().StringSliceVar(&parts, "parts", []string{"query", "promotion", "ingest", "single", "restart"}, "what to time")
}

// command adds a subcommand that starts the binary in a new folder, and prints the
// tables that run returns. If run fails, it prints those that were finished.
func (b *serviceBench) command(use, short string, run func(context.Context) ([]*table, error)) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(1)}
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		b.binary = args[0]
		if b.folder, err = os.MkdirTemp("", "ogive-bench"); err != nil {
			return err
		}
		defer os.RemoveAll(b.folder)
		defer b.stop(syscall.SIGTERM)
		if err := b.start(cmd.Context()); err != nil {
			return err
		}
		tables, err := run(cmd.Context())
		for _, t := range tables {
			if t != nil {
				err = errors.Join(err, t.print(cmd.OutOrStdout()))
			}
		}
		return err
	}
	root.AddCommand(cmd)
	return cmd
}

// serviceBench is a client of one `ogive serve` with default flags, and so with
// NATS embedded and an fsync before each acknowledgement.
type serviceBench struct {
	binary, folder string
	rows           int
	span           time.Duration
	// data holds the rows for one target and for two.
	data [2]*schemas.Table

	server *served
	nc     *nats.Conn
	js     jetstream.JetStream
	client *client.Client
}

// serviceModels are the models that are queried, by their number of targets less one.
var serviceModels = [2]string{"one", "two"}

func serviceSpec(targets int) schemas.Spec {
	return schemas.Spec{Target: schemas.Names{"y", "z"}[:targets]}
}

// simulatedRows returns rows of ten features, with one target and with two.
func simulatedRows(folder string, rows int) (data [2]*schemas.Table, err error) {
	path := filepath.Join(folder, "rows.csv")
	if err := cliWriteRows(path, rows); err != nil {
		return data, err
	}
	if data[1], err = readTable(path); err != nil {
		return data, err
	}
	data[0] = &schemas.Table{Rows: rows, Columns: slices.DeleteFunc(slices.Clone(data[1].Columns), func(c schemas.Column) bool { return c.Name == "z" })}
	return data, nil
}

func (b *serviceBench) run(ctx context.Context, names []string) (tables []*table, err error) {
	// More than a default window, so that a window never holds a row twice.
	if b.data, err = simulatedRows(b.folder, max(b.rows, schemas.DefaultWindow+ingestBatch)); err != nil {
		return nil, err
	}
	for k, rows := range []int{b.rows, b.rows / 10} {
		if err := b.load(ctx, serviceModels[k], serviceSpec(k+1), b.data[k].Slice(0, rows)); err != nil {
			return nil, err
		}
	}
	parts := map[string]func(context.Context) (*table, error){
		"query": b.queries, "promotion": b.promotions, "ingest": b.ingest, "single": b.singleRows, "restart": b.restart,
	}
	for _, name := range names {
		if parts[name] == nil {
			return tables, fmt.Errorf("there is no part %q", name)
		}
		notef("timing %s", name)
		figures, err := parts[name](ctx)
		if err != nil {
			return tables, fmt.Errorf("%s: %w", name, err)
		}
		tables = append(tables, figures)
	}
	return tables, nil
}

func (b *serviceBench) start(ctx context.Context) (err error) {
	if b.server, err = serve(ctx, b.binary, "--data", filepath.Join(b.folder, "data"), "--listen", "127.0.0.1:0"); err != nil {
		return err
	}
	if b.nc, err = (connect.Options{Server: b.server.nats}).Dial(); err != nil {
		return err
	}
	if b.js, err = jetstream.New(b.nc); err != nil {
		return err
	}
	b.client, err = client.New(b.nc, client.Options{})
	return err
}

func (b *serviceBench) stop(signal os.Signal) {
	if b.nc.Close(); b.server != nil {
		b.server.stop(signal)
	}
}

// load declares a model, and returns once it has learned the rows.
func (b *serviceBench) load(ctx context.Context, model string, spec schemas.Spec, rows *schemas.Table) error {
	if _, err := b.client.Create(ctx, model, spec); err != nil {
		return err
	}
	if err := b.client.Import(ctx, model, "start", 0, rows); err != nil {
		return err
	}
	_, err := b.client.RefitAndWait(ctx, model, nil)
	return err
}

// hold stops a model's refits, by a rollback to the version that it serves.
func (b *serviceBench) hold(ctx context.Context, model string) error {
	info, err := b.client.Info(ctx, model)
	if err != nil {
		return err
	}
	return failure(b.client.Rollback(ctx, model, info.Version))
}

// promotions times new versions from their commit to their first answer on a
// second process, which has to download and load them.
func (b *serviceBench) promotions(ctx context.Context) (*table, error) {
	replica, err := serve(ctx, b.binary, "--server", b.server.nats, "--roles", "query")
	if err != nil {
		return nil, err
	}
	defer replica.stop(syscall.SIGTERM)
	figures := newTable("Commit to first answer on a replica", "Snapshot kB", "Median ms", "Worst ms")
	for k, model := range serviceModels {
		var delays []float64
		var version schemas.Version
		for range 5 {
			var delay time.Duration
			if version, delay, err = b.promotion(ctx, replica, model); err != nil {
				return nil, err
			}
			delays = append(delays, 1e3*delay.Seconds())
		}
		figures.add(targetsLabel(k), figure(float64(version.Bytes)/1e3, 2), figure(median(delays), 2), figure(slices.Max(delays), 2))
	}
	return figures, nil
}

func targetsLabel(k int) string { return []string{"One target", "Two targets"}[k] }

func (b *serviceBench) promotion(ctx context.Context, replica *served, model string) (schemas.Version, time.Duration, error) {
	info, err := b.client.Refit(ctx, model)
	if err != nil {
		return schemas.Version{}, 0, err
	}
	query := fmt.Appendf(nil, `{"row":{},"min_version":%d}`, info.Version+1)
	for {
		_, err := replica.call(ctx, "/v1/models/"+model+"/query", schemas.JSON, query)
		answered := time.Now()
		info, infoErr := b.client.Info(ctx, model)
		switch {
		case infoErr != nil:
			return schemas.Version{}, 0, infoErr
		case err == nil:
			return info.Versions[0], answered.Sub(info.Versions[0].Time), nil
		case info.Refits.Error != nil || !strings.Contains(err.Error(), string(schemas.CodeNotReady)):
			return schemas.Version{}, 0, err
		}
	}
}

// restart kills the process, just after it has acknowledged a window of rows.
func (b *serviceBench) restart(ctx context.Context) (*table, error) {
	model := serviceModels[0]
	before, err := b.client.Info(ctx, model)
	if err == nil {
		err = b.client.ObserveTable(ctx, model, b.data[0])
	}
	if err != nil {
		return nil, err
	}
	b.stop(syscall.SIGKILL)
	start := time.Now()
	if err := b.start(ctx); err != nil {
		return nil, err
	}
	if _, err := b.client.Query(ctx, model, &schemas.Query{Row: schemas.Row{}}); err != nil {
		return nil, err
	}
	answered := time.Since(start)
	after, err := b.client.AwaitRows(ctx, model, nil)
	if err != nil {
		return nil, err
	}
	if want := before.Rows.Accepted + int64(b.data[0].Rows); after.Rows.Accepted != want {
		return nil, fmt.Errorf("%d rows were acknowledged, and %d are counted", want, after.Rows.Accepted)
	}
	figures := newTable("After kill -9", "First answer ms", "Every row counted ms")
	figures.add(fmt.Sprint(after.Rows.Accepted, " rows"), figure(1e3*answered.Seconds(), 2), figure(1e3*time.Since(start).Seconds(), 2))
	return figures, nil
}
