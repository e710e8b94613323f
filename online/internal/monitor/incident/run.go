package incident

import (
	"math"

	"github.com/ogive-project/ogive/schemas"
)

const (
	// holdRows is for how many rows of a run its outliers are kept from the live
	// correction: five hours of rows that come every five minutes.
	holdRows = 60
	// AdaptRows is after how many rows of a run its level is accepted.
	AdaptRows = 150
	// minBurst is the fewest outliers that make a burst. Fewer are part of the tail.
	minBurst = 4
	// burstShare is the least share of outliers in a burst. A shift of a few sd
	// has fewer, and is learned at once.
	burstShare = 0.7

	// escalation is how many times larger a new fault must be, to have a run of its
	// own while the last one's quiet rows are still being counted.
	escalation = 3

	// farLevel, in the sd of an entity's usual levels, is where they end.
	farLevel = 3
	// swingLevel, in the same sd, is passed by one in 800 stretches of 20 normal rows.
	swingLevel = 4
	// minHalfway, in sd, is the least distance that counts as being away.
	minHalfway = 0.4
	// maxEvidence, in nats, bounds the say of one row.
	maxEvidence = 3
	// briefRows is how long a prediction can stand for what would have followed
	// it, since a season moves little in that time.
	briefRows = 10
	// largeJump, in sd, is the size past which a jump is taken to last until it
	// rebounds. The rebound of a smaller one could be lost in the noise.
	largeJump = 5
	// A rebound is a surprise on the other side, of reboundShare of the jump and
	// of reboundScore sd. The model has followed the fault, and it has ended.
	reboundShare = 0.6
	reboundScore = 2
)

// Run is a run of surprising rows, with the ordinary ones between and after them.
//
// The model and its correction follow a fault, and are then no longer surprised
// by it. So a run keeps its own record of where the levels were before, and it
// has recovered only when they are back there.
type Run struct {
	// What is the sign that began it, and Tail its side.
	What string `json:"what"`
	Tail Tail   `json:"tail"`
	// Rows counts all its rows, and Quiet those since the last surprising one.
	Rows      int   `json:"rows"`
	Quiet     int   `json:"quiet"`
	Surprises int64 `json:"surprises"`
	// Outliers counts the rows in its Tail, and Span the rows up to the last of them.
	Outliers int `json:"outliers"`
	Span     int `json:"span"`
	// WasBurst says that they were a burst when the levels first came back. A stray
	// outlier after that does not change it.
	WasBurst bool `json:"was_burst"`

	// Peak is the greatest distance of a surprising level from the expected one.
	Peak float64 `json:"peak"`
	// Level is where the latest surprises lay, and OutOfRange says that this was
	// beyond the range of the entity's levels.
	Level      float64 `json:"level"`
	OutOfRange bool    `json:"out_of_range"`
	// By value, Centre and Unit are the median and the sd that were then
	// predicted, and Jump the row's distance from that. The Centre moves on by the
	// levels' earlier Slope, for each of the Brief rows that it stands for.
	Centre float64 `json:"centre"`
	Unit   float64 `json:"unit"`
	Jump   float64 `json:"jump"`
	Slope  float64 `json:"slope"`
	Brief  int     `json:"brief"`
	// Evidence is a CUSUM of the log likelihood ratio that the levels are back,
	// and Back says that they are.
	Evidence float64 `json:"evidence"`
	Back     bool    `json:"back"`
	// Version is the model of the latest row. Learned says that the residuals
	// only came back because a new model had learned the fault.
	Version uint64 `json:"version"`
	Learned bool   `json:"learned"`
	// Reason is why it ended, once it has.
	Reason string `json:"-"`
}

func newRun(found sign) *Run { return &Run{What: found.what, Tail: found.tail, Back: true} }

// Resume returns a run of outliers of which only the counts are known.
func Resume(tail Tail, surprises int64, quiet int) *Run {
	return &Run{What: schemas.AlertOutlier, Tail: tail, Rows: int(surprises) + quiet, Quiet: quiet, Surprises: surprises, OutOfRange: true, Level: 2 * farLevel * tail.sign()}
}

// add follows a row.
func (run *Run) add(r Rule, found sign, row *Row, u *usual) (v Verdict) {
	level := r.level(row)
	// A correction that has widened is no longer surprised by levels that swing.
	if side := TailOf(0.5 + level - u.Mean); found.what == "" && run.Back && run.Surprises >= minBurst &&
		math.Abs(level-u.Mean) > swingLevel*u.sd() && r.watches(side) {
		found = sign{what: schemas.AlertShift, tail: side, level: level, outOfRange: true}
	}
	// On the other side, a surprise is most often the return itself.
	leaves := found.what != "" && found.what != schemas.AlertStuck && (found.tail == run.Tail || run.Back && u.far(level))
	if leaves {
		run.leave(r, found, row, u)
	}
	away := !run.Back && run.stillAway(r, leaves, row, u)
	// Once a prediction has followed the fault, only the level shows an outlier.
	if v.Outlier = leaves && found.what == schemas.AlertOutlier || away && u.far(level); v.Outlier {
		run.Outliers, run.Span = run.Outliers+1, run.Rows+1
	}
	run.WasBurst = run.WasBurst || run.Back && run.Burst()
	run.Version = row.Version
	v.Surprising = leaves || away || found.what == schemas.AlertStuck
	run.count(r, v.Surprising)
	return v
}

// departure is how far a row's level lies from the expected one.
func departure(r Rule, row *Row, u *usual) float64 {
	if r.ByValue {
		return math.Abs(r.level(row) - row.Predicted.Quantile(0.5))
	}
	return math.Abs(r.level(row) - u.Mean)
}

// yields ends a run that has recovered, if a surprising row is far worse than any
// of its own. A false alarm must not hide the outage that follows it.
func (run *Run) yields(r Rule, row *Row, u *usual) bool {
	if run.Back && !run.Learned && run.Peak > 0 && departure(r, row, u) > escalation*run.Peak {
		run.Reason = schemas.AlertRecovered
	}
	return run.Reason != ""
}

// leave notes a row that departs from what was expected.
func (run *Run) leave(r Rule, found sign, row *Row, u *usual) {
	run.Peak = max(run.Peak, departure(r, row, u))
	if !run.Back {
		run.Level += (found.level - run.Level) / 2
		// After a large jump, it may only be the season that carries the levels out.
		run.OutOfRange = run.OutOfRange || (found.outOfRange || u.far(run.Level)) && run.Jump <= largeJump*run.Unit
		return
	}
	run.Tail, run.Back, run.Evidence, run.Brief, run.Level, run.OutOfRange = found.tail, false, 0, 0, found.level, found.outOfRange || u.far(found.level)
	if r.ByValue {
		median, sd := MedianAndSD(row.Predicted)
		run.Centre, run.Unit, run.Slope, run.Jump = median, max(sd, u.Jitter), u.Slope, math.Abs(row.Value-median)
	}
	if found.what == schemas.AlertShift { // the prediction has already followed it
		run.Brief = briefRows
	}
}

// stillAway weighs whether the levels are back, and reports whether this row
// shows that they are not.
//
// Levels that have left the usual range are back once they are in it again.
// Within that range a season may carry them anywhere, so there only a quick
// return to the prediction tells, or a rebound as large as the jump was.
func (run *Run) stillAway(r Rule, surprised bool, row *Row, u *usual) bool {
	level, side := r.level(row), run.Tail.sign()
	if !r.ByValue || run.OutOfRange {
		return run.weigh(r, surprised, row, side*(level-u.Mean)/u.sd(), side*(run.Level-u.Mean)/u.sd())
	}
	median, sd := MedianAndSD(row.Predicted)
	if rebound := side * (median - level); rebound > reboundShare*run.Jump && rebound > reboundScore*sd && !u.far(level) {
		run.Back = true
		return false
	}
	if run.Brief++; run.Brief > briefRows {
		return surprised || run.Jump > largeJump*run.Unit
	}
	centre := run.Centre + run.Slope*float64(run.Brief-1)
	return run.weigh(r, surprised, row, side*(level-centre)/run.Unit, run.Jump/run.Unit)
}

// weigh adds the evidence of a row that lies at some distance from where the
// levels were, when the fault lies at another. Both are in sd.
func (run *Run) weigh(r Rule, surprised bool, row *Row, distance, fault float64) (away bool) {
	if r.Tail == "both" && distance < -2*farLevel {
		distance = -distance // it has overshot
	}
	halfway := min(max(fault/2, minHalfway), farLevel)
	away = surprised || distance > halfway
	if run.Evidence == 0 {
		run.Learned = !r.ByValue && !away && row.Version != run.Version && run.Surprises >= minBurst
	}
	evidence := min(max(2*halfway*(halfway-distance), -maxEvidence), maxEvidence)
	if run.Evidence = max(run.Evidence+evidence, 0); surprised {
		run.Evidence = 0
	}
	// A fault that goes on gives this much by chance about as rarely as a steady
	// row gives a false alarm.
	run.Back = run.Evidence >= -math.Log(r.Rate)
	return away
}

// count ends the run after enough quiet rows, or when it has lasted too long.
func (run *Run) count(r Rule, surprising bool) {
	run.Rows++
	if run.Quiet++; surprising {
		run.Surprises, run.Quiet = run.Surprises+1, 0
	}
	switch {
	case run.Back && !run.Learned && run.Quiet >= r.quietRows():
		run.Reason = schemas.AlertRecovered
	case run.Quiet >= maxQuietRows, surprising && run.Rows >= AdaptRows && run.Surprises >= AdaptRows/5:
		run.Reason = schemas.AlertAdapted
	}
}

func (run *Run) dense() bool { return float64(run.Outliers) >= burstShare*float64(run.Span) }

// Holds reports whether the latest outlier should be kept from the correction,
// which would otherwise take a passing fault for the new normal.
func (run *Run) Holds() bool { return run.Outliers > 1 && run.Rows <= holdRows && run.dense() }

// Burst reports whether the run is, so far, a burst of outliers that fits
// should leave out.
func (run *Run) Burst() bool {
	return (run.WasBurst || run.Outliers >= minBurst && run.dense()) && run.Reason != schemas.AlertAdapted
}
