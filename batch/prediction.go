package batch

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/internal/pair"
	"github.com/ogive-project/ogive/batch/live"
	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/schemas"
)

// Prediction is the targets' distribution at one row. It belongs to its
// [Evaluator], and is valid until that moves on to another row.
type Prediction struct {
	// Joint is nil if there is one target.
	Joint *pair.Joint

	raw       []dist.Movable
	margins   []dist.Distribution
	corrected []live.Corrected
}

func newPrediction(targets int) Prediction {
	return Prediction{raw: make([]dist.Movable, targets), margins: make([]dist.Distribution, targets), corrected: make([]live.Corrected, targets)}
}

// Targets is the number of targets.
func (p *Prediction) Targets() int { return len(p.raw) }

// Margin is the distribution of target k, with any correction.
func (p *Prediction) Margin(k int) dist.Distribution { return p.margins[k] }

// Raw is the model's own distribution of target k. Correct moves it.
func (p *Prediction) Raw(k int) dist.Movable { return p.raw[k] }

// Correct applies c as it stands at the given time, in place of any earlier
// correction. A nil c removes that.
func (p *Prediction) Correct(c *live.Correction, now time.Time) {
	for k := range p.Targets() {
		p.setMargin(k, p.corrected[k].Apply(p.raw[k], c.Margin(k, now)))
	}
}

// LogProb is the joint log density of y, which has a value for each target.
// Here and below, a target that is NaN is absent, and is integrated out.
func (p *Prediction) LogProb(y []float64) float64 {
	sum := p.LogCopula(y)
	for k, d := range p.margins {
		if !math.IsNaN(y[k]) {
			sum += d.LogProb(y[k])
		}
	}
	return sum
}

// LogCopula is what LogProb gains over taking the targets as independent.
func (p *Prediction) LogCopula(y []float64) float64 {
	if p.Joint == nil || math.IsNaN(y[0]+y[1]) {
		return 0
	}
	return p.Joint.LogCopula(y[0], y[1])
}

// Tau returns Kendall's τ between two different targets, and its 95% interval.
func (p *Prediction) Tau(j, k int) (tau, lo, hi float64) { return p.Joint.Tau() }

// Given returns the distribution of target k, given that another target j is
// equal to ("="), below ("<") or above (">") a value.
func (p *Prediction) Given(k, j int, op string, value float64) dist.Distribution {
	return p.Joint.Given(j, op, value)
}

// Sample draws all the targets together, into y.
func (p *Prediction) Sample(y []float64, rng *rand.Rand) {
	if p.Joint == nil {
		dist.Sample(y, p.margins[0], rng)
		return
	}
	drawn := p.Joint.Sample(rng)
	copy(y, drawn[:])
}

// Correlate turns independent standard normal values into the normal scores of
// the targets' levels, in place. z has a column for each target, and a point is
// one entry of every column.
func (p *Prediction) Correlate(z [][]float64) {
	if p.Joint != nil {
		p.Joint.Correlate(z)
	}
}

// Residuals sets z[k] to the normal score of y[k] given the targets that come
// before it, in an order that the model chooses. If the model is right they are
// independent standard normals, so a correlation between two of them shows that
// the dependence has changed. An absent target gets NaN. The row's number seeds
// the draw within a point mass, as in [RowPIT].
func (p *Prediction) Residuals(z, y []float64, row int64) {
	for k, d := range p.margins {
		if k == 1 && !math.IsNaN(y[0]) {
			d = p.Given(1, 0, "=", y[0])
		}
		if z[k] = y[k]; !math.IsNaN(y[k]) {
			z[k] = family.At(RowPIT(d, y[k], row, k)).Score()
		}
	}
}

// JointSurprise returns the chance of a row whose targets disagree as much as
// those of y, and the target that the others explain worst. The chance is
// uniform if the model is right, and is 1 if y has fewer than two targets.
func (p *Prediction) JointSurprise(y []float64, row int64) (chance float64, target int) {
	if p.Joint == nil || math.IsNaN(y[0]+y[1]) {
		return 1, 0
	}
	var z [2]float64
	p.Residuals(z[:], y, row)
	return 2 * family.FromScore(-math.Abs(z[1])).P, 1
}

// MonteCarlo steers an answer that is simulated. The zero value is the default.
type MonteCarlo struct {
	// Draws is the number of points.
	Draws int
	// Seed moves the points. The same seed gives the same answer.
	Seed uint64
}

// Portfolio returns the distribution of the sum of the targets, each times its
// weight. It is exact if only one weight is not zero, and otherwise simulated.
func (p *Prediction) Portfolio(weights []float64, mc MonteCarlo) dist.Distribution {
	draws, y, rng := make([]dist.Draw, cmp.Or(mc.Draws, 1024)), make([]float64, len(weights)), rand.New(rand.NewPCG(mc.Seed, 1))
	for i := range draws {
		p.Sample(y, rng)
		draws[i] = dist.Draw{Y: floats.Dot(weights, y), Weight: 1}
	}
	return dist.NewEmpirical(draws, dist.Support{Lo: math.Inf(-1), Hi: math.Inf(1)})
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

// setRaw makes d the model's own distribution of target k, with no correction.
func (p *Prediction) setRaw(k int, d dist.Movable) {
	p.raw[k] = d
	p.setMargin(k, d)
}

func (p *Prediction) setMargin(k int, d dist.Distribution) {
	if p.margins[k] = d; p.Joint != nil {
		p.Joint.SetMargin(k, d)
	}
}

func (p *Prediction) setJoint(joint *pair.Joint) {
	p.Joint = joint
	for k := range p.raw {
		p.setRaw(k, joint.Margin(k))
	}
}
