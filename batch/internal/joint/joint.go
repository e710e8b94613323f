package joint

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/copula"
	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/schemas"
)

// Joint is the distribution of all the targets at one row. It belongs to its
// [Evaluator], and is not safe for concurrent use. A target's value is NaN where it
// is absent.
//
// A question about two targets that the vine joins directly has an exact answer.
// Others may have to be simulated.
type Joint struct {
	// Margins has the distribution of each target that joint answers use.
	Margins []dist.Distribution

	record *record
	// row is the features, and covariates their encoding. The vine moves there only
	// when it is first asked, since many callers want the margins alone.
	row                []float32
	covariates         []float64
	isEncoded, isMoved bool
	vine               *copula.VineEvaluator
	// pair is the mixture of the targets in paired, which is {0, 0} if there is none.
	pair   mixture
	paired [2]int

	cells, levels []family.Interval
}

func newJoint(r *record) Joint {
	d := len(r.Targets)
	return Joint{
		record: r, covariates: make([]float64, len(r.Design)), vine: r.Vine.NewEvaluator(),
		cells: make([]family.Interval, d), levels: make([]family.Interval, d),
	}
}

// Independent returns the joint distribution of two or more independent targets.
func Independent(margins []dist.Distribution) *Joint {
	j := newJoint(&record{Targets: make([]string, len(margins)), Vine: copula.Independence(len(margins))})
	j.Margins = margins
	return &j
}

func (j *Joint) moveTo(row []float32) { j.row, j.isEncoded, j.isMoved = row, false, false }

func (j *Joint) encoded() []float64 {
	if !j.isEncoded {
		j.record.Design.encode(j.covariates, j.row)
		j.isEncoded = true
	}
	return j.covariates
}

// copula returns the vine at the present row.
func (j *Joint) copula() *copula.VineEvaluator {
	if !j.isMoved {
		if j.isMoved = true; j.vine.At(j.encoded()) {
			j.paired = [2]int{}
		}
	}
	return j.vine
}

// direct returns the copula of two targets, with a first, or nil if the first tree
// has none. It is valid until the next call. In a model of two targets it is averaged
// over the posterior of τ, and otherwise it is at the mean, as in the rest of the vine.
func (j *Joint) direct(a, b int) *mixture {
	if vine := j.copula(); j.paired != [2]int{a, b} {
		views, draws := vine.Direct(a, b)
		if draws == nil {
			return nil
		}
		mean := stat.Mean(draws, nil)
		if len(j.Margins) > 2 {
			draws = draws[:0]
		}
		j.paired, j.pair.views = [2]int{a, b}, views
		j.pair.match(draws, mean)
	}
	return &j.pair
}

// directAmong returns the copula of the targets whose cells say something, if those
// are two that the first tree joins. Otherwise m is nil.
func (j *Joint) directAmong(cells []family.Interval) (m *mixture, a, b int) {
	var memory [schemas.MaxTargets]int
	named := memory[:0]
	for k, cell := range cells {
		if cell != copula.Anywhere || len(cells) == 2 {
			named = append(named, k)
		}
	}
	if len(named) != 2 {
		return nil, 0, 0
	}
	return j.direct(named[0], named[1]), named[0], named[1]
}

// Pair returns the dependence of two different targets, all but their names.
func (j *Joint) Pair(a, b int) schemas.Pair {
	d := j.copula().Pair(a, b)
	if len(j.Margins) == 2 && j.direct(a, b) != nil {
		d.Tails = j.pair.tails()
	}
	return j.record.describePair(a, b, d)
}

// Tau is the τ of Pair, with its interval.
func (j *Joint) Tau(a, b int) (tau, lo, hi float64) {
	tau, lo, hi = j.copula().Tau(a, b)
	lo, hi = j.record.widen(a, b, tau, lo, hi)
	return tau, lo, hi
}

// place sets j.cells to those of y, and returns how many targets y has.
func (j *Joint) place(y []float64) (present int) {
	for k, d := range j.Margins {
		if j.cells[k] = copula.Anywhere; !math.IsNaN(y[k]) {
			j.cells[k] = cellOf(d, y[k])
			present++
		}
	}
	return present
}

// LogCopula is what the joint log density of y gains over independent targets.
func (j *Joint) LogCopula(y []float64) float64 {
	if j.place(y) < 2 {
		return 0
	}
	if m, a, b := j.directAmong(j.cells); m != nil {
		return m.logDensity(0, j.cells[a], j.cells[b])
	}
	return j.copula().Row(nil, j.cells)
}

// Levels returns, for each target of y, the levels that its value covers given the
// targets before it, and which target comes first. The order depends only on which
// targets y has. The slice is valid until the next call.
func (j *Joint) Levels(y []float64) (levels []family.Interval, first int) {
	present := j.place(y)
	copy(j.levels, j.cells)
	first = slices.IndexFunc(y, func(v float64) bool { return !math.IsNaN(v) })
	switch {
	case present < 2:
	case len(y) == 2 && j.direct(0, 1) != nil:
		given := conditional{copula: j.pair, cell: j.cells[0]}
		if j.levels[1] = point(given.level(j.cells[1].Lo)); j.cells[1].Hi != j.cells[1].Lo {
			j.levels[1].Hi = given.level(j.cells[1].Hi)
		}
	default:
		j.copula().Row(j.levels, j.cells)
		first = j.vine.First(j.cells)
	}
	return j.levels, first
}

// Rectangle returns the probability that lo[k] < Y[k] ≤ hi[k] for every target, a
// bound on its error if it was simulated, and what it would be if the targets were
// independent. Bounds may be infinite.
func (j *Joint) Rectangle(lo, hi []float64, mc MonteCarlo) (p, bound, independent float64) {
	sides, named := j.cells, 0
	independent = 1
	for k, d := range j.Margins {
		sides[k] = family.Interval{Lo: cellOf(d, lo[k]).Hi, Hi: cellOf(d, hi[k]).Hi}
		if independent *= max(sides[k].Length(), 0); sides[k] != copula.Anywhere {
			named++
		}
	}
	if m, a, b := j.directAmong(sides); m != nil {
		return min(m.rectangle(0, sides[a], sides[b]), 1), 0, independent
	}
	if named < 2 || len(sides) == 2 {
		return independent, 0, independent
	}
	p, bound = j.copula().Rectangle(sides, mc.Points(), mc.Seed)
	return p, bound, independent
}

// Condition says that a target is equal to ("="), below ("<") or above (">") a value.
// One that cannot hold is taken as the nearest that can.
type Condition struct {
	Target int
	Op     string
	Value  float64
}

// onLevels returns a condition on the scale of the copula, or nil for nil.
func (j *Joint) onLevels(c *Condition) *copula.Condition {
	if c == nil {
		return nil
	}
	cell := cellOf(j.Margins[c.Target], c.Value)
	beyond := cell
	switch c.Op {
	case "<":
		beyond = family.Interval{Lo: family.At(0), Hi: cell.Lo}
	case ">":
		beyond = family.Interval{Lo: cell.Hi, Hi: family.At(1)}
	}
	if beyond.Length() > 0 {
		cell = beyond
	}
	return &copula.Condition{Target: c.Target, Cell: cell}
}

// Correlate turns columns of independent standard normal values, one for each
// target, into the normal scores of the targets' levels, in place.
func (j *Joint) Correlate(z [][]float64) { j.copula().Correlate(z, nil) }

// Sample fills each of the rows with a draw of all the targets, under a condition that may be nil.
func (j *Joint) Sample(rows [][]float64, given *Condition, rng *rand.Rand) {
	if len(j.Margins) == 2 && given == nil && j.direct(0, 1) != nil {
		j.samplePair(rows, rng)
		return
	}
	z := make([][]float64, len(j.Margins))
	for range rows {
		for k := range z {
			z[k] = append(z[k], rng.NormFloat64())
		}
	}
	j.copula().Correlate(z, j.onLevels(given))
	for i, y := range rows {
		for k, d := range j.Margins {
			y[k] = quantileOf(d, family.FromScore(z[k][i]))
		}
		if given != nil && given.Op == "=" {
			y[given.Target] = given.Value
		}
	}
}

// samplePair draws two targets a block at a time, which suits the family's kernels.
func (j *Joint) samplePair(rows [][]float64, rng *rand.Rand) {
	const blockRows = 64
	var (
		tau  [blockRows]float64
		u, v [blockRows]family.Prob
	)
	for block := range slices.Chunk(rows, blockRows) {
		n := len(block)
		for i := range n {
			tau[i], u[i], v[i] = j.pair.pick(rng.Float64()), family.Uniform(rng), family.Uniform(rng)
		}
		j.pair.views[0].InvH1(v[:n], tau[:n], u[:n], v[:n])
		for i, y := range block {
			y[0], y[1] = quantileOf(j.Margins[0], u[i]), quantileOf(j.Margins[1], v[i])
		}
	}
}

// cellOf returns the interval from P(Y < y) to P(Y ≤ y).
func cellOf(d dist.Distribution, y float64) family.Interval {
	if math.IsInf(y, 0) {
		return point(family.FromScore(y))
	}
	hi, mass := family.At(d.CDF(y)), d.Mass(y)
	if hi.P > 0.5 {
		hi.Q = d.Survival(y)
	}
	return family.Interval{Lo: family.Prob{P: max(hi.P-mass, 0), Q: min(hi.Q+mass, 1)}, Hi: hi}
}

// quantileOf is d.Quantile, continued through d.Survival to levels that are too
// near 1 for a float64.
func quantileOf(d dist.Distribution, p family.Prob) float64 {
	const nearest = 1e-12 // to 1, where a level still has four digits
	if !(p.Q < nearest) {
		return d.Quantile(min(max(p.P, 1e-300), 1-nearest))
	}
	lo := d.Quantile(1 - nearest)
	hi, step := lo, max(lo-d.Quantile(0.5), 1e-9*math.Abs(lo), 1e-300)
	for ; d.Survival(hi) > p.Q && !math.IsInf(hi+step, 0); step *= 2 {
		lo, hi = hi, hi+step
	}
	for range 52 {
		if mid := lo/2 + hi/2; d.Survival(mid) > p.Q {
			lo = mid
		} else {
			hi = mid
		}
	}
	return hi
}
