package density

import (
	"math"

	"github.com/ogive-project/ogive/batch/internal/density/mixture"
)

// A law is a distribution on the working scale.
type law interface {
	At(t float64) mixture.Point
	// OnGrid sets g to the law at the places.
	OnGrid(g *mixture.Grid, at mixture.Places)
}

// A term is one part of a distribution's mixture: the law of offset + T/rate,
// where T follows law. A row with every feature in its fitted range has one term.
type term struct {
	law                  law
	weight, offset, rate float64
	// center and spread say roughly where its bulk lies.
	center, spread float64
}

// At evaluates the term, without its weight.
func (m *term) At(t float64) mixture.Point {
	p := m.law.At((t - m.offset) * m.rate)
	p.Density *= m.rate
	return p
}

// stretch widens the term about its centre by a factor.
func (m *term) stretch(factor float64) {
	m.offset, m.rate, m.spread = m.center+(m.offset-m.center)*factor, m.rate/factor, m.spread*factor
}

// widen stretches the term so that its variance grows by sd².
func (m *term) widen(sd float64) { m.stretch(math.Hypot(1, sd/m.spread)) }

func (m *term) shift(by float64) { m.offset, m.center = m.offset+by, m.center+by }

// cellLikelihood returns a term's density at an exact value, or its mass on an interval.
func cellLikelihood(l *term, cell mixture.Cell) float64 {
	if cell.Lo == cell.Hi {
		return l.At(cell.Lo).Density + leastLikelihood
	}
	return l.At(cell.Lo).Between(l.At(cell.Hi)) + leastLikelihood
}

// startMixture is a model's calibrated mixture of starts at one complete row.
type startMixture struct {
	model      *Model
	components []component
	spare      mixture.Grid
}

// At implements law.
func (s *startMixture) At(t float64) mixture.Point {
	var one [1]mixture.Point
	s.atEach(one[:], []float64{t})
	return one[0]
}

// atEach sets a point for each of at most together places. It takes them all through one
// step before the next, so that none waits for its own last step.
func (s *startMixture) atEach(sums []mixture.Point, places []float64) {
	var points [together]mixture.Point
	clear(sums)
	for i := range s.components {
		c := &s.components[i]
		for k, t := range places {
			points[k] = c.bare(t)
		}
		for k := range places {
			sums[k] = sums[k].Plus(c.Weight, c.corrected(points[k]))
		}
	}
	for k := 0; k < len(sums) && s.model.calibration != nil; k++ {
		sums[k] = s.model.calibration.Apply(sums[k])
	}
}

// OnGrid implements law.
func (s *startMixture) OnGrid(g *mixture.Grid, at mixture.Places) {
	*g = mixture.Grid{}
	for i := range s.components {
		s.components[i].addToGrid(g, &s.spare, at)
	}
	if w := s.model.calibration; w != nil {
		w.ApplyToGrid(g, at.Count)
	}
}

// setComponents sets each start at one x, and returns the bulk of their mixture.
func setComponents(components []component, o *outputs) (center, spread float64) {
	var centers, spreads [maxStarts]float64
	for i := range components {
		c := &components[i]
		c.set(o, i)
		centers[i], spreads[i] = c.bulk()
		center += c.Weight * centers[i]
	}
	for i := range components {
		spread += components[i].Weight * math.Sqrt(spreads[i]*spreads[i]+(centers[i]-center)*(centers[i]-center))
	}
	return center, spread
}

// set makes d the distribution at one complete row x, whose outputs are o.
func (d *distribution) set(o *outputs, x []float32) {
	d.reset()
	d.add(o, x, 1)
	d.settle()
}

// reset empties the mixture. The caller adds terms whose weights total 1, and then calls settle.
func (d *distribution) reset() {
	d.terms, d.rest = d.terms[:0], 0
	clear(d.atoms)
}

// add adds the term of a complete row x, whose outputs are o.
func (d *distribution) add(o *outputs, x []float32, weight float64) {
	m := d.model
	if len(d.terms) == len(d.mixtures) {
		s := &startMixture{model: m}
		for _, start := range m.Starts {
			s.components = append(s.components, newComponent(start))
		}
		d.mixtures = append(d.mixtures, s)
	}
	s := d.mixtures[len(d.terms)]
	added := term{law: s, weight: weight, rate: 1}
	added.center, added.spread = setComponents(s.components, o)
	if g := m.subgroups.of(x); g != nil {
		g.apply(&added)
	}
	if m.Atoms != nil {
		added.weight *= m.Atoms.probabilities(d.termAtoms, o.atoms)
		for i := range d.atoms {
			d.atoms[i] += weight * d.termAtoms[i]
		}
	}
	d.terms, d.rest = append(d.terms, added), d.rest+added.weight
}

// addMarginal mixes in, with the given share of the smooth part and of the
// atoms, the distribution of a row of which nothing is known.
func (d *distribution) addMarginal(share, atomShare float64) {
	for i := range d.terms {
		d.terms[i].weight *= 1 - share
	}
	marginal := term{law: d.model.marginal, weight: share, rate: 1}
	marginal.center, marginal.spread = d.model.Absence.Marginal.Bulk()
	d.terms = append(d.terms, marginal)
	if a := d.model.Atoms; a != nil {
		for i := range d.atoms {
			d.atoms[i] += atomShare * (a.Rates[i] - d.atoms[i])
		}
		d.rest += atomShare * (a.Rates[len(d.atoms)] - d.rest)
	}
	d.settle()
}

// settle finds the bulk of the terms as they now are, and forgets what was
// known of the distribution before.
func (d *distribution) settle() {
	var total float64
	for i := range d.terms {
		total += d.terms[i].weight
	}
	d.center, d.spread = 0, 0
	for i := range d.terms {
		m := &d.terms[i]
		m.weight /= total
		d.center += m.weight * m.center
	}
	for i := range d.terms {
		m := &d.terms[i]
		d.spread += m.weight * math.Sqrt(m.spread*m.spread+(m.center-d.center)*(m.center-d.center))
	}
	d.offset, d.scale, d.pivot, d.unit, d.hasGrid, d.smoothMasses = 0, 1, 0, 0, false, d.smoothMasses[:0]
}

// mixed evaluates the unmoved mixture on the working scale.
func (d *distribution) mixed(t float64) (sum mixture.Point) {
	for i := range d.terms {
		sum = sum.Plus(d.terms[i].weight, d.terms[i].At(t))
	}
	return sum
}

// mixedAtEach is mixed at each of at most together places.
func (d *distribution) mixedAtEach(points []mixture.Point, places []float64) {
	if s, ok := d.terms[0].law.(*startMixture); ok && d.isOneLaw() {
		s.atEach(points, places)
		return
	}
	for k, t := range places {
		points[k] = d.mixed(t)
	}
}

// isOneLaw reports whether the mixture is just its first term's law, as at most rows.
func (d *distribution) isOneLaw() bool {
	return len(d.terms) == 1 && d.terms[0].offset == 0 && d.terms[0].rate == 1
}

// onGrid sets g to the unmoved mixture at the places.
func (d *distribution) onGrid(g *mixture.Grid, at mixture.Places) {
	if d.isOneLaw() {
		d.terms[0].law.OnGrid(g, at)
		return
	}
	*g = mixture.Grid{}
	for i := range d.terms {
		m := &d.terms[i]
		m.law.OnGrid(&d.termGrid, at.Standardised(m.offset, m.rate))
		g.Add(m.weight, m.rate, &d.termGrid)
	}
}
