package joint

import (
	"math"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/internal/density/target"
	"github.com/ogive-project/ogive/copula/family"
)

// stray is the chance that a value is not rounded, so that the first finer
// reading is a surprise but still possible.
const stray = 1e-5

// rounded is a Gaussian margin whose values are rounded to a lattice.
type rounded struct {
	normal
	target.Lattice
}

// cell returns the interval of the normal's levels that round to a point.
func (d *rounded) cell(point float64) family.Interval {
	return family.Interval{Lo: d.level(point - d.Step/2), Hi: d.level(point + d.Step/2)}
}

func (d *rounded) upTo(y float64) family.Prob {
	point := d.Nearest(y)
	if y < point-d.Slack {
		point = d.Nearest(point - d.Step)
	}
	return family.Interval{Lo: d.cell(point).Hi, Hi: d.level(y)}.At(family.At(stray))
}

func (d *rounded) Masses() dist.Masses        { return dist.Masses{Origin: d.Origin, Step: d.Step} }
func (d *rounded) CDF(y float64) float64      { return d.upTo(y).P }
func (d *rounded) Survival(y float64) float64 { return d.upTo(y).Q }

func (d *rounded) Mass(y float64) float64 {
	if point := d.Nearest(y); math.Abs(y-point) <= d.Slack {
		return (1 - stray) * d.cell(point).Length()
	}
	return 0
}

func (d *rounded) LogProb(y float64) float64 {
	if mass := d.Mass(y); mass > 0 {
		return math.Log(mass / d.Step)
	}
	return math.Log(stray) + d.normal.LogProb(y)
}

func (d *rounded) Quantile(p float64) float64 {
	y := d.Nearest(d.normal.Quantile(p))
	// Levels right at an edge of y's cell belong to the stray values on that side.
	cell, own := d.cell(y), d.level(y).P
	if below := cell.Lo.P + (p-cell.Lo.P)/stray; below > 0 && below < own {
		return d.normal.Quantile(below)
	}
	if above := cell.Hi.P + (p-cell.Hi.P)/stray; above > own && above < 1 {
		return d.normal.Quantile(above)
	}
	return y
}
