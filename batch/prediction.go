package batch

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/internal/joint"
	"github.com/ogive-project/ogive/batch/live"
	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/schemas"
)

// Prediction is the targets' distribution at one row. It belongs to its
// [Evaluator], and is valid until that moves on to another row. So is any
// distribution that it returns.
//
// An outcome y has a value for each target. A target that is NaN is absent, and is
// integrated out.
type Prediction struct {
	// joint shares margins. It is nil if there is one target, or they are independent.
	joint *joint.Joint

	raw       []dist.Movable
	margins   []dist.Distribution
	corrected []live.Corrected
}

func newPrediction(targets int) Prediction {
	return Prediction{raw: make([]dist.Movable, targets), margins: make([]dist.Distribution, targets), corrected: make([]live.Corrected, targets)}
}

// setRaw makes d the model's own distribution of target k, with no correction.
func (p *Prediction) setRaw(k int, d dist.Movable) { p.raw[k], p.margins[k] = d, d }

// together returns the joint distribution of two targets or more.
func (p *Prediction) together() *joint.Joint {
	if p.joint == nil {
		p.joint = joint.Independent(p.margins)
	}
	return p.joint
}

// Targets is the number of targets.
func (p *Prediction) Targets() int { return len(p.margins) }

// Margin is the distribution of target k, with any correction.
func (p *Prediction) Margin(k int) dist.Distribution { return p.margins[k] }

// Raw is the model's own distribution of target k. Correct moves it.
func (p *Prediction) Raw(k int) dist.Movable { return p.raw[k] }

// Correct applies c, in place of any earlier
// correction. A nil c removes that.
func (p *Prediction) Correct(c *live.Correction) {
	for k, raw := range p.raw {
		p.margins[k] = p.corrected[k].Apply(raw, c.Target(k))
	}
}

// LogProb is the joint log density of y.
func (p *Prediction) LogProb(y []float64) float64 { return p.logMargins(y) + p.LogCopula(y) }

func (p *Prediction) logMargins(y []float64) (sum float64) {
	for k, d := range p.margins {
		if !math.IsNaN(y[k]) {
			sum += d.LogProb(y[k])
		}
	}
	return sum
}

// LogCopula is what LogProb gains over taking the targets as independent.
func (p *Prediction) LogCopula(y []float64) float64 {
	if p.joint == nil {
		return 0
	}
	return p.joint.LogCopula(y)
}

// Tau returns Kendall's τ between two different targets, and its 95% interval.
func (p *Prediction) Tau(j, k int) (tau, lo, hi float64) { return p.together().Tau(j, k) }

// Given returns the distribution of target k, given that another target j is
// equal to ("="), below ("<") or above (">") a value. It is exact if the model
// joins the two directly, and otherwise simulated.
func (p *Prediction) Given(k, j int, op string, value float64) dist.Distribution {
	return p.together().Sum(p.only(k), &joint.Condition{Target: j, Op: op, Value: value}, joint.MonteCarlo{})
}

// only returns the weights of the portfolio that holds target k alone.
func (p *Prediction) only(k int) []float64 {
	weights := make([]float64, p.Targets())
	weights[k] = 1
	return weights
}

// Rectangle returns the probability that lo[k] < Y[k] ≤ hi[k] for each of two
// targets or more, whose bounds may be infinite. If that has to be simulated, it
// also bounds the error with 99% confidence.
func (p *Prediction) Rectangle(lo, hi []float64, mc MonteCarlo) (probability, bound float64) {
	probability, bound, _ = p.together().Rectangle(lo, hi, joint.MonteCarlo(mc))
	return probability, bound
}

// Sample draws all the targets together, into y.
func (p *Prediction) Sample(y []float64, rng *rand.Rand) {
	if p.Targets() == 1 {
		dist.Sample(y, p.margins[0], rng)
		return
	}
	p.together().Sample([][]float64{y}, nil, rng)
}

// Correlate turns independent standard normal values into the normal scores of
// the targets' levels, in place. z has a column for each target, and a point is
// one entry of every column.
func (p *Prediction) Correlate(z [][]float64) {
	if p.joint != nil {
		p.joint.Correlate(z)
	}
}

// Residuals sets z[k] to the normal score of y[k] given the targets that come
// before it, in an order that the model chooses: Rosenblatt's transform. If the
// model is right they are independent standard normals, so a correlation between
// two of them shows that the dependence has changed. An absent target gets NaN. The
// row's number seeds the draw within a point mass, as in [RowPIT].
func (p *Prediction) Residuals(z, y []float64, row int64) { p.residuals(z, y, row) }

// residuals also returns the target that comes first.
func (p *Prediction) residuals(z, y []float64, row int64) (first int) {
	if p.Targets() == 1 {
		if z[0] = y[0]; !math.IsNaN(y[0]) {
			z[0] = family.At(RowPIT(p.margins[0], y[0], row, 0)).Score()
		}
		return 0
	}
	levels, first := p.together().Levels(y)
	for k, level := range levels {
		if z[k] = y[k]; !math.IsNaN(y[k]) {
			z[k] = level.At(family.At(rowUniform(row, k))).Score()
		}
	}
	return first
}

// rowUniform is a draw from [0, 1) that depends on a row's number and a target alone.
func rowUniform(row int64, k int) float64 {
	var source rand.PCG
	source.Seed(uint64(row)*0x9e3779b97f4a7c15, uint64(row)*0xd1342543de82ef95+uint64(k)<<63+uint64(k/2))
	return float64(source.Uint64()>>11) / (1 << 53)
}

// JointSurprise returns the chance of a row whose targets disagree as much as
// those of y, and the target that those before it explain worst. That is the
// greatest of the residuals after the first, by Šidák's rule. The chance is uniform
// if the model is right, and is 1 if y has fewer than two targets.
func (p *Prediction) JointSurprise(y []float64, row int64) (chance float64, target int) {
	var memory [schemas.MaxTargets]float64
	z, worst, tests := memory[:len(y)], 0.0, 0.0
	first := p.residuals(z, y, row)
	for k, score := range z {
		if k == first || math.IsNaN(score) {
			continue
		}
		if tests++; math.Abs(score) >= worst {
			worst, target = math.Abs(score), k
		}
	}
	if tests == 0 {
		return 1, 0
	}
	return -math.Expm1(tests * math.Log1p(-2*family.FromScore(-worst).P)), target
}

// MonteCarlo steers an answer that is simulated. The zero value is the default.
type MonteCarlo struct {
	// Draws is about how many points there are: 1,024 by default.
	Draws int
	// Seed moves the points. The same seed gives the same answer.
	Seed uint64
}

// Portfolio returns the distribution of the sum of the targets, each times its
// weight. It is exact if only one weight is not zero, and otherwise simulated.
func (p *Prediction) Portfolio(weights []float64, mc MonteCarlo) dist.Distribution {
	if p.Targets() == 1 {
		return joint.Scaled(p.margins[0], weights[0], 0)
	}
	return p.together().Sum(weights, nil, joint.MonteCarlo(mc))
}

// PortfolioWeights returns a weight for each target, given some by name.
func PortfolioWeights(targets schemas.Names, portfolio map[string]float64) ([]float64, error) {
	weights := make([]float64, len(targets))
	for _, name := range slices.Sorted(maps.Keys(portfolio)) {
		k, err := findTarget(targets, "portfolio", name)
		if err != nil {
			return nil, err
		}
		weights[k] += portfolio[name]
	}
	return weights, nil
}

// PortfolioValue returns the weighted sum of y. It is NaN only if a target with
// a weight is absent.
func PortfolioValue(weights, y []float64) (sum float64) {
	for k, w := range weights {
		if w != 0 {
			sum += w * y[k]
		}
	}
	return sum
}
