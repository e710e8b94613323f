//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// soakLoad turns each model's window about every ten seconds.
var soakLoad = loadShape{models: 4, window: 5000, refitRows: 5000, batchRows: 100, interval: 100 * time.Millisecond}

// resources names the entries of a reading. slack is the growth that is too
// small to tell from noise, beside a tenth of the level. The folder rises and
// falls by whole blocks of each stream. Events are kept up to a limit that takes
// hours to reach, so they are left out of the stored bytes.
var resources = [...]struct {
	name  string
	slack float64
}{{"memory, MB", 5}, {"data folder, MB", 8}, {"stored apart from events, MB", 0}, {"goroutines", 5}, {"consumers", 0}}

type reading [len(resources)]float64

// checkSoak compares the last quarter of a run with the third. The first half
// lets the duplicate window, the kept versions and the sweeps fill up.
func checkSoak(ctx context.Context, w *workspace, v *verdict, length time.Duration) error {
	s, err := startSingle(ctx, w)
	if err != nil {
		return err
	}
	defer s.nc.Close()
	l, err := startLoad(ctx, s.nc, soakLoad)
	if err != nil {
		return err
	}
	const quarter = 30
	readings := make([]reading, 4*quarter)
	for i := range readings {
		if !pause(ctx, length/time.Duration(len(readings))) {
			return ctx.Err()
		}
		if readings[i], err = s.read(ctx); err != nil {
			return err
		}
		if i%6 == 5 {
			log.Printf("memory, folder, stored, goroutines, consumers: %.1f", readings[i])
		}
	}
	for k, resource := range resources {
		before, after := median(readings[2*quarter:3*quarter], k), median(readings[3*quarter:], k)
		bound := 1.1*before + resource.slack
		v.add(after <= bound, resource.name, fmt.Sprintf("%.1f, then %.1f", before, after), fmt.Sprintf("%.1f", bound))
	}
	return l.audit(ctx, v, s.nc)
}

func median(readings []reading, k int) float64 {
	values := make([]float64, len(readings))
	for i, r := range readings {
		values[i] = r[k]
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func (s *single) read(ctx context.Context) (r reading, err error) {
	gauges, err := s.gauges("process_resident_memory_bytes", "go_goroutines")
	if err != nil {
		return r, err
	}
	js, err := jetstream.New(s.nc)
	if err != nil {
		return r, err
	}
	account, err := js.AccountInfo(ctx)
	if err != nil {
		return r, err
	}
	events, err := streamOn(ctx, js, subjects.Event("*", "*"))
	if err != nil {
		return r, err
	}
	folder, err := folderBytes(s.data)
	return reading{
		gauges[0] / 1e6, float64(folder) / 1e6, float64(account.Store-events.CachedInfo().State.Bytes) / 1e6,
		gauges[1], float64(account.Consumers),
	}, err
}

func folderBytes(dir string) (total int64, err error) {
	err = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			total += info.Size()
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // the server has just removed it
		}
		return err
	})
	return total, err
}
