//go:build unix

// Command ogive-faults checks ogive's promises against real processes on
// loopback. It builds ogive and nats-server from this module, so run it inside
// a clone, and speaks to them by the public subjects alone.
//
//	ogive-faults cluster [-faults 100] [-seed 1]   three NATS nodes and three ogives under faults
//	ogive-faults sources [-faults 100] [-seed 1]   the same, with a source stream, ids and scores
//	ogive-faults account                           30 models in a capped account on a cluster
//	ogive-faults leaf                              wide rows through a leaf node
//	ogive-faults upgrade -old PATH [-for 5s]       beside an older ogive
//	ogive-faults disk                              a disk that fills, and one that has shrunk
//	ogive-faults memory                            wide, sparse and text-heavy rows under a memory cap
//	ogive-faults limits                            input past each limit, within 1 GB of memory
//	ogive-faults soak [-for 20m]                   resources under a turning window
//
// The first five take -nats PATH, another build of nats-server to run. Each prints
// its figures beside their bounds, and fails if one is out of bounds.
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
	usage := errors.New("name a check: cluster, sources, account, leaf, upgrade, disk, memory, limits or soak")
	if len(args) == 0 {
		return usage
	}
	flags := flag.NewFlagSet(args[0], flag.ExitOnError)
	natsServer := flags.String("nats", "", "path of the nats-server to run, in place of this module's")
	var check func(context.Context, *workspace, *verdict) error
	switch args[0] {
	case "cluster", "sources":
		faults, seed := flags.Int("faults", 100, "how many faults to inject"), flags.Uint64("seed", 1, "seeds the faults and the rows")
		shape := faultLoad
		if args[0] == "sources" { // each batch is then stored three times: sent, copied and scored
			shape.sourced, shape.interval = true, 3*shape.interval
		}
		check = func(ctx context.Context, w *workspace, v *verdict) error {
			return checkFaults(ctx, w, v, shape, *faults, *seed)
		}
	case "account":
		check = checkAccount
	case "leaf":
		check = checkLeaf
	case "upgrade":
		old := flags.String("old", "", "path of the older ogive")
		alone := flags.Duration("for", 5*time.Second, "how long it is left alone with the new data; its sweep needs 7m")
		check = func(ctx context.Context, w *workspace, v *verdict) error {
			return checkUpgrade(ctx, w, v, *old, *alone)
		}
	case "disk":
		check = checkDisk
	case "memory":
		check = checkMemory
	case "limits":
		check = checkLimits
	case "soak":
		length := flags.Duration("for", 20*time.Minute, "how long to keep up the load")
		check = func(ctx context.Context, w *workspace, v *verdict) error { return checkSoak(ctx, w, v, *length) }
	default:
		return usage
	}
	if err := flags.Parse(args[1:]); err != nil {
		return err
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	w, err := newWorkspace(ctx, *natsServer)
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
