package live

import (
	"math"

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

// Quantiles implements [dist.Quantiler].
func (c *Corrected) Quantiles(levels []float64) {
	for k, p := range levels {
		levels[k] = c.shape.Level(p)
	}
	dist.ToQuantiles(levels, c.moved)
}

// Masses says where the point masses lie. A correction does not move them.
func (c *Corrected) Masses() dist.Masses { return c.moved.Masses() }
