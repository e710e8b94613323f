package online

import (
	"fmt"
	"math"
	"runtime/debug"
	"slices"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/live"
	"github.com/ogive-project/ogive/online/internal/monitor"
	"github.com/ogive-project/ogive/schemas"
)

// scoring reports whether there is a model of the spec's targets.
func (l *Loop) scoring() bool {
	return l.served.model != nil && slices.Equal(l.served.model.Spec().Target, l.spec.Target)
}

// keyFields are the served model's, or before the first fit those that the spec names.
func (l *Loop) keyFields() schemas.Names {
	if l.served.Version == 0 {
		fields, _ := l.spec.KeyFields()
		return fields
	}
	return l.served.KeyFields
}

// keys returns the key of each row of t.
func (l *Loop) keys(t *schemas.Table) []string {
	if l.served.model == nil {
		return batch.RowKeys(t, l.keyFields(), nil)
	}
	return l.served.model.Keys(t)
}

// scorer scores the rows of one message.
type scorer struct {
	*Loop
	*arrivals
	out  *Outcome
	keys []string
	// lateForStream and lateForKey are by row, as [Loop.late] gives them.
	lateForStream, lateForKey []bool

	// watch has been given the first watched rows.
	watch   *monitor.Pass
	watched int
	learner *learner
	// row is the current one, and losses are the served model's for its trial.
	row    monitor.Row
	losses []trialLoss
}

// score takes the rows into their entities' history, and scores those that it can.
func (l *Loop) score(a *arrivals, out *Outcome) {
	n, targets := len(a.rows), len(l.spec.Target)
	s := &scorer{Loop: l, arrivals: a, out: out, keys: l.keys(a.screened.Table), lateForStream: make([]bool, n), lateForKey: make([]bool, n)}
	for i, r := range a.rows {
		if s.lateForStream[i], s.lateForKey[i] = l.late(s.keys[i], r.Stamp, millis(a.At)); s.lateForKey[i] && !r.Replaces {
			l.schedule.Late++
		}
	}
	l.makeRoom(s.keys)

	wanted, count := s.choose()
	about := monitor.Batch{Spec: &l.spec, Version: l.served.Version, KeyFields: l.keyFields(), Live: a.live(), Arrived: a.At, Rows: count}
	if l.scoring() {
		about.Model, about.Describe = l.served.model, s.describe
	}
	s.watch = l.monitor.Begin(about)
	if l.scoring() && n > 0 {
		values := make([]float64, 3*targets)
		s.row = monitor.Row{Y: values[:targets], Raw: values[targets : 2*targets], PIT: values[2*targets:]}
		s.learner = newLearner(&l.corrector, l.served.model, a.before, int64(max(float64(l.spec.Delay), math.Round(l.join.Lag))))
		l.guard(out, func() {
			s.predict(wanted, count)
			l.trial.compare(a, l.state, s.losses)
		})
		l.publishCorrection(s.learner.finish(l.totals.Accepted))
		out.Revert = l.verdict()
	}
	s.pass(n)
	drifts, alerts := s.watch.End()
	out.Drifts, out.Alerts = drifts, append(out.Alerts, alerts...)
}

// predict takes every row into the state, and visits those that are wanted.
func (s *scorer) predict(wanted []bool, count int) {
	m, t := s.served.model, s.screened.Table
	if count == t.Rows {
		m.Observe(s.state, t, s.At, s.visit)
		return
	}
	m.Update(s.state, t)
	rows := slices.DeleteFunc(indices(t.Rows), func(i int) bool { return !wanted[i] })
	m.Predict(t.Take(rows), batch.PredictOptions{State: s.state, Now: s.At, Uncorrected: true}, func(k int, p *batch.Prediction) { s.visit(rows[k], p) })
}

// guard lets a panic of a model end only the scoring. It would recur at every
// replay, and hold up all later rows.
func (l *Loop) guard(out *Outcome, score func()) {
	defer func() {
		if cause := recover(); cause != nil {
			out.Panic = fmt.Errorf("%v\n%s", cause, debug.Stack())
			l.trial = trial{} // the fault may be the rival's
		}
	}()
	score()
}

// choose says which rows to score, and counts them.
func (s *scorer) choose() (wanted []bool, count int) {
	wanted = make([]bool, len(s.arrivals.rows))
	if !s.scoring() {
		return wanted, 0
	}
	flooded := s.sampler.flooded(s.At, len(wanted), len(s.spec.Target))
	all := !flooded || s.Visit != nil || s.live() && (s.spec.AlertTail != "" || s.spec.Scores)
	for i, r := range s.arrivals.rows {
		if wanted[i] = (all || sampled(r.Number)) && s.screened.Weight(i) > 0 && (!r.Replaces || s.publishes()); wanted[i] {
			count++
		}
	}
	return wanted, count
}

func (s *scorer) publishes() bool { return s.spec.Scores && s.live() }

// visit scores row i, whose prediction is not yet corrected.
func (s *scorer) visit(i int, p *batch.Prediction) {
	r, row := &s.arrivals.rows[i], &s.row
	row.Index, row.Number, row.Time, row.Key, row.Late, row.Prediction = i, r.Number, int64(r.Time), s.keys[i], s.lateForKey[i], p
	for k := range row.Y {
		row.Y[k] = s.screened.Y[k][i]
		row.Raw[k] = level(p.Raw(k), row.Y[k], r.Number, k)
	}
	if len(s.losses) < s.trial.needs() && !r.Replaces {
		s.losses = append(s.losses, trialLoss{i, lossOf(p, row.Y, r.Number)})
	}
	// History is replayed one time after another, as in a backtest.
	if !s.live() && s.spec.Time != "" && i > 0 && r.Time != s.arrivals.rows[i-1].Time {
		s.learner.nextRound()
	}
	current := s.learner.correction(row.Key)
	noted := notedAnswer(r.Notes)
	row.Correction = noted.correction(p, current)
	p.Correct(row.Correction)
	for k, m := range row.Correction.Margins {
		if row.PIT[k] = row.Raw[k]; m != (live.Margin{}) {
			row.PIT[k] = level(p.Margin(k), row.Y[k], r.Number, k)
		}
	}

	var verdict monitor.Verdict
	if !r.Replaces && noted.reproducedBy(p) { // a replaced row has been counted
		s.pass(i)
		verdict, s.watched = s.watch.Add(row), i+1
	}
	if s.publishes() {
		s.out.Scores = append(s.out.Scores, s.scoreOf(row, noted, verdict.Opened))
	}
	if r.Replaces {
		return
	}
	if s.Visit != nil {
		s.Visit(r.Position, p, verdict.Opened)
	}
	if row.Late || verdict.Hold {
		return
	}
	levels := row.PIT
	if row.Correction != current || s.Visit != nil {
		p.Correct(current)
	}
	if row.Correction != current {
		levels = nil
	}
	s.learner.learn(p, r.Number, row.Y, levels, !s.lateForStream[i])
}

// pass tells the monitor of the new, unscored rows before the given one.
func (s *scorer) pass(next int) {
	for ; s.watched < next; s.watched++ {
		if r := &s.arrivals.rows[s.watched]; !r.Replaces {
			s.watch.Heard(s.keys[s.watched], r.Number, int64(r.Time))
		}
	}
}

// level is the randomised level of y under d, or NaN if y is.
func level(d dist.Distribution, y float64, row int64, target int) float64 {
	if !hasTarget(y) {
		return math.NaN()
	}
	return batch.RowPIT(d, y, row, target)
}

// scoreOf returns the score that is published for a row.
func (s *scorer) scoreOf(row *monitor.Row, noted notedAnswer, opened bool) schemas.Score {
	score := schemas.Score{Row: row.Number, Key: batch.KeyOf(s.served.KeyFields, row.Key), Alert: opened}
	if s.screened.IDs != nil {
		score.ID = s.screened.IDs[row.Index]
	}
	if s.spec.Time != "" || !s.At.IsZero() {
		score.Time = time.UnixMilli(row.Time).UTC()
	}
	for k, y := range row.Y {
		if !hasTarget(y) {
			continue
		}
		d, target := row.Prediction.Margin(k), &schemas.TargetScore{Value: y}
		if dist.Quantiles(target.Quantiles[:], d, schemas.ScoreLevels[:]); noted.has(k) {
			y, target.Quantiles = noted.of(k).carry(y, target.Quantiles), noted.of(k)
		}
		target.CDF, target.SF = d.CDF(y), d.Survival(y)
		for j, q := range target.Quantiles {
			target.Quantiles[j] = schemas.Finite(q)
		}
		if len(row.Y) == 1 {
			score.TargetScore = target
		} else {
			target.Target = s.spec.Target[k]
			score.Targets = append(score.Targets, *target)
		}
	}
	return score
}
