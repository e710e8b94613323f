package live

import (
	"math"

	"github.com/ogive-project/ogive/batch/dist"
)

// Knots is the number of values in a Shape.
const Knots = 11

// levels places the knots. They are symmetric about one half, so that the
// upper tail is the lower tail of the mirrored shape, and they crowd towards
// the ends, where intervals and alerts are decided.
var levels = [Knots]float64{0, 0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99, 1}

// inverseWidths holds one over the distance from each knot to the next.
var inverseWidths = func() (inverse [Knots - 1]float64) {
	for k := range inverse {
		inverse[k] = 1 / (levels[k+1] - levels[k])
	}
	return inverse
}()

// Shape is a positive density w on (0, 1) that is linear between fixed knots.
// It holds w − 1 at each knot, so the zero Shape is the uniform density.
type Shape [Knots]float64

// KnotArea is the area under the tent function of knot k. A Shape totals 1
// when Σ_k KnotArea(k)·s[k] = 0.
func KnotArea(k int) float64 {
	return (levels[min(k+1, Knots-1)] - levels[max(k-1, 0)]) / 2
}

// Locate returns the knot at or below u, and how far u lies towards the next
// one, from 0 to 1.
func Locate(u float64) (k int, along float64) {
	for k < Knots-2 && u >= levels[k+1] {
		k++
	}
	return k, (u - levels[k]) / (levels[k+1] - levels[k])
}

// Scaled returns the shape with the given share of its departure from uniform.
func (s *Shape) Scaled(share float64) (scaled Shape) {
	for k, v := range s {
		scaled[k] = share * v
	}
	return scaled
}

// Density is w(u).
func (s *Shape) Density(u float64) float64 {
	k, along := Locate(u)
	return 1 + s[k] + along*(s[k+1]-s[k])
}

// Below is the integral of w from 0 to p.
func (s *Shape) Below(p float64) float64 {
	if p >= 1 {
		return 1
	}
	points := [...]dist.Point{{Below: p, Above: 1 - p}}
	s.reshape(points[:])
	return points[0].Below
}

// Above is the integral of w from 1 − p to 1. It keeps its relative accuracy
// for tiny p.
func (s *Shape) Above(p float64) float64 {
	if p >= 1 {
		return 1
	}
	points := [...]dist.Point{{Below: 1 - p, Above: p}}
	s.reshape(points[:])
	return points[0].Above
}

// reshape changes points of a distribution, whose levels rise, to those of the
// same distribution under the shape. Each is found from the nearer end, so that
// both tails keep their relative accuracy.
func (s *Shape) reshape(points []dist.Point) {
	lower := 0
	for k, whole := 0, 0.0; lower < len(points) && points[lower].Below < points[lower].Above; lower++ {
		p := &points[lower]
		for ; k < Knots-2 && p.Below >= levels[k+1]; k++ {
			whole += s.segment(k)
		}
		past := p.Below - levels[k]
		w := 1 + s[k] + past*inverseWidths[k]*(s[k+1]-s[k])
		p.Below = whole + past*(1+s[k]+w)/2
		p.Above, p.Density = 1-p.Below, w*p.Density
	}
	// The levels are symmetric, so k now counts knots from the top.
	for i, k, whole := len(points)-1, 0, 0.0; i >= lower; i-- {
		p := &points[i]
		for ; k < Knots-2 && p.Above >= levels[k+1]; k++ {
			whole += s.segment(Knots - 2 - k)
		}
		short, top := p.Above-levels[k], s[Knots-1-k]
		w := 1 + top + short*inverseWidths[k]*(s[Knots-2-k]-top)
		p.Above = whole + short*(1+top+w)/2
		p.Below, p.Density = 1-p.Above, w*p.Density
	}
}

// Level inverts Below, for p in (0, 1).
func (s *Shape) Level(p float64) float64 {
	k := 0
	for k < Knots-2 && p > s.segment(k) {
		p -= s.segment(k)
		k++
	}
	w, slope := 1+s[k], (s[k+1]-s[k])/(levels[k+1]-levels[k])
	// The root of w·d + slope·d²/2 = p, in the form that does not cancel.
	d := 2 * p / (w + math.Sqrt(max(w*w+2*slope*p, 0)))
	return min(max(levels[k]+d, math.SmallestNonzeroFloat64), levels[k+1], 1-0x1p-53)
}

// segment is the integral of w between knots k and k+1.
func (s *Shape) segment(k int) float64 {
	return (levels[k+1] - levels[k]) * (1 + (s[k]+s[k+1])/2)
}

func (s *Shape) valid() bool {
	excess := 0.0
	for k, v := range s {
		if !(v > -1) {
			return false
		}
		excess += KnotArea(k) * v
	}
	return math.Abs(excess) < 1e-9
}
