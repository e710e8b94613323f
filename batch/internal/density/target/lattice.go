package target

import (
	"math"
	"slices"
)

// Lattice is the set Origin + k·Step for whole k. It is absent if Step is 0.
type Lattice struct {
	Origin float64 `json:"origin"`
	Step   float64 `json:"step"`
	// Slack is how far rounding may have moved a value from its point.
	Slack float64 `json:"slack"`
	// Decimal, unless 0, is a power of ten that makes every point whole.
	Decimal float64 `json:"decimal"`
}

// Nearest returns the point nearest y, as it would be written: 0.3, and not
// 0.30000000000000004.
func (l *Lattice) Nearest(y float64) float64 {
	y = l.Origin + l.Step*math.Round((y-l.Origin)/l.Step)
	if l.Decimal > 0 {
		return math.Round(y*l.Decimal)/l.Decimal + 0
	}
	return y
}

const (
	// A lattice with more steps than this between the quartiles is so fine
	// that a density describes the target better.
	finestLattice = 500
	// widestSlack, in steps, allows for values that were kept as float32.
	widestSlack = 1e-3
	// One row in strayRarity may lie off the lattice.
	strayRarity = 1000
)

// findLattice returns the coarsest lattice that holds nearly all rows.
func findLattice(sorted []float64, runs []run) Lattice {
	n := len(sorted)
	if len(runs) < 2 || len(runs) > n-2 {
		return Lattice{}
	}
	common := slices.DeleteFunc(slices.Clone(runs), func(r run) bool { return r.count <= n/strayRarity })
	for _, from := range [][]run{common, runs} {
		gap := math.Inf(1)
		for i := 1; i < len(from); i++ {
			// Smaller gaps are the rounding errors of sums such as 0.1 + 0.2.
			if d := from[i].y - from[i-1].y; d > 1e-14*math.Abs(from[i].y) {
				gap = min(gap, d)
			}
		}
		for parts := 1.0; parts <= 10 && !math.IsInf(gap, 0); parts++ {
			if (sorted[n-1-n/4]-sorted[n/4])*parts > (finestLattice+0.5)*gap {
				break
			}
			if l, ok := fitLattice(from, gap/parts); ok && l.admit(runs, n/strayRarity) {
				return l
			}
		}
	}
	return Lattice{}
}

// fitLattice refines a step along the runs, which must all be whole steps apart.
func fitLattice(runs []run, step float64) (Lattice, bool) {
	origin := runs[0].y
	for _, r := range runs[1:] {
		steps := (r.y - origin) / step
		whole := math.Round(steps)
		if math.Abs(steps-whole) > 0.05 || whole > 1e12 {
			return Lattice{}, false
		}
		if whole > 0 {
			step = (r.y - origin) / whole
		}
	}
	l := Lattice{Origin: origin, Step: step}
	for decimal := 1.0; decimal <= 1e9; decimal *= 10 {
		o, s := math.Round(origin*decimal)/decimal, math.Round(step*decimal)/decimal
		if math.Abs(o-origin) < 1e-7*step && math.Abs(s-step) < 1e-9*step {
			return Lattice{Origin: o, Step: s, Decimal: decimal}, true
		}
	}
	return l, true
}

// admit sets the slack that the runs need, and reports whether at most so
// many rows stray further than any slack allows.
func (l *Lattice) admit(runs []run, strays int) bool {
	l.Slack = 1e-10 * l.Step
	for _, r := range runs {
		if off := math.Abs(r.y - l.Nearest(r.y)); off > widestSlack*l.Step {
			strays -= r.count
		} else {
			l.Slack = max(l.Slack, 4*off, min(1e-15*math.Abs(r.y), widestSlack*l.Step))
		}
	}
	return strays >= 0
}
