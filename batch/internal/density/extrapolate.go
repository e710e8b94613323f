package density

import (
	"math"

	"gonum.org/v1/gonum/stat"
)

const (
	// tracedInfluence is the variance at stake, in units of the distribution's own,
	// above which a row's trend is traced. That takes ten evaluations of the model.
	// With less at stake, as when time has moved on a little, the answer only widens.
	tracedInfluence = 2
	// roughSteps is how many steps a value counts as for being new.
	roughSteps = 3
	// pathSteps is how many steps back into the fitted range measure a trend.
	pathSteps = 8
	// The error of a trend's continuation has a standard deviation of
	// trendError + trendErrorGrowth·r times the change, at r ranges beyond the
	// data. From r = 0.26 on, a 90% interval then holds a trend that stops at
	// the edge, as well as one that doubles.
	trendError       = 0.4
	trendErrorGrowth = 0.8
	// meanSlopeShare lets a 90% interval hold the change at a feature's mean slope,
	// for up to one range, even where the model shows none at the edge.
	meanSlopeShare = 0.65
	// uniformSquares is a linear effect's squared range, in units of its variance.
	uniformSquares = 12
	// farthest, in ranges, is the distance past which an answer changes no more. Its
	// interval then spans hundreds of ranges, and says that nothing is known.
	farthest = 12
)

// influenceBeyond returns about the variance that is at stake in a value outside
// the range, in units of the distribution's own. Drift is the squared change at
// the feature's mean slope, over at most one range.
func (p *profile) influenceBeyond(v float32) (beyond, drift float64) {
	if p.Step == 0 || p.Influence <= leastInfluence {
		return 0, 0
	}
	distance, span := float64(max(p.Min-v, v-p.Max)), float64(p.Max-p.Min)
	// The effect need not be smooth, so a new value counts as several steps.
	ranges, straight := min((distance+roughSteps*min(distance, float64(p.Step)))/span, p.reach()), min(distance/span, 1)
	return uniformSquares * p.Influence * ranges * ranges, uniformSquares * p.Influence * straight * straight
}

// reach is for how many ranges the feature's trend is followed. A weak trend may
// be noise, which distance would magnify, so this falls with the share of the
// variance that the feature explains. The power was set on the coverage benchmark.
func (p *profile) reach() float64 {
	explained := p.Influence / (1 + p.Influence)
	return farthest * explained * math.Sqrt(explained)
}

// driftSD is the least error of an answer beyond the range. Learners flatten toward
// the edge, so the features' mean slope counts even where they show none.
func driftSD(drift, spread float64) float64 { return meanSlopeShare * spread * math.Sqrt(drift) }

// A continuation is the change, on one scale, from the distribution at the edge of
// the fitted range to that at a row beyond it.
type continuation struct {
	// growth is the relative rise of the spread, and sd the error of the shift.
	shift, growth, sd float64
}

// continueTrends moves the distribution from the edge of the range to a row beyond
// it. A trend might go on along the working scale or in the target's own units,
// so each of the two gets half of the probability.
func (d *distribution) continueTrends(working, own continuation) {
	center, spread := d.bulkInUnits()
	for i := range d.terms {
		m := &d.terms[i]
		m.stretch(1 + working.growth)
		m.widen(working.sd)
		m.shift(working.shift)
	}
	if m, ok := d.inUnits.newTerm(d.layout, center, spread, own); ok {
		m.weight = 1
		d.terms = append(d.terms, m)
	}
	d.settle()
}

// bulkInUnits returns the centre and the spread in the target's own units.
func (d *distribution) bulkInUnits() (center, spread float64) {
	t := &d.layout.Transform
	return t.Invert(d.center), (t.Invert(d.center+d.spread) - t.Invert(d.center-d.spread)) / 2
}

// extrapolate moves x, in place, to the edge of the fitted range. It follows the
// same direction on into the range, about as far as x was outside. A straight line
// through the centres there gives the trend, and their scatter about it shows how
// much each new value, such as the number of a shop, has an effect of its own.
func (b *block) extrapolate(x []float32, drift float64) (working, own continuation) {
	m, d, width := b.model, b.distribution, len(x)
	// The path's length is in units of the distance from the edge to x.
	length, longest := 1.0, math.Inf(1)
	var ranges, steps float64
	b.direction = resized(b.direction, width)
	for j, v := range x {
		p := &m.Profiles[j]
		if b.direction[j] = 0; p.Step > 0 && p.Influence > leastInfluence && (v < p.Min || v > p.Max) {
			x[j] = min(max(v, p.Min), p.Max)
			span, step := float64(p.Max-p.Min), float64(p.Step)
			distance := min(math.Abs(float64(v-x[j])), p.reach()*span)
			b.direction[j] = float32(math.Copysign(distance, float64(x[j]-v)))
			length, longest = max(length, pathSteps*step/distance), min(longest, max(span/2, min(pathSteps*step, span))/distance)
			ranges, steps = max(ranges, distance/span), max(steps, distance/step)
		}
	}
	var along, centers, spreads, ownCenters, ownSpreads [pathSteps + 1]float64
	b.rows = b.rows[:0]
	for i := range along {
		along[i] = -min(length, longest) * float64(i) / pathSteps
		for j, v := range x {
			b.rows = append(b.rows, v-float32(along[i])*b.direction[j])
		}
	}
	b.spare.predict(m, b.rows, len(along))
	for i := range along {
		d.set(b.spare.at(i), b.rows[i*width:][:width])
		centers[i], spreads[i] = d.center, d.spread
		ownCenters[i], ownSpreads[i] = d.bulkInUnits()
	}
	continued := func(centers, spreads []float64) continuation {
		atEdge, trend, scatter := fitTrend(along[:], centers)
		_, growth, _ := fitTrend(along[:], spreads)
		// Within one step of the edge, a value is partly the edge's own.
		fresh := min(steps, 1)
		trendSD := max(math.Abs(trend)*(trendError+trendErrorGrowth*ranges), driftSD(drift, spreads[0]))
		return continuation{shift: fresh*(atEdge-centers[0]) + trend, growth: max(growth, 0) / spreads[0], sd: math.Hypot(fresh*scatter, trendSD)}
	}
	return continued(centers[:], spreads[:]), continued(ownCenters[:], ownSpreads[:])
}

// fitTrend fits a straight line. It shrinks the slope as far as the scatter could
// explain it, and widens the scatter to that of a new point.
func fitTrend(x, y []float64) (intercept, slope, scatter float64) {
	intercept, slope = stat.LinearRegression(x, y, nil, false)
	n, middle := float64(len(x)), stat.Mean(x, nil)
	var variance, spread float64
	for i := range x {
		residual := y[i] - intercept - slope*x[i]
		variance, spread = variance+residual*residual/(n-2), spread+(x[i]-middle)*(x[i]-middle)
	}
	if noise := 2 * variance / spread; noise > 0 {
		shrunk := slope * max(1-noise/(slope*slope), 0)
		intercept, slope = intercept+(slope-shrunk)*middle, shrunk
	}
	// Student's t with n − 2 degrees of freedom has this variance.
	return intercept, slope, math.Sqrt(variance * (1 + 1/n) * (n - 2) / (n - 4))
}
