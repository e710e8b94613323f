package anchor

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/schemas"
)

const (
	// scaleRounds is how many updates the scale's coefficients get in each of
	// their two fits. Stopping early keeps them near equal shares.
	scaleRounds = 12
	// volatilityRounds is the same for the one fit of a memoryless series.
	volatilityRounds = 40
	// neighbourShare is how much an example counts at the leads beside its own.
	neighbourShare = 0.3
	// maxRatio is the most, in scales, that one error counts for.
	maxRatio = 12
)

// fitScale fits non-negative coefficients by the likelihood of Laplace errors
// about the given anchors, with the multiplicative updates that keep them so.
func (r *Regression) fitScale(examples []Example, anchors []float64, rounds int) {
	leads, width := len(r.Scale), len(r.Scale[0])
	pulls, totals := newRows(leads, width), newRows(leads, width)
	for range rounds {
		for k := range leads {
			clear(pulls[k])
			clear(totals[k])
		}
		for i := range examples {
			e := &examples[i]
			scale, x := r.scale(&e.Summary), e.spreads[:width]
			ratio := min(math.Abs(e.Y-anchors[i])/scale, maxRatio)
			forLeads(e.Steps, leads, func(k int, share float64) {
				floats.AddScaled(totals[k], share*e.Weight/scale, x)
				floats.AddScaled(pulls[k], share*e.Weight*ratio/scale, x)
			})
		}
		for k, coefficients := range r.Scale {
			for j := range coefficients {
				var pull, total float64
				forNeighbours(k, leads, func(other int, share float64) {
					// Each lead's sums are put in shares of its scale.
					share *= r.Scale[other][j]
					pull, total = pull+share*pulls[other][j], total+share*totals[other][j]
				})
				if total > 0 {
					// The power speeds the updates up; from 2 on they would swing.
					coefficients[j] *= math.Pow(max(pull/total, 0.1), 1.7)
				}
			}
		}
	}
}

// startScale gives the scale its first coefficients, at every lead that the examples reach.
func (r *Regression) startScale(examples []Example, anchors []float64, seasons int) {
	first := firstScale(examples, anchors, countSpreads(seasons))
	r.Scale = append(r.Scale, first)
	for i := range examples {
		for float64(int(1)<<len(r.Scale)) <= examples[i].Steps*math.Sqrt2 {
			r.Scale = append(r.Scale, slices.Clone(first))
		}
	}
}

// firstScale returns coefficients under which every spread has an equal share in
// a typical example, but those that do not follow the entity's own variation.
func firstScale(examples []Example, anchors []float64, width int) schemas.Packed[float64] {
	const sampled = 1000
	coefficients := make([]float64, width)
	var ratios []float64
	for j := range coefficients {
		ratios = ratios[:0]
		for i := 0; i < len(examples); i += 1 + len(examples)/sampled {
			if e := &examples[i]; e.spreads[j] > 0 && e.Y != anchors[i] {
				ratios = append(ratios, math.Abs(e.Y-anchors[i])/e.spreads[j])
			}
		}
		if slices.Sort(ratios); len(ratios) > 0 {
			coefficients[j] = min(ratios[len(ratios)/2], 1e6) / float64(width)
		}
	}
	coefficients[spreadError] *= 4
	// With one value, these two are all that there is to go by.
	coefficients[spreadSizeNew], coefficients[spreadUnitNew] = coefficients[spreadSize]*float64(width)/2, coefficients[spreadUnit]*float64(width)/2
	coefficients[spreadSize] /= 4
	coefficients[spreadUnit] /= 16
	return coefficients
}

func newRows(rows, width int) []schemas.Packed[float64] {
	all := make([]schemas.Packed[float64], rows)
	for k := range all {
		all[k] = make([]float64, width)
	}
	return all
}

// forLeads visits the one or two fitted leads around a number of steps, with the
// share that each has in it.
func forLeads(steps float64, leads int, visit func(k int, share float64)) {
	k, along := locate(steps, leads)
	if visit(k, 1-along); along > 0 {
		visit(k+1, along)
	}
}

// forNeighbours visits a lead and those beside it, with the share of their
// examples that it learns from. The first step, which has most examples and is
// most often asked about, learns from its own alone.
func forNeighbours(k, leads int, visit func(k int, share float64)) {
	if visit(k, 1); k > 0 {
		visit(k-1, neighbourShare/float64(max(3-k, 1)))
	}
	if k > 0 && k+1 < leads {
		visit(k+1, neighbourShare)
	}
}
