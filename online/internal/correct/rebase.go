package correct

import "math"

// Gap says where a new model puts a row, against the old one: the old centre
// as a residual of the new model, and the old spread over the new. Outcome
// is the new model's residual of the value that was seen.
type Gap struct{ Centre, Ratio, Outcome float64 }

// Rebase hands the correction to a new model, given its gaps on the latest
// rows, oldest first. Whatever the new model has learned by itself is taken
// out of the correction. Nothing is added: where the models differ in other
// ways, the new one is trusted. Of all but the shift, the given share is kept.
func (e *Estimator) Rebase(gaps []Gap, share float64) {
	e.scaleCalibration(share)
	e.Level.fade(share)
	e.Spread.fade(share)
	if len(gaps) == 0 {
		return
	}
	// The old model may have been pushed hard against a bound that the new one
	// lacks, so no more is handed over than the outcomes could ask for.
	lo, hi := math.Inf(1), math.Inf(-1)
	for _, g := range gaps {
		lo, hi = min(lo, g.Outcome), max(hi, g.Outcome)
	}
	widest := math.Log(max((hi-lo)/4, 1))
	for i := range speeds {
		var shift, ratio, shiftTotal, ratioTotal float64
		for _, g := range gaps {
			shift += levelRates[i] * (g.Centre + g.Ratio*e.Shifts[i] - shift)
			shiftTotal += levelRates[i] * (1 - shiftTotal)
			ratio += spreadRates[i] * (math.Log(g.Ratio) - ratio)
			ratioTotal += spreadRates[i] * (1 - ratioTotal)
		}
		e.Shifts[i] = towardsZero(e.Shifts[i], clamp(shift/shiftTotal, lo, hi))
		logScale := math.Log1p(e.Scales[i])
		e.Scales[i] = math.Expm1(share * towardsZero(logScale, min(logScale+ratio/ratioTotal, widest)))
	}
}

// towardsZero returns the value nearest to proposed between 0 and old.
func towardsZero(old, proposed float64) float64 { return clamp(proposed, min(old, 0), max(old, 0)) }

// follow changes an earlier estimate by as much as the current one has changed.
func (v *Estimate) follow(before, after Estimate) {
	v.Margin.Shift += after.Margin.Shift - before.Margin.Shift
	v.Margin.LogScale += after.Margin.LogScale - before.Margin.LogScale
	for i := range speeds {
		v.Shifts[i] += after.Shifts[i] - before.Shifts[i]
		v.LogScales[i] += after.LogScales[i] - before.LogScales[i]
	}
}
