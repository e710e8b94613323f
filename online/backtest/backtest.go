// Package backtest replays recorded rows through the loop that the service
// runs, and scores the answer that a client would have had for each.
//
// Each row is asked about, and then observed as a message of its own once the
// spec's Delay more rows have been asked about. A refit takes no time.
package backtest

import (
	"cmp"
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/online"
	"github.com/ogive-project/ogive/schemas"
)

// Options tune a backtest. The zero Options only scores.
type Options struct {
	// Visit is given each scored row in order, with its number in the input
	// (from 1, counting rejected rows) and its corrected prediction.
	Visit func(row int64, p *batch.Prediction, y [2]float64) error
	// Event is given the updated, failed, drift and alert events, in order. It
	// may be called while Visit is running.
	Event func(schemas.Event)
	// Workers bounds the cores that a refit uses; 0 means all.
	Workers int
}

// Backtest is a replay under way. It is not safe for concurrent use.
type Backtest struct {
	replay replay
	judge  judge
	// read counts the input's rows so far.
	read int64
}

// New starts a backtest. Recorded rows have no clock but their time field, so
// a window by age needs one. So does a RefitEvery other than the default, which
// paces a live service and is not applied here.
func New(spec schemas.Spec, o Options) (*Backtest, error) {
	loop, err := online.New(spec)
	if err != nil {
		return nil, err
	}
	timed := loop.Spec().RefitEvery != schemas.DefaultRefitEvery
	if spec.Time == "" && (timed || spec.WindowAge > 0) {
		return nil, schemas.Errorf(schemas.CodeBadRequest,
			"in a backtest, refit_every and window_age run on the rows' own times; name their field with --time, or use --refit-rows and --window")
	}
	return &Backtest{
		replay: replay{loop: loop, timed: timed, workers: o.Workers, notify: o.Event},
		judge:  judge{visit: o.visit},
	}, nil
}

// Add replays the next rows, and returns the faults of those that it rejects.
// After an error the backtest cannot go on.
func (b *Backtest) Add(ctx context.Context, t *schemas.Table) ([]batch.Rejection, error) {
	spec := b.replay.loop.Spec()
	screened := batch.Screen(spec, t)
	in := &input{table: t.Take(screened.Usable), screened: screened, first: b.read + 1}
	b.read += int64(t.Rows)
	b.replay.counts.Rejected += len(screened.Rejected)

	// Scoring takes about as long as the loop, so the two run side by side.
	runs := make(chan run, 16)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(runs)
		return b.replay.ask(ctx, in, func(r run) {
			select {
			case runs <- r:
			case <-ctx.Done():
			}
		})
	})
	group.Go(func() error {
		for r := range runs {
			if err := cmp.Or(ctx.Err(), b.judge.score(in, r)); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
	return screened.Rejected, group.Wait()
}

// input is the accepted rows of one table.
type input struct {
	table *schemas.Table
	// screened is of the table as it came, whose first row has the number first.
	screened *batch.Screened
	first    int64
}

// Report ends the backtest: it observes the outcomes that are still on their
// way, and returns the scores.
func (b *Backtest) Report() (schemas.Backtest, error) {
	r := &b.replay
	for len(r.waiting) > 0 {
		r.observe()
	}
	report := r.counts
	report.Evaluation, report.Frozen, report.Baseline = b.judge.live.Result(), b.judge.frozen.Result(), b.judge.baseline.Result()
	switch spec := r.loop.Spec(); {
	case report.Rows > 0:
		return report, nil
	case r.failure != nil:
		return report, fmt.Errorf("no row was scored, because no fit succeeded: %w", r.failure)
	case r.loop.WindowRows() < spec.MinRows && r.loop.Accepted() >= int64(spec.MinRows):
		return report, schemas.Errorf(schemas.CodeBadRequest,
			"no row was scored: the first fit needs %d rows, and the window held %d; lower --min-rows or raise --window-age", spec.MinRows, r.loop.WindowRows())
	default:
		return report, schemas.Errorf(schemas.CodeBadRequest,
			"no row was scored: scoring starts after %d usable rows, and there are %d (%d more were rejected); give more rows or lower --min-rows",
			spec.MinRows+spec.Delay, r.loop.Accepted(), report.Rejected)
	}
}

func (o Options) visit(row int64, p *batch.Prediction, y []float64) error {
	if o.Visit == nil {
		return nil
	}
	var first [2]float64
	copy(first[:], y)
	return o.Visit(row, p, first)
}
