package correct

import (
	"errors"
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/live"
	"github.com/ogive-project/ogive/online/internal/bykey"
)

// pastPerDelay is how many estimates are kept over the length of a delay.
const pastPerDelay = 16

// Corrector keeps the live correction of a model. It is its own stored form.
type Corrector struct {
	// Shared has an estimator for each target.
	Shared []Estimator `json:"shared"`
	// Keys has an offset for each entity and target.
	Keys bykey.Map[[]Offset] `json:"keys"`
	// Row is the last row behind the correction, or 0 if there is none.
	Row int64 `json:"row"`
	// Past holds earlier shared estimates, oldest first, when outcomes are delayed.
	Past []Past `json:"past"`
}

// Past is the shared estimates as they stood after a row.
type Past struct {
	Row       int64      `json:"row"`
	Estimates []Estimate `json:"estimates"`
}

// New returns a corrector that corrects nothing.
func New(targets int) Corrector { return Corrector{Shared: make([]Estimator, targets)} }

// Blank returns a corrector that corrects nothing, but knows which speeds suit the stream.
func (c *Corrector) Blank() Corrector {
	blank := Corrector{Shared: slices.Clone(c.Shared)}
	for k := range blank.Shared {
		blank.Shared[k].Scale(0)
	}
	return blank
}

func (c *Corrector) estimates() []Estimate {
	estimates := make([]Estimate, len(c.Shared))
	for k := range estimates {
		estimates[k] = c.Shared[k].Estimate()
	}
	return estimates
}

// Margins returns the correction that all entities share.
func (c *Corrector) Margins() []live.Margin {
	margins := make([]live.Margin, len(c.Shared))
	for k := range margins {
		margins[k] = c.Shared[k].Estimate().Margin
	}
	return margins
}

// KeyMargins returns what an entity adds to the shared correction, or nil for nothing.
func (c *Corrector) KeyMargins(key string) (margins []live.Margin) {
	offsets := c.Keys.Get(key)
	if offsets == nil || !slices.ContainsFunc(*offsets, func(o Offset) bool { return o.margin() != live.Margin{} }) {
		return nil
	}
	for _, o := range *offsets {
		margins = append(margins, o.margin())
	}
	return margins
}

// Round is the rows of one message, which are all scored under the correction
// that clients had before it.
type Round struct {
	// Keyed says that rows belong to entities.
	Keyed bool
	// Restarts lets an entity's offset jump. A model that follows each entity's
	// history does that by itself, and the two would overshoot.
	Restarts bool

	corrector *Corrector
	tallies   []Tally
	// key and offsets are those of the current row, and correction is its sum.
	key        string
	offsets    *[]Offset
	correction live.Correction
	// learned lists the keys that have learned a row, some more than once.
	learned []string
}

// Begin starts a round whose rows were asked about after the given row.
func (c *Corrector) Begin(asked int64) *Round {
	for len(c.Past) > 1 && c.Past[1].Row <= asked {
		c.Past = c.Past[1:]
	}
	r := &Round{corrector: c, tallies: make([]Tally, len(c.Shared)), correction: live.Correction{Margins: make([]live.Margin, len(c.Shared))}}
	for k := range r.tallies {
		var v Estimate // no correction, if the question came before any
		if asked >= c.Row || len(c.Past) == 0 {
			v = c.Shared[k].Estimate()
		} else if asked >= c.Past[0].Row {
			v = c.Past[0].Estimates[k]
		}
		r.tallies[k], r.correction.Margins[k] = v.Tally(), v.Margin
		r.tallies[k].delayed = asked < c.Row
	}
	return r
}

// Next moves on to a row of the given entity, and returns its correction, which
// is valid until the next call.
func (r *Round) Next(key string) *live.Correction {
	if !r.Keyed {
		return &r.correction
	}
	r.key, r.offsets = key, r.corrector.Keys.Get(key)
	for k := range r.tallies {
		m := r.tallies[k].estimate.Margin
		if r.offsets != nil {
			own := &(*r.offsets)[k]
			m.Shift, m.LogScale = m.Shift+own.AppliedShift, m.LogScale+own.AppliedLogScale
		}
		r.correction.Margins[k] = m
	}
	return &r.correction
}

// Learn takes the value y of the current row's target k. The row's correction
// has moved d but not reshaped it, and y fell there at the randomised level u.
// Unless shared is set, the row teaches only its own entity.
func (r *Round) Learn(row int64, k int, d dist.Movable, y, u float64, shared bool) {
	e, t := &r.corrector.Shared[k], &r.tallies[k]
	if !r.Keyed {
		if shared {
			e.Add(t, d, y, u)
		}
		return
	}
	if r.offsets = r.corrector.Keys.Use(r.key, row); *r.offsets == nil {
		*r.offsets = make([]Offset, len(r.tallies))
	}
	own, m := &(*r.offsets)[k], r.correction.Margins[k]
	if shared = shared && !own.unsettled(t.scale); shared {
		e.calibrate(t, u)
	}
	z, movable := movableScore(d, y, u)
	if !movable {
		return
	}
	scale := t.scale
	if own.AppliedLogScale != 0 {
		scale = math.Exp(m.LogScale)
	}
	z = boundScore(d, y, z, m.Shift, scale)
	if shared {
		e.move(t, z)
	}
	implied := scale * z
	if math.Abs(z) == maxScore {
		// The score says only that y is far off. Its residual says how far.
		if far := d.Residual(y) - m.Shift; far/implied > 1 && math.Abs(far) < live.MaxShift {
			implied = far
		}
	}
	own.add(own.AppliedShift+implied, t.scale, r.Restarts)
	r.learned = append(r.learned, r.key)
}

// End closes the round, whose last row is given. delay is how many rows the
// outcomes lag behind their questions. It returns the keys whose own
// correction has changed.
func (r *Round) End(row, delay int64) (changed []string) {
	c := r.corrector
	for k := range c.Shared {
		c.Shared[k].Close(&r.tallies[k])
	}
	for _, key := range r.learned {
		offsets, moved := *c.Keys.Get(key), false
		for k := range offsets {
			moved = offsets[k].apply(r.tallies[k].scale) || moved
		}
		if moved {
			changed = append(changed, key)
		}
	}
	c.Row = row
	switch n := len(c.Past); {
	case delay == 0:
		c.Past = nil
	case n == 0 || row-c.Past[n-1].Row >= delay/pastPerDelay:
		c.Past = append(c.Past, Past{row, c.estimates()})
	}
	return append(changed, c.Keys.Trim()...)
}

// Rebase hands the correction to a new model. gaps holds, by target, its gaps
// on the latest rows, and keyGaps those on the latest row of some entities.
// share is as in [Estimator.Rebase].
func (c *Corrector) Rebase(gaps [][]Gap, keyGaps map[string][]Gap, share float64) {
	for k := range c.Shared {
		before, misses := c.Shared[k].Estimate(), c.Shared[k].Misses
		if c.Shared[k].Rebase(gaps[k], share); len(c.Past) > 0 {
			// With delayed outcomes the new model is no better prepared for the next spell.
			c.Shared[k].Misses = misses
		}
		after := c.Shared[k].Estimate()
		for i := range c.Past {
			c.Past[i].Estimates[k].follow(before, after)
		}
		for key, own := range keyGaps {
			if !math.IsNaN(own[k].Centre) {
				(*c.Keys.Get(key))[k].rebase(own[k], before.Margin, after.Margin)
			}
		}
	}
}

// Bytes is about how much memory the corrector takes.
func (c *Corrector) Bytes() int {
	const perKey, perOffset = 120, 64
	return c.Keys.Len() * (perKey + perOffset*len(c.Shared))
}

// Validate checks a corrector that was read from storage.
func (c *Corrector) Validate(targets int) error {
	whole := len(c.Shared) == targets && !slices.ContainsFunc(c.Past, func(p Past) bool { return len(p.Estimates) != targets })
	for _, offsets := range c.Keys.All() {
		whole = whole && len(*offsets) == targets
	}
	if !whole {
		return errors.New("its correction is not of its targets")
	}
	return (&live.Correction{Margins: c.Margins()}).Validate()
}

// CorrectedKeys lists the entities that add something to the shared correction.
func (c *Corrector) CorrectedKeys() (keys []string) {
	for key := range c.Keys.All() {
		if c.KeyMargins(key) != nil {
			keys = append(keys, key)
		}
	}
	return keys
}

// NeverNarrow drops every part that could narrow a distribution. It is for a
// correction from rows that the model was fitted to, whose errors are too small.
func (c *Corrector) NeverNarrow() {
	c.Past = nil
	for k := range c.Shared {
		e := &c.Shared[k]
		for i, scale := range e.Scales {
			e.Scales[i] = max(scale, 0)
		}
		e.Shape = live.Shape{}
		sharedScale := math.Exp(e.Estimate().Margin.LogScale)
		for _, offsets := range c.Keys.All() {
			o := &(*offsets)[k]
			o.Scale = max(o.Scale, 0)
			o.apply(sharedScale)
		}
	}
}

// ForgetKeys drops every entity's offsets.
func (c *Corrector) ForgetKeys() { c.Keys = bykey.Map[[]Offset]{} }
