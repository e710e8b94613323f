package stream

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/ogive-project/ogive/stream/internal/pace"
)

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

// growthPercent lets a heap grow by 64 MiB between collections, within a quarter
// and twice its size. It moves in steps, since each change pauses the process.
func growthPercent(live uint64) int {
	const headroom, step = 64 << 20, 25
	return int(min(max(100*headroom/max(live, 1)/step*step, 25), 200))
}
