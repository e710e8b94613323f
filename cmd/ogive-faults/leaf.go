//go:build unix

package main

import (
	"context"
	"fmt"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

var leafLoad = loadShape{models: 2, window: 1000, refitRows: 1000, batchRows: 100, interval: 100 * time.Millisecond}

// checkLeaf runs ogive and its clients on a leaf node that has a JetStream of its own,
// with the state on the hub. Both have NATS's default max_payload, which the messages of
// an import of wide rows nearly fill.
func checkLeaf(ctx context.Context, w *workspace, v *verdict) error {
	addresses, err := freeAddresses(3)
	if err != nil {
		return err
	}
	server, link := addresses[1], addresses[2]
	hub, err := w.addNATS("hub", fmt.Sprintf(`listen: %q, jetstream { store_dir: %q, domain: hub }, leafnodes { listen: %q }`, addresses[0], w.path("hub"), link))
	if err != nil {
		return err
	}
	leaf, err := w.addNATS("leaf", fmt.Sprintf(`listen: %q, jetstream { store_dir: %q, domain: edge }, leafnodes { remotes: [{url: "nats://%s"}] }`, server, w.path("leaf"), link))
	if err != nil {
		return err
	}
	ogive := w.addOgive("ogive", w.path("ogive"), server, "--js-domain", "hub")
	if err := startAll(ctx, natsReady, hub, leaf); err != nil {
		return err
	}
	// The start fails, and says why, for as long as the link is not up.
	if err := eventually(ctx, 30*time.Second, func() error { return startAll(ctx, ogiveReady, ogive) }); err != nil {
		return err
	}
	nc, err := dial(server)
	if err != nil {
		return err
	}
	defer nc.Close()
	l, err := startLoad(ctx, nc, leafLoad)
	if err != nil {
		return err
	}
	kind := wideRows(2000)
	path, err := kind.write(w)
	if err == nil {
		err = create(ctx, nc, kind.name, `"target":"y","learner":"lasso","start":"location-scale"`)
	}
	if err == nil {
		err = w.command(ctx, server, "import", kind.name, path, "--wait", "--js-domain", "hub")
	}
	if err != nil {
		return err
	}

	l.excused.Add(1)
	ogive.kill()
	if err := startAll(ctx, ogiveReady, ogive); err != nil {
		return err
	}
	l.excused.Add(1)
	if err := nc.Publish(subjects.Observe(kind.name), []byte(`{"x":0,"y":0}`)); err != nil {
		return err
	}
	_, err = awaitInfo(ctx, nc, kind.name, func(info *schemas.Info) bool { return info.Rows.Accepted == int64(kind.rows)+1 })
	v.addOutcome(err, "wide rows are counted after a restart", fmt.Sprint(kind.rows+1), "all")
	stray := w.addOgive("stray", w.path("ogive"), server)
	refused := startAll(ctx, ogiveReady, stray) != nil && stray.logCount("--js-domain") > 0
	v.add(refused, "a process without the domain is refused", fmt.Sprint(refused), "true")
	if err := l.awaitProgress(ctx); err != nil {
		return err
	}
	drops := hub.logCount("Leafnode connection closed")
	v.add(drops == 0, "drops of the leaf's link", fmt.Sprint(drops), "0")
	hubConn, err := dial(addresses[0])
	if err != nil {
		return err
	}
	defer hubConn.Close()
	return l.audit(ctx, v, hubConn)
}
