package embedded

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const (
	// diskInterval is how often the disk is measured. At 300 MB a second, the largest
	// margin lasts twice as long.
	diskInterval = 100 * time.Millisecond
	// The server stops writing when less than a margin is free: a 16th of the disk,
	// within these bytes. It goes on once there is half as much again.
	marginShare = 16
	leastMargin = 2 << 20
	mostMargin  = 64 << 20
	// spareBytes are kept in a file, and given up when the disk is full, since even a
	// start or a deletion writes a few blocks.
	spareBytes = 1 << 20
	// reopenInterval spaces out the tries to recover from a write that keeps failing.
	reopenInterval = time.Second

	// unlimitedStore takes the place of JetStream's own limit, which is a share of the
	// disk that was free at the start, and counts all that the streams may ever hold.
	unlimitedStore = 1 << 60
)

// disk keeps the server off the end of its disk. JetStream never answers a publish
// that it fails to write, and that stream then fails every later one.
type disk struct {
	*Server
	// failed hears of a write that has failed.
	failed <-chan struct{}
	// full says that the account refuses every message.
	full     bool
	reopened time.Time
}

// space returns the free bytes and the margin. A disk that cannot be measured is taken to have room.
func (c Config) space() (free, margin uint64) {
	free, size, err := c.diskSpace(c.Dir)
	if err != nil || size == 0 {
		return 2 * mostMargin, mostMargin
	}
	return free, min(max(size/marginShare, leastMargin), mostMargin)
}

// keepSpare makes or gives up the spare file. Without it, recovery only needs more luck.
func (c Config) keepSpare(wanted bool) {
	path := filepath.Join(c.Dir, "spare")
	if !wanted {
		_ = os.Remove(path)
	} else if _, err := os.Stat(path); err != nil {
		_ = os.WriteFile(path, make([]byte, spareBytes), 0o600)
	}
}

// watch runs until the context ends.
func (d *disk) watch(ctx context.Context) {
	ticker := time.NewTicker(diskInterval)
	defer ticker.Stop()
	for broken := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-d.failed:
			broken = true
		case <-ticker.C:
		}
		d.measure()
		// With no room at all, JetStream could fail to read its streams back.
		if broken && time.Since(d.reopened) > reopenInterval {
			if free, _ := d.config.space(); free >= spareBytes/2 {
				broken = !d.reopen()
			}
		}
	}
}

// measure stops the writing, or lets it go on.
func (d *disk) measure() {
	switch free, margin := d.config.space(); {
	case !d.full && free < margin:
		d.config.Logger.Error("the disk is full, so rows are refused until there is room; free some space, or delete a model", "folder", d.config.Dir, "free_bytes", free)
		d.full = true
	case d.full && free > margin+margin/2+spareBytes:
		d.config.Logger.Info("the disk has room again", "folder", d.config.Dir, "free_bytes", free)
		d.full = false
	default:
		return
	}
	d.limitAccount()
	d.config.keepSpare(!d.full)
}

// limitAccount allows no storage on a full disk, so that JetStream itself refuses each
// publish at once. Reading, purging and deleting go on.
func (d *disk) limitAccount() {
	var limits map[string]server.JetStreamAccountLimits // none
	if d.full {
		limits = map[string]server.JetStreamAccountLimits{"": {MaxMemory: -1, MaxStore: 0, MaxStreams: -1, MaxConsumers: -1, MaxAckPending: -1}}
	}
	_ = d.nats.GlobalAccount().UpdateJetStreamLimits(limits) // fails only while JetStream is off, which reopen follows
}

// reopen has JetStream read its streams from disk again, which is the only way to
// clear a failed write. Clients stay connected.
func (d *disk) reopen() (done bool) {
	d.reopened = time.Now()
	d.config.Logger.Warn("restarting JetStream after a write that failed")
	// Meanwhile JetStream would say of a stream not yet read that there is none, so no
	// request may reach it.
	const api = "$JS.API.>"
	account := d.nats.GlobalAccount()
	defer account.RemoveMapping(api)
	err := account.AddMapping(api, "$JS.RESTARTING.>")
	if err == nil {
		err = d.nats.ShutdownJetStream()
	}
	select {
	case <-d.failed: // the streams that have just closed are not the ones to come
	default:
	}
	if err == nil {
		err = d.nats.EnableJetStream(&server.JetStreamConfig{StoreDir: d.config.Dir, MaxStore: unlimitedStore})
	}
	if err != nil {
		d.config.Logger.Error("cannot restart JetStream; will try again", "error", err)
	}
	d.limitAccount()
	return err == nil
}
