package copula

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/copula/family"
)

// Dependence describes two targets of a vine, whatever the others are.
type Dependence struct {
	// Tau is Kendall's τ, and Lo and Hi bound its 95% interval.
	Tau, Lo, Hi float64
	Tails       family.Tails
	// Error bounds the error of simulation in Tau and Tails. It is 0 for two targets
	// that the first tree joins.
	Error float64
}

const (
	// tauDraws and tailDraws are the points behind the τ and the tail dependence of
	// a pair that is joined through others. They leave errors near 0.005 and 0.03.
	tauDraws  = 8192
	tailDraws = 1024
	// farTail is the level that stands for the limit in a tail. There a Gaussian
	// copula with a correlation of 0.95 has a tail dependence of 0.001.
	farTail = 1e-100
	// rowVariance is the variance of atanh τ times the rows (Fieller, Hartley and Pearson, 1957).
	rowVariance = 0.437
	// intervalWidth is the width of a 95% interval, in standard deviations.
	intervalWidth = 3.92
)

// impliedPair is what the vine implies for two targets, at the mean of the covariates.
type impliedPair struct {
	// rho is their correlation if every edge were Gaussian.
	rho, tau, error float64
	tails           family.Tails
}

// Pair returns the dependence of two different targets, with j as the first variable.
//
// If they are joined only through others, their τ and tails are simulated once, at
// the mean of the covariates. At another row they move as far as they would if
// every edge were Gaussian.
func (e *VineEvaluator) Pair(j, k int) (d Dependence) {
	d.Tau, d.Lo, d.Hi = e.Tau(j, k)
	if e.edge(j, k).Given != 0 {
		implied := e.implied(j, k)
		if d.Tails, d.Error = implied.tailsAt(e.correlation(j, k)), implied.error; j > k {
			d.Tails[0][1], d.Tails[1][0] = d.Tails[1][0], d.Tails[0][1]
		}
	} else if _, f, _ := e.copula(j, k); f != nil {
		d.Tails = f.Tails(d.Tau)
	}
	return d
}

func (e *VineEvaluator) implied(j, k int) *impliedPair {
	e.vine.impliedOnce.Do(e.vine.simulatePairs)
	return &e.vine.implied[pairNumber(j, k)]
}

// Tau returns the τ of Pair, with its interval. For targets that no edge of the first
// tree joins, that is the interval of a τ measured directly, widened for the least
// certain of the edges that vary.
func (e *VineEvaluator) Tau(j, k int) (tau, lo, hi float64) {
	edge := e.edge(j, k)
	if edge.Given != 0 {
		tau = e.implied(j, k).tauAt(e.correlation(j, k))
	} else if c, f, _ := e.copula(j, k); f != nil {
		return c.Tau(c.x)
	}
	spread := 0.0
	for i := range e.copulas {
		other, c := &e.vine.Edges[i], &e.copulas[i]
		if c.varies() && other.targets()&^edge.targets() == 0 && (slices.Contains(other.Pair[:], j) || slices.Contains(other.Pair[:], k)) {
			if c.spread == 0 {
				_, lo, hi := c.Tau(c.x)
				c.spread = math.Atanh(hi) - math.Atanh(lo)
			}
			spread = max(spread, c.spread)
		}
	}
	half := math.Hypot(intervalWidth*math.Sqrt(rowVariance/max(edge.Rows, 1e-9)), spread) / 2
	return tau, math.Tanh(math.Atanh(tau) - half), math.Tanh(math.Atanh(tau) + half)
}

// correlation returns that of two targets if every edge were Gaussian.
func (e *VineEvaluator) correlation(j, k int) float64 {
	if e.factor == nil {
		e.prioritize(1)
		e.factor = e.linearized(e.plan())
	}
	const strongest = 1 - 1e-6 // about family.MaxTau
	return min(max(floats.Dot(e.factor[j], e.factor[k]), -strongest), strongest)
}

// gaussianLevel returns atanh τ for a Gaussian copula.
func gaussianLevel(rho float64) float64 { return math.Atanh(math.Asin(rho) * 2 / math.Pi) }

// tauAt returns the pair's τ where its Gaussian correlation is rho.
func (p *impliedPair) tauAt(rho float64) float64 {
	return math.Tanh(math.Atanh(min(max(p.tau, -family.MaxTau), family.MaxTau)) + gaussianLevel(rho) - gaussianLevel(p.rho))
}

// tailsAt does so for its tails. Each follows 2Φ(−c √((1 − ρ)/(1 + ρ))), as in the
// Hüsler–Reiss law, with ρ reversed where one target is high and the other low.
func (p *impliedPair) tailsAt(rho float64) (tails family.Tails) {
	ratio := math.Exp(math.Atanh(p.rho) - math.Atanh(rho))
	for a, row := range p.tails {
		for b, lambda := range row {
			if factor := [2]float64{ratio, 1 / ratio}[a^b]; lambda > 0 {
				tails[a][b] = 2 * family.FromScore(factor*family.At(lambda/2).Score()).P
			}
		}
	}
	return tails
}

// simulatePairs sets v.implied.
func (v *Vine) simulatePairs() {
	e := v.NewEvaluator()
	v.implied = make([]impliedPair, pairs(v.Targets))
	ranks := e.simulateRanks()
	for j := range v.Targets - 1 {
		tails := e.simulateTails(j)
		for k := j + 1; k < v.Targets; k++ {
			var taus [Replicates]float64
			for r := range taus {
				taus[r] = kendall(ranks[r][j], ranks[r][k])
			}
			p := impliedPair{rho: e.correlation(j, k), tau: stat.Mean(taus[:], nil), error: SimulationError(&taus)}
			for corner := range 4 {
				shares := &tails[k][corner/2][corner%2]
				p.tails[corner/2][corner%2], p.error = stat.Mean(shares[:], nil), max(p.error, SimulationError(shares))
			}
			v.implied[pairNumber(j, k)] = p
		}
	}
}

// simulateRanks returns, by replicate and target, the rank of each point.
func (e *VineEvaluator) simulateRanks() (ranks [Replicates][MaxTargets][]int) {
	var scores [Replicates][MaxTargets][]float64
	e.Simulate(Simulation{Draws: tauDraws}, func(r int, z [][]float64, _ []float64) {
		for k, column := range z {
			scores[r][k] = append(scores[r][k], column...)
		}
	})
	for r := range ranks {
		for k := range e.targets {
			ranks[r][k] = ranksOf(scores[r][k])
		}
	}
	return ranks
}

// simulateTails returns, by target, corner and replicate, the share of the points
// at which that target is extreme, given that j is.
func (e *VineEvaluator) simulateTails(j int) (shares [MaxTargets][2][2][Replicates]float64) {
	edge := family.At(farTail)
	for side, cell := range [2]family.Interval{{Lo: family.At(0), Hi: edge}, {Lo: edge.Complement(), Hi: family.At(1)}} {
		e.Simulate(Simulation{Given: &Condition{j, cell}, Draws: tailDraws}, func(r int, z [][]float64, _ []float64) {
			least := edge.Score()
			for k, column := range z {
				shares[k][side][0][r] += float64(floats.Count(func(z float64) bool { return z < least }, column)) * Replicates / tailDraws
				shares[k][side][1][r] += float64(floats.Count(func(z float64) bool { return z > -least }, column)) * Replicates / tailDraws
			}
		})
	}
	return shares
}

// kendall returns τ between two rankings without ties. It counts the concordant
// pairs with a Fenwick tree, in n log n steps.
func kendall(first, second []int) float64 {
	n, concordant := len(first), 0
	inOrder, tree := make([]int, n), make([]int, n+1)
	for i, rank := range first {
		inOrder[rank] = second[i]
	}
	for _, rank := range inOrder {
		for at := rank; at > 0; at &= at - 1 {
			concordant += tree[at]
		}
		for at := rank + 1; at <= n; at += at & -at {
			tree[at]++
		}
	}
	return 2*float64(concordant)/float64(pairs(n)) - 1
}
