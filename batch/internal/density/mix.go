package density

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	// leastFloor is the least share of a start that its series leaves as it is.
	// A value that the series rules out then costs at most 6.2 nats.
	leastFloor = 0.002
	// crpsShare is the part of the CRPS in the score that sets the weights, where
	// 1% of it counts as 0.01 nats. The rest is the log score, which minds the tails.
	crpsShare = 0.6
	// serialPrior adds this share of the rows to the prior if they are serial.
	// They then say less than their number, and less still about the future.
	serialPrior = 0.04
	// startAllowance, in nats, keeps a start that a few rows cannot rule out. With
	// the learners' allowance, it lowers CRPS by 0.4% on fits of about 1,000 rows.
	startAllowance = 2
	// oneFoldDiscount multiplies a start's cost in a race on one fold, which cannot
	// show what averaging the folds will gain.
	oneFoldDiscount = 0.4
)

var (
	// startCosts, in nats a row, are what a start must add to the others. They
	// follow the time of its answers.
	startCosts = map[string]float64{
		locationScale: 0.002,
		network:       0.002,
		marginal:      0.005,
	}
	// sharePrior is a Dirichlet prior, in rows.
	sharePrior = [2]float64{
		1.5,  // for a start with its series
		0.15, // for the same start without
	}
)

// mix weighs the starts by their held-out score on the first so many folds,
// drops those that add too little, and puts the heaviest first.
func (f *fitter) mix(folds int) error {
	var kept []int
	for k, d := range f.starts {
		kept, d.Weight, d.Floor = append(kept, k), 1/float64(len(f.starts)), leastFloor
	}
	if len(kept) == 1 && (f.starts[0].Terms == 1 || f.starts[0].Name == uniform) {
		return nil
	}
	e, err := f.scoreStarts(folds)
	if err != nil {
		return err
	}
	shares, score := e.fit(kept, sharePrior)
	weight := func(k int) float64 { return shares[2*k] + shares[2*k+1] }
	heavier := func(a, b int) int { return cmp.Compare(weight(b), weight(a)) }
	for {
		slices.SortStableFunc(kept, heavier)
		if len(kept) == 1 {
			break
		}
		fewer, without := e.fit(kept[:len(kept)-1], sharePrior)
		cost := startCosts[f.starts[kept[len(kept)-1]].Name]
		if folds == 1 {
			cost *= oneFoldDiscount
		}
		if score-without > cost*floats.Sum(e.weights)-startAllowance {
			break
		}
		kept, shares, score = kept[:len(kept)-1], fewer, without
	}
	if f.model.Lineage.Scheme.Block > 1 {
		shares, _ = e.fit(kept, [2]float64{sharePrior[0] + serialPrior*floats.Sum(e.weights), sharePrior[1]})
		slices.SortStableFunc(kept, heavier)
	}
	var starts []*startFit
	for _, k := range kept {
		d := f.starts[k]
		d.Weight, d.Floor = weight(k), max(shares[2*k+1]/weight(k), leastFloor)
		starts = append(starts, d)
	}
	f.starts = starts
	return nil
}

// fit returns the best shares of the listed starts' terms, and their score.
// Each step moves some share from the term that wants it least to the one that
// wants it most, by Newton's rule.
func (e *mixScores) fit(starts []int, prior [2]float64) (shares byTerm, score float64) {
	var terms []int
	for _, k := range starts {
		terms = append(terms, 2*k, 2*k+1)
		shares[2*k], shares[2*k+1] = 0.95/float64(len(starts)), 0.05/float64(len(starts))
	}
	rows := floats.Sum(e.weights)
	for range 12 * len(terms) {
		crps, crpsSlopes := e.meanCRPS(&shares)
		var slopes byTerm
		for i := range e.likelihoods {
			row := &e.likelihoods[i]
			part := (1 - crpsShare) * e.weights[i] / dot(row, &shares)
			for k := range row {
				slopes[k] += part * row[k]
			}
		}
		for _, k := range terms {
			slopes[k] += prior[k%2]/shares[k] - crpsShare*rows*crpsSlopes[k]/crps
		}
		bySlope := func(a, b int) int { return cmp.Compare(slopes[a], slopes[b]) }
		from, to := slices.MinFunc(terms, bySlope), slices.MaxFunc(terms, bySlope)
		if slopes[to]-slopes[from] < 1e-3*rows {
			break
		}
		curvature := prior[to%2]/(shares[to]*shares[to]) + prior[from%2]/(shares[from]*shares[from]) +
			2*crpsShare*rows*max(e.crps[to][to]+e.crps[from][from]-2*e.crps[to][from], 0)/crps
		for i := range e.likelihoods {
			row := &e.likelihoods[i]
			change := (row[to] - row[from]) / dot(row, &shares)
			curvature += (1 - crpsShare) * e.weights[i] * change * change
		}
		step := min((slopes[to]-slopes[from])/curvature, 0.75*shares[from])
		shares[from], shares[to] = shares[from]-step, shares[to]+step
	}
	for i := range e.likelihoods {
		score += (1 - crpsShare) * e.weights[i] * math.Log(dot(&e.likelihoods[i], &shares))
	}
	crps, _ := e.meanCRPS(&shares)
	return shares, score - crpsShare*rows*math.Log(crps)
}

// meanCRPS returns the mixture's, with its slope in each share. It stays
// positive where noise or a constant target would make it otherwise.
func (e *mixScores) meanCRPS(shares *byTerm) (crps float64, slopes byTerm) {
	for k := range slopes {
		slopes[k] = 2 * dot(&e.crps[k], shares)
	}
	if crps = dot(&slopes, shares) / 2; !(crps > 1e-250) {
		return 1e-250, byTerm{}
	}
	return crps, slopes
}

func dot(a, b *byTerm) (sum float64) {
	for k := range a {
		sum += a[k] * b[k]
	}
	return sum
}
