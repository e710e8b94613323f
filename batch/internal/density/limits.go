package density

import (
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/internal/density/mixture"
)

// limits keep a start near what its training rows showed. At features unlike
// theirs a learner's trend runs on, and an exponential or two then magnifies it.
type limits struct {
	// Lo and Hi bound a centre on the working scale, and Widest a kernel's width.
	Lo     float64 `json:"lo"`
	Hi     float64 `json:"hi"`
	Widest float64 `json:"widest"`
	// Bottom and Top are far beyond the targets in their own units. A wide
	// kernel stays two widths inside them.
	Bottom float64 `json:"bottom"`
	Top    float64 `json:"top"`
	// LeastSpread and MostSpread bound the location-scale start's log scale.
	LeastSpread float64 `json:"least_spread"`
	MostSpread  float64 `json:"most_spread"`
	// Below and Above say that rows pile up at that end. A kernel beyond it
	// only sets the pile's mass, and is left alone.
	Below bool `json:"below"`
	Above bool `json:"above"`
}

// noLimits only keep the arithmetic finite.
var noLimits = limits{Lo: -1e7, Hi: 1e7, Widest: 1e7, Bottom: -1e8, Top: 1e8, LeastSpread: -20, MostSpread: 20}

func (l *limits) valid() bool {
	return l.Lo >= noLimits.Lo && l.Lo <= l.Hi && l.Hi <= noLimits.Hi && l.Widest > 1e-9 && l.Bottom <= l.Lo && l.Top >= l.Hi &&
		l.LeastSpread >= noLimits.LeastSpread && l.LeastSpread <= l.MostSpread && l.MostSpread <= noLimits.MostSpread
}

// targetLimits lets a centre go a third of the targets' range beyond it. Wild
// values on a curve's steep side stretch that range, and the curve would magnify it
// on the other, so the range in the targets' own units sets limits too.
func (f *fitter) targetLimits() *limits {
	l, lo, hi := noLimits, float64(slices.Min(f.points)), float64(slices.Max(f.points))
	room := max(hi-lo, 1) / 3
	least, most := slices.Min(f.Y), slices.Max(f.Y)
	_, bottom := f.model.Layout.Cell(least-(most-least), 0)
	_, top := f.model.Layout.Cell(most+(most-least), 0)
	l.Bottom, l.Top = min(bottom, lo-1), max(top, hi+1)
	l.Lo, l.Hi, l.Widest = max(lo-room, l.Bottom), min(hi+room, l.Top), room
	l.Below, l.Above = f.model.Layout.Lower.Piled, f.model.Layout.Upper.Piled
	return &l
}

// boundSpread lets the log scale go a little beyond its held-out values. One of
// those may itself have run away, so the greatest size that was learned bounds it too.
func (l *limits) boundSpread(heldOut []float32, greatest float64) {
	const room = 0.3 // nats, or a factor of 1.35
	l.MostSpread = mixture.Bounded(min(float64(slices.Max(heldOut)), math.Log(greatest))+room, noLimits.MostSpread)
	l.LeastSpread = min(mixture.Bounded(float64(slices.Min(heldOut))-room, noLimits.MostSpread), l.MostSpread)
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
		inside := k.Center >= l.Lo && k.Center <= l.Hi && k.Rate >= 1 && k.Rate >= slowest
		if inside || l.Below && k.Center < l.Lo+l.Widest || l.Above && k.Center > l.Hi-l.Widest {
			continue
		}
		k.Center, k.Rate = min(max(k.Center, l.Lo), l.Hi), max(k.Rate, slowest)
		if k.Rate < 1 {
			l.trim(k)
		}
	}
}

// trim draws in the side of a kernel that reaches past Bottom or Top, and leaves the
// other where it is. It leaves a width of at least 1, which is about the targets' own.
func (l *limits) trim(k *mixture.Kernel) {
	width := 1 / k.Rate
	above := min(max(k.Center+2*width-l.Top, 0), 4*(width-1))
	below := min(max(l.Bottom-(k.Center-2*width), 0), 4*(width-1)-above)
	k.Center, k.Rate = k.Center+(below-above)/2, 1/(width-(above+below)/4)
}
