package online

import (
	"fmt"
	"math"
	"runtime/debug"
	"slices"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/live"
	"github.com/ogive-project/ogive/online/internal/alert"
	"github.com/ogive-project/ogive/online/internal/correct"
	"github.com/ogive-project/ogive/online/internal/rolling"
	"github.com/ogive-project/ogive/schemas"
)

const (
	// One row in behindShare is scored while the follower is behind.
	behindShare = 8
	// One row in bandShare of a large message gets its bands for the history.
	bandShare = 8
)

// scoring reports whether there is a model of the spec's targets.
func (l *Loop) scoring() bool {
	return l.served != nil && slices.Equal(l.served.Spec().Target, l.s.Spec.Target)
}

// scorer scores the rows of one message.
type scorer struct {
	*state
	rows       *arrivals
	out        *Outcome
	correction *live.Correction
	lessons    [2]correct.Lesson
	// patience raises the limits of drift for the served model.
	patience float64
}

// reading is where one row fell.
type reading struct {
	stamp rolling.Stamp
	y     []float64
	// raw and moved are its levels under the model itself, and as moved by the
	// correction.
	raw, moved [2]float64
	// outlier says that the model itself all but rules the row out, and
	// unforeseen that the corrected one does too.
	outlier, unforeseen bool
	score               rolling.Score
}

func (l *Loop) score(a *arrivals, out *Outcome) {
	s := &l.s
	s.Corrector.wait(nanos(a.At))
	sc := scorer{state: s, rows: a, out: out, patience: patienceFor(l.served.Rows())}
	sc.correction, sc.lessons = s.Corrector.begin(len(s.Spec.Target), a.first-1-int64(s.Spec.Delay))

	reached := l.scoreRows(&sc)
	s.Record.Skip(a.Rows.Rows - reached)
	s.Corrector.end(&sc.lessons, a.first-1+int64(a.Rows.Rows), s.Spec.Delay)
	out.Revert = l.verdict()
}

// scoreRows returns the position after the last row that it scored. A panic only
// ends the scoring: it would recur at every replay, and hold up all later rows.
func (l *Loop) scoreRows(sc *scorer) (next int) {
	defer func() {
		if cause := recover(); cause != nil {
			sc.out.Panic = fmt.Errorf("%v\n%s", cause, debug.Stack())
			sc.Trial, l.rival = trial{}, nil // the fault may be the rival's
		}
	}()
	s, a := sc.state, sc.rows
	chosen, table := sc.sample()
	rival := l.rivalLosses(a, chosen, table)
	banded := len(chosen) - min(max(len(chosen)/bandShare, 32), rolling.KeptRows)
	l.served.Each(table, a.At, func(k int, p *batch.Prediction) {
		i := chosen[k]
		s.Record.Skip(i - next)
		next = i + 1
		if a.screened.Weight(a.screened.Usable[i]) == 0 {
			return
		}
		r := reading{stamp: rolling.Stamp{Row: a.first + int64(i), At: int64(a.times[i]), Version: s.Version}, y: a.y(i)}
		if k < len(rival) {
			s.Trial.add(lossOf(p, r.y, r.stamp.Row), rival[k])
		}
		sc.read(&r, p)
		s.Record.Add(r.stamp, &r.score)
		alerted := sc.judge(&r, p)
		if k >= banded {
			s.Record.Keep(bands(&r, p, alerted))
		}
		if s.Spec.Time == "" || !s.Clock.Late(a.times[i]) {
			sc.learn(&r, p)
		}
	})
	return next
}

// sample returns the rows to score, as positions and as a table.
func (sc *scorer) sample() ([]int, *schemas.Table) {
	a := sc.rows
	all := !a.Behind || sc.Spec.AlertTail != "" && a.Source == ""
	chosen := make([]int, 0, a.Rows.Rows)
	for i := range a.Rows.Rows {
		// Multiples of √2 spread the sample evenly over any cycle in the rows.
		if all || uint64(a.first+int64(i))*0x6a09e667f3bcc909 < math.MaxUint64/behindShare {
			chosen = append(chosen, i)
		}
	}
	if all {
		return chosen, a.Rows
	}
	return chosen, a.Rows.Take(chosen)
}

// read fills in r, and leaves p corrected.
func (sc *scorer) read(r *reading, p *batch.Prediction) {
	row, targets := r.stamp.Row, p.Targets()
	for k := range targets {
		r.raw[k] = batch.RowPIT(p.Raw(k), r.y[k], row, k)
		r.outlier = r.outlier || isOutlier(p.Raw(k), r.y[k], r.raw[k])
	}
	p.Correct(sc.correction, sc.rows.At)
	r.score.Targets = targets
	for k := range targets {
		d, y := p.Margin(k), r.y[k]
		r.moved[k] = batch.RowPIT(p.Raw(k), y, row, k)
		r.score.PIT[k], r.score.NLL[k], r.score.CRPS[k] = batch.RowPIT(d, y, row, k), -d.LogProb(y), quickCRPS(d, y, row)
		r.score.JointNLL += r.score.NLL[k]
		r.unforeseen = r.unforeseen || r.outlier && isOutlier(d, y, r.score.PIT[k])
	}
	if p.Joint != nil {
		r.score.JointNLL -= p.Joint.LogCopula(r.y[0], r.y[1])
	}
}

// quickCRPS is an unbiased estimate of the CRPS from one quantile. Its level
// steps by the golden ratio, so that any run of rows covers (0, 1) evenly.
func quickCRPS(d dist.Distribution, y float64, row int64) float64 {
	level := (float64(uint64(row)*0x9e3779b97f4a7c15>>12) + 0.5) / (1 << 52)
	return 2 * dist.Pinball(level, d.Quantile(level), y)
}

// judge passes the row to the alerts, and reports whether it was surprising.
func (sc *scorer) judge(r *reading, p *batch.Prediction) (alerted bool) {
	if sc.Spec.AlertTail == "" {
		return false
	}
	for k, target := range sc.Spec.Target {
		surprising, event := sc.Alerts[k].Add(
			alert.Rule{Target: target, Tail: sc.Spec.AlertTail, Rate: sc.Spec.AlertRate / float64(p.Targets())},
			alert.Row{Number: r.stamp.Row, Observed: r.stamp.Time(), Value: r.y[k], Predicted: p.Margin(k), PIT: r.score.PIT[k], Live: sc.rows.Source == ""})
		alerted = alerted || surprising
		if event != nil {
			sc.out.Alerts = append(sc.out.Alerts, *event)
		}
	}
	return alerted
}

// learn passes a current row to the correction and to the drift monitor.
func (sc *scorer) learn(r *reading, p *batch.Prediction) {
	// History is taken as it stands, as in a fit from its file.
	held := sc.rows.Source == "" && sc.followBurst(r)
	if !held || !r.outlier {
		for k := range p.Targets() {
			sc.Corrector.Estimators[k].Add(&sc.lessons[k], p.Raw(k), r.y[k], r.moved[k])
		}
	}
	if found := sc.Monitor.add(r, p, sc.patience); found != nil && !held {
		if drift := sc.Monitor.report(found, r.stamp.Row, sc.Spec.Target); drift != nil {
			sc.out.Drifts = append(sc.out.Drifts, *drift)
		}
	}
}

func bands(r *reading, p *batch.Prediction, alerted bool) rolling.Row {
	row := rolling.Row{Stamp: r.stamp, Alert: alerted}
	for k := range p.Targets() {
		var band [1 + len(rolling.BandLevels)]float64
		band[0] = r.y[k]
		dist.Quantiles(band[1:], p.Margin(k), rolling.BandLevels[:])
		row.Values = append(row.Values, band[:]...)
	}
	return row
}
