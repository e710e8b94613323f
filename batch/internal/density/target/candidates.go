package target

import (
	"cmp"
	"slices"
)

// gaps are how far beyond the values a curve's pole may lie, as shares of
// their distance from the median. The smaller, the stronger the curve.
var gaps = []float64{0.003, 0.01, 0.03, 0.1, 0.3, 1}

// Candidates returns the transforms worth trying on a sample of the target,
// with None first. Their offsets come from the sample alone, so that a change
// of units changes nothing.
//
// A curve turns steep toward its pole, so values that come nearer than any in
// the sample get little probability. A pole may therefore be near only where
// the values visibly end. A drifting target may soon leave its range, so it
// ends only where there is a firm bound.
func (l *Layout) Candidates(sample []float64, drifting bool) []Transform {
	sorted := slices.Sorted(slices.Values(sample))
	n := len(sorted)
	median, spread := centerAndSpread(sorted, func(y float64) float64 { return y })
	plain := newTransform(None, 0, 0, 0, 0)
	plain.Center, plain.Spread = median, cmp.Or(max(spread, l.Step), l.Reach)
	// One value in a thousand may be wild without spoiling an offset.
	lo, hi := sorted[n/1000]-l.Step/2, sorted[n-1-n/1000]+l.Step/2
	if spread == 0 || lo == hi {
		return []Transform{plain}
	}
	endsBelow := l.Lower.firm() || crowded(func(rank int) float64 { return sorted[rank] }, n, l.Step)
	endsAbove := l.Upper.firm() || !drifting && crowded(func(rank int) float64 { return -sorted[n-1-rank] }, n, l.Step)
	// Few rows do not show where the range ends.
	nearestBelow, nearestAbove := 8/float64(n), 8/float64(n)
	if !endsBelow || drifting && !l.Lower.firm() {
		nearestBelow = max(nearestBelow, 0.1)
	}
	if !endsAbove {
		nearestAbove = max(nearestAbove, 1)
	}
	below, above := max(median-lo, spread/10), max(hi-median, spread/10)
	// An open end's curve goes on past the values, but not far if they drift:
	// a learner that extrapolates would have its error magnified there.
	bottom, top := lo-below, hi+above
	if drifting {
		bottom, top = lo-below/4, hi+above/4
	}
	var curved []Transform
	for _, gap := range gaps {
		a, from := lo-gap*below, lo-0.75*gap*below
		if gap >= nearestBelow {
			curved = append(curved, newTransform(Log, a, 0, from, top))
		}
		if gap >= nearestAbove && (endsAbove || !drifting) {
			curved = append(curved, newTransform(Mirrored, 0, hi+gap*above, bottom, hi+0.75*gap*above))
		}
		for _, upper := range []float64{0.3 * gap, gap, 3 * gap} {
			if endsBelow && endsAbove && gap >= nearestBelow && upper >= nearestAbove {
				curved = append(curved, newTransform(Logit, a, hi+upper*above, from, hi+0.75*upper*above))
			}
		}
	}
	for _, width := range []float64{0.1, 0.3, 1, 3} {
		curved = append(curved, newTransform(Asinh, median, width*spread, bottom, top))
	}
	candidates := []Transform{plain}
	for _, t := range curved {
		t.Center, t.Spread = centerAndSpread(sorted, func(y float64) float64 { v, _ := t.Apply(y); return v })
		if t.valid() {
			candidates = append(candidates, t)
		}
	}
	return candidates
}

// crowded reports whether n rising values start abruptly. The ratio that it
// tests is 0.1 at a uniform distribution's end, and 0.68 in a normal's tail.
func crowded(at func(rank int) float64, n int, step float64) bool {
	return at(n/50)-at(n/500)+step <= 0.45*(at(n/5)-at(n/50))
}

// centerAndSpread returns the median of sorted values on a curve, and a standard
// deviation that outliers do not sway. That is 0 only for a constant.
func centerAndSpread(sorted []float64, curve func(float64) float64) (center, spread float64) {
	n := len(sorted)
	for _, cut := range []int{n / 10, n / 100, 0} {
		if spread = (curve(sorted[n-1-cut]) - curve(sorted[cut])) / 2.56; spread > 0 {
			break
		}
	}
	return curve(sorted[n/2]), spread
}
