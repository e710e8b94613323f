package density

import (
	"math"

	"github.com/ogive-project/ogive/batch/internal/density/mixture"
	"github.com/ogive-project/ogive/batch/internal/density/target"
)

// targetLaw is subgroupShape in the target's own units, cut off at its bounds, and
// seen from the working scale. That scale was chosen for the fitted range. Beyond
// the range it can be so steep that no shift along it gets anywhere.
type targetLaw struct {
	// layout is the model's, but open where values pile up, since the probability
	// beyond such an end belongs to the pile.
	layout        target.Layout
	center, scale float64
	// lo and hi are the shape at the two bounds.
	lo, hi mixture.Point
}

// newTerm sets the law to a continuation from a centre and a spread, and returns it
// as a term. It reports false if the law has next to no probability within the bounds.
func (l *targetLaw) newTerm(layout *target.Layout, center, spread float64, c continuation) (term, bool) {
	l.layout = *layout
	for _, e := range [...]*target.Edge{&l.layout.Lower, &l.layout.Upper} {
		if e.HasMass() {
			e.Knee, e.Bound = math.Inf(1), math.Inf(1)
		}
	}
	// A trend toward a bound ends there, and its error is then at most half the way.
	least, greatest := -l.layout.Lower.Bound, l.layout.Upper.Bound
	room := greatest - center
	if c.shift < 0 {
		room = center - least
	}
	l.center, l.scale = min(max(center+c.shift, least), greatest), math.Hypot(spread*(1+c.growth), min(c.sd, room/2))
	l.lo, l.hi = l.shapeAt(least), l.shapeAt(greatest)
	// The bulk is taken without the bounds' squeeze, which would send it to infinity.
	from, _ := layout.Transform.Apply(l.center - l.scale)
	to, _ := layout.Transform.Apply(l.center + l.scale)
	return term{law: l, rate: 1, center: (from + to) / 2, spread: (to - from) / 2}, to > from && l.lo.Between(l.hi) > 1e-6
}

func (l *targetLaw) shapeAt(y float64) mixture.Point {
	return subgroupShape.At((y - l.center) / l.scale)
}

// At implements law.
func (l *targetLaw) At(t float64) mixture.Point {
	y := l.layout.Value(t)
	_, slope := l.layout.Working(y)
	p, inside := l.shapeAt(y), l.lo.Between(l.hi)
	return mixture.Point{Below: l.lo.Between(p) / inside, Above: p.Between(l.hi) / inside, Density: p.Density / (inside * l.scale * slope)}
}

// OnGrid implements law.
func (l *targetLaw) OnGrid(g *mixture.Grid, at mixture.Places) {
	for i := range at.Count {
		g.Set(i, l.At(at.At(i)))
	}
}
