package dist

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// Normal is a movable standard normal. The zero value is ready.
type Normal struct {
	// Cap, if positive, is recorded in place of any larger value.
	Cap float64

	shift, stretch float64
}

func (d *Normal) moved() distuv.Normal { return distuv.Normal{Mu: d.shift, Sigma: 1 + d.stretch} }

func (d *Normal) capped(y float64) bool { return d.Cap > 0 && y >= d.Cap }

// Move implements [Movable].
func (d *Normal) Move(shift, scale float64) { d.shift, d.stretch = shift, scale-1 }

// Residual implements [Movable].
func (d *Normal) Residual(y float64) float64 { return d.Record(y) }

// LogProb implements [Distribution].
func (d *Normal) LogProb(y float64) float64 {
	if d.capped(y) {
		return math.Log(d.Mass(y))
	}
	return d.moved().LogProb(y)
}

// Mass implements [Distribution].
func (d *Normal) Mass(y float64) float64 {
	if d.capped(y) && y == d.Cap {
		return d.moved().Survival(y)
	}
	return 0
}

// CDF implements [Distribution].
func (d *Normal) CDF(y float64) float64 {
	if d.capped(y) {
		return 1
	}
	return d.moved().CDF(y)
}

// Survival implements [Distribution].
func (d *Normal) Survival(y float64) float64 {
	if d.capped(y) {
		return 0
	}
	return d.moved().CDF(2*d.shift - y)
}

// Quantile implements [Distribution].
func (d *Normal) Quantile(p float64) float64 { return d.Record(d.moved().Quantile(p)) }

// Record returns what is recorded of the value y.
func (d *Normal) Record(y float64) float64 {
	if d.capped(y) {
		return d.Cap
	}
	return y
}

// Masses implements [Distribution].
func (d *Normal) Masses() Masses {
	if d.Cap > 0 {
		return Masses{Atoms: []float64{d.Cap}}
	}
	return Masses{}
}
