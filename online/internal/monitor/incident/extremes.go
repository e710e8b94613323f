package incident

import (
	"math"

	"github.com/ogive-project/ogive/schemas"
)

// The constants below were chosen on half of the Numenta Anomaly Benchmark, from
// ranges in which the score changes little.
const (
	// levelMemory is the memory of a range of levels, as a multiple of the rows
	// between two tolerated false alarms.
	levelMemory = 25
	// scoreMemory is the same for scores. It is shorter, as refits improve them.
	scoreMemory = 5
	// maxGrowth is the most that one row widens a range, as a share of its width.
	// One wild value must not hide the lesser ones that follow.
	maxGrowth = 0.3
	// youngRows is for how many rows a range only learns, besides three horizons.
	youngRows = 50
	// minMargin is by how much a mean must pass its range, as a share of its width.
	minMargin = 0.08
	// marginStep is what one unit of [Threshold.Margin] adds to that.
	marginStep = 0.05
	// shiftShare is the share of the tolerated rate past which that Margin grows.
	shiftShare = 0.4
	// noiseFactor raises the normal quantile that a running mean must pass, since
	// there are several of them, and rows are seldom quite independent.
	noiseFactor = 1.7
	// minAgreement, in standard errors, is how far the rows must also lie beyond
	// their predictions, where features may have foretold a record.
	minAgreement = 2
	// sureScore, in sd, makes a row an outlier however many there have been.
	sureScore = 4.5
)

// horizons are the memories, in rows, of the running means that are watched.
var horizons = [...]float64{1, 5, 25}

// envelope is a running mean, and the range that it has kept to.
type envelope struct {
	//lint:ignore U1000 the encoder reads its tag
	_msgpack     struct{} `msgpack:",as_array"`
	Mean, Lo, Hi float64
}

// add takes the value of an entity's given row, and narrows the range by the share
// decay. It returns the side on which the mean has moved further out of its range,
// and by what share of the range's width. That is 0 if it has not, or if the range
// is too young to tell.
func (e *envelope) add(x, horizon, row, decay float64) (tail Tail, excess float64) {
	if e.Mean += (x - e.Mean) / min(horizon, row); row <= horizon {
		e.Lo, e.Hi = e.Mean, e.Mean // a mean of fewer rows strays further
	}
	tail, edge, width := Upper, &e.Hi, e.Hi-e.Lo
	if e.Mean < e.Lo {
		tail, edge = Lower, &e.Lo
	}
	if gap := tail.sign() * (e.Mean - *edge); gap > 0 {
		young := row <= youngRows+3*horizon
		if !young && (horizon == 1 || tail.sign()*(x-e.Mean) > 0) {
			excess = gap / width
		}
		// The edge lags as the mean does, so that a creep can outrun it.
		if !young && width > 0 {
			gap = min(gap*min(max(1/horizon, youngRows/row), 1), max(maxGrowth, 2*youngRows/row)*width)
		}
		*edge += tail.sign() * gap
	}
	e.Lo += (e.Mean - e.Lo) * decay
	e.Hi += (e.Mean - e.Hi) * decay
	return tail, excess
}

// extremes watches running means of an entity's levels, and of its rows' normal
// scores, for any that go beyond both its experience and what noise explains.
//
// The levels show a step or a creep that the predictions follow. The scores add up
// mild surprises, as when a daily rise fails to come.
type extremes struct {
	//lint:ignore U1000 the encoder reads its tag
	_msgpack       struct{} `msgpack:",as_array"`
	Rows           int64
	Levels, Scores [len(horizons)]envelope
}

// add takes a row's level and normal score. It returns any shift, and whether the
// score is a familiar one for this entity.
func (e *extremes) add(r Rule, t *Threshold, level, score float64, u *usual) (shift sign, familiar bool) {
	e.Rows++
	row, margin, agreement := float64(e.Rows), minMargin+marginStep*t.Margin, 0.0
	if r.ByValue && r.Features {
		agreement = minAgreement
	}
	for k, horizon := range horizons {
		levels, scores := &e.Levels[k], &e.Scores[k]
		// Independent rows' running mean has this many standard errors to an sd.
		precision := math.Sqrt(2*horizon - 1)
		unlikely := func(tail Tail, sds float64) bool {
			return r.watches(tail) && tail.sign()*sds*precision > -noiseFactor*NormalScore(r.tailRate())
		}

		tail, excess := scores.add(score, horizon, row, r.Rate/scoreMemory)
		if k == 0 {
			familiar = excess < minMargin && row > youngRows && math.Abs(score) < sureScore
		} else if excess > margin && unlikely(tail, scores.Mean) && !shift.outOfRange {
			shift = sign{what: schemas.AlertShift, tail: tail, level: level}
		}

		tail, excess = levels.add(level, horizon, row, r.Rate/levelMemory)
		if excess > margin && unlikely(tail, (levels.Mean-u.Mean)/u.noise()) && tail.sign()*scores.Mean*precision > agreement {
			shift = sign{what: schemas.AlertShift, tail: tail, level: levels.Mean, outOfRange: true}
		}
		// The slower means take a wild value only as far as it has widened its range.
		if k == 0 {
			level = min(max(level, levels.Lo), levels.Hi)
		}
	}
	return shift, familiar
}
