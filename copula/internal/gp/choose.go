package gp

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/copula/internal/linalg"
	"github.com/ogive-project/ogive/copula/internal/mcmc"
)

// The constants of this file were set by hand, and checked on the scenarios of docs/copula.md.
const (
	// searchRows is how many rows choose a kernel.
	searchRows = 1200
	// maxCurved is how many covariates a term may bend in, other than a ridge.
	maxCurved = 12
	maxTerms  = maxCurved + 2
	// maxInducing bounds the inducing points of the final model.
	maxInducing = 128
)

// Rows holds the data of one margin, one row of X an observation.
type Rows struct {
	X          linalg.Matrix
	Y, Weights []float64
}

// spaced returns at most n of the rows, with equal weights.
func (r Rows) spaced(n int) Rows {
	at := linalg.Spaced(len(r.Y), n)
	return Rows{r.X.PickRows(at), linalg.Pick(r.Y, at), slices.Repeat([]float64{1}, len(at))}
}

// Choice is a kernel, with the circumstances of the search that chose its shape.
type Choice struct {
	Kernel Kernel
	// Rows and Noise are the size and the noise of the data at that time.
	Rows  int
	Noise float64
}

// tuned is a kernel at a peak of its evidence.
type tuned struct {
	Kernel
	// score is the log evidence, less a penalty for the tuning.
	score float64
}

func byScore(a, b tuned) int { return cmp.Compare(b.score, a.score) }

// Choose finds a kernel by marginal likelihood. It compares three shapes: one
// term in all the covariates, a term for each, and a ridge. It then tries the
// sum of the best two. A previous choice, if given, is only tuned again, unless
// the data have grown or it has come to fit them worse.
func Choose(ctx context.Context, all Rows, previous *Choice, rng *rand.Rand) (Choice, error) {
	rows := all.spaced(searchRows)
	var found []tuned
	if previous != nil {
		found = append(found, tune(ctx, previous.Kernel, rows))
		if k := found[0].Kernel; 2*len(all.Y) < 3*previous.Rows && k.Noise < 1.05*previous.Noise {
			return Choice{k, previous.Rows, min(k.Noise, previous.Noise)}, ctx.Err()
		}
	}
	var shapes []tuned
	for _, k := range startingKernels(rows, rng) {
		shapes = append(shapes, prune(ctx, k, rows))
	}
	slices.SortStableFunc(shapes, byScore)
	if len(shapes) > 1 {
		const clearly = 3 // nats, which is strong evidence
		if sum := prune(ctx, blend(shapes[0].Kernel, shapes[1].Kernel), rows); sum.score > shapes[0].score+clearly {
			found = append(found, sum)
		}
	}
	best := slices.MinFunc(append(shapes, found...), byScore).Kernel
	return Choice{best, len(all.Y), best.Noise}, ctx.Err()
}

func startingKernels(rows Rows, rng *rand.Rand) []Kernel {
	const noise = 0.5 // of the target's standard deviation, where a climb starts
	scanner := NewScanner(rows.X.T(), rows.Y, rows.Weights)
	axes := screen(scanner.Axes(), len(rows.Y))
	if len(axes) == 0 {
		return []Kernel{{Noise: 1}}
	}
	columns, linear := ColumnsOf(axes), 0.3/math.Sqrt(float64(len(axes)))
	curved := axes[:min(len(axes), maxCurved)]
	joint, additive := Term{Amplitude: 0.7}, Kernel{Columns: columns, Linear: linear, Noise: noise}
	for _, axis := range curved {
		// A covariate that shows nothing by itself may still act with others.
		rate, amplitude := 0.5/float64(len(curved)), 0.05
		if axis.Evidence > 0 {
			rate, amplitude = 0.5/axis.Length, 0.5
		}
		joint.Columns, joint.Rates = append(joint.Columns, axis.Columns[0]), append(joint.Rates, rate)
		additive.Terms = append(additive.Terms, Term{Amplitude: amplitude, Columns: axis.Columns, Rates: []float64{max(rate, 0.5)}})
	}
	if len(axes) == 1 {
		return []Kernel{additive}
	}
	best := scanner.Search(columns[:min(len(columns), MaxIndexColumns(len(rows.Y)))], rng)[0]
	ridge := Term{Amplitude: 0.7, Columns: best.Columns, Rates: best.Direction, Ridge: true}
	floats.Scale(0.5/best.Length, ridge.Rates)
	return []Kernel{{[]Term{ridge}, columns, 0, noise}, {[]Term{joint}, columns, linear, noise}, additive}
}

// screen returns all the axes if the rows are enough for them, and otherwise
// those that stand out from so many. Two margins with too much freedom can make
// their residuals equal, which would look like perfect dependence.
func screen(axes []Projection, rows int) []Projection {
	most := max(rows/5, 4)
	if len(axes) <= most {
		return axes
	}
	kept := 1
	for kept < most && axes[kept].Evidence > math.Log(float64(len(axes))/float64(most)) {
		kept++
	}
	return axes[:kept]
}

// blend returns the first kernel plus a little of the second, any ridge first.
func blend(first, second Kernel) Kernel {
	const little = 0.3 // of its amplitude, so a tenth of its variance
	second = second.clone()
	for t := range second.Terms {
		second.Terms[t].Amplitude *= little
	}
	terms := slices.Concat(first.Terms, second.Terms)
	if second.Terms[0].Ridge {
		terms = slices.Concat(second.Terms, first.Terms)
	}
	return Kernel{terms, first.Columns, cmp.Or(first.Linear, little*second.Linear), first.Noise}
}

// tune climbs the evidence from k. The inducing points suit only the kernel that
// they were picked for, so it picks them again after each climb.
func tune(ctx context.Context, k Kernel, rows Rows) tuned {
	n := len(rows.Y)
	for round := 0; round < 3 && ctx.Err() == nil; round++ {
		z := k.stretched(0.8).induce(rows.X, searchInducing(n), 0.1*k.Noise*k.Noise/float64(n))
		e, q := newEvidence(k, rows.X, rows.Y, z), k.parameters()
		before := e.logDensity(q, make([]float64, len(q)))
		after := mcmc.Ascent{Whitener: k.whitener(n), Reach: 1, Steps: 15, Tolerance: 0.03}.Climb(e.logDensity, q)
		if k = k.with(q); !(after > before+2) {
			break
		}
	}
	return scoreKernel(k, rows)
}

func searchInducing(rows int) int { return min(32+rows/20, 80) }

// scoreKernel returns the log evidence for a kernel's shape. A tuned parameter is
// penalised for the share of its prior that the data rule out. The evidence has
// already done so for a ridge's rates, through the features that turn it. A tie
// goes to the ridge, which alone can bend in all its covariates at little cost.
func scoreKernel(k Kernel, rows Rows) tuned {
	const (
		perScale     = 1.5 // nats: the data leave about a fifth of a prior's width
		perRidgeRate = 0.2 // nats
	)
	f := newFeatures(k, rows, searchInducing(len(rows.Y)), len(rows.Y))
	_, score := f.regress(rows)
	q := k.parameters()
	score += k.logPrior(q, make([]float64, len(q)))
	for _, t := range k.Terms {
		if t.Ridge {
			score -= perRidgeRate * float64(len(t.Rates))
		} else {
			score -= perScale * float64(1+len(t.Rates))
		}
	}
	return tuned{k, score}
}

// prune tunes a kernel, and drops from its terms the covariates that do not earn
// their place. They keep their linear effects. A ridge in most of its covariates
// stays whole, since their small rates add up.
func prune(ctx context.Context, start Kernel, rows Rows) tuned {
	whole := tune(ctx, start, rows)
	best := whole
	for t, term := range slices.Backward(whole.Terms) {
		for c := range slices.Backward(term.Columns) {
			if best.size() > 1 && ctx.Err() == nil {
				best = slices.MinFunc([]tuned{best, scoreKernel(best.without(t, c), rows)}, byScore)
			}
		}
	}
	if best.size() == whole.size() || whole.Terms[0].Ridge && len(whole.Terms) == 1 && 2*best.size() > whole.size() {
		return whole
	}
	const faint = 0.02 // of the target's standard deviation, from which a climb can still grow it
	best.Linear = cmp.Or(best.Linear, faint)
	return slices.MinFunc([]tuned{whole, tune(ctx, best.Kernel, rows)}, byScore)
}

// size counts the rates of all the terms.
func (k Kernel) size() (rates int) {
	for _, t := range k.Terms {
		rates += len(t.Rates)
	}
	return rates
}

// without returns the kernel less entry c of term t, or less the term if that is its last.
func (k Kernel) without(t, c int) Kernel {
	k = k.clone()
	term := &k.Terms[t]
	term.Columns, term.Rates = slices.Delete(slices.Clone(term.Columns), c, c+1), slices.Delete(term.Rates, c, c+1)
	if len(term.Columns) == 0 {
		k.Terms = slices.Delete(k.Terms, t, t+1)
	}
	return k
}

// whitener guesses the posterior standard deviation of each parameter.
func (k Kernel) whitener(n int) linalg.Matrix {
	sds := []float64{1 / math.Sqrt(2*float64(n)), 0.5}
	for _, t := range k.Terms {
		sd := 0.3
		if t.Ridge {
			sd = min(3*k.Noise/t.Amplitude/math.Sqrt(float64(n)), 0.1)
		}
		sds = append(append(sds, 0.5), slices.Repeat([]float64{sd}, len(t.Rates))...)
	}
	w := linalg.New(len(sds), len(sds))
	for i, sd := range sds {
		w.Row(i)[i] = sd
	}
	return w
}
