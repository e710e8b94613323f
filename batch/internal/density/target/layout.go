// Package target describes the values that a target takes: its lattice, its
// atoms and its bounds, and the transform that carries it onto a working scale
// where a smooth distribution on the whole line can describe it.
//
// Everything is inferred without regard to units, with one exception: a
// target that was never negative is bounded at zero. That bound acts only
// below the least value seen, so it does not enter the fit.
package target

import (
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/internal/density/mixture"
)

// Layout is the set of values that a target takes.
type Layout struct {
	Lattice `json:"lattice"`
	// Atoms are the values, rising, whose probability is estimated apart from
	// the rest of the distribution.
	Atoms []Atom `json:"atoms"`
	Lower Edge   `json:"lower"`
	Upper Edge   `json:"upper"`
	// Reach is the scale of the little mass beyond an inferred bound.
	Reach     float64   `json:"reach"`
	Transform Transform `json:"transform"`
}

// Atom is a value that occurs far more often than its neighbours.
type Atom struct {
	Y float64 `json:"y"`
	// Excess is the share of its rows that its neighbours do not account for.
	Excess float64 `json:"excess"`
}

// Edge is one end of the target's range. Its values are measured outward, so
// those of the lower edge are negated. All are infinite if there is no bound.
type Edge struct {
	// What the working scale puts beyond Knee is squeezed in before Bound. If
	// the two are equal it becomes a point mass.
	Knee  float64 `json:"knee"`
	Bound float64 `json:"bound"`
	// Limit is the hard bound. A little mass lies between Bound and it.
	Limit float64 `json:"limit"`
	// Piled says that rows pile up at Knee, as values that were cut off do.
	Piled bool `json:"piled"`
}

// leak is the probability beyond an inferred bound. It is below any alert's rate,
// and gives the first value out there a finite score.
const leak = 1e-6

// Leak returns the probability beyond the bound.
func (e *Edge) Leak() float64 {
	if e.Limit > e.Bound {
		return leak
	}
	return 0
}

// firm reports whether the bound is more than a guess.
func (e *Edge) firm() bool { return e.Piled || e.Knee < e.Bound && e.Bound == e.Limit }

// HasMass reports whether the bound is a point mass off any lattice.
func (e *Edge) HasMass() bool { return e.Knee == e.Bound && !math.IsInf(e.Bound, 0) }

// Tail returns the probability beyond y and the density at y, for a y beyond
// the bound. It falls as the fourth power of the distance in units of reach.
func (e *Edge) Tail(y, reach float64) (beyond, density float64) {
	if y >= e.Limit {
		return 0, 0
	}
	stretch := 1 / (1 - (y-e.Bound)/(e.Limit-e.Bound))
	r := 1 / (1 + (y-e.Bound)*stretch/reach)
	beyond = leak * (r * r) * (r * r)
	return beyond, 4 * beyond * r * stretch * stretch / reach
}

// TailQuantile inverts Tail.
func (e *Edge) TailQuantile(beyond, reach float64) float64 {
	distance := reach * (math.Pow(leak/beyond, 0.25) - 1)
	return e.Bound + 1/(1/distance+1/(e.Limit-e.Bound))
}

// expand undoes squeeze for a y inside the bound, and returns the slope too.
func (e *Edge) expand(y float64) (v, slope float64) {
	if y <= e.Knee {
		return y, 1
	}
	ratio := min((e.Bound-e.Knee)/(e.Bound-y), 1e100) // its square stays finite
	return e.Knee + (y-e.Knee)*ratio, ratio * ratio
}

func (e *Edge) squeeze(v float64) float64 {
	if v <= e.Knee {
		return v
	}
	gap := e.Bound - e.Knee
	return e.Bound - gap*(gap/(gap+(v-e.Knee)))
}

// Working returns the place on the working scale of a y within the bounds,
// and the slope there.
func (l *Layout) Working(y float64) (t, slope float64) {
	v, lower := l.Lower.expand(-y)
	v, upper := l.Upper.expand(-v)
	t, slope = l.Transform.Apply(v)
	return t, slope * lower * upper
}

// Value undoes Working.
func (l *Layout) Value(t float64) float64 {
	return l.Upper.squeeze(-l.Lower.squeeze(-l.Transform.Invert(t)))
}

// Values replaces each of some rising places t by the Value at offset + scale·t, for a positive scale.
func (l *Layout) Values(places []float64, offset, scale float64) {
	l.Transform.invertAll(places, offset, scale)
	for i := 0; i < len(places) && -places[i] > l.Lower.Knee; i++ {
		places[i] = -l.Lower.squeeze(-places[i])
	}
	for i := len(places) - 1; i >= 0 && places[i] > l.Upper.Knee; i-- {
		places[i] = l.Upper.squeeze(places[i])
	}
}

// Place is Working for any y. One on or past a bound counts as being just inside it.
func (l *Layout) Place(y float64) float64 {
	t, _ := l.Working(l.OffLimits(min(max(y, -l.Lower.Bound), l.Upper.Bound)))
	return t
}

// Cell returns what an observed y says on the working scale, and one point
// that stands for it. heap is y's entry in Heaps. The results are rounded, so
// that the rounding errors of a change of units do not reach the learners.
func (l *Layout) Cell(y, heap float64) (cell mixture.Cell, point float64) {
	const limit = 1e6     // spreads; keeps squares finite in float32
	const grain = 1 << 26 // parts of a spread; finer than float32, coarser than rounding errors
	at := func(y float64) float64 {
		t, _ := l.Transform.Apply(y)
		return math.Round(min(max(t, -limit), limit)*grain) / grain
	}
	point = at(y)
	cell = mixture.Cell{Lo: point, Hi: point}
	if width := max(l.Step, heap); width > 0 {
		cell = mixture.Cell{Lo: at(y - width/2), Hi: at(y + width/2)}
	}
	if l.Lower.Piled && -y >= l.Lower.Knee-l.Step/2 {
		cell.Lo = math.Inf(-1)
	}
	if l.Upper.Piled && y >= l.Upper.Knee-l.Step/2 {
		cell.Hi = math.Inf(1)
	}
	return cell, point
}

// AtomAt returns the index of the atom at y, or −1.
func (l *Layout) AtomAt(y float64) int {
	return slices.IndexFunc(l.Atoms, func(a Atom) bool { return math.Abs(y-a.Y) <= l.Slack })
}

// IsPile reports whether y is a value at which rows pile up against a bound.
func (l *Layout) IsPile(y float64) bool {
	return l.Lower.Piled && -y >= l.Lower.Knee-l.Slack || l.Upper.Piled && y >= l.Upper.Knee-l.Slack
}

// Discrete reports whether an observed y has probability mass.
func (l *Layout) Discrete(y float64) bool { return l.Step > 0 || l.IsPile(y) || l.AtomAt(y) >= 0 }

// PointMasses lists the values with mass that the lattice does not imply, rising.
func (l *Layout) PointMasses() (values []float64) {
	for _, a := range l.Atoms {
		values = append(values, a.Y)
	}
	if l.Lower.HasMass() {
		values = append(values, 0-l.Lower.Bound)
	}
	if l.Upper.HasMass() {
		values = append(values, l.Upper.Bound)
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// Resembles reports whether models fitted under the other layout suit this one.
func (l *Layout) Resembles(other *Layout) bool {
	return math.Abs(l.Step-other.Step) <= 1e-3*l.Step && l.Lower.Piled == other.Lower.Piled && l.Upper.Piled == other.Upper.Piled &&
		l.Reach < 2*other.Reach && other.Reach < 2*l.Reach &&
		slices.EqualFunc(l.Atoms, other.Atoms, func(a, b Atom) bool { return a.Y == b.Y })
}

// Valid reports whether a stored layout is sound.
func (l *Layout) Valid() bool {
	sum := l.Origin + l.Step + l.Slack + l.Decimal + l.Reach
	for i, a := range l.Atoms {
		if sum += a.Y; i > 0 && a.Y <= l.Atoms[i-1].Y {
			return false
		}
	}
	ordered := func(e Edge) bool { return e.Knee <= e.Bound && e.Bound <= e.Limit }
	return sum-sum == 0 && l.Step >= 0 && l.Reach > 0 && len(l.Atoms) <= maxAtoms &&
		ordered(l.Lower) && ordered(l.Upper) && -l.Lower.Bound <= l.Upper.Bound && l.Transform.valid()
}

// LatticeEnds returns the middles of the first and last cells within the bounds, which may be infinite.
func (l *Layout) LatticeEnds() (least, greatest float64) {
	return l.Step/2 - l.Lower.Bound, l.Upper.Bound - l.Step/2
}

// Least returns the least value within the bounds, which may be infinite.
func (l *Layout) Least() float64 {
	least, _ := l.LatticeEnds()
	return l.onLattice(least)
}

// Greatest returns the greatest value within the bounds, which may be infinite.
func (l *Layout) Greatest() float64 {
	_, greatest := l.LatticeEnds()
	return l.onLattice(greatest)
}

func (l *Layout) onLattice(y float64) float64 {
	if l.Step > 0 {
		return l.Nearest(y)
	}
	return y
}

// OffLimits returns y, moved a little inside if it is on a hard bound. The
// working scale has no place for the bound itself.
func (l *Layout) OffLimits(y float64) float64 {
	nudge := func(e *Edge, y float64) float64 {
		if y != e.Limit || y != e.Bound {
			return y
		}
		return max(e.Knee, y-1e-6*l.Reach)
	}
	return nudge(&l.Upper, -nudge(&l.Lower, -y))
}
