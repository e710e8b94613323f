// Package backtest replays recorded rows through the loop that the service
// runs, and scores the answer that a client would have had for each.
//
// Rows are asked about in order of time. An outcome is observed only once every
// row of its time has been asked about, and the spec's Delay more rows. A refit
// takes no time.
package backtest

import (
	"cmp"
	"context"
	"fmt"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/online"
	"github.com/ogive-project/ogive/schemas"
)

// Options tune a backtest. The zero Options only scores.
type Options struct {
	// Ahead asks about each row this many steps before it arrives. Zero means 1.
	// Where rows form no regular series, each distinct time is a step, and with
	// no time field each row is.
	Ahead int
	// Portfolio, if it has weights, is scored in place of the targets.
	Portfolio batch.Portfolio
	// Levels are those of the quantiles whose exceptions are tested.
	Levels []float64

	// Predicted is given each scored row as it is asked about: its number in the
	// input (from 1, counting rejected rows), its corrected prediction, and its
	// outcome. Visit is the same for a caller that needs two targets at most.
	Predicted func(row int64, p *batch.Prediction, y []float64) error
	Visit     func(row int64, p *batch.Prediction, y [2]float64) error
	// Observed is given each scored row once the model has its outcome, and
	// whether that opened an incident.
	Observed func(row int64, alert bool) error
	// Event is given the updated, failed, drift and alert events, in order.
	Event func(schemas.Event)
	// Progress is told what share of a table has been replayed.
	Progress func(fraction float64)
	// Workers bounds the cores that a refit uses; 0 means all.
	Workers int
}

// Backtest is a replay under way. It is not safe for concurrent use.
type Backtest struct {
	options Options
	spec    schemas.Spec
	service *service
	scorer  *scorer
	// pending holds the rows that have been asked about but not observed.
	pending pending
	steps   steps
	// read counts the input's rows so far, and asked those that were usable.
	read, asked int64
	rejected    int
}

// New starts a backtest. Recorded rows have no clock but their time field, so
// a window by age needs one. So does a RefitEvery other than the default, which
// paces a live service and is not applied here.
func New(spec schemas.Spec, o Options) (*Backtest, error) {
	loop, err := online.New(spec)
	if err != nil {
		return nil, err
	}
	spec = loop.Spec()
	byTime := spec.RefitEvery != schemas.DefaultRefitEvery
	switch {
	case spec.Time == "" && (byTime || spec.WindowAge > 0 || spec.AlertSilent > 0):
		return nil, schemas.Errorf(schemas.CodeBadRequest,
			"in a backtest, refit_every, window_age and alert_silent run on the rows' own times; name their field with --time, or use --refit-rows and --window")
	case o.Ahead < 0 || o.Ahead > schemas.MaxHorizon:
		return nil, schemas.Errorf(schemas.CodeBadRequest, "ahead is %d, and must be from 1 to %d", o.Ahead, schemas.MaxHorizon)
	case o.Portfolio.Weights != nil && len(o.Portfolio.Weights) != len(spec.Target):
		return nil, schemas.Errorf(schemas.CodeBadRequest, "a portfolio needs a weight for each target")
	}
	o.Ahead = max(o.Ahead, 1)
	return &Backtest{
		options: o, spec: spec, steps: steps{ahead: o.Ahead}, scorer: newScorer(spec, o),
		service: &service{loop: loop, refitsByTime: byTime, workers: o.Workers, notify: o.Event},
	}, schemas.CheckLevels(o.Levels)
}

// Add replays the next rows, and returns the faults of those that it rejects.
// It puts the table's rows in order of time and joins those that share an id, so
// rows that are not in order, or are in halves, must come in one table. After an
// error the backtest cannot go on.
func (b *Backtest) Add(ctx context.Context, t *schemas.Table) ([]batch.Rejection, error) {
	in, rejected := newInput(b.spec, t, b.read)
	b.read += int64(t.Rows)
	b.rejected += len(rejected)
	// The rows from next on are not yet scored. Those between two observations are
	// answered from one state, and so can be answered as a block.
	next := 0
	for i := range in.table.Rows {
		unseen := b.steps.firstUnseen(in.time(i), b.service.served.Model)
		for b.pending.due(b.asked, unseen) {
			if err := cmp.Or(b.ask(in, next, i), b.observe(ctx), ctx.Err()); err != nil {
				return rejected, err
			}
			if next = i; b.options.Progress != nil {
				b.options.Progress(float64(i) / float64(in.table.Rows))
			}
			unseen = b.steps.firstUnseen(in.time(i), b.service.served.Model)
		}
		b.asked++
		// A new model may have a longer step, and so have seen too much.
		in.scored[i] = b.service.served.Model != nil && (unseen.IsZero() || !b.steps.saw(unseen))
		b.pending.add(pendingRow{in: in, i: i, due: b.asked + b.lag(in, i)})
	}
	if err := b.ask(in, next, in.table.Rows); err != nil {
		return rejected, err
	}
	b.scorer.finish(in)
	return rejected, nil
}

// lag is how many more rows are asked about before row i is observed.
func (b *Backtest) lag(in *input, i int) int64 {
	lag := max(b.spec.Delay, in.lags[i])
	if b.spec.Time == "" {
		lag = max(lag, b.options.Ahead-1)
	}
	return int64(lag)
}

// ask scores the rows from up to to, which are all answered from the present state.
func (b *Backtest) ask(in *input, from, to int) error {
	if from == to || b.service.served.Model == nil {
		return nil
	}
	return b.scorer.score(b.service, in, from, to)
}

// observe reveals the next outcomes that are due, and lets the service refit.
func (b *Backtest) observe(ctx context.Context) error {
	if err := b.reveal(b.asked); err != nil {
		return err
	}
	b.service.refitIfDue(ctx)
	return nil
}

// reveal sends the loop one message, of rows that are due once so many have been asked about.
func (b *Backtest) reveal(asked int64) (err error) {
	in, from, to := b.pending.take(asked)
	b.steps.observed(in.time(from))
	opened := b.service.observe(in.table.Slice(from, to), in.time(from))
	for i := from; i < to && err == nil && b.options.Observed != nil; i++ {
		if in.scored[i] {
			err = b.options.Observed(in.numbers[i], opened[i-from])
		}
	}
	return err
}

// Report ends the backtest: it observes the outcomes that are still on their
// way, and returns the scores.
func (b *Backtest) Report() (schemas.Backtest, error) {
	for len(b.pending) > 0 {
		if err := b.reveal(b.pending[0].due); err != nil {
			return schemas.Backtest{}, err
		}
	}
	report := b.service.counts
	report.Rejected = b.rejected
	if b.scorer.report(&report); report.Rows == 0 {
		return report, b.whyUnscored()
	}
	return report, nil
}

func (b *Backtest) whyUnscored() error {
	loop, least := b.service.loop, b.spec.MinRows
	switch {
	case b.service.failure != nil:
		return fmt.Errorf("no row was scored, because no fit succeeded: %w", b.service.failure)
	case loop.WindowRows() < least && b.asked >= int64(least):
		return schemas.Errorf(schemas.CodeBadRequest,
			"no row was scored: the first fit needs %d rows, and the window held %d; lower --min-rows or raise --window-age", least, loop.WindowRows())
	case b.asked > int64(least+b.spec.Delay):
		return schemas.Errorf(schemas.CodeBadRequest,
			"no row was scored: the first fit needs %d outcomes, and every row was asked about before that many had come; lower --min-rows or --ahead, or give rows of later times", least)
	}
	return schemas.Errorf(schemas.CodeBadRequest,
		"no row was scored: scoring starts after %d usable rows, and there are %d (%d more were rejected); give more rows or lower --min-rows",
		least+b.spec.Delay, b.asked, b.rejected)
}
