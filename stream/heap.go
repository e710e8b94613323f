package stream

import (
	"context"
	"log/slog"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/ogive-project/ogive/stream/internal/pace"
)

const (
	// limitInterval is how soon a container's new memory limit is taken up.
	limitInterval = time.Minute

	// headroom is the bytes by which a heap may grow between collections, within
	// leastGrowth and mostGrowth percent of its size. It is about a second of ingest.
	headroom    = 64 << 20
	leastGrowth = 25
	mostGrowth  = 200
)

// LimitMemory keeps Go's memory limit at 90% of the container's, or else of the
// machine's, until the context ends. Refits are admitted against that limit. It
// respects GOMEMLIMIT.
func LimitMemory(ctx context.Context, log *slog.Logger) {
	available := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)
	if _, err := memlimit.Set(memlimit.WithProvider(available), memlimit.WithRefreshInterval(ctx, limitInterval)); err != nil {
		log.Warn("refits are not held to a memory limit; set GOMEMLIMIT", "error", err)
	}
}

// PaceCollector suits Go's garbage collector to a process that is mostly the
// service, until the context ends. It overrides GOGC, and respects GOMEMLIMIT.
//
// By default a heap may double between collections. With a few models that
// collects many times a second, and with a thousand it wastes gigabytes, although
// models and windows hold few pointers and are cheap to mark.
func PaceCollector(ctx context.Context) {
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for current := 100; pace.Sleep(ctx, time.Second) == nil; {
		metrics.Read(live)
		if percent := growthPercent(live[0].Value.Uint64()); percent != current {
			debug.SetGCPercent(percent)
			current = percent
		}
	}
}

// growthPercent moves in steps, since each change pauses the process.
func growthPercent(live uint64) int {
	return int(min(max(100*headroom/max(live, 1)/leastGrowth*leastGrowth, leastGrowth), mostGrowth))
}
