package correct

import (
	"math"

	"github.com/ogive-project/ogive/batch/live"
)

const (
	// offsetPrior is the number of imagined rows that an entity starts with, all
	// of which agree with the shared correction.
	offsetPrior = 3
	// offsetMemory is how many of its own rows an entity's offset remembers.
	offsetMemory = 200
	// offsetErrors is how many standard errors from zero an offset must lie
	// before it is applied at all.
	offsetErrors = 2.2
	// sizeDeviation is the standard deviation of |z|/meanSize: √(π/2 − 1).
	sizeDeviation = 0.755

	// stepRate is the weight of the newest row in an offset's RecentScore. Two
	// rows at maxScore then pass stepScore, and one does not.
	stepRate = 0.25
	// stepScore is 3.7 standard deviations of RecentScore on steady rows.
	stepScore = 1.4
	// unsettledScore is what RecentScore passes after one row at maxScore.
	unsettledScore = 0.85

	// sizeRate is the weight of the newest row in an offset's RecentSize.
	sizeRate = 0.12
	// widerSize and narrowerSize bound RecentSize on all but about one steady
	// row in 10,000. They differ because |z| is skewed.
	widerSize    = 0.9
	narrowerSize = -0.58
)

// Offset is what one entity adds to the shared correction of one target. It
// holds running means of the entity's implied shift and scale. They lengthen
// while its rows agree with them, and start again when the rows stop doing so.
// The zero value adds nothing.
type Offset struct {
	// Shift is the mean of ShiftRows rows, and Scale (less 1) of ScaleRows rows,
	// each besides offsetPrior.
	Shift     float64 `json:"shift,omitempty"`
	Scale     float64 `json:"scale,omitempty"`
	ShiftRows float64 `json:"shift_rows,omitempty"`
	ScaleRows float64 `json:"scale_rows,omitempty"`
	// RecentScore and RecentSize are as in an [Estimator], but measured from
	// Shift and Scale.
	RecentScore float64 `json:"recent_score,omitempty"`
	RecentSize  float64 `json:"recent_size,omitempty"`
	// AppliedShift and AppliedLogScale are what answers are corrected by.
	AppliedShift    float64 `json:"applied_shift,omitempty"`
	AppliedLogScale float64 `json:"applied_log_scale,omitempty"`
}

func (o *Offset) margin() live.Margin {
	return live.Margin{Shift: o.AppliedShift, LogScale: o.AppliedLogScale}
}

// unsettled reports whether the entity's latest rows disagree with the offset
// in use. Its next row then says nothing about the other entities.
func (o *Offset) unsettled(sharedScale float64) bool {
	return math.Abs(o.RecentScore) > unsettledScore || o.RecentSize > widerSize/2 ||
		math.Abs(o.Shift-o.AppliedShift) > maxScore/2*sharedScale*(1+o.Scale)
}

// add learns a row that implies the given shift of the entity's own.
// Without restarts the means only ever lengthen.
func (o *Offset) add(shift, sharedScale float64, restarts bool) {
	scale := sharedScale * (1 + o.Scale)
	z := clamp((shift-o.Shift)/scale, -maxScore, maxScore)
	o.RecentScore += stepRate * (z - o.RecentScore)
	if restarts && math.Abs(o.RecentScore) > stepScore {
		o.RecentScore, o.RecentSize = 0, 0
		if math.Abs(z) == maxScore { // a step so large that this row alone measures it best
			o.Shift, o.ShiftRows = shift, 1-offsetPrior
			return
		}
		o.ShiftRows = min(o.ShiftRows, 1-offsetPrior)
	}
	o.ShiftRows = min(o.ShiftRows+1, offsetMemory)
	o.Shift += scale * z / (o.ShiftRows + offsetPrior)

	size := math.Abs(z)/meanSize - 1
	o.RecentSize += sizeRate * (size - o.RecentSize)
	if restarts && (o.RecentSize > widerSize || o.RecentSize < narrowerSize) {
		o.Scale = (1+o.Scale)*(1+o.RecentSize) - 1
		o.RecentSize, o.ScaleRows = 0, min(o.ScaleRows, 1/sizeRate)
	}
	o.ScaleRows = min(o.ScaleRows+1, offsetMemory)
	o.Scale = clamp((1+o.Scale)*(1+size/(o.ScaleRows+offsetPrior)), 1e-3, 1e3) - 1
}

// apply shrinks the means toward zero by their standard errors, and reports
// whether that has changed the offset in use.
func (o *Offset) apply(sharedScale float64) (changed bool) {
	before, rows := o.margin(), o.ShiftRows+offsetPrior
	m := live.Margin{
		Shift:    shrink(o.Shift, offsetErrors*sharedScale*(1+o.Scale)/math.Sqrt(rows)),
		LogScale: shrink(math.Log1p(o.Scale), offsetErrors*sizeDeviation/math.Sqrt(o.ScaleRows+offsetPrior)),
	}
	if m.Shift != 0 { // the shift's own error adds to the spread
		m.LogScale += math.Log1p(1/rows) / 2
	}
	m = m.Bounded()
	o.AppliedShift, o.AppliedLogScale = m.Shift, m.LogScale
	return m != before
}

// rebase takes out of the offset what a new model has learned by itself. before
// and after are the shared corrections under the old model and the new.
func (o *Offset) rebase(g Gap, before, after live.Margin) {
	o.Shift = towardsZero(o.Shift, g.Centre+g.Ratio*(before.Shift+o.Shift)-after.Shift)
	logScale := math.Log1p(o.Scale)
	o.Scale = math.Expm1(towardsZero(logScale, logScale+before.LogScale+math.Log(g.Ratio)-after.LogScale))
	// The new model's shape may differ too, so the means are open to change again.
	o.ShiftRows, o.ScaleRows = min(o.ShiftRows, offsetMemory/8), min(o.ScaleRows, offsetMemory/8)
	o.apply(math.Exp(after.LogScale))
}
