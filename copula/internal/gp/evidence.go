package gp

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/copula/internal/linalg"
	"github.com/ogive-project/ogive/copula/internal/mcmc"
)

// minNoise is the least noise that the search for a kernel considers.
const minNoise = 1e-4

// parameters lays the kernel out as a vector: the logarithms of the noise and
// of the linear part, then of each term's amplitude and rates. The rates of a
// ridge have signs, and stand as they are.
func (k Kernel) parameters() []float64 {
	q := []float64{math.Log(k.Noise), 0}
	if k.Linear > 0 {
		q[1] = math.Log(k.Linear)
	}
	for _, t := range k.Terms {
		q = append(q, math.Log(t.Amplitude))
		for _, rate := range t.Rates {
			if !t.Ridge {
				rate = math.Log(rate)
			}
			q = append(q, rate)
		}
	}
	return q
}

// with returns a kernel of the same shape with the given parameters.
func (k Kernel) with(q []float64) Kernel {
	k = k.clone()
	k.Noise = math.Exp(q[0])
	if k.Linear > 0 {
		k.Linear = math.Exp(q[1])
	}
	q = q[2:]
	for i := range k.Terms {
		t := &k.Terms[i]
		t.Amplitude = math.Exp(q[0])
		for c := range t.Rates {
			if t.Rates[c] = q[1+c]; !t.Ridge {
				t.Rates[c] = math.Exp(q[1+c])
			}
		}
		q = q[1+len(t.Rates):]
	}
	return k
}

// logPrior returns a weak log-normal prior on the parameters, less its peak,
// and adds its gradient to grad.
func (k Kernel) logPrior(q, grad []float64) float64 {
	sum := mcmc.Normal{Mean: -1, SD: 2}.Add(q[0], &grad[0])
	if k.Linear > 0 {
		sum += mcmc.Normal{Mean: math.Log(0.3 / math.Sqrt(float64(len(k.Columns)))), SD: 2}.Add(q[1], &grad[1])
	}
	at := 2
	for _, t := range k.Terms {
		sum += mcmc.Normal{Mean: math.Log(0.7 / float64(len(k.Terms))), SD: 1.5}.Add(q[at], &grad[at])
		rates, slopes := q[at+1:][:len(t.Rates)], grad[at+1:][:len(t.Rates)]
		at += 1 + len(rates)
		rate := mcmc.Normal{Mean: math.Log(0.5 / float64(t.axes())), SD: min(0.8*float64(t.axes()), 1.6)}
		if t.Ridge {
			sum += rate.AddNorm(rates, slopes)
			continue
		}
		for c := range rates {
			sum += rate.Add(rates[c], &slopes[c])
		}
	}
	return sum
}

// evidence is the marginal likelihood of a sparse process with fixed inducing
// points, as a function of its kernel's parameters.
type evidence struct {
	shape Kernel
	y     []float64
	// points holds the rows, and then the inducing points z.
	points, z linalg.Matrix
	// terms holds each term between points and z.
	terms []linalg.Matrix
	// features holds, for each point, its covariances with z and then the
	// constant and linear features. pull is the gradient with respect to it.
	features, pull linalg.Matrix
}

func newEvidence(k Kernel, x linalg.Matrix, y []float64, z linalg.Matrix) *evidence {
	e := &evidence{shape: k, y: y, z: z, points: linalg.Stack(x, z)}
	for range k.Terms {
		e.terms = append(e.terms, linalg.New(e.points.Rows, z.Rows))
	}
	width := z.Rows + k.plainWidth()
	e.features, e.pull = linalg.New(e.points.Rows, width), linalg.New(e.points.Rows, width)
	return e
}

// logDensity is an mcmc.Target. With features F, their prior precision P and
// A = P + FᵀF/σ², the log evidence is −½ (n log σ² + log|A|/|P| + yᵀr/σ²), where r
// is the residual of the posterior mean.
func (e *evidence) logDensity(q, grad []float64) float64 {
	k := e.shape.with(q)
	if k.Noise < minNoise {
		return math.Inf(-1)
	}
	s := newSites(k, e.z)
	prior := e.fill(s)
	n, m, perNoise := len(e.y), e.z.Rows, 1/(k.Noise*k.Noise)
	f := e.features.RowRange(0, n)
	precision := f.T().Gram()
	floats.Scale(perNoise, precision.Data)
	floats.Add(precision.Data, prior.Data)
	priorInverse, priorLogDet, priorOK := prior.Inverse()
	inverse, logDet, ok := precision.Inverse()
	if !ok || !priorOK {
		return math.Inf(-1)
	}
	mean := inverse.Vec(make([]float64, f.Cols), f.VecT(make([]float64, f.Cols), e.y))
	floats.Scale(perNoise, mean)
	residual := f.Vec(make([]float64, n), mean)
	floats.SubTo(residual, e.y, residual)
	misfit := floats.Dot(residual, residual) * perNoise

	clear(grad)
	grad[0] = misfit - float64(n) + float64(f.Cols) - floats.Dot(inverse.Data, prior.Data)
	for j := range m {
		for l := range m {
			e.pull.Row(n + j)[l] = (priorInverse.Row(j)[l] - inverse.Row(j)[l] - mean[j]*mean[l]) / 2
		}
	}
	floats.Scale(-perNoise, inverse.Data)
	for i, r := range residual {
		pull := inverse.VecT(e.pull.Row(i), f.Row(i))
		floats.AddScaled(pull, r*perNoise, mean)
		grad[1] += floats.Dot(pull[m+1:], f.Row(i)[m+1:])
	}
	at := 2
	for t, term := range k.Terms {
		e.termGradient(s, t, grad[at:])
		at += 1 + len(term.Rates)
	}
	return k.logPrior(q, grad) - float64(n)*q[0] - (logDet-priorLogDet+misfit+prior.Quadratic(mean))/2
}

// fill sets terms and features, and returns the prior precision of the
// features' coefficients.
func (e *evidence) fill(s *sites) linalg.Matrix {
	m := e.z.Rows
	clear(e.features.Data)
	for i := range e.points.Rows {
		row := e.features.Row(i)
		for t, term := range e.terms {
			s.term(term.Row(i), t, e.points.Row(i))
			floats.Add(row[:m], term.Row(i))
		}
		s.plain(row[m:], e.points.Row(i))
	}
	return s.priorPrecision(e.z, e.features.Cols)
}

// priorPrecision returns that of the coefficients of width features, of which
// the first are covariances with the sites z and the rest are standardised.
func (s *sites) priorPrecision(z linalg.Matrix, width int) linalg.Matrix {
	prior := linalg.Identity(width)
	for j := range z.Rows {
		s.covariances(prior.Row(j), z.Row(j))
		prior.Row(j)[j] *= 1 + jitter
	}
	return prior
}

// termGradient carries pull back to the amplitude and rates of term t.
func (e *evidence) termGradient(s *sites, t int, grad []float64) {
	term, m := &s.Terms[t], e.z.Rows
	byPoint, bySite := make([]float64, term.axes()), linalg.New(term.axes(), m)
	for i := range e.points.Rows {
		x := e.points.Row(i)
		share := floats.MulTo(s.part, e.terms[t].Row(i), e.pull.Row(i)[:m])
		grad[0] += 2 * floats.Sum(share)
		for axis, p := range term.project(s.point, x) {
			sum, site, at := 0.0, bySite.Row(axis)[:len(share)], s.projected[t].Row(axis)[:len(share)]
			for j, v := range share {
				v *= p - at[j]
				sum -= v
				site[j] += v
			}
			byPoint[axis] = sum
		}
		for c, column := range term.Columns {
			grad[1+c] += byPoint[min(c, len(byPoint)-1)] * x[column]
		}
	}
	for c, column := range term.Columns {
		for j, v := range bySite.Row(min(c, len(byPoint)-1)) {
			grad[1+c] += v * e.z.Row(j)[column]
		}
		if !term.Ridge {
			grad[1+c] *= term.Rates[c]
		}
	}
}
