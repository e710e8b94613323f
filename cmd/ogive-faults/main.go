//go:build unix

// Command ogive-faults checks ogive's promises against real processes on
// loopback. It builds ogive and nats-server from this module, so run it inside
// a clone, and speaks to them by the public subjects alone.
//
//	ogive-faults cluster [-faults 100] [-seed 1]   three NATS nodes and three ogives under faults
//	ogive-faults limits                            input past each limit, within 1 GB of memory
//	ogive-faults soak [-for 20m]                   resources under a turning window
//
// Each prints its figures beside their bounds, and fails if one is out of bounds.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	log.SetFlags(log.Ltime | log.Lmicroseconds)
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "ogive-faults:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	usage := errors.New("name a check: cluster, limits or soak")
	if len(args) == 0 {
		return usage
	}
	flags := flag.NewFlagSet(args[0], flag.ExitOnError)
	var check func(context.Context, *workshop, *verdict) error
	switch args[0] {
	case "cluster":
		faults, seed := flags.Int("faults", 100, "how many faults to inject"), flags.Uint64("seed", 1, "seeds the faults and the rows")
		check = func(ctx context.Context, w *workshop, v *verdict) error {
			return checkFaults(ctx, w, v, *faults, *seed)
		}
	case "limits":
		check = checkLimits
	case "soak":
		length := flags.Duration("for", 20*time.Minute, "how long to keep up the load")
		check = func(ctx context.Context, w *workshop, v *verdict) error { return checkSoak(ctx, w, v, *length) }
	default:
		return usage
	}
	if err := flags.Parse(args[1:]); err != nil {
		return err
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	w, err := newWorkshop(ctx)
	if err != nil {
		return err
	}
	var v verdict
	err = check(ctx, w, &v)
	w.killAll()
	if err = errors.Join(err, v.print(os.Stdout)); err != nil {
		return fmt.Errorf("%w\nthe logs and data are in %s", err, w.dir)
	}
	return os.RemoveAll(w.dir)
}
