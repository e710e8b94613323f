package dist

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"
)

// Draw is one simulated value. Weights are positive and relative.
type Draw struct{ Y, Weight float64 }

// Support is what is known of a simulated quantity before any draw.
type Support struct {
	// Lo and Hi bound it, and may be infinite.
	Lo, Hi float64
	// Step, when positive, says that it is Origin + k·Step for a whole k.
	Origin, Step float64
}

const (
	// widestSpacing is the distance between knots, in normal scores, for up to
	// spacingDraws draws. It keeps interpolation within 0.4% of a quantile of
	// Student's t with 4 degrees of freedom. It falls as the fourth root of the
	// draws, so that this error shrinks as fast as that of the simulation.
	widestSpacing = 0.25
	spacingDraws  = 1024
	// leastDraws is the fewest draws between two knots, so that no slope rests on one gap.
	leastDraws = 4
	// latticeDraws is how many draws give a lattice point a mass of its own, to
	// within a quarter. Points with fewer share theirs with their neighbours.
	latticeDraws = 16
	// tailScores is how far a tail may run on past the last draw, in normal
	// scores, before it meets a bound of the support.
	tailScores = 4
	// lastScore is the normal score at which a probability underflows.
	lastScore = 38
)

// Empirical is the distribution that some draws describe. Its quantile function
// is piecewise linear in the normal score, and carries on past the outermost
// draws, so it has a density and tails. A value that was drawn more than once
// is a point mass. It is immutable.
type Empirical struct {
	// y and z are the knots' values and normal scores. Neither ever falls. On a
	// lattice they describe the quantity before it is rounded.
	y, z   []float64
	masses Masses
}

// NewEmpirical returns the distribution of at least one finite draw. It sorts the draws.
func NewEmpirical(draws []Draw, support Support) *Empirical {
	e := &Empirical{masses: Masses{Origin: support.Origin, Step: support.Step}}
	slices.SortFunc(draws, func(a, b Draw) int { return cmp.Compare(a.Y, b.Y) })
	// Sums from either end keep both tails accurate.
	above := make([]float64, len(draws)+1)
	for i, d := range slices.Backward(draws) {
		if above[i] = above[i+1] + d.Weight; support.Step > 0 {
			draws[i].Y = e.masses.round(d.Y)
		}
	}
	e.placeKnots(draws, above)
	e.addTails(support.Lo-support.Step/2, support.Hi+support.Step/2)
	return e
}

func spacingFor(draws int) float64 {
	return widestSpacing * min(math.Sqrt(math.Sqrt(spacingDraws/float64(draws))), 1)
}

// InterpolationError bounds the share by which a quantile of an [Empirical] of so
// many draws errs between its knots, of its distance from the median. It holds for
// tails up to those of Student's t with 4 degrees of freedom.
func InterpolationError(draws int) float64 { return math.Pow(spacingFor(draws), 2) / 16 }

// Tabulate returns d as an Empirical of so many draws would hold it, if they were
// ideal. Its [Empirical.AtScore] is far quicker than the quantiles of most distributions.
func Tabulate(d Distribution, draws int) *Empirical {
	const reach = 6.5 // normal scores, to levels of 4e-11
	e, spacing := &Empirical{masses: d.Masses()}, spacingFor(draws)
	atoms, half, tied := e.masses.Atoms, e.masses.Step/2, math.NaN()
	addMass := func(y, mass float64) {
		p := pointAt(d, y)
		e.addKnot(y-half, max(scoreOf(max(p.Below-mass, 0), p.Above+mass), -lastScore))
		e.addKnot(y+half, min(scoreOf(p.Below, p.Above), lastScore))
		tied = y
	}
	for z := -reach; z <= reach; z += spacing {
		y := d.Quantile(levelOf(z))
		for ; len(atoms) > 0 && atoms[0] < y; atoms = atoms[1:] {
			if atoms[0] != tied && len(e.y) > 0 {
				addMass(atoms[0], d.Mass(atoms[0]))
			}
		}
		if mass := d.Mass(y); mass == 0 {
			e.addKnot(y, z)
		} else if y != tied {
			addMass(y, mass)
		}
	}
	e.addTails(d.Quantile(1e-300)-half, math.Inf(1))
	return e
}

// addKnot appends a knot, no lower than the last.
func (e *Empirical) addKnot(y, z float64) {
	if last := len(e.z) - 1; last >= 0 {
		y, z = max(y, e.y[last]), max(z, e.z[last])
	}
	e.y, e.z = append(e.y, y), append(e.z, z)
}

// placeKnots walks up the sorted draws. above[i] is the weight from draw i on.
func (e *Empirical) placeKnots(draws []Draw, above []float64) {
	n, total, half := len(draws), above[0], e.masses.Step/2
	spacing := spacingFor(n)
	ties := 2
	if half > 0 {
		ties = latticeDraws
	}
	var (
		below float64
		// The next knot is due at this draw and at these odds, whichever is later.
		dueDraw int
		dueOdds float64
	)
	// Half a draw's weight is taken to lie beyond each outermost draw.
	beneath, beyond := min(draws[0].Weight/2, total/4), min(draws[n-1].Weight/2, total/4)
	knot := func(y float64, at int) {
		z := scoreOf(max(below, beneath)/total, max(above[at], beyond)/total)
		e.addKnot(y, z)
		dueDraw, dueOdds = at+leastDraws, levelOf(z+spacing)/levelOf(-z-spacing)
	}
	for i, end := 0, 0; i < n; i = end {
		y, weight := draws[i].Y, 0.0
		for ; end < n && draws[end].Y == y; end++ {
			weight += draws[end].Weight
		}
		heavy := end-i >= ties || end-i == n
		switch {
		case heavy || i == 0:
			knot(y-half, i)
		case i >= dueDraw && below >= dueOdds*above[i] && n-i >= leastDraws:
			knot(draws[i-1].Y/2+y/2, i)
		}
		if below += weight; heavy || end == n {
			knot(y+half, end)
		}
		if heavy && half == 0 {
			e.masses.Atoms = append(e.masses.Atoms, y)
		}
	}
}

// addTails continues the first and last pieces, no further than lo and hi.
func (e *Empirical) addTails(lo, hi float64) {
	tail := func(end, inner int, direction, bound float64) (y, z [2]float64) {
		slope := 0.0
		if e.z[end] != e.z[inner] {
			slope = (e.y[end] - e.y[inner]) / (e.z[end] - e.z[inner])
		}
		room := max(direction*(bound-e.y[end]), 0)
		for k, beyond := range [2]float64{tailScores, lastScore} {
			y[k], z[k] = e.y[end]+direction*min(slope*beyond, room), e.z[end]+direction*beyond
		}
		return y, z
	}
	last := len(e.y) - 1
	lowY, lowZ := tail(0, 1, -1, lo)
	highY, highZ := tail(last, last-1, 1, hi)
	e.y = slices.Concat([]float64{lowY[1], lowY[0]}, e.y, highY[:])
	e.z = slices.Concat([]float64{lowZ[1], lowZ[0]}, e.z, highZ[:])
}

// levelOf is Φ(z), and scoreOf its inverse, given the level and its complement.
func levelOf(z float64) float64 { return math.Erfc(-z/math.Sqrt2) / 2 }

func scoreOf(below, above float64) float64 {
	return math.Copysign(mathext.NormalQuantile(min(below, above)), below-above)
}

// score returns the normal score of P(Y ≤ y), or of P(Y < y) if strict, and
// its slope in y, both before any rounding.
func (e *Empirical) score(y float64, strict bool) (z, slope float64) {
	i, _ := slices.BinarySearchFunc(e.y, y, func(knot, y float64) int {
		if knot == y && !strict {
			return -1
		}
		return cmp.Compare(knot, y)
	})
	switch i {
	case 0:
		return math.Inf(-1), 0
	case len(e.y):
		return math.Inf(1), 0
	}
	slope = (e.z[i] - e.z[i-1]) / (e.y[i] - e.y[i-1])
	return e.z[i-1] + slope*(y-e.y[i-1]), slope
}

// through returns the normal score of P(Y ≤ y).
func (e *Empirical) through(y float64) float64 {
	if m := e.masses; m.Step > 0 {
		y = m.Origin + m.Step*(math.Floor((y-m.Origin)/m.Step+latticeSlack)+0.5)
	}
	z, _ := e.score(y, false)
	return z
}

// latticeSlack, in steps, is how far rounding errors may move a lattice point.
const latticeSlack = 1e-6

// CDF implements [Distribution].
func (e *Empirical) CDF(y float64) float64 { return levelOf(e.through(y)) }

// Survival implements [Distribution].
func (e *Empirical) Survival(y float64) float64 { return levelOf(-e.through(y)) }

// Mass implements [Distribution].
func (e *Empirical) Mass(y float64) float64 {
	var before float64
	if m := e.masses; m.Step > 0 && math.Abs(y-m.round(y)) <= latticeSlack*m.Step {
		before = e.through(m.round(y) - m.Step)
	} else if _, atom := slices.BinarySearch(m.Atoms, y); atom {
		before, _ = e.score(y, true)
	} else {
		return 0
	}
	if before > 0 {
		return levelOf(-before) - e.Survival(y)
	}
	return e.CDF(y) - levelOf(before)
}

// strayShare is the probability that LogProb leaves to values off a lattice, so that
// one finer reading does not make a score infinite.
const strayShare = 1e-9

// LogProb implements [Distribution].
func (e *Empirical) LogProb(y float64) float64 {
	if mass := e.Mass(y); mass > 0 {
		return math.Log(mass / cmp.Or(e.masses.Step, 1))
	}
	z, slope := e.score(y, false)
	if e.masses.Step > 0 {
		slope *= strayShare
	}
	return math.Log(slope/(math.Sqrt2*math.SqrtPi)) - z*z/2
}

// Quantile implements [Distribution].
func (e *Empirical) Quantile(p float64) float64 {
	y := e.AtScore(scoreOf(p, 1-p))
	if e.masses.Step > 0 {
		return e.masses.nearest(y)
	}
	return y
}

// AtScore returns the quantile at the level Φ(z).
func (e *Empirical) AtScore(z float64) float64 {
	z = max(min(z, e.z[len(e.z)-1]), e.z[0])
	i, _ := slices.BinarySearch(e.z, z)
	i = min(max(i, 1), len(e.z)-1)
	from, to := e.y[i-1], e.y[i]
	y := min(max(from+(to-from)*(z-e.z[i-1])/(e.z[i]-e.z[i-1]), from), to)
	if m := e.masses; m.Step > 0 {
		// A value on the edge between two points belongs to the lower, but for the first edge.
		return m.round(max(y-latticeSlack*m.Step, e.y[0]+latticeSlack*m.Step))
	}
	return y
}

// Masses implements [Distribution].
func (e *Empirical) Masses() Masses { return e.masses }
