package incident

import (
	"math"

	"github.com/ogive-project/ogive/schemas"
)

// Watch is the state of one entity's alerts on one target.
type Watch struct {
	//lint:ignore U1000 the encoder reads its tag
	_msgpack struct{} `msgpack:",as_array"`
	Usual    usual
	Extremes extremes
	Repeats  repeats
	// Muted counts down the rows in which an alarm belongs to the one before.
	Muted int
	// Run is the run of surprising rows under way, or nil.
	Run *Run
}

// Verdict is what a watch made of a row.
type Verdict struct {
	// Surprising says that the row belongs to the watch's run, and Outlier that
	// it lies far from where the run began.
	Surprising, Outlier bool
	// Ended is the run that ends with the row, and Superseded one that ended just
	// before it. Either may be nil.
	Ended, Superseded *Run
}

// A sign is a reason to be surprised by a row. The zero sign is none.
type sign struct {
	what string
	tail Tail
	// level is where the rows that gave it lie.
	level float64
	// outOfRange says that this is beyond the levels' range, whatever was predicted.
	outOfRange bool
}

// Add judges a row.
func (w *Watch) Add(r Rule, t *Threshold, row *Row) (v Verdict) {
	level := r.level(row)
	if w.Usual.Rows == 0 {
		w.Usual.start(r, row)
	}
	found := w.find(r, t, row, level)
	var superseded *Run
	if found.what != "" && w.Run != nil && w.Run.yields(r, row, &w.Usual) {
		superseded, w.Run = w.Run, nil
	}
	if found.what != "" && w.Run == nil {
		w.Run = newRun(found)
	}
	if run := w.Run; run != nil {
		if v = run.add(r, found, row, &w.Usual); run.Reason != "" {
			w.end(level)
			v.Ended = run
		}
	}
	if !row.Late && (w.Run == nil || w.Run.Back && !v.Surprising && w.Run.Surprises < minBurst) {
		w.Usual.add(level)
	}
	v.Superseded = superseded
	return v
}

// find applies each rule to a row, and tunes the threshold by the outcome.
func (w *Watch) find(r Rule, t *Threshold, row *Row, level float64) sign {
	found, alarm := outlier(r, t, row)
	found.level = level
	tail := TailOf(row.PIT)
	if !row.Late {
		shift, familiar := w.Extremes.add(r, t, level, NormalScore(row.PIT), &w.Usual)
		// Less is expected of a series that is often surprising: within its usual
		// range, only a surprise greater than it has lately had begins a run.
		if r.ByValue && familiar && w.Run == nil && !w.Usual.far(level) {
			found = sign{}
		}
		if found.what == "" && shift.what != "" {
			found, tail, alarm = shift, shift.tail, true
		}
		if w.Repeats.add(r, row.Value) && found.what == "" {
			found = sign{what: schemas.AlertStuck, tail: tail}
		}
	}
	// A run of alarms counts once, so a real incident barely moves the threshold.
	fresh := alarm && w.Muted == 0
	t.tune(r, tail, fresh, fresh && found.what == schemas.AlertShift)
	if w.Muted = max(w.Muted-1, 0); alarm {
		w.Muted = r.quietRows()
	}
	return found
}

// outlier tests the row by itself. Its randomised level tunes the threshold, but
// only a value's whole tail counts, so a cap that is often reached is no surprise.
func outlier(r Rule, t *Threshold, row *Row) (found sign, alarm bool) {
	tail := TailOf(row.PIT)
	alarm = t.exceeded(r, tail, min(row.PIT, 1-row.PIT))
	if alarm && t.exceeded(r, tail, tail.Probability(row.Predicted, row.Value)) {
		found = sign{what: schemas.AlertOutlier, tail: tail}
	}
	return found, alarm
}

// AddJoint judges a row by p, the probability of a combination of targets as
// odd as its own.
func (w *Watch) AddJoint(r Rule, t *Threshold, p float64) Verdict {
	r.Tail = Upper.String() // p has one tail, whichever the targets' watches have
	odd := t.exceeded(r, Upper, p)
	t.tune(r, Upper, odd && w.Run == nil, false)
	if odd && w.Run == nil {
		w.Run = &Run{What: schemas.AlertJoint, Back: true}
	}
	v := Verdict{Surprising: odd}
	if run := w.Run; run != nil {
		// No level shows whether the targets are back in line, or the model has
		// learned their new dependence. After a long run, the second is likely.
		run.Learned = run.Surprises >= holdRows
		if run.count(r, odd); run.Reason != "" {
			v.Ended, w.Run = run, nil
		}
	}
	return v
}

// Rescale is for when [Rule.ByValue] changes, so that levels are on another scale.
// A run that is away can no longer be seen to come back.
func (w *Watch) Rescale() {
	if w.Usual, w.Extremes = (usual{}), (extremes{}); w.Run != nil && !w.Run.Back {
		w.Run.Back, w.Run.Learned = true, true
	}
}

// end closes the run. If its levels have been accepted, the usual ones start
// afresh from the latest.
func (w *Watch) end(level float64) {
	if w.Run.Reason == schemas.AlertAdapted {
		w.Repeats.Accepted = true
		if w.Run.Rows >= AdaptRows {
			w.Usual.Rows, w.Usual.Mean, w.Usual.Last = priorRows, level, level
		}
	}
	w.Run = nil
}

// level is where a row lies, on a scale that does not follow a fault.
func (r Rule) level(row *Row) float64 {
	x := row.Value
	if !r.ByValue {
		x = row.Model.Residual(x)
	}
	if math.IsNaN(x) {
		return 0
	}
	return min(max(x, -maxLevel), maxLevel)
}

// maxLevel keeps the squares of levels finite.
const maxLevel = 1e150

const (
	// usualRows is the memory of an entity's usual levels: a day of rows that
	// come every five minutes.
	usualRows = 288
	// priorRows is how many rows the first prediction counts for among them.
	priorRows = 4
)

// usual holds exponential moving averages of an entity's levels, outside its
// incidents.
type usual struct {
	//lint:ignore U1000 the encoder reads its tag
	_msgpack       struct{} `msgpack:",as_array"`
	Rows           int64
	Mean, Variance float64
	// Jitter is the mean distance between successive levels, the latest of which
	// is Last. Slope is their mean difference over the last few rows.
	Jitter, Slope, Last float64
}

func (u *usual) start(r Rule, row *Row) {
	median, sd := 0.0, 1.0
	if r.ByValue {
		median, sd = MedianAndSD(row.Predicted)
	}
	*u = usual{Rows: priorRows, Mean: median, Variance: sd * sd, Jitter: sd, Last: median}
}

// sd errs on the wide side while it comes from few rows.
func (u *usual) sd() float64 {
	return max(math.Sqrt(u.Variance*(1+2*priorRows/float64(u.Rows))), math.SmallestNonzeroFloat32)
}

// noise is the sd of independent normal levels with the same jitter.
func (u *usual) noise() float64 { return max(u.Jitter*math.SqrtPi/2, math.SmallestNonzeroFloat32) }

func (u *usual) far(level float64) bool { return math.Abs(level-u.Mean) > farLevel*u.sd() }

func (u *usual) add(level float64) {
	u.Rows++
	rate, gap := 1/float64(min(u.Rows, usualRows)), level-u.Mean
	u.Mean += rate * gap
	u.Variance = (1 - rate) * (u.Variance + rate*gap*gap)
	u.Jitter += rate * (math.Abs(level-u.Last) - u.Jitter)
	u.Slope += (level - u.Last - u.Slope) / briefRows
	u.Last = level
}

const (
	// minChanges is how often a value must have changed before it can be stuck.
	minChanges = 20
	// stuckShare is the share of the tolerated rate that stuck values may take.
	stuckShare = 0.01
)

// repeats follows how often an entity's value stays exactly the same.
type repeats struct {
	//lint:ignore U1000 the encoder reads its tag
	_msgpack struct{} `msgpack:",as_array"`
	Value    float64
	// Length counts the repeats of Value so far, and Longest is the most that any
	// earlier value had.
	Length, Longest int64
	// Changes and Repeats count the rows before Value's that changed, or did not.
	Changes, Repeats int64
	// Accepted says that an incident about Value has ended as adapted.
	Accepted bool
}

// add reports whether the value is stuck: it has been repeated over twice as
// long as any before it, and for longer than chance explains. A stuck value lies
// in neither tail, so it counts only when both are watched.
func (s *repeats) add(r Rule, value float64) bool {
	if value != s.Value {
		*s = repeats{Value: value, Longest: max(s.Longest, s.Length), Changes: s.Changes + 1, Repeats: s.Repeats + s.Length}
		return false
	}
	s.Length++
	chance := float64(s.Repeats+1) / float64(s.Repeats+s.Changes+2)
	return r.Tail == "both" && !s.Accepted && s.Changes >= minChanges && s.Length > 2*s.Longest+2 && math.Pow(chance, float64(s.Length)) < stuckShare*r.Rate
}
