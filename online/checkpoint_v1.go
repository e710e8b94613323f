package online

import (
	"errors"

	"github.com/ogive-project/ogive/batch/live"
	"github.com/ogive-project/ogive/online/internal/correct"
	"github.com/ogive-project/ogive/online/internal/join"
	"github.com/ogive-project/ogive/online/internal/monitor"
	"github.com/ogive-project/ogive/online/internal/window"
	"github.com/ogive-project/ogive/schemas"
)

// checkpointV1 is a stored loop of version 1, which knew no ids or entities, and
// at most two targets. The names of its fields are the stored ones, and never
// change. It leaves out what is no longer needed: the clock, which the rows set
// again, and the timing by which a correction faded.
type checkpointV1 struct {
	Spec     schemas.Spec
	Rejected int64
	Sources  []struct {
		ID   string
		Next int64
	}
	Arrived  int64
	Window   window.V1
	Schedule struct {
		Row, At, Reviewed int64
		Rows              int
		Urgent            bool
	}
	Version uint64
	Recency schemas.Recency
	Trial   struct {
		Rival                                uint64
		Rows                                 int
		Block, Sum, Squares, CRPS, RivalCRPS float64
	}
	Corrector correctorV1
	monitor.V1
}

type correctorV1 struct {
	Estimators [2]struct {
		Shifts, Scales     correct.Signals
		Level, Spread      blendV1
		Shape              live.Shape
		Debt, Lean, Excess float64
	}
	Row  int64
	Past []struct {
		Row   int64
		Views [2]struct {
			Margin            live.Margin
			Shifts, LogScales correct.Signals
		}
	}
}

type blendV1 struct {
	Weights correct.Signals
	Gram    [5]correct.Signals
	Moment  correct.Signals
}

// loop migrates the checkpoint.
func (c *checkpointV1) loop() (*Loop, error) {
	if err := c.Spec.Validate(); err != nil {
		return nil, err
	}
	if len(c.Spec.Target) > len(c.Corrector.Estimators) {
		return nil, errors.New("it has more targets than its version allows")
	}
	rows, err := c.Window.Buffer()
	if err != nil {
		return nil, err
	}
	s, t := c.Schedule, c.Trial
	l := &Loop{
		spec:      c.Spec,
		totals:    totals{Accepted: c.Window.Last, Learned: c.Window.Last, Rejected: c.Rejected, Arrived: c.Arrived},
		join:      join.New(),
		window:    rowWindow{buffer: rows},
		corrector: c.Corrector.migrate(len(c.Spec.Target)),
		monitor:   c.V1.Migrate(&c.Spec),
		schedule:  schedule{Row: s.Row, Learned: s.Row, Rows: s.Rows, At: s.At, Urgent: s.Urgent, Reviewed: s.Reviewed},
		served:    served{Version: c.Version, Recency: c.Recency},
		trial:     trial{Rival: t.Rival, Rows: t.Rows, Block: t.Block, Sum: t.Sum, Squares: t.Squares, CRPS: t.CRPS, RivalCRPS: t.RivalCRPS},
	}
	for _, known := range c.Sources {
		l.sources = append(l.sources, source{ID: known.ID, Spans: []span{{To: known.Next}}})
	}
	// Version 1 kept ignored fields, and rows past the window's age.
	l.window = l.rebound(&l.spec, &l.spec)
	l.resetClock()
	return l, nil
}

func (v *correctorV1) migrate(targets int) correct.Corrector {
	c := correct.Corrector{Row: v.Row}
	for _, e := range v.Estimators[:targets] {
		c.Shared = append(c.Shared, correct.Estimator{
			Shifts: e.Shifts, Scales: e.Scales, Level: correct.Blend(e.Level), Spread: correct.Blend(e.Spread),
			Shape: e.Shape, Misses: e.Debt, RecentScore: e.Lean, RecentSize: e.Excess,
		})
	}
	for _, old := range v.Past {
		past := correct.Past{Row: old.Row}
		for _, view := range old.Views[:targets] {
			past.Estimates = append(past.Estimates, correct.Estimate(view))
		}
		c.Past = append(c.Past, past)
	}
	return c
}
