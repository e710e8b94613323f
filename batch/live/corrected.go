package live

import (
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/dist"
)

// Corrected is the memory for one corrected distribution, so that applying a
// correction allocates nothing. The zero value is ready for Apply.
type Corrected struct {
	moved dist.Distribution
	shape Shape
}

// Apply moves d in place and returns it as corrected by m. The result is
// valid until d changes or Apply is called again.
func (c *Corrected) Apply(d dist.Movable, m Margin) dist.Distribution {
	d.Move(m.Shift, math.Exp(m.LogScale))
	if m.Shape == (Shape{}) {
		return d
	}
	c.moved, c.shape = d, m.Shape
	return c
}

// LogProb is the log density at y, or the log mass at a point mass.
func (c *Corrected) LogProb(y float64) float64 {
	return c.moved.LogProb(y) + math.Log(c.weight(y, c.moved.Mass(y)))
}

// Mass is P(Y = y).
func (c *Corrected) Mass(y float64) float64 {
	mass := c.moved.Mass(y)
	if mass == 0 {
		return 0
	}
	return mass * c.weight(y, mass)
}

// weight is the mean of w over the levels that y takes up.
func (c *Corrected) weight(y, mass float64) float64 {
	u := c.moved.CDF(y)
	// Below this mass the difference of integrals would cancel.
	if mass < 1e-7 {
		return c.shape.Density(u)
	}
	return (c.shape.Below(u) - c.shape.Below(max(u-mass, 0))) / mass
}

// CDF is P(Y ≤ y).
func (c *Corrected) CDF(y float64) float64 { return c.shape.Below(c.moved.CDF(y)) }

// Survival is P(Y > y).
func (c *Corrected) Survival(y float64) float64 { return c.shape.Above(c.moved.Survival(y)) }

// Quantile is the least y with CDF(y) ≥ p.
func (c *Corrected) Quantile(p float64) float64 { return c.moved.Quantile(c.shape.Level(p)) }

// Moments returns the mean and the standard deviation. Only their change under
// the shape is integrated, so the error shrinks with the correction.
func (c *Corrected) Moments() (mean, sd float64) {
	mean, sd = c.moved.Moments()
	var gaps [len(anchors)]float64
	for j, p := range anchors {
		gaps[j] = c.moved.Quantile(p) - mean
	}
	var first, second float64
	for i := range nodes {
		n := &nodes[i]
		gap := gaps[n.anchor] + n.along*(gaps[n.anchor+1]-gaps[n.anchor])
		change := n.weight * (c.shape.Density(n.level) - 1) * gap
		first += change
		second += change * gap
	}
	return mean + first, math.Sqrt(max(sd*sd+second-first*first, 0))
}

// anchors are the levels at which Moments asks for a quantile. Between them it
// takes quantiles to be linear in the normal score.
var anchors = [...]float64{0.002, 0.04, 0.22, 0.5, 0.78, 0.96, 0.998}

// A node is a point of the two-point Gauss rule between two knots. It lies a
// share along of the way from an anchor to the next.
type node struct {
	level, weight, along float64
	anchor               int
}

var nodes = func() (nodes []node) {
	score := func(p float64) float64 { return math.Erfinv(2*p - 1) }
	for k := range Knots - 1 {
		half := (levels[k+1] - levels[k]) / 2
		for _, at := range [2]float64{1 - 1/math.Sqrt(3), 1 + 1/math.Sqrt(3)} {
			u := levels[k] + half*at
			j, _ := slices.BinarySearch(anchors[:], u)
			from, to := score(anchors[j-1]), score(anchors[j])
			nodes = append(nodes, node{level: u, weight: half, along: (score(u) - from) / (to - from), anchor: j - 1})
		}
	}
	return nodes
}()

// Masses says where the point masses lie. A correction does not move them.
func (c *Corrected) Masses() dist.Masses { return c.moved.Masses() }
