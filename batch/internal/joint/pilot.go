package joint

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/copula/vec"
)

// pilotRows is the most rows that a pilot is fitted to. They fix its τ to about 0.005.
const pilotRows = 16_000

// pilotFamilies returns the given kinds, or all, with either tail dependent.
func pilotFamilies(kinds []family.Kind) (families []*family.Family, err error) {
	const nu = 5 // the middle of those that a fit chooses among
	if kinds == nil {
		kinds = family.Kinds
	}
	for _, kind := range kinds {
		for rotation := 0; rotation == 0 || rotation == 180 && kind.Rotates(); rotation += 180 {
			f, err := family.New(kind, rotation, nu)
			if err != nil {
				return nil, err
			}
			families = append(families, f)
		}
	}
	return families, nil
}

// terms is some rows' likelihood under a copula. Each is the mean, over a row's
// nodes in one target's cell, of the chance of the other target's cell, or of the
// density if that is a point.
type terms struct {
	// These go by row. The nodes of row i end at ends[i].
	shape, weights []float64
	ends           []int
	// These go by node.
	shares    []float64
	u, lo, hi []family.Prob
}

// pilot is a copula with atanh τ = level + gain·shape. It has so few parameters
// that it can be fitted to the exact likelihood of the cells, which draws of u
// would only approach slowly, and only within the family that they came from.
type pilot struct {
	// terms[k] has its nodes in target k's cell, the narrower, and terms[2] has
	// the rows without ties.
	terms [3]terms
	// These are scratch memory, by node.
	tau, values []float64
	lo, hi      []family.Prob
}

// fitPilot returns the family that best explains the cells, and shifts and
// stretches tau, which has a value for each row, to go with it.
func fitPilot(cells [2][]family.Interval, weights []float64, families []*family.Family, tau []float64) *family.Family {
	// A family must beat an earlier one by this many nats. Some cells, such as
	// those of binary targets, cannot tell families apart.
	const margin = 1
	shape := make([]float64, len(tau))
	for i, t := range tau {
		shape[i] = math.Atanh(min(max(t, -family.MaxTau), family.MaxTau))
	}
	start := [2]float64{stat.Mean(shape, weights), 1}
	floats.AddConst(-start[0], shape)
	p, free := newPilot(cells, weights, shape), 1
	if slices.Min(shape) < slices.Max(shape) {
		free = 2
	}
	winner, best, top := families[0], start, math.Inf(-1)
	for _, f := range families {
		if at, score := climb(func(at [2]float64) float64 { return p.logLikelihood(f, at) }, best, free); score > top+margin {
			winner, best, top = f, at, score
		}
	}
	for i, s := range shape {
		tau[i] = math.Tanh(best[0] + best[1]*s)
	}
	return winner
}

// climb raises f by steps to the top of a parabola, in each of its first free
// arguments in turn, until they no longer pay.
func climb(f func([2]float64) float64, at [2]float64, free int) (top [2]float64, score float64) {
	const (
		probe      = 0.05 // in atanh τ: the step of the finite differences
		longest    = 0.4  // in atanh τ: about as far as the likelihood is a parabola
		negligible = 0.5  // nats: the gain from a move of one standard error
		passes     = 8    // which reach from independence to τ = 0.997
	)
	moved := func(j int, by float64) [2]float64 {
		to := at
		to[j] += by
		return to
	}
	score = f(at)
	for range passes {
		before := score
		for j := range free {
			down, up := f(moved(j, -probe)), f(moved(j, probe))
			// The least curvature keeps a flat likelihood from sending it astray.
			step := probe * (up - down) / (2 * max(2*score-up-down, probe*probe))
			to := moved(j, min(max(step, -longest), longest))
			if reached := f(to); reached > score {
				at, score = to, reached
			}
		}
		if !(score > before+negligible) {
			break
		}
	}
	return at, score
}

func newPilot(cells [2][]family.Interval, weights, shape []float64) *pilot {
	p, n, unit := new(pilot), min(len(shape), pilotRows), stat.Mean(weights, weights)
	for r := range n {
		i, k := r*len(shape)/n, 0
		if cells[1][i].Length() < cells[0][i].Length() {
			k = 1
		}
		own, other, t := cells[k][i], cells[1-k][i], &p.terms[k]
		if narrow(other) {
			own, other, t = cells[0][i], cells[1][i], &p.terms[2]
		}
		nodes := ruleFor(own)
		for _, place := range nodes.places {
			t.u, t.lo, t.hi = append(t.u, own.At(family.At(place))), append(t.lo, other.Lo), append(t.hi, other.Hi)
		}
		t.shares = append(t.shares, nodes.shares...)
		t.shape, t.weights, t.ends = append(t.shape, shape[i]), append(t.weights, weights[i]/unit), append(t.ends, len(t.u))
	}
	n *= fewNodes
	p.tau, p.values, p.lo, p.hi = make([]float64, n), make([]float64, n), make([]family.Prob, n), make([]family.Prob, n)
	return p
}

func (p *pilot) logLikelihood(f *family.Family, at [2]float64) (sum float64) {
	// No row counts as less likely than this, beside independence, so that
	// neither an outlier nor the error of the nodes decides the fit.
	const floor = 1e-5
	for k, view := range [3]*family.Family{f, f.Transposed(), f} {
		t, from := &p.terms[k], 0
		for i, to := range t.ends {
			for tau := math.Tanh(at[0] + at[1]*t.shape[i]); from < to; from++ {
				p.tau[from] = tau
			}
		}
		tau, ratios := p.tau[:from], p.values[:from]
		if k == 2 {
			view.Density(ratios, tau, t.u, t.lo)
		} else {
			view.H1(p.lo, tau, t.u, t.lo)
			view.H1(p.hi, tau, t.u, t.hi)
			for j := range ratios {
				ratios[j] = family.Interval{Lo: p.lo[j], Hi: p.hi[j]}.Length() / family.Interval{Lo: t.lo[j], Hi: t.hi[j]}.Length()
			}
		}
		from = 0
		rows := ratios[:len(t.ends)]
		for i, to := range t.ends {
			rows[i], from = floor+max(floats.Dot(t.shares[from:to], ratios[from:to]), 0), to
		}
		vec.Log(rows, rows)
		sum += floats.Dot(t.weights, rows)
	}
	return sum
}
