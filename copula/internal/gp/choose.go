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
	// merit is the log evidence, less a charge for the tuning.
	merit float64
}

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
		shapes = append(shapes, tune(ctx, k, rows))
	}
	byMerit := func(a, b tuned) int { return cmp.Compare(b.merit, a.merit) }
	slices.SortStableFunc(shapes, byMerit)
	if len(shapes) > 1 {
		found = append(found, tune(ctx, blend(shapes[0].Kernel, shapes[1].Kernel), rows))
	}
	best := slices.MinFunc(append(shapes, found...), byMerit).Kernel
	return Choice{best, len(all.Y), best.Noise}, ctx.Err()
}

func startingKernels(rows Rows, rng *rand.Rand) []Kernel {
	const noise = 0.5
	scanner := NewScanner(rows.X.T(), rows.Y, rows.Weights)
	axes := scanner.Axes()
	if len(axes) == 0 {
		return []Kernel{{Noise: 1}}
	}
	linear := 0.3 / math.Sqrt(float64(len(axes)))
	curved := axes[:min(len(axes), maxCurved)]
	joint, additive := Term{Amplitude: 0.7}, Kernel{Linear: linear, Noise: noise}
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
	best := scanner.Search(ColumnsOf(axes), rng)[0]
	ridge := Term{Amplitude: 0.7, Columns: best.Columns, Rates: best.Direction, Ridge: true}
	floats.Scale(0.5/best.Length, ridge.Rates)
	return []Kernel{{Terms: []Term{ridge}, Noise: noise}, {Terms: []Term{joint}, Linear: linear, Noise: noise}, additive}
}

// blend returns the first kernel plus a little of the second, any ridge first.
func blend(first, second Kernel) Kernel {
	const little = 0.3
	second = second.clone()
	for t := range second.Terms {
		second.Terms[t].Amplitude *= little
	}
	terms := slices.Concat(first.Terms, second.Terms)
	if second.Terms[0].Ridge {
		terms = slices.Concat(second.Terms, first.Terms)
	}
	return Kernel{Terms: terms, Linear: cmp.Or(first.Linear, little*second.Linear), Noise: first.Noise}
}

// tune climbs the evidence from k. The inducing points suit only the kernel that
// they were picked for, so it picks them again after each climb.
func tune(ctx context.Context, k Kernel, rows Rows) tuned {
	n := len(rows.Y)
	limit := min(32+n/20, 80)
	for round := 0; round < 3 && ctx.Err() == nil; round++ {
		z := k.stretched(0.8).induce(rows.X, limit, 0.1*k.Noise*k.Noise/float64(n))
		e, q := newEvidence(k, rows.X, rows.Y, z), k.parameters()
		before := e.logDensity(q, make([]float64, len(q)))
		after := mcmc.Ascent{Whitener: k.whitener(n), Reach: 1, Steps: 15, Tolerance: 0.03}.Climb(e.logDensity, q)
		if k = k.with(q); !(after > before+2) {
			break
		}
	}
	f := newFeatures(k, rows, limit, n)
	_, merit := f.regress(rows)
	q := k.parameters()
	// Each tuned parameter has fitted some noise, by half a nat on average.
	return tuned{k, merit + k.logPrior(q, make([]float64, len(q)), rows.X.Cols) - float64(len(q))/2}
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
