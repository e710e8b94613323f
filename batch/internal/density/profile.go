package density

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/batch/learn"
	"github.com/ogive-project/ogive/schemas"
)

const (
	// completions is how many values stand in for a feature that is not known.
	// With 16, the outer ones lie beyond the 5% and 95% quantiles.
	completions = 16
	// enoughAbsent is in rows. From so many without a feature, the learners know
	// what its absence means, and estimate the spread there to about 13%.
	enoughAbsent = 30
	// profiledRows give a feature's quantiles to about a hundredth.
	profiledRows = 2048
	// comparedLevels is the most levels of a category whose effects are compared,
	// and comparedRows the number of rows at which each is tried.
	comparedLevels = 64
	comparedRows   = 3
	// strayWidths is how many widths of its central 98% a value may lie beyond
	// them and still extend a feature's range. One typing error must not.
	strayWidths = 3
)

// A profile says what the training rows showed of one feature.
type profile struct {
	// Min and Max bound the values that the model can be asked about as they are.
	// Step is the mean distance between a number's values, or between its bins.
	Min  float32 `json:"min"`
	Max  float32 `json:"max"`
	Step float32 `json:"step"`
	// Influence is the variance that the feature causes in the distribution,
	// measured in the distribution's own spread.
	Influence float64 `json:"influence"`
	// Absent holds the completions of a missing value, unless the learners know
	// what that means. The k-th entries of all features make a plausible row.
	Absent schemas.Packed[float32] `json:"absent"`
	// Unseen holds the completions of a level that the fit never saw, in the order
	// of their effects. LevelInfluence is as Influence, but counts all levels
	// alike, and Levels is their number.
	Unseen         schemas.Packed[float32] `json:"unseen"`
	LevelInfluence float64                 `json:"level_influence"`
	Levels         int                     `json:"levels"`
}

func (p *profile) valid(levels int) bool {
	sound := func(values []float32) bool {
		return len(values) == 0 || len(values) == completions &&
			!slices.ContainsFunc(values, func(v float32) bool { return levels > 0 && (v < 0 || v >= float32(levels)) })
	}
	return p.Min <= p.Max && p.Step >= 0 && p.Influence >= 0 && p.LevelInfluence >= 0 && sound(p.Absent) && sound(p.Unseen)
}

// profileFeatures describes the features that the finished model uses, given
// the examined rows with their outlines, and each feature's influence.
func (f *fitter) profileFeatures(rows []int32, outlines []outline, influences []float64) error {
	// The donors span the distributions' centres evenly.
	order := sortedBy(len(rows), func(i int) float64 { return outlines[i].median })
	donors := schemas.Take(rows, strata(order, completions))
	profiles := make([]profile, len(f.Names))
	err := f.pool.Each(len(profiles), func(j int) {
		p := &profiles[j]
		p.Min, p.Max, p.Influence = float32(math.Inf(-1)), float32(math.Inf(1)), influences[j]
		if f.use[j] > 0 || slices.Contains(f.model.subgroups.columns, j) {
			f.profileFeature(p, j, donors)
		}
	})
	f.model.Profiles, f.model.Absence = profiles, &absence{Marginal: f.marginal()}
	return err
}

func (f *fitter) profileFeature(p *profile, column int, donors []int32) {
	var present []float32
	absent := 0
	for _, row := range f.distinct {
		if v := f.X.Row(int(row))[column]; v != v {
			absent++
		} else if v >= 0 || f.X.Levels[column] == 0 {
			present = append(present, v)
		}
	}
	if len(present) == 0 {
		return
	}
	values := slices.Sorted(slices.Values(strata(present, min(len(present), profiledRows))))
	rank := func(v float32) float64 { return float64(v) }
	if f.X.Levels[column] == 0 {
		p.setRange(present, f.features.Column(column).Summary())
	} else {
		slices.Sort(present)
		levels := slices.Compact(present)
		values = strata(values, comparedLevels)
		effects := f.levelEffects(p, column, levels, values, donors)
		rank = func(v float32) float64 { return effects[v] }
		slices.SortStableFunc(values, func(a, b float32) int { return cmp.Compare(rank(a), rank(b)) })
	}
	if absent >= enoughAbsent {
		return
	}
	// A few blanks have taught the learners a little, so as many completions stay
	// blank. The others go to the donors by rank, which keeps features related.
	blanks := completions * absent / enoughAbsent
	p.Absent = slices.Repeat([]float32{missing}, completions)
	chosen := strata(sortedBy(completions, func(k int) float64 { return float64(k) }), completions-blanks)
	order := sortedBy(len(chosen), func(i int) float64 { return rank(f.X.Row(int(donors[chosen[i]]))[column]) })
	for i, v := range strata(values, len(chosen)) {
		p.Absent[chosen[order[i]]] = v
	}
}

// setRange takes a number's values.
func (p *profile) setRange(values []float32, s *learn.Summary) {
	lo, hi := s.Quantiles[0], s.Quantiles[len(s.Quantiles)-1]
	reach := strayWidths * cmp.Or(hi-lo, s.Max-s.Min)
	p.Min, p.Max = s.Median, s.Median
	for _, v := range values {
		if v >= lo-reach && v <= hi+reach {
			p.Min, p.Max = min(p.Min, v), max(p.Max, v)
		}
	}
	p.Step = (p.Max - p.Min) / float32(max(len(s.Edges), 1))
}

// levelEffects tries some of a category's levels, and also those in common, at a
// few rows. It fills in p, and returns the mean centre at each level that it tried.
func (f *fitter) levelEffects(p *profile, column int, levels, common []float32, donors []int32) map[float32]float64 {
	sample := strata(levels, min(len(levels), comparedLevels))
	tried := slices.Compact(slices.Sorted(slices.Values(slices.Concat(sample, common))))
	effects, logSpreads, rests := map[float32]float64{}, map[float32]float64{}, map[float32]float64{}
	rows := slices.Repeat(strata(donors, comparedRows), len(tried))
	f.altered(rows, column, func(i int) float32 { return tried[i/comparedRows] }, func(i int, d *distribution) {
		level := tried[i/comparedRows]
		effects[level] += d.center / comparedRows
		logSpreads[level] += math.Log(d.spread) / comparedRows
		rests[level] += atomWeight * d.rest / comparedRows
	})
	moments := func(of map[float32]float64) (mean, variance float64) {
		values := make([]float64, len(sample))
		for i, level := range sample {
			values[i] = of[level]
		}
		return stat.PopMeanVariance(values, nil)
	}
	_, ofCenters := moments(effects)
	logSpread, ofSpreads := moments(logSpreads)
	_, ofRests := moments(rests)
	slices.SortStableFunc(sample, func(a, b float32) int { return cmp.Compare(effects[a], effects[b]) })
	p.Min, p.Unseen, p.Levels = 0, strata(sample, completions), len(levels)
	// Rounding can leave a variance slightly negative.
	p.LevelInfluence = max(ofCenters*math.Exp(-2*logSpread)+ofSpreads+ofRests, 0)
	return effects
}

// strata divides values into so many equal parts, and returns the middle of each.
func strata[T any](values []T, count int) []T {
	middles := make([]T, count)
	for i := range middles {
		middles[i] = values[(2*i+1)*len(values)/(2*count)]
	}
	return middles
}

// sortedBy returns the numbers below n in the order of their keys.
func sortedBy(n int, key func(i int) float64) []int32 {
	order := make([]int32, n)
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortStableFunc(order, func(a, b int32) int { return cmp.Compare(key(int(a)), key(int(b))) })
	return order
}
