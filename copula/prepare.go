package copula

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/copula/internal/gp"
	"github.com/ogive-project/ogive/copula/internal/linalg"
)

// prepared is checked data on a standard scale.
type prepared struct {
	Data
	// used lists the rows that a fit uses, and weights are theirs.
	used    []int
	weights []float64
	scaler  gp.Scaler
	// x and y hold the used rows, standardised. Given scores stay as they are.
	x        linalg.Matrix
	y        [2][]float64
	units    [2]Units
	warnings []string
}

// Units takes a standardised target back to its own scale.
type Units struct{ Center, Scale float64 }

func (u Units) standardize(y []float64) []float64 {
	z := make([]float64, len(y))
	for i, v := range y {
		z[i] = (v - u.Center) / u.Scale
	}
	return z
}

func (d *Data) check() error {
	n := len(d.Y[0])
	switch {
	case len(d.Names) > MaxColumns:
		return fmt.Errorf("%w: %d covariates, and at most %d are allowed", ErrInvalid, len(d.Names), MaxColumns)
	case len(d.Y[1]) != n || len(d.X) != n*len(d.Names) || d.Weights != nil && len(d.Weights) != n:
		return fmt.Errorf("%w: targets, covariates and weights differ in their numbers of rows", ErrInvalid)
	case !linalg.Finite(d.X...) || !linalg.Finite(d.Y[0]...) || !linalg.Finite(d.Y[1]...):
		return fmt.Errorf("%w: a value is not finite", ErrInvalid)
	case !linalg.Finite(d.Weights...) || len(d.Weights) > 0 && slices.Min(d.Weights) < 0:
		return fmt.Errorf("%w: a weight is negative or not finite", ErrInvalid)
	}
	return nil
}

func (o *Options) check(columns int) error {
	const (
		maxChains = 64
		maxESS    = 100_000
	)
	switch {
	case !slices.Contains([]Calibration{Auto, Constant, Index}, o.Calibration):
		return fmt.Errorf("%w: unknown calibration %q", ErrInvalid, o.Calibration)
	case slices.ContainsFunc(o.Families, func(k family.Kind) bool { return !slices.Contains(family.Kinds, k) }):
		return fmt.Errorf("%w: unknown family among %v", ErrInvalid, o.Families)
	case o.Chains < 0 || o.Chains == 1 || o.Chains > maxChains:
		return fmt.Errorf("%w: %d chains, and 2 to %d are allowed", ErrInvalid, o.Chains, maxChains)
	case o.ESS < 0 || o.ESS > maxESS:
		return fmt.Errorf("%w: an effective sample size of %d, and at most %d is allowed", ErrInvalid, o.ESS, maxESS)
	case o.Margins != nil && o.Margins.columns != columns:
		return fmt.Errorf("%w: the margins were fitted to other covariates", ErrInvalid)
	}
	return nil
}

func prepare(data Data, options Options) (*prepared, error) {
	if err := data.check(); err != nil {
		return nil, err
	}
	if err := options.check(len(data.Names)); err != nil {
		return nil, err
	}
	p := &prepared{Data: data}
	if err := p.pickRows(); err != nil {
		return nil, err
	}
	p.x = p.covariates().PickRows(p.used)
	if p.scaler = slices.Concat(data.scaler, gp.NewScaler(p.x.ColRange(len(data.scaler), p.x.Cols))); !p.scaler.Valid() {
		return nil, fmt.Errorf("%w: the range of a covariate overflows", ErrInvalid)
	}
	p.standardize(p.x)
	for k := range p.y {
		y := linalg.Pick(data.Y[k], p.used)
		lo, hi := floats.Min(y), floats.Max(y)
		if lo == hi {
			return nil, ErrConstantTarget
		}
		// On [0, 1] the squares of any units stay finite.
		mean, sd := stat.PopMeanStdDev(Units{lo, hi - lo}.standardize(y), p.weights)
		if p.units[k] = (Units{lo + mean*(hi-lo), sd * (hi - lo)}); data.Scores {
			p.units[k] = Units{0, 1}
		}
		if p.y[k] = p.units[k].standardize(y); !linalg.Finite(p.y[k]...) {
			return nil, fmt.Errorf("%w: the range of a target overflows", ErrInvalid)
		}
	}
	return p, checkDependence(p.y, p.weights)
}

func (d *Data) covariates() linalg.Matrix { return linalg.Wrap(len(d.Y[0]), len(d.Names), d.X) }

func (p *prepared) standardize(x linalg.Matrix) {
	for i := range x.Rows {
		p.scaler.Apply(x.Row(i), x.Row(i))
	}
}

// pickRows sets used and weights. The weights are scaled to sum to the number of
// equal rows that would say as much, which is (Σw)²/Σw².
func (p *prepared) pickRows() error {
	for i := range p.Y[0] {
		if p.Weights == nil || p.Weights[i] > 0 {
			p.used = append(p.used, i)
		}
	}
	n := len(p.used)
	if n < MinRows {
		return fmt.Errorf("%w: %d, and %d are needed", ErrTooFewRows, n, MinRows)
	}
	if n > MaxRows {
		p.used = linalg.Pick(p.used, linalg.Spaced(n, MaxRows))
		p.warnings = append(p.warnings, fmt.Sprintf("the copula used %d of the %d rows, evenly spaced", MaxRows, n))
	}
	if p.weights = slices.Repeat([]float64{1}, len(p.used)); p.Weights == nil {
		return nil
	}
	p.weights = linalg.Pick(p.Weights, p.used)
	p.weights = Units{Scale: floats.Max(p.weights)}.standardize(p.weights)
	floats.Scale(floats.Sum(p.weights)/floats.Dot(p.weights, p.weights), p.weights)
	if worth := floats.Sum(p.weights); worth < MinRows/2 {
		return fmt.Errorf("%w: the weights are so uneven that the rows count as %.1f", ErrTooFewRows, worth)
	}
	return nil
}

// checkDependence refuses targets of which one is a linear function of the other.
func checkDependence(y [2][]float64, weights []float64) error {
	if math.Abs(stat.Correlation(y[0], y[1], weights)) > 1-1e-12 {
		return ErrPerfectDependence
	}
	return nil
}
