package anchor

import (
	"math"

	"github.com/ogive-project/ogive/batch/internal/history"
)

// trendSteps are the lengths of the stretches between which slopes are measured.
var trendSteps = [...]int{4, 16, 64, 256}

// The regressors of the anchor. Each is a forecast less the blend, or a change.
const (
	termLongMean = iota
	termLast
	termShortLevel
	termLongLevel
	termSecondLast
	termThirdLast
	termBest
	termBlend
	termSurprise
	termMomentum
	// Each of trendSteps has a mean and a slope.
	termTrends
	plainTerms = termTrends + 2*len(trendSteps)
)

// The regressors that each season adds.
const (
	termShortResidual = iota
	termMedian
	termChange
	termAnalog
	termAnalogChange
	termSmooth
	termLastRatio
	termLongRatio
	// The last three have one for each profile.
	termProfiles
	termLastResiduals = termProfiles + profiles
	termLongResiduals = termLastResiduals + profiles
	seasonTerms       = termLongResiduals + profiles
)

// The regressors of the scale. None is negative.
const (
	// spreadError is the blend's past error at this lead, and spreadRecent the
	// size of the last few one-step errors.
	spreadError = iota
	spreadRecent
	// spreadChange is the mean change over this lead, in the whole window.
	spreadChange
	// spreadDisagreement is how far the simple forecasts lie from their blend.
	spreadDisagreement
	// spreadSize is the size of the blend, and spreadUnit that of the target.
	spreadSize
	spreadUnit
	// The next two are the same over the number of values, for new entities.
	spreadSizeNew
	spreadUnitNew
	spreadVolatilities
	plainSpreads = spreadVolatilities + volatilities
	// Each season adds the three spreads of its outlook.
	seasonSpreads = 3
)

const (
	maxTerms   = plainTerms + MaxSeasons*seasonTerms
	maxSpreads = plainSpreads + MaxSeasons*seasonSpreads
)

func countTerms(seasons int) int   { return plainTerms + seasons*seasonTerms }
func countSpreads(seasons int) int { return plainSpreads + seasons*seasonSpreads }

// Summary is what a window says of one step to come, before any regression.
type Summary struct {
	// Steps is the lead, and Values the length of the window.
	Steps  float64
	Values int
	// Blend is the blend of the simple forecasts.
	Blend float64
	// Naive is the value one cycle of the shortest season earlier, or the last.
	Naive float64
	// least is the least scale: a sliver of the entity's own size and spread.
	least   float64
	terms   [maxTerms]float64
	spreads [maxSpreads]float64
}

// Spread is the size of the entity's variation over the long run. It is positive.
func (s *Summary) Spread() float64 {
	return s.spreads[spreadVolatilities+len(volatilityRates)-1] + s.least
}

func (s *Summary) longMean() float64 { return s.Blend + s.terms[termLongMean] }

// Summarize fills in s for a lead. The window must have a value. unit is the
// typical spread of all entities' values.
func (w *Window) Summarize(s *Summary, lead history.Lead, unit float64) {
	var outlooks [MaxSeasons]outlook
	var forecasts [maxBases * levels]float64
	var seen [MaxSeasons]bool
	for k := range w.seasons {
		seen[k] = w.seasons[k].look(w, lead.Phase, &outlooks[k])
	}
	for j := range w.bases {
		level := w.mean
		if k := (j - 1) / profiles; j > 0 {
			level = outlooks[k].profiles[(j-1)%profiles]
		}
		for kind := range levels {
			forecasts[j*levels+kind] = level + w.bases[j].level(kind, 0)
		}
	}
	*s = Summary{Steps: lead.Steps, Values: len(w.y), Naive: w.last}
	blend, best := w.blend(s, forecasts[:len(w.bases)*levels])
	s.Blend = w.last + blend
	w.setPlainTerms(s, forecasts[:levels], blend, best)
	w.setSpreads(s, unit)
	for k := range w.seasons {
		if o := &outlooks[k]; seen[k] {
			w.setSeasonTerms(s.terms[countTerms(k):], o, w.bases[1+profiles*k:][:profiles], blend)
			copy(s.spreads[countSpreads(k):], []float64{o.levelSpread, o.changeSpread, o.analogSpread})
		} else {
			copy(s.spreads[countSpreads(k):], []float64{s.spreads[spreadError], s.spreads[spreadError], s.spreads[spreadError]})
		}
	}
	if seen[0] {
		s.Naive += outlooks[0].profiles[0]
	}
}

// blend weighs the simple forecasts by the sixth power of the least past error
// over their own. It returns their blend and the best of them.
func (w *Window) blend(s *Summary, forecasts []float64) (blend, best float64) {
	k, along := locate(s.Steps, errorLeads)
	near := w.errorsAt(k)
	errors, change := near.simple, near.change
	if along > 0 {
		far := w.errorsAt(k + 1)
		for j := range forecasts {
			errors[j] = (1-along)*errors[j] + along*far.simple[j]
		}
		change += along * (far.change - change)
	}
	least := math.Inf(1)
	for j, f := range forecasts {
		if errors[j] < least {
			least, best = errors[j], f
		}
	}
	slack := 1e-3*change + math.SmallestNonzeroFloat64
	var total, err float64
	for j, f := range forecasts {
		ratio := (least + slack) / (errors[j] + slack)
		weight := ratio * ratio * ratio
		if weight *= weight; weight > 0 {
			blend, err, total = blend+weight*f, err+weight*errors[j], total+weight
		}
		errors[j] = weight
	}
	blend /= total
	for j, f := range forecasts {
		s.spreads[spreadDisagreement] += errors[j] * math.Abs(f-blend) / total
	}
	s.spreads[spreadError], s.spreads[spreadChange] = err/total, change
	return blend, best
}

// locate returns the k of the lead 2^k at or below steps, among so many leads,
// and how far steps lies toward the next.
func locate(steps float64, leads int) (k int, along float64) {
	fraction, exponent := math.Frexp(steps)
	if exponent >= leads {
		return leads - 1, 0
	}
	return exponent - 1, 2*fraction - 1
}

// damped returns the number of steps over which a slope is followed. It nears
// the limit for far leads.
func damped(steps, limit float64) float64 { return steps / (1 + steps/limit) }

func (w *Window) setPlainTerms(s *Summary, forecasts []float64, blend, best float64) {
	t, n := &s.terms, len(w.y)
	for kind, f := range forecasts {
		t[termLongMean+kind] = f - blend
	}
	t[termSecondLast], t[termThirdLast] = w.y[min(1, n-1)]-blend, w.y[min(2, n-1)]-blend
	t[termBest], t[termSurprise] = best-blend, w.surprise(0)
	// Shrinking toward zero suits only a series that is near it for its spread.
	if size := math.Abs(s.Blend); size > 0 {
		t[termBlend] = s.Blend * s.spreads[spreadError] / (s.spreads[spreadError] + size)
	}
	b := &w.bases[w.best/levels]
	t[termMomentum] = b.level(2, 0) - b.level(2, min(shortLevel, len(b.residuals)/2))
	for k, steps := range trendSteps {
		steps = w.wholeCycles(min(steps, n/2))
		if steps == 0 {
			break
		}
		mean, length := w.meanOf(0, steps), float64(steps)
		slope := (mean - w.meanOf(steps, steps)) / length
		t[termTrends+2*k], t[termTrends+2*k+1] = mean-blend, slope*(damped(s.Steps, 8*length)+(length-1)/2)
	}
}

// wholeCycles rounds a number of steps to whole cycles of the longest season
// that is not much longer, so that a mean over them has no season left in it.
func (w *Window) wholeCycles(steps int) int {
	for k := len(w.seasons) - 1; k >= 0; k-- {
		s := &w.seasons[k]
		if cycles := int(float64(steps)/s.Length + 0.5); cycles > 0 {
			if 2*s.lag(cycles) > len(w.y) {
				cycles--
			}
			if cycles > 0 {
				return s.lag(cycles)
			}
		}
	}
	return steps
}

func (w *Window) setSeasonTerms(t []float64, o *outlook, bases []base, blend float64) {
	for p := range bases {
		t[termProfiles+p], t[termLastResiduals+p], t[termLongResiduals+p] = o.profiles[p]-blend, bases[p].level(1, 0), bases[p].level(3, 0)
	}
	slow := &bases[profiles-1]
	t[termShortResidual] = slow.level(2, 0)
	t[termMedian], t[termChange], t[termSmooth] = o.median-blend, o.change-blend, o.smooth-blend
	t[termAnalog], t[termAnalogChange] = o.analog-blend, o.analogChange-blend
	if w.least < 0 || len(slow.residuals) == 0 {
		return
	}
	// These scale the slow profile by the latest values, where the others shift it.
	ahead := w.last + o.profiles[profiles-1]
	scaled := func(level, residual float64) float64 {
		const most = 4 // times the profile
		if usual := level - residual; usual > 0 {
			return ahead*min(level/usual, most) - ahead - residual
		}
		return 0
	}
	t[termLastRatio] = scaled(w.last, slow.level(1, 0))
	t[termLongRatio] = scaled(w.last+w.meanOf(0, min(slow.long, len(slow.residuals))), slow.level(3, 0))
}

// recentWeights weigh the last few one-step errors.
var recentWeights = [...]float64{0.28, 0.2, 0.15, 0.12, 0.09, 0.07, 0.05, 0.04}

func (w *Window) setSpreads(s *Summary, unit float64) {
	for age, weight := range recentWeights {
		s.spreads[spreadRecent] += weight * math.Abs(w.surprise(age))
	}
	n := float64(len(w.y))
	s.spreads[spreadSize], s.spreads[spreadSizeNew] = math.Abs(s.Blend), math.Abs(s.Blend)/(n*n)
	s.spreads[spreadUnit], s.spreads[spreadUnitNew] = unit, unit/(n*n)
	copy(s.spreads[spreadVolatilities:], w.volatility[:])
	if s.least = 1e-3*w.volatility[len(volatilityRates)-1] + 1e-9*math.Abs(s.Blend); s.least == 0 {
		s.least = 1e-6 * unit
	}
}
