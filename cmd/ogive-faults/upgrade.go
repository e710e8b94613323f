//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/schemas"
)

var upgradeLoad = loadShape{models: 6, window: 1000, refitRows: 500, batchRows: 60, interval: 100 * time.Millisecond}

// checkUpgrade replaces two older processes by two of this build, one at a time and under
// load. On the way a model is declared that the older ones cannot read. At the end one of
// them is left alone with the new data, as by a mistaken rollback.
func checkUpgrade(ctx context.Context, w *workspace, v *verdict, old string, alone time.Duration) error {
	if old == "" {
		return errors.New("name the older ogive with -old")
	}
	addresses, err := freeAddresses(1)
	if err != nil {
		return err
	}
	server := addresses[0]
	node, err := w.addNATS("nats", fmt.Sprintf(`listen: %q, jetstream { store_dir: %q }`, server, w.path("nats")))
	if err != nil {
		return err
	}
	olds := []*process{w.addOgive("old1", old, server), w.addOgive("old2", old, server)}
	news := []*process{w.addOgive("new1", w.path("ogive"), server), w.addOgive("new2", w.path("ogive"), server)}
	if err := errors.Join(startAll(ctx, natsReady, node), startAll(ctx, ogiveReady, olds...)); err != nil {
		return err
	}
	nc, err := dial(server)
	if err != nil {
		return err
	}
	defer nc.Close()
	l, err := startLoad(ctx, nc, upgradeLoad)
	if err != nil {
		return err
	}
	kind := sparseRows(300)
	path, err := kind.write(w)
	if err != nil {
		return err
	}
	for i := range olds {
		if err := startAll(ctx, ogiveReady, news[i]); err != nil {
			return err
		}
		if i == 0 {
			err := errors.Join(w.command(ctx, server, "create", kind.name, "--target", "y", "--features", "x", "--missing=-1"),
				w.command(ctx, server, "import", kind.name, path, "--wait"))
			v.addOutcome(err, "a model with a new setting is fitted beside older processes", "yes", "yes")
		}
		v.timed(ctx, fmt.Sprintf("every model is refitted with %d old and %d new", len(olds)-i, i+1), 30*time.Second, func() error { return l.awaitRefits(ctx) })
		olds[i].stop()
	}
	v.timed(ctx, "every model is refitted with only new ones", 30*time.Second, func() error { return l.awaitRefits(ctx) })

	l.finish()
	if err := l.await(ctx, func(_ *ledger, info *schemas.Info) bool { return settled(info) }); err != nil {
		return err
	}
	for _, p := range news {
		p.stop()
	}
	v.addOutcome(leaveAlone(ctx, nc, olds[0], alone), "an older process alone changes no stream", "in "+seconds(alone), "none")
	if err := startAll(ctx, ogiveReady, news[0]); err != nil {
		return err
	}
	v.addOutcome(w.command(ctx, server, "refit", kind.name, "--wait"), "the model with a new setting goes on", "yes", "yes")
	return l.audit(ctx, v, nc)
}

// awaitRefits waits until every model has had two more versions, so that one was wholly
// made after the call.
func (l *load) awaitRefits(ctx context.Context) error {
	marks := make(map[*ledger]uint64)
	for _, ledger := range l.ledgers {
		marks[ledger] = ledger.version.Load()
	}
	return l.await(ctx, func(ledger *ledger, info *schemas.Info) bool { return info.Version > marks[ledger]+1 })
}

// leaveAlone runs a process for a while, and returns an error if a stream's messages
// have changed. Objects that a stopped process left behind would rightly be swept, so
// the caller lets the service settle first.
func leaveAlone(ctx context.Context, nc *nats.Conn, p *process, d time.Duration) error {
	before, err := streamContents(ctx, nc)
	if err == nil {
		err = startAll(ctx, ogiveReady, p)
	}
	if err != nil {
		return err
	}
	pause(ctx, d)
	p.stop()
	after, err := streamContents(ctx, nc)
	if err == nil && !maps.Equal(before, after) {
		maps.DeleteFunc(before, func(name string, content [2]uint64) bool { return after[name] == content })
		err = fmt.Errorf("these streams, with their messages and last numbers, have changed: %v", before)
	}
	return err
}

// streamContents gives each stream's count of messages, and its last sequence number.
func streamContents(ctx context.Context, nc *nats.Conn) (map[string][2]uint64, error) {
	js, err := jetstream.New(nc)
	if err != nil {
		return nil, err
	}
	contents, streams := make(map[string][2]uint64), js.ListStreams(ctx)
	for info := range streams.Info() {
		contents[info.Config.Name] = [2]uint64{info.State.Msgs, info.State.LastSeq}
	}
	return contents, streams.Err()
}
