package online

import (
	"slices"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/batch/live"
	"github.com/ogive-project/ogive/online/internal/correct"
	"github.com/ogive-project/ogive/schemas"
)

// learner passes rows to a corrector, in one round or several.
type learner struct {
	corrector *correct.Corrector
	model     *batch.Model
	round     *correct.Round
	current   *live.Correction
	// row is the highest number so far, and delay the rows by which outcomes lag.
	row, delay int64
	// changed lists the keys whose own correction has changed.
	changed []string
}

// newLearner starts on the rows that follow the given one.
func newLearner(c *correct.Corrector, m *batch.Model, after, delay int64) *learner {
	l := &learner{corrector: c, model: m, row: after, delay: delay}
	l.begin()
	return l
}

func (l *learner) begin() {
	l.round = l.corrector.Begin(l.row - l.delay)
	l.round.Keyed, l.round.Restarts = len(l.model.KeyFields()) > 0, !l.model.UsesHistory()
}

// nextRound lets the rows so far correct those to come.
func (l *learner) nextRound() {
	l.finish(l.row)
	l.begin()
}

// finish ends the round at the given row, and returns all the keys that have changed.
func (l *learner) finish(row int64) []string {
	l.changed = append(l.changed, l.round.End(row, l.delay)...)
	return l.changed
}

// correction returns that of the next row, which has the given key.
func (l *learner) correction(key string) *live.Correction {
	l.current = l.round.Next(key)
	return l.current
}

// learn takes that row's values. p has had its correction applied. levels, unless
// nil, holds the values' levels under p. Unless shared is set, the row teaches
// only its own entity.
func (l *learner) learn(p *batch.Prediction, row int64, y, levels []float64, shared bool) {
	l.row = max(l.row, row)
	for k, m := range l.current.Margins {
		switch {
		case !hasTarget(y[k]):
		case levels != nil && m.Shape == (live.Shape{}):
			l.round.Learn(row, k, p.Raw(k), y[k], levels[k], shared)
		default:
			l.round.Learn(row, k, p.Raw(k), y[k], batch.RowPIT(p.Raw(k), y[k], row, k), shared)
		}
	}
}

// publishCorrection gives the state the shared correction, and those of some keys.
func (l *Loop) publishCorrection(keys []string) {
	publish(l.state, &l.corrector, l.served.Version, keys)
}

func publish(s *batch.State, c *correct.Corrector, version uint64, keys []string) {
	if c.Row == 0 {
		s.SetCorrection(nil)
	} else {
		s.SetCorrection(&live.Correction{ID: c.Row, Version: version, Margins: c.Margins()})
	}
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		s.SetKeyCorrection(key, c.KeyMargins(key))
	}
}

// resetCorrection forgets every correction.
func (l *Loop) resetCorrection() {
	keys := l.corrector.CorrectedKeys()
	if l.corrector = correct.New(len(l.spec.Target)); l.state != nil {
		l.publishCorrection(keys)
	}
}

// firstRows is how many of the latest rows give a first model its correction.
// The slowest running mean remembers about as many.
const firstRows = 500

// firstCorrection estimates a correction from the rows that m was fitted to, so
// that a model with event times starts as if it had followed its latest rows.
// last is the number of the last row of t.
func firstCorrection(m *batch.Model, s *batch.State, t *schemas.Table, last int64) correct.Corrector {
	spec := m.Spec()
	c, all := correct.New(len(spec.Target)), batch.Screen(spec, t)
	rows := slices.DeleteFunc(all.Usable, func(i int) bool { return all.Weight(i) == 0 })
	if spec.Time == "" || len(rows) == 0 {
		return c
	}
	slices.SortStableFunc(rows, func(i, j int) int { return all.Times[i].Compare(all.Times[j]) })
	rows = rows[max(len(rows)-firstRows, 0):]
	t = all.Table.Take(rows)

	before := max(last-int64(len(rows)), 0)
	keys, learner := m.Keys(t), newLearner(&c, m, before, int64(spec.Delay))
	m.Predict(t, batch.PredictOptions{State: s, Uncorrected: true}, func(k int, p *batch.Prediction) {
		if k > 0 && !all.Times[rows[k]].Equal(all.Times[rows[k-1]]) {
			learner.nextRound()
		}
		p.Correct(learner.correction(keys[k]))
		learner.learn(p, before+1+int64(k), all.At(rows[k]), nil, true)
	})
	learner.finish(learner.row)
	c.NeverNarrow()
	return c
}
