//go:build unix

package main

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

// memoryCap is in MiB. A small container has about as much.
const memoryCap = 768

// checkMemory gives each costly kind of row to a model with default settings, in a
// process that dies above the cap. Every row must count, and the model must learn x.
func checkMemory(ctx context.Context, w *workspace, v *verdict) error {
	s, err := startSingle(ctx, w, capMemory(memoryCap)...)
	if err != nil {
		return err
	}
	defer s.nc.Close()
	for _, kind := range []rowKind{sparseRows(17_000), textRows(60_000), wideRows(20_000)} {
		began := time.Now()
		measured, err := s.learn(ctx, w, kind)
		if !s.running() {
			return fmt.Errorf("ogive died of %s rows; see %s", kind.name, s.log)
		}
		v.addOutcome(err, kind.name+" rows are counted and learned", measured+" in "+seconds(time.Since(began)), "all")
	}
	stopped := s.logCount("memory ran short")
	v.add(stopped <= 1, "fits stopped for want of memory", fmt.Sprint(stopped), "1")
	return nil
}

func (s *single) learn(ctx context.Context, w *workspace, kind rowKind) (measured string, err error) {
	path, err := kind.write(w)
	if err == nil {
		err = create(ctx, s.nc, kind.name, `"target":"y"`)
	}
	if err == nil {
		err = w.command(ctx, s.url, "import", kind.name, path, "--wait")
	}
	if err != nil {
		return "", err
	}
	info, err := askInfo(s.nc, kind.name, 10*time.Second)
	if err != nil {
		return "", err
	}
	reply, err := ask[schemas.Reply](s.nc, subjects.Query(kind.name), []byte(`{"row":{"x":0.9}}`), 10*time.Second)
	if err != nil {
		return "", err
	}
	// y is 2.7 there, and 1.5 for a model that has lost x.
	if mean := *reply.Answer.Mean; info.Rows.Accepted != int64(kind.rows) || math.Abs(mean-2.7) > 0.3 {
		return "", fmt.Errorf("%d of %d rows are counted, and the mean is %.2f for 2.7", info.Rows.Accepted, kind.rows, mean)
	}
	return fmt.Sprintf("%d, with %d fitted,", kind.rows, info.Versions[0].Rows), nil
}
