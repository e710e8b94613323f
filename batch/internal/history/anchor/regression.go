package anchor

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/schemas"
)

// Regression turns a summary into an anchor and a scale. It is immutable.
type Regression struct {
	// Anchor and Scale hold the coefficients at leads of 1, 2, 4, … steps.
	Anchor []schemas.Packed[float64] `json:"anchor"`
	Scale  []schemas.Packed[float64] `json:"scale"`
	// Beyond the last of those leads, the scale grows with this power of the lead.
	Growth float64 `json:"growth"`
	// Optimism is how many times larger errors are at new rows than at those that
	// were learned from. It is at least 1.
	Optimism float64 `json:"optimism"`
	// Memoryless says that no forecast beat the long mean, as with an asset's
	// returns. The anchor is then that mean, and the scale follows the volatility.
	Memoryless bool `json:"memoryless"`
}

// Valid checks a stored regression for a series with so many seasons.
func (r *Regression) Valid(seasons int) bool {
	wrong := func(size int, least float64) func(schemas.Packed[float64]) bool {
		return func(c schemas.Packed[float64]) bool {
			return len(c) != size || slices.ContainsFunc(c, func(v float64) bool { return !(v >= least && v < 1e100) })
		}
	}
	return len(r.Anchor) > 0 && len(r.Anchor) < 32 && len(r.Scale) == len(r.Anchor) && r.Growth >= 0 && r.Growth <= 1 && r.Optimism >= 1 && r.Optimism <= maxOptimism &&
		!slices.ContainsFunc(r.Anchor, wrong(countTerms(seasons), -1e100)) && !slices.ContainsFunc(r.Scale, wrong(countSpreads(seasons), 0))
}

// Farthest is the last lead, in steps, at which the regression was fitted.
func (r *Regression) Farthest() float64 { return float64(int(1) << (len(r.Anchor) - 1)) }

// At returns the anchor and the scale. The scale is positive, and is about the
// anchor's mean absolute error.
func (r *Regression) At(s *Summary) (anchor, scale float64) {
	return s.Blend + interpolate(r.Anchor, s.Steps, s.terms[:]), r.scale(s) * r.Beyond(s.Steps)
}

// Beyond is the factor by which errors grow past the last lead that was fitted.
func (r *Regression) Beyond(steps float64) float64 {
	if far := steps / r.Farthest(); far > 1 {
		return math.Pow(far, r.Growth)
	}
	return 1
}

func (r *Regression) scale(s *Summary) float64 {
	return interpolate(r.Scale, s.Steps, s.spreads[:]) + s.least
}

func interpolate(coefficients []schemas.Packed[float64], steps float64, x []float64) float64 {
	k, along := locate(steps, len(coefficients))
	x = x[:len(coefficients[k])]
	sum := floats.Dot(coefficients[k], x)
	if along > 0 {
		sum += along * (floats.Dot(coefficients[k+1], x) - sum)
	}
	return sum
}

// Example is a summary with the value that followed.
type Example struct {
	Summary
	Y, Weight float64
	// Fold is the example's block of time, from 0 up to Folds.
	Fold int
}

// Folds is the number of folds in which the ridge's penalty is chosen.
const Folds = 5

// Fit fits the regression to examples of a series with so many seasons. It also
// returns each example's anchor from the folds that did not learn from it.
func Fit(examples []Example, seasons int) (r *Regression, heldOut []float64) {
	r, heldOut = new(Regression), make([]float64, len(examples))
	for i := range examples {
		heldOut[i] = examples[i].Blend
	}
	r.startScale(examples, heldOut, seasons)
	r.fitScale(examples, heldOut, scaleRounds)
	r.fitAnchor(examples, heldOut, countTerms(seasons))
	if r.isMemoryless(examples, heldOut) {
		return FitVolatility(examples, seasons)
	}
	r.fitScale(examples, heldOut, scaleRounds)
	r.measureGrowth(examples)
	r.measureOptimism(examples, heldOut)
	return r, heldOut
}

// maxOptimism bounds the optimism, which few examples measure poorly.
const maxOptimism = 2

func (r *Regression) measureOptimism(examples []Example, heldOut []float64) {
	var learned, unseen float64
	for i := range examples {
		e := &examples[i]
		anchor, scale := r.At(&e.Summary)
		learned += e.Weight * min(math.Abs(e.Y-anchor)/scale, maxRatio)
		unseen += e.Weight * min(math.Abs(e.Y-heldOut[i])/scale, maxRatio)
	}
	if r.Optimism = 1; unseen > learned {
		r.Optimism = min(unseen/learned, maxOptimism)
	}
}

// leastSkill is the share by which the anchor must beat the long mean, one step
// ahead or over all leads. On returns it gains under 0.5%, by chance.
const leastSkill = 0.015

func (r *Regression) isMemoryless(examples []Example, anchors []float64) bool {
	var own, ofMean [2]float64 // at the first step, and at the others
	for i := range examples {
		e := &examples[i]
		scale, far := r.scale(&e.Summary), min(int(e.Steps/2), 1)
		own[far] += e.Weight * min(math.Abs(e.Y-anchors[i])/scale, maxRatio)
		ofMean[far] += e.Weight * min(math.Abs(e.Y-e.longMean())/scale, maxRatio)
	}
	return own[0] > (1-leastSkill)*ofMean[0] && own[1] >= (1-leastSkill)*ofMean[1]
}

// FitVolatility is [Fit] for a series that is known to be memoryless. The examples
// may come from several targets.
func FitVolatility(examples []Example, seasons int) (r *Regression, anchors []float64) {
	r, anchors = &Regression{Optimism: 1, Memoryless: true}, make([]float64, len(examples))
	for i := range examples {
		anchors[i] = examples[i].longMean()
	}
	r.startScale(examples, anchors, seasons)
	r.Anchor = newRows(len(r.Scale), countTerms(seasons))
	for k := range r.Scale {
		r.Anchor[k][termLongMean] = 1
		// These describe the blend, which plays no part.
		r.Scale[k][spreadError], r.Scale[k][spreadDisagreement], r.Scale[k][spreadSize], r.Scale[k][spreadChange] = 0, 0, 0, 0
	}
	r.fitScale(examples, anchors, volatilityRounds)
	r.measureGrowth(examples)
	return r, anchors
}

// The scale's power of the lead lies between minGrowth, so that a far question
// always widens, and that of a wrong slope.
const (
	minGrowth = 0.1
	maxGrowth = 1
)

// growthExamples is how many far examples it takes to believe half of that power.
const growthExamples = 100

// measureGrowth compares the scales near the last lead with those near a quarter of it.
func (r *Regression) measureGrowth(examples []Example) {
	var logScale, logSteps, counts [2]float64
	for i := range examples {
		e := &examples[i].Summary
		if share := e.Steps / r.Farthest(); share > 0.125 {
			far := min(int(2*share), 1)
			logScale[far] += math.Log(r.scale(e) / e.Spread())
			logSteps[far], counts[far] = logSteps[far]+math.Log(e.Steps), counts[far]+1
		}
	}
	r.Growth = (logScale[1]/counts[1] - logScale[0]/counts[0]) / (logSteps[1]/counts[1] - logSteps[0]/counts[0])
	if math.IsNaN(r.Growth) {
		r.Growth = 0.5 // a random walk's
	}
	// The power is followed to leads a thousand times as long, so a noisy one is shrunk.
	r.Growth = min(max(r.Growth*counts[1]/(counts[1]+growthExamples), minGrowth), maxGrowth)
}
