package density

import (
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/density/mixture"
)

// limits keep a start near what its training rows showed. At features unlike
// theirs a learner's trend runs on, and an exponential or two then magnifies it.
type limits struct {
	// Lo and Hi bound a centre on the working scale, and Widest a kernel's width.
	Lo     float64 `json:"lo"`
	Hi     float64 `json:"hi"`
	Widest float64 `json:"widest"`
	// LeastSpread and MostSpread bound the location-scale start's log scale.
	LeastSpread float64 `json:"least_spread"`
	MostSpread  float64 `json:"most_spread"`
	// Below and Above say that rows pile up at that end. A kernel beyond it
	// only sets the pile's mass, and is left alone.
	Below bool `json:"below"`
	Above bool `json:"above"`
}

// noLimits only keep the arithmetic finite.
var noLimits = limits{Lo: -1e7, Hi: 1e7, Widest: 1e7, LeastSpread: -20, MostSpread: 20}

func (l *limits) valid() bool {
	return l.Lo >= noLimits.Lo && l.Lo <= l.Hi && l.Hi <= noLimits.Hi && l.Widest > 1e-9 &&
		l.LeastSpread >= noLimits.LeastSpread && l.LeastSpread <= l.MostSpread && l.MostSpread <= noLimits.MostSpread
}

// targetLimits lets a centre go a third of the targets' range beyond it.
func (f *fitter) targetLimits() *limits {
	l, lo, hi := noLimits, float64(slices.Min(f.points)), float64(slices.Max(f.points))
	room := max(hi-lo, 1) / 3
	l.Lo, l.Hi, l.Widest = lo-room, hi+room, room
	l.Below, l.Above = f.model.Layout.Lower.Piled, f.model.Layout.Upper.Piled
	return &l
}

// boundSpread lets the log scale go a little beyond its held-out values.
func (l *limits) boundSpread(heldOut []float32) {
	const room = 0.3
	l.LeastSpread = mixture.Bounded(float64(slices.Min(heldOut))-room, noLimits.MostSpread)
	l.MostSpread = mixture.Bounded(float64(slices.Max(heldOut))+room, noLimits.MostSpread)
}

// scale returns the centre and the rate for a location and a spread.
func (l *limits) scale(location, spread float32) (center, rate float64) {
	center, logScale := mixture.Bounded(float64(location), noLimits.Hi), mixture.Bounded(float64(spread), noLimits.MostSpread)
	return min(max(center, l.Lo), l.Hi), math.Exp(-min(max(logScale, l.LeastSpread), l.MostSpread))
}

// confine brings a network's kernels within the limits.
func (l *limits) confine(kernels mixture.Mixture) {
	slowest := 1 / l.Widest
	for i := range kernels {
		k := &kernels[i]
		if l.Below && k.Center < l.Lo+l.Widest || l.Above && k.Center > l.Hi-l.Widest {
			continue
		}
		k.Center, k.Rate = min(max(k.Center, l.Lo), l.Hi), max(k.Rate, slowest)
	}
}
