package batch

import (
	"errors"
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/schemas"
)

const (
	// backgroundRows is the size of the sample against which answers are explained.
	// An explanation of three fields has the budget for all of them.
	backgroundRows = 32
	// backgroundCandidates is how many training rows it is chosen from. A feature's
	// mean over them is within 0.06 standard deviations, in standard error.
	backgroundCandidates = 256
	// backgroundBins is how many quantile ranges of each feature the sample balances.
	backgroundBins = 8
	// leastBackgroundShare is the share of the rows that a level needs for the
	// sample to name it. A rarer one could be a person's id.
	leastBackgroundShare = 0.01
)

// chooseBackground returns a few rows of x, one after another, whose features are
// spread as those of all its rows are. So are those of any first few of them, as
// each is picked to offset the ones before it (herding; Welling, 2009).
func chooseBackground(x *feature.Matrix) []float32 {
	candidates := make([][]float32, min(x.Rows, backgroundCandidates))
	for i := range candidates {
		// Multiples of the golden ratio fall evenly on any cycle in the rows.
		_, jitter := math.Modf(float64(i) * math.Phi)
		candidates[i] = x.Row(min(int((float64(i)+jitter)*float64(x.Rows)/float64(len(candidates))), x.Rows-1))
	}
	columns := make([]balance, len(x.Levels))
	for j := range columns {
		columns[j] = newBalance(candidates, j)
	}
	var background []float32
	costs, taken := make([]float64, len(candidates)), make([]bool, len(candidates))
	for range min(backgroundRows, len(candidates)) {
		for i := range costs {
			if costs[i] = 0; taken[i] {
				costs[i] = math.Inf(1)
			}
		}
		for j := range columns {
			columns[j].addCosts(costs)
		}
		best := slices.Index(costs, slices.Min(costs))
		for j := range columns {
			columns[j].take(best)
		}
		background, taken[best] = append(background, candidates[best]...), true
	}
	hideRareLevels(background, x)
	return background
}

// balance compares one feature's distribution in the sample with that in the candidates.
type balance struct {
	// bins holds each candidate's quantile range.
	bins []int
	// shares is the candidates' distribution function over the bins, and excess how
	// many more rows than that implies the sample has up to each.
	shares, excess [backgroundBins]float64
}

func newBalance(candidates [][]float32, j int) (b balance) {
	sorted := make([]float32, len(candidates))
	for i, row := range candidates {
		sorted[i] = row[j]
	}
	slices.Sort(sorted)
	for _, row := range candidates {
		rank, _ := slices.BinarySearch(sorted, row[j])
		bin := rank * backgroundBins / len(candidates)
		for b.bins = append(b.bins, bin); bin < backgroundBins; bin++ {
			b.shares[bin] += 1 / float64(len(candidates))
		}
	}
	return b
}

// excessWith returns the excess once a row of the given bin is taken.
func (b *balance) excessWith(bin int) [backgroundBins]float64 {
	excess := b.excess
	for c := range excess {
		if excess[c] -= b.shares[c]; bin <= c {
			excess[c]++
		}
	}
	return excess
}

// addCosts adds to each candidate's cost the squared excess that taking it would leave.
func (b *balance) addCosts(costs []float64) {
	var byBin [backgroundBins]float64
	for bin := range byBin {
		for _, excess := range b.excessWith(bin) {
			byBin[bin] += excess * excess
		}
	}
	for i, bin := range b.bins {
		costs[i] += byBin[bin]
	}
}

func (b *balance) take(candidate int) { b.excess = b.excessWith(b.bins[candidate]) }

// hideRareLevels makes the levels that few rows of x have unseen ones.
func hideRareLevels(background []float32, x *feature.Matrix) {
	width := len(x.Levels)
	for j, levels := range x.Levels {
		if levels == 0 {
			continue
		}
		counts := make([]int, levels)
		for i := j; i < x.Rows*width; i += width {
			if level := x.Values[i]; level >= 0 {
				counts[int(level)]++
			}
		}
		for i := j; i < len(background); i += width {
			if level := background[i]; level >= 0 && float64(counts[int(level)]) < max(leastBackgroundShare*float64(x.Rows), 2) {
				background[i] = feature.Unseen
			}
		}
	}
}

// checkBackground returns a stored background if it suits the features. A model
// that was stored without one gets a single row, of medians and commonest levels.
func checkBackground(stored []float32, features *feature.Set) ([]float32, error) {
	fields := features.Fields
	if len(stored) == 0 {
		typical := make([]float32, len(fields))
		for j := range fields {
			if len(fields[j].Levels) == 0 {
				typical[j], _ = fields[j].Encode(schemas.NumberValue(fields[j].Median))
			}
		}
		return typical, nil
	}
	if len(fields) == 0 || len(stored)%len(fields) != 0 {
		return nil, errBackground
	}
	for i, v := range stored {
		if levels := len(fields[i%len(fields)].Levels); math.IsInf(float64(v), 0) || levels > 0 && (v < feature.Unseen || v >= float32(levels)) {
			return nil, errBackground
		}
	}
	return stored, nil
}

var errBackground = errors.New("its background sample does not suit its features")
