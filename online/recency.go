package online

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/online/internal/correct"
	"github.com/ogive-project/ogive/online/internal/window"
	"github.com/ogive-project/ogive/schemas"
)

// Unless a comment derives them, these were chosen on the streams of `ogive-bench drift`.
const (
	// halfLives is the age, in half-lives, past which a row is left out. Its
	// weight would be under 2%.
	halfLives = 6
	// leastRows is the fewest that a cut leaves: twice what a fit needs.
	leastRows = 2 * schemas.MinFitRows
	// leastHalfLife is in rows.
	leastHalfLife = 100
	// leastChanged is how many rows a review needs since the change. Until then
	// the correction bears the change alone.
	leastChanged = 200
	// mostHeldOut bounds the third of those rows that a review holds out.
	mostHeldOut = 600
	// reviewRows bounds the rows of a review's quick fits.
	reviewRows = 6000
	// discardCost is the relative gain in CRPS by which a candidate must win for
	// each halving of the rows, and more when few rows are held out.
	discardCost = 0.015
	// levelCost is what a model that needs the correction pays, in relative CRPS,
	// for each nat by which its level is off. A spell of level most often passes,
	// and the more surely the more changes the window has seen.
	levelCost = 0.25
	// spreadCost is the same for its spread.
	spreadCost = 0.7
	// mostStaleCost bounds the two together.
	mostStaleCost = 0.4

	// A model with history follows level and spread by itself, and needs a long
	// past to learn seasons from. So it pays neither of those costs, discarding
	// costs it historyDiscardFactor times as much, and a review needs rows of
	// leastChangedTimes distinct times: over a day of hours, or a month of days.
	historyDiscardFactor = 4
	leastChangedTimes    = 32
)

// stampOf returns the stamp of the given row, or of the next that is still held.
func (j *job) stampOf(row int64) window.Stamp {
	i, _ := slices.BinarySearchFunc(j.stamps, row, func(s window.Stamp, row int64) int { return cmp.Compare(s.Number, row) })
	return j.stamps[min(i, len(j.stamps)-1)]
}

// dated fills in the times of a recency that has only its rows.
func (j *job) dated(r schemas.Recency) schemas.Recency {
	if r.From > 0 && r.FromTime == 0 {
		r.FromTime = int64(j.stampOf(r.From).Time)
	}
	if r.Until > 0 && r.UntilTime == 0 {
		r.UntilTime = int64(j.stampOf(r.Until).Time)
	}
	return r
}

// rank is how many of the given rows, which are in order of time, come before a row.
func (j *job) rank(rows []int, row, at int64) int {
	k, _ := slices.BinarySearchFunc(rows, window.Stamp{Number: row, Time: float64(at)}, func(i int, s window.Stamp) int {
		return compareStamps(j.stamps[i], s)
	})
	return k
}

// afterBackfill returns the first row, in order of time, that follows the bulk
// of the late rows from the given one on. A few stragglers do not move it.
func (j *job) afterBackfill(from int64) window.Stamp {
	var clock window.Clock
	late, left := make([]bool, len(j.stamps)), 0
	for i, s := range j.stamps {
		if late[i] = clock.Late(s.Time, 0) && s.Number >= from; late[i] {
			left++
		}
	}
	stragglers := left / 10
	for _, i := range j.rows {
		if late[i] {
			left--
		} else if left <= stragglers {
			return j.stamps[i]
		}
	}
	return j.stamps[j.rows[len(j.rows)-1]]
}

// weigh returns those of the rows that count under r, and their weights. The
// rows are in order of time.
func (j *job) weigh(rows []int, r schemas.Recency) (kept []int, weights []float64) {
	first, until := 0, j.rank(rows, r.Until, r.UntilTime)
	if r.From > 0 {
		first = j.rank(rows, r.From, r.FromTime)
	}
	for k, i := range rows {
		halvings := 0.0
		if r.HalfLife > 0 {
			halvings = float64(max(until-k, 0)) / r.HalfLife
		}
		if k >= first && halvings <= halfLives || k >= len(rows)-leastRows {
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

// review chooses how to discount old rows after a change that began at the row
// since. It fits a quick model under each candidate to all but the latest
// rows, and scores it on those.
func (j *job) review(ctx context.Context, current schemas.Recency, since window.Stamp) (schemas.Recency, error) {
	changed := len(j.rows) - j.rank(j.rows, since.Number, int64(since.Time))
	if changed < leastChanged || j.history && j.distinctTimes(j.rows[len(j.rows)-changed:]) < leastChangedTimes {
		return current, nil
	}
	held := min(changed/3, mostHeldOut)
	others, heldOut := j.rows[:len(j.rows)-held], j.rows[len(j.rows)-held:]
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
		if j.history {
			cost *= historyDiscardFactor
		}
		if loss := j.heldOutLoss(model, heldOut) + cost; loss < least {
			best, least = candidate, loss
		}
	}
	return best, nil
}

// distinctTimes counts those of rows that are in order of time.
func (j *job) distinctTimes(rows []int) int {
	return len(slices.CompactFunc(slices.Clone(rows), func(a, b int) bool { return j.stamps[a].Time == j.stamps[b].Time }))
}

// candidates returns the present choice, every row alike, a half-life, and a
// cut at the change, without those that keep about the same rows as another.
func (j *job) candidates(current schemas.Recency, since window.Stamp) (distinct []schemas.Recency) {
	last := j.stamps[j.rows[len(j.rows)-leastRows]] // the very last could have a wild time
	cut := schemas.Recency{From: since.Number, FromTime: int64(since.Time)}
	decay := schemas.Recency{HalfLife: max(float64(len(j.rows))/8, leastHalfLife), Until: last.Number, UntilTime: int64(last.Time)}
	for _, r := range []schemas.Recency{{}, cut, current, decay} {
		if !slices.ContainsFunc(distinct, func(other schemas.Recency) bool {
			return (r.HalfLife > 0) == (other.HalfLife > 0) && math.Abs(math.Log(j.effectiveRows(r)/j.effectiveRows(other))) < 0.01+min(r.HalfLife, 0.5)
		}) {
			distinct = append(distinct, r)
		}
	}
	return distinct
}

// thin keeps about reviewRows of the rows, evenly over any cycle in them.
func thin(rows []int, weights []float64) (keptRows []int, keptWeights []float64) {
	share := reviewRows / float64(len(rows))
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
	spec.By, spec.Horizon = schemas.Names{schemas.None}, new(0)
	if len(spec.Target) > 1 {
		spec.Margins, spec.Family, spec.Calibration = schemas.SeriesMargins, "gaussian", "constant"
	}
	return spec
}

// heldOutLoss is the log of m's CRPS on the rows under a live correction, plus
// the cost of needing that, less any gain in log score by its copula.
func (j *job) heldOutLoss(m *batch.Model, rows []int) float64 {
	targets := len(j.spec.Target)
	crps, scores, logCopula := make([]float64, targets), make([][]float64, targets), 0.0
	// The correction starts from nothing. A first pass lets it settle, as it would have by now.
	corrector := j.corrector.Blank()
	learner := newLearner(&corrector, m, 0, int64(j.spec.Delay))
	follow := func(_ int64, y []float64, p *batch.Prediction) {
		p.Correct(learner.correction(""))
		learner.learn(p, learner.row+1, y, nil, true)
		learner.nextRound()
	}
	j.each(m, rows, follow)
	j.each(m, rows, func(row int64, y []float64, p *batch.Prediction) {
		for k := range targets {
			if hasTarget(y[k]) {
				scores[k] = append(scores[k], correct.NormalScore(batch.RowPIT(p.Raw(k), y[k], row, k)))
			}
		}
		follow(row, y, p)
		for k := range targets {
			if hasTarget(y[k]) {
				crps[k] += coarseCRPS(p.Margin(k), y[k])
			}
		}
		logCopula += min(max(p.LogCopula(y), -maxNats), maxNats)
	})
	loss := -logCopula / float64(len(rows))
	for k := range targets {
		if len(scores[k]) < leastRows {
			continue
		}
		// The divergence of a normal with the scores' moments from the standard one.
		mean, variance := stat.PopMeanVariance(scores[k], nil)
		stale := (levelCost*mean*mean/max(j.changes, 1) + spreadCost*(variance-1-math.Log(variance))) / 2
		if loss += math.Log(crps[k] + math.SmallestNonzeroFloat64); !j.history {
			loss += min(stale, mostStaleCost)
		}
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
