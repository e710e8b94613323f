package stream

import (
	"context"
	"log/slog"
	"runtime"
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
	// While the collector takes more than easyCores, averaged over about effortSeconds,
	// the heap may grow in proportion, up to busyGrowth percent. Fitting many small models
	// takes about that much, and ingest for 100,000 entities would take four times as much.
	easyCores     = 0.1
	effortSeconds = 10
	busyGrowth    = 75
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
// models and windows hold few pointers and are cheap to mark. Entities hold many, so a
// long flood of their rows gets more room.
//
// After a burst of work it also gives back the memory that is no longer needed.
func PaceCollector(ctx context.Context) {
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/cycles/automatic:gc-cycles"}, {Name: "/cpu/classes/gc/total:cpu-seconds"}}
	var cycles uint64
	var spent, cores float64
	for current, quiet := 100, 0; pace.Sleep(ctx, time.Second) == nil; quiet++ {
		metrics.Read(samples)
		total := samples[2].Value.Float64()
		spent, cores = total, cores+(total-spent-cores)/effortSeconds
		if percent := growthPercent(samples[0].Value.Uint64(), cores); percent != current {
			debug.SetGCPercent(percent)
			current = percent
		}
		if now := samples[1].Value.Uint64(); now != cycles {
			cycles, quiet = now, 0
		} else if quiet == quietSeconds {
			runtime.GC() // what a sync.Pool refers to lasts one cycle more, and a model has one
			debug.FreeOSMemory()
		}
	}
}

// quietSeconds without a collection end a burst. By then idle models have been
// unloaded, and the runtime would not collect them for minutes.
const quietSeconds = 20

// growthPercent takes the live bytes, and the cores that the collector has lately
// used. It moves in steps, since each change pauses the process.
func growthPercent(live uint64, cores float64) int {
	percent := max(100*headroom/float64(max(live, 1)), leastGrowth, min(leastGrowth*cores/easyCores, busyGrowth))
	return int(min(percent, mostGrowth)) / leastGrowth * leastGrowth
}
