//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/schemas"
)

// cappedAccount is as a hosted NATS gives it. All copies count toward its gigabyte.
const cappedAccount = `
max_payload: 8MB
no_auth_user: tenant
accounts { TENANT {
  users: [{user: tenant, password: unused}]
  jetstream { max_file: 1GB, max_bytes_required: true, disk_max_stream_bytes: 400MB }
} }
`

var accountLoad = loadShape{models: 30, window: 1000, refitRows: 1000, batchRows: 100, interval: 500 * time.Millisecond}

// startCappedCluster returns the servers' addresses.
func startCappedCluster(ctx context.Context, w *workspace) (string, error) {
	addresses, err := freeAddresses(2 * clusterSize)
	if err != nil {
		return "", err
	}
	nodes := make([]*process, clusterSize)
	for i := range nodes {
		name := fmt.Sprint("nats", i+1)
		nodes[i], err = w.addNATS(name, cappedAccount+fmt.Sprintf(
			`server_name: %s, listen: %q, jetstream { store_dir: %q }, cluster { name: hosted, listen: %q, routes: ["nats://%s"] }`,
			name, addresses[i], w.path(name), addresses[clusterSize+i], strings.Join(addresses[clusterSize:], `", "nats://`)))
		if err != nil {
			return "", err
		}
	}
	return strings.Join(addresses[:clusterSize], ","), startAll(ctx, natsReady, nodes...)
}

// checkAccount runs with default flags in a capped account on a cluster. First an import,
// and a source, each meet a stream that is full; then 30 models share the account.
func checkAccount(ctx context.Context, w *workspace, v *verdict) error {
	servers, err := startCappedCluster(ctx, w)
	if err != nil {
		return err
	}
	nc, err := dial(servers)
	if err != nil {
		return err
	}
	defer nc.Close()
	js, err := jetstream.New(nc)
	if err != nil {
		return err
	}
	open := []string{"--open-subject", sourceSubject("*")}
	small := w.addOgive("small", w.path("ogive"), servers, append(open, "--max-backlog", "1MiB", "--roles", "query")...)
	ogive := w.addOgive("ogive", w.path("ogive"), servers, open...)
	if err := startAll(ctx, ogiveReady, small); err != nil {
		return err
	}
	kind := textRows(1000)
	err = importIntoFullStream(ctx, w, nc, servers, kind, func() error {
		defer small.stop()
		return startAll(ctx, ogiveReady, ogive)
	})
	v.addOutcome(err, "an import outlasts a full stream", fmt.Sprintf("%d rows, each once", kind.rows), "all")
	v.addOutcome(readLargeHistory(ctx, js), "a history above a stream's first size is read", "all", "all")

	l, err := startLoad(ctx, nc, accountLoad)
	if err != nil {
		return err
	}
	pause(ctx, 3*time.Second)
	if err := l.audit(ctx, v, nc); err != nil {
		return err
	}
	streams, all, replicated := js.ListStreams(ctx), 0, 0
	for info := range streams.Info() {
		if all++; info.Config.Replicas == clusterSize {
			replicated++
		}
	}
	v.add(all > accountLoad.models && replicated == all, "streams with three copies", fmt.Sprintf("%d of %d", replicated, all), "all")
	return streams.Err()
}

// importIntoFullStream calls makeRoom once an import has been refused for a while.
func importIntoFullStream(ctx context.Context, w *workspace, nc *nats.Conn, servers string, kind rowKind, makeRoom func() error) error {
	path, err := kind.write(w)
	if err == nil {
		err = create(ctx, nc, kind.name, `"target":"y","features":["x"]`)
	}
	if err != nil {
		return err
	}
	imported := make(chan error, 1)
	go func() { imported <- w.command(ctx, servers, "import", kind.name, path) }()
	if pause(ctx, 3*time.Second); len(imported) > 0 {
		return errors.Join(fmt.Errorf("the import ended before there was room: %v", <-imported), makeRoom())
	}
	if err := makeRoom(); err != nil {
		return err
	}
	select {
	case err = <-imported:
	case <-time.After(time.Minute): // a refused id is remembered for two
		err = errors.New("the import did not go on once there was room")
	}
	if err != nil {
		return err
	}
	info, err := awaitInfo(ctx, nc, kind.name, settled)
	if err == nil && info.Rows.Accepted != int64(kind.rows) {
		err = fmt.Errorf("%d of %d rows are counted", info.Rows.Accepted, kind.rows)
	}
	return errors.Join(err, w.command(ctx, servers, "delete", kind.name))
}

// readLargeHistory has a model read 20 MB, of which its stream at first holds 7.
func readLargeHistory(ctx context.Context, js jetstream.JetStream) error {
	const model, messages = "history", 200
	source := jetstream.StreamConfig{Name: "PLANT", Subjects: []string{sourceSubject("*")}, Replicas: clusterSize, MaxBytes: 24 << 20}
	_, err := js.CreateStream(ctx, source)
	for i := 0; i < messages && err == nil; i++ {
		_, err = js.Publish(ctx, sourceSubject(model), fmt.Appendf(nil, `{"y":%d}%100000s`, i, ""))
	}
	if err == nil {
		err = create(ctx, js.Conn(), model, fmt.Sprintf(`"target":"y","subject":%q`, sourceSubject(model)))
	}
	if err == nil {
		_, err = awaitInfo(ctx, js.Conn(), model, func(info *schemas.Info) bool { return settled(info) && info.Rows.Accepted == messages })
	}
	if err == nil {
		_, err = ask[schemas.Info](js.Conn(), subjects.Admin(schemas.VerbDelete), fmt.Appendf(nil, `{"model":%q}`, model), 10*time.Second)
	}
	return errors.Join(err, js.DeleteStream(ctx, source.Name))
}
