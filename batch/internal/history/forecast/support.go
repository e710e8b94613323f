package forecast

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ogive-project/ogive/batch/internal/density/target"
	"github.com/ogive-project/ogive/schemas"
)

// Support says which values a target takes.
type Support struct {
	// Step, when positive, keeps the values to Origin + k·Step for whole k.
	Origin float64 `json:"origin"`
	Step   float64 `json:"step"`
	Lower  Bound   `json:"lower"`
	Upper  Bound   `json:"upper"`
}

// Bound is one end of a support.
type Bound struct {
	// At is infinite if there is no bound.
	At float64 `json:"at"`
	// Piled says that the bound has a point mass, which takes all that would lie
	// beyond it. Otherwise the density falls to zero there.
	Piled bool `json:"piled"`
	// Hard says that the spec gave the bound. Another is dropped for an entity
	// whose latest values have crossed it.
	Hard bool `json:"hard"`
}

func (s *Support) valid() bool {
	return s.Step >= 0 && !math.IsNaN(s.Origin+s.Step-s.Origin-s.Step) && s.Lower.At < s.Upper.At
}

const (
	// The least or greatest value is a bound if pileShare of the values, and at
	// least pileRows, lie on it, and if it is pileExcess times as common as the
	// next value. So a cap at 100% is one, and a count's record is not.
	pileShare  = 0.005
	pileRows   = 12
	pileExcess = 2
	// supportRows is how many values are enough to find a lattice and piles.
	supportRows = 20_000
)

// findSupport finds the support of some values, within the spec's. It also
// returns the share of the values on point masses that a Support cannot hold.
func findSupport(y []float64, hard schemas.Interval) (s Support, otherMass float64) {
	least, most, whole := math.Inf(1), math.Inf(-1), true
	var sample []float64
	for _, v := range y {
		if !math.IsNaN(v) {
			least, most, whole = min(least, v), max(most, v), whole && v == math.Trunc(v) && math.Abs(v) < 1e12
		}
	}
	for _, i := range evenly(len(y), supportRows) {
		if !math.IsNaN(y[i]) {
			sample = append(sample, y[i])
		}
	}
	layout := target.Infer(sample, schemas.Everything)
	offLattice := func(v float64) bool { return math.Abs(layout.Nearest(v)-v) > layout.Slack }
	if layout.Step > 0 && !slices.ContainsFunc(y, offLattice) {
		s.Origin, s.Step = layout.Origin, layout.Step
	} else if whole && least < most {
		s.Step = 1
	}
	slices.Sort(sample)
	s.Lower = Bound{At: hard.Lo, Piled: least == hard.Lo, Hard: !math.IsInf(hard.Lo, 0)}
	if least > hard.Lo && least < most && isPile(sample, least) {
		s.Lower = Bound{At: least, Piled: true}
	} else if least >= 0 && hard.Lo < 0 {
		s.Lower = Bound{Piled: least == 0}
	}
	slices.Reverse(sample)
	s.Upper = Bound{At: hard.Hi, Piled: most == hard.Hi, Hard: !math.IsInf(hard.Hi, 0)}
	if most < hard.Hi && least < most && isPile(sample, most) {
		s.Upper = Bound{At: most, Piled: true}
	}
	if s.Step > 0 {
		// On a lattice a bound is its last point, which has a mass like any other.
		s.Lower.At, s.Lower.Piled = s.Origin+s.Step*math.Ceil((s.Lower.At-s.Origin)/s.Step-latticeSlack), true
		s.Upper.At, s.Upper.Piled = s.Origin+s.Step*math.Floor((s.Upper.At-s.Origin)/s.Step+latticeSlack), true
	}
	for _, v := range sample {
		if a := layout.AtomAt(v); a >= 0 && v != s.Lower.At && v != s.Upper.At {
			otherMass += layout.Atoms[a].Excess / float64(len(sample))
		}
	}
	return s, otherMass
}

// isPile reports whether sorted values begin with a pile on the given end.
func isPile(sorted []float64, end float64) bool {
	count := func(from int) (n int) {
		for from+n < len(sorted) && sorted[from+n] == sorted[from] {
			n++
		}
		return n
	}
	n := count(0)
	return sorted[0] == end && n >= max(pileRows, int(pileShare*float64(len(sorted))), pileExcess*count(n))
}

// latticeSlack is the share of a step by which rounding errors may miss a point.
const latticeSlack = 1e-6

// nearest returns the lattice point nearest y.
func (s *Support) nearest(y float64) float64 {
	k := math.Round((y - s.Origin) / s.Step)
	// Dividing gives 0.3 where multiplying gives 0.30000000000000004.
	if per := math.Round(1 / s.Step); math.Abs(per*s.Step-1) < 1e-12 {
		return (math.Round(s.Origin*per*1e6)/1e6 + k) / per
	}
	return s.Origin + k*s.Step
}

// crossed returns the inferred bounds that values from least to most have crossed.
func (s *Support) crossed(least, most float64) Crossed {
	slack := 1e-9 * max(math.Abs(least), math.Abs(most))
	return Crossed{least < s.Lower.At-slack && !s.Lower.Hard, most > s.Upper.At+slack && !s.Upper.Hard}
}

// Crossed says which bounds an entity's latest values have crossed.
type Crossed struct{ Lower, Upper bool }

// without returns the support without the bounds that were crossed.
func (s Support) without(c Crossed) Support {
	if c.Lower {
		s.Lower = Bound{At: math.Inf(-1)}
	}
	if c.Upper {
		s.Upper = Bound{At: math.Inf(1)}
	}
	return s
}

func (s *Support) clamp(y float64, c Crossed) float64 {
	bounds := s.without(c)
	return min(max(y, bounds.Lower.At), bounds.Upper.At)
}

// nearness goes from 0, for an anchor far from both bounds, to 1 on the lower
// and −1 on the upper.
func (s *Support) nearness(p *Placement) float64 {
	const half = 3 // scales away
	return half/(half+math.Abs(p.Offset-s.Lower.At)/p.Scale) - half/(half+math.Abs(s.Upper.At-p.Offset)/p.Scale)
}

// Placement says where one row's target lies: it is Offset + Scale·z, for the z
// that the estimator describes, bent or cut to fit the support.
type Placement struct {
	Offset, Scale float64
	// Steps is the row's lead.
	Steps   float64
	Crossed Crossed
}

// mapping takes a row's standardised error to its target, before any rounding.
type mapping struct {
	Support
	offset, scale float64
	// Within these distances of a bound that has no pile, the line turns into an
	// exponential that never reaches it.
	lowerKnee, upperKnee float64
}

// The bend toward a bound starts at the anchor, but at most kneeScales from the bound.
const kneeScales = 4

func newMapping(s *Support, p *Placement) mapping {
	m := mapping{Support: s.without(p.Crossed), offset: p.Offset, scale: p.Scale}
	knee := func(b Bound, distance float64) float64 {
		if b.Piled || math.IsInf(b.At, 0) {
			return 0
		}
		return min(max(distance, p.Scale/16), kneeScales*p.Scale, (m.Upper.At-m.Lower.At)/2)
	}
	m.lowerKnee, m.upperKnee = knee(m.Lower, p.Offset-m.Lower.At), knee(m.Upper, m.Upper.At-p.Offset)
	return m
}

// value returns the target at z.
func (m *mapping) value(z float64) float64 {
	one := [...]float64{z}
	m.values(one[:])
	return one[0]
}

// values replaces each z by the target there.
func (m *mapping) values(zs []float64) {
	offset, scale, from, to := m.offset, m.scale, m.Lower.At+m.lowerKnee, m.Upper.At-m.upperKnee
	for i, z := range zs {
		v := offset + scale*z
		if v < from {
			v = m.Lower.At + bend(from-v, m.lowerKnee)
		} else if v > to {
			v = m.Upper.At - bend(v-to, m.upperKnee)
		}
		zs[i] = v
	}
}

// bend returns the distance from a bound of a value that the plain line puts so far past the knee.
func bend(past, knee float64) float64 {
	if knee == 0 {
		return 0
	}
	return knee * math.Exp(-min(past/knee, maxBend))
}

// maxBend is the most nats by which a value nears a bound that has no pile.
const maxBend = 600

// standardise undoes value, and returns the slope of z in y. Beyond a bound it
// follows the plain line.
func (m *mapping) standardise(y float64) (z, slope float64) {
	slope = 1 / m.scale
	if above := y - m.Lower.At; above > 0 && above < m.lowerKnee {
		y, slope = m.Lower.At+m.lowerKnee*(1+math.Log(above/m.lowerKnee)), slope*m.lowerKnee/above
	} else if below := m.Upper.At - y; below > 0 && below < m.upperKnee {
		y, slope = m.Upper.At-m.upperKnee*(1+math.Log(below/m.upperKnee)), slope*m.upperKnee/below
	}
	return (y - m.offset) / m.scale, slope
}

const (
	// maxStandardised keeps the first jump of a series that had never moved from
	// swamping the fit, in scales.
	maxStandardised = 1000
	// blur is the noise, in scales, that keeps exact forecasts from becoming point masses.
	blur = 0.002
)

// draw returns a standardised error that gives y. A lattice point stands for its
// whole cell, and a pile for all that lies beyond it, so z is drawn from those.
func (m *mapping) draw(y float64, rng *rand.Rand) float64 {
	cell := m.Step * (rng.Float64() - 0.5)
	z, _ := m.standardise(y + cell)
	// The gap keeps the smoothed edge of a pile from spilling over the bound.
	beyond := max(1-m.Step/m.scale, 0) * (0.25 + 0.75*math.Abs(rng.NormFloat64()))
	switch slack := latticeSlack * m.Step; {
	case m.Lower.Piled && y <= m.Lower.At+slack:
		z -= beyond
	case m.Upper.Piled && y >= m.Upper.At-slack:
		z += beyond
	}
	return min(max(z, -maxStandardised), maxStandardised) + blur*rng.NormFloat64()
}
