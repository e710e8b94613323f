package online

import (
	"context"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/online/internal/correct"
	"github.com/ogive-project/ogive/schemas"
)

const (
	// A row that is halfLives half-lives old is left out.
	halfLives = 6
	// leastRows is the fewest that a cut leaves, and leastHalfLife the
	// shortest half-life.
	leastRows, leastHalfLife = 20, 100
	// A review needs leastChanged rows since the change, and holds out a third of
	// them, up to mostHeldOut. Until then the correction bears the change alone.
	leastChanged, mostHeldOut = 200, 600
	// trialFitRows bounds the rows of a review's trial fits.
	trialFitRows = 6000
	// A candidate that discards rows must win by discardCost for each halving
	// of their number, and more when few rows are held out. That is a relative
	// gain in CRPS.
	discardCost = 0.015
	// A model that needs the correction pays for each nat by which its level and
	// its spread are off, up to mostStale. A spell of level most often passes, and
	// the more surely the more changes the window has seen.
	levelCost, spreadCost, mostStale = 0.25, 0.7, 0.4
)

// weigh returns those of the rows that count under r, and their weights.
func (j *job) weigh(rows []int, r schemas.Recency) (kept []int, weights []float64) {
	for k, i := range rows {
		place, halvings := j.place(i), 0.0
		if r.HalfLife > 0 {
			halvings = float64(max(r.Until-place, 0)) / r.HalfLife
		}
		if place >= r.From && halvings <= halfLives || k >= len(rows)-leastRows {
			kept, weights = append(kept, i), append(weights, math.Exp2(-min(halvings, halfLives)))
		}
	}
	return kept, weights
}

// effectiveRows is the total weight of the job's rows under r.
func (j *job) effectiveRows(r schemas.Recency) float64 {
	_, weights := j.weigh(j.rows, r)
	return floats.Sum(weights)
}

// review chooses how to discount old rows after a change that began at row
// since. It fits a quick model under each candidate to all but the latest
// rows, and scores it on those.
func (j *job) review(ctx context.Context, current schemas.Recency, since int64) (schemas.Recency, error) {
	changed := slices.DeleteFunc(slices.Clone(j.rows), func(i int) bool { return j.place(i) < since })
	if len(changed) < leastChanged {
		return current, nil
	}
	held := min(len(changed)/3, mostHeldOut)
	heldOut := changed[len(changed)-held:]
	others := slices.DeleteFunc(slices.Clone(j.rows), func(i int) bool {
		_, found := slices.BinarySearch(heldOut, i)
		return found
	})
	best, least := current, math.Inf(1)
	for _, candidate := range j.candidates(current, since) {
		rows, weights := thin(j.weigh(others, candidate))
		model, err := j.fit(ctx, quickSpec(j.spec), rows, weights, batch.Options{})
		if ctx.Err() != nil {
			return current, ctx.Err()
		}
		if err != nil {
			continue // too few or too dull rows: the candidate is out
		}
		cost := discardCost * math.Sqrt(mostHeldOut/float64(held)) * math.Log2(float64(len(j.rows))/j.effectiveRows(candidate))
		if loss := j.heldOutLoss(model, heldOut) + cost; loss < least {
			best, least = candidate, loss
		}
	}
	return best, nil
}

// candidates returns the present choice, every row alike, a half-life, and a
// cut at the change, without those that keep about the same rows as another.
func (j *job) candidates(current schemas.Recency, since int64) (distinct []schemas.Recency) {
	halfLife := max(float64(len(j.rows))/8, leastHalfLife)
	for _, r := range []schemas.Recency{{}, {From: since}, current, {HalfLife: halfLife, Until: j.number(j.table.Rows - 1)}} {
		if !slices.ContainsFunc(distinct, func(other schemas.Recency) bool {
			return (r.HalfLife > 0) == (other.HalfLife > 0) && math.Abs(math.Log(j.effectiveRows(r)/j.effectiveRows(other))) < 0.01+min(r.HalfLife, 0.5)
		}) {
			distinct = append(distinct, r)
		}
	}
	return distinct
}

// thin keeps about trialFitRows of the rows, evenly over any cycle in them.
func thin(rows []int, weights []float64) (keptRows []int, keptWeights []float64) {
	share := trialFitRows / float64(len(rows))
	for k, i := range rows {
		if _, fraction := math.Modf(float64(k) * math.Phi); fraction < share {
			keptRows, keptWeights = append(keptRows, i), append(keptWeights, weights[k])
		}
	}
	return keptRows, keptWeights
}

// quickSpec is the cheapest model that still shows which rows are stale.
func quickSpec(spec schemas.Spec) schemas.Spec {
	spec.Folds, spec.MaxTerms, spec.Learner, spec.Start, spec.Basis = 2, 1, "boost", "location-scale", "cosine"
	if len(spec.Target) == 2 {
		spec.Margins, spec.Family, spec.Calibration = "series", "gaussian", "constant"
	}
	return spec
}

// heldOutLoss is the log of m's CRPS on the rows under a live correction, plus
// the cost of needing that, less any gain in log score by its copula.
func (j *job) heldOutLoss(m *batch.Model, rows []int) float64 {
	var (
		crps      [2]float64
		scores    [2][]float64
		logCopula float64
	)
	// The correction starts from nothing, at the speeds that suit this stream. A
	// first pass lets it settle, as it would have by now.
	c, targets := corrector{Estimators: j.estimators}, len(j.spec.Target)
	c.fade(0)
	follow := func(i int, y []float64, p *batch.Prediction) {
		correction, lessons := c.begin(targets, c.Row-int64(j.spec.Delay))
		p.Correct(correction, time.Time{})
		for k := range targets {
			c.Estimators[k].Add(&lessons[k], p.Raw(k), y[k], batch.RowPIT(p.Raw(k), y[k], j.number(i), k))
		}
		c.end(&lessons, c.Row+1, j.spec.Delay)
	}
	j.each(m, rows, follow)
	j.each(m, rows, func(i int, y []float64, p *batch.Prediction) {
		for k := range targets {
			scores[k] = append(scores[k], correct.NormalScore(batch.RowPIT(p.Raw(k), y[k], j.number(i), k)))
		}
		follow(i, y, p)
		for k := range targets {
			crps[k] += coarseCRPS(p.Margin(k), y[k])
		}
		if p.Joint != nil {
			logCopula += min(max(p.Joint.LogCopula(y[0], y[1]), -maxNats), maxNats)
		}
	})
	loss := -logCopula / float64(len(rows))
	for k := range targets {
		// The divergence of a normal with the scores' moments from the standard one.
		mean, variance := stat.PopMeanVariance(scores[k], nil)
		stale := (levelCost*mean*mean/max(j.changes, 1) + spreadCost*(variance-1-math.Log(variance))) / 2
		loss += math.Log(crps[k]+math.SmallestNonzeroFloat64) + min(stale, mostStale)
	}
	return loss
}

// coarseCRPS is proportional to the CRPS by ten quantiles.
func coarseCRPS(d dist.Distribution, y float64) (sum float64) {
	for k := range 10 {
		level := (float64(k) + 0.5) / 10
		sum += dist.Pinball(level, d.Quantile(level), y)
	}
	return sum
}
