package joint

import (
	"math"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/copula/family"
)

// normal is a Gaussian process margin at one x.
type normal struct {
	center, spread float64 // before any move
	mean, sd       float64
}

func newNormal(mean, sd float64) normal { return normal{mean, sd, mean, sd} }

func (d *normal) score(y float64) float64 { return (y - d.mean) / d.sd }

func (d *normal) level(y float64) family.Prob { return family.FromScore(d.score(y)) }

func (d *normal) LogProb(y float64) float64 {
	z := d.score(y)
	return -z*z/2 - math.Log(d.sd*math.Sqrt2*math.SqrtPi)
}

func (d *normal) Mass(float64) float64       { return 0 }
func (d *normal) Masses() dist.Masses        { return dist.Masses{} }
func (d *normal) CDF(y float64) float64      { return d.level(y).P }
func (d *normal) Survival(y float64) float64 { return d.level(y).Q }
func (d *normal) Quantile(p float64) float64 { return d.mean + d.sd*family.At(p).Score() }
func (d *normal) Residual(y float64) float64 { return (y - d.center) / d.spread }

func (d *normal) Move(shift, scale float64) {
	d.mean, d.sd = d.center+shift*d.spread, scale*d.spread
}
