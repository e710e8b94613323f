package copula

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/copula/internal/linalg"
	"github.com/ogive-project/ogive/copula/internal/mcmc"
	"github.com/ogive-project/ogive/copula/vec"
)

// process is the prior of a Gaussian process's coefficients, and the
// coordinates in which they are sampled. Its parameters are the log amplitude,
// the log length scale, and one q a coefficient.
//
// A coefficient with prior variance v, which the data measure with precision
// about h, is q·√(v/(1 + vh)). So q has a posterior variance near 1 whatever the
// amplitude and length scale, and the posterior has no funnel. The posterior
// does not depend on the guess h. Its peak in q does: with a good guess, that is
// where the amplitude and length scale have their greatest marginal density.
type process struct {
	amplitude mcmc.Normal
	length    mcmc.InverseGamma
	// spectrum sets log v at unit amplitude, and its derivative in the log length.
	spectrum  func(logVariance, slope []float64, logLength float64)
	precision []float64

	// These follow from the parameters last set.
	coefficients []float64
	// scale, byAmplitude and byLength are the coefficients' derivatives.
	scale, byAmplitude, byLength []float64
	// variance is q's prior variance, 1 + vh, and slope is ∂ log v/∂ log length.
	variance, slope, scratch []float64
}

// hyperparameters is how many parameters precede a process's coefficients.
const hyperparameters = 2

func (p process) allocate() *process {
	for _, s := range []*[]float64{&p.coefficients, &p.scale, &p.byAmplitude, &p.byLength, &p.variance, &p.slope, &p.scratch} {
		*s = make([]float64, len(p.precision))
	}
	return &p
}

func (p *process) size() int { return hyperparameters + len(p.precision) }

func (p *process) set(q []float64) {
	const floor = -200 // keeps clear of subnormal numbers
	v := p.scratch
	p.spectrum(v, p.slope, q[1])
	for j := range v {
		v[j] = max(v[j]+2*q[0], floor)
	}
	vec.Exp(v, v)
	for j, h := range p.precision {
		p.variance[j] = 1 + v[j]*h
		p.scale[j] = math.Sqrt(v[j] / p.variance[j])
		p.coefficients[j] = q[hyperparameters+j] * p.scale[j]
		p.byAmplitude[j] = p.coefficients[j] / p.variance[j]
		p.byLength[j] = p.byAmplitude[j] * p.slope[j] / 2
	}
}

// encode sets q to the parameters that give the coefficients, or as near as is
// plausible under the prior.
func (p *process) encode(q []float64, logAmplitude, logLength float64, coefficients []float64) {
	q[0], q[1] = logAmplitude, logLength
	p.set(q)
	for j, c := range coefficients {
		most := 6 * math.Sqrt(p.variance[j])
		q[hyperparameters+j] = min(max(c/p.scale[j], -most), most)
	}
}

// logPrior returns the log prior of the parameters last set. It sets grad to the
// posterior's gradient, given the likelihood's in the coefficients.
func (p *process) logPrior(q, grad, pull []float64) float64 {
	grad[0], grad[1] = floats.Dot(pull, p.byAmplitude), floats.Dot(pull, p.byLength)
	vec.Log(p.scratch, p.variance)
	sum := -floats.Sum(p.scratch) / 2
	for j, variance := range p.variance {
		u := q[hyperparameters+j] / variance
		square := u * q[hyperparameters+j]
		sum -= square / 2
		grad[hyperparameters+j] = pull[j]*p.scale[j] - u
		byLogVariance := (square - 1) * (1 - 1/variance) / 2
		grad[0] += 2 * byLogVariance
		grad[1] += p.slope[j] * byLogVariance
	}
	sum += p.amplitude.Add(q[0], &grad[0]) + p.length.Add(q[1], &grad[1])
	return sum - math.Log(p.amplitude.SD*p.length.SD)
}

// differentiate sets the rows of dst to the derivatives in each parameter of the
// function whose basis is the rows of basis, times factor.
func (p *process) differentiate(dst, basis linalg.Matrix, factor float64) {
	floats.Scale(factor, basis.VecT(dst.Row(0), p.byAmplitude))
	floats.Scale(factor, basis.VecT(dst.Row(1), p.byLength))
	for j, scale := range p.scale {
		floats.ScaleTo(dst.Row(hyperparameters+j), factor*scale, basis.Row(j))
	}
}

// addInformation adds the prior's expected curvature to the square block h.
func (p *process) addInformation(h linalg.Matrix) {
	h.Row(0)[0] += p.amplitude.Precision()
	h.Row(1)[1] += mcmc.Normal(p.length).Precision()
	for j, variance := range p.variance {
		h.Row(hyperparameters + j)[hyperparameters+j] += 1 / variance
		a, l := 2*(1-1/variance), p.slope[j]*(1-1/variance)
		h.Row(0)[0] += a * a / 2
		h.Row(0)[1] += a * l / 2
		h.Row(1)[0] += a * l / 2
		h.Row(1)[1] += l * l / 2
	}
}
