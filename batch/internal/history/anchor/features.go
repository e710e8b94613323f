package anchor

import (
	"math"
	"strconv"
)

// The names of the features that other targets' estimators read too.
const (
	// FeatureVolatility is the log of recent over long-run volatility.
	FeatureVolatility = "volatility"
	// FeatureSurprise is the last one-step error.
	FeatureSurprise = "surprise"
)

var plainFeatures = []string{
	FeatureVolatility, FeatureSurprise, "earlier_surprise", "last", "blend", "level", "mean", "momentum",
	"error", "recent_error", "change", "disagreement", "length", "zeros", "repeats",
}

var seasonFeatures = []string{"last_cycle", "median", "change", "analog", "spread"}

// FeatureNames names what [Window.AppendFeatures] appends, for the given seasons.
func FeatureNames(seasons []Season) []string {
	names := append([]string(nil), plainFeatures...)
	for _, season := range seasons {
		for _, name := range seasonFeatures {
			names = append(names, "season"+strconv.Itoa(season.Steps())+"_"+name)
		}
	}
	return names
}

// Outlasts reports whether a feature still says something of a memoryless series,
// whose scale has taken all that its volatility has to tell. On daily returns the
// others only add noise to the tails.
func Outlasts(name string) bool { return name == "length" || name == "zeros" }

// CountFeatures is the number of features of a series with so many seasons.
func CountFeatures(seasons int) int { return len(plainFeatures) + seasons*len(seasonFeatures) }

// AppendFeatures describes the window and a summary of it. Levels are measured
// from origin, and levels and spreads in the given unit.
func (w *Window) AppendFeatures(x []float32, s *Summary, origin, unit float64) []float32 {
	perUnit := 1 / unit
	change := func(v float64) float32 { return soften(v * perUnit) }
	level := func(term float64) float32 { return change(s.Blend - origin + term) }
	spread := func(v float64) float32 { return logRatio(v*perUnit + 0.02) }
	t, slow := &s.terms, w.volatility[len(volatilityRates)-1]+s.least
	x = append(x,
		logRatio((w.volatility[1]+0.02*slow)/slow), change(t[termSurprise]), change(w.surprise(1)),
		level(t[termLast]), level(0), level(t[termLongLevel]), level(t[termLongMean]), change(t[termMomentum]),
		spread(s.spreads[spreadError]), spread(s.spreads[spreadRecent]), spread(s.spreads[spreadChange]), spread(s.spreads[spreadDisagreement]),
		logRatio(float64(min(len(w.y), meanSteps))), w.zeros, w.repeats)
	for k := range w.seasons {
		t, spreads := s.terms[countTerms(k):], s.spreads[countSpreads(k):]
		x = append(x, level(t[termProfiles]), level(t[termMedian]), level(t[termChange]), level(t[termAnalogChange]), spread(spreads[1]))
	}
	return x
}

// soften leaves small values nearly as they are, and takes large ones to about
// their square root, so that one wild value does not carry a learner away.
func soften(v float64) float32 {
	const knee = 8
	return float32(v / math.Sqrt(1+math.Abs(v)/knee))
}

// logRatio is nearly the base-2 logarithm of a positive number: exact at powers
// of two, and linear between them. It takes a tenth of math.Log's time.
func logRatio(v float64) float32 {
	return float32(int64(math.Float64bits(v))-int64(math.Float64bits(1))) / (1 << 52)
}

// stateRate is how fast, a step, the shares of zeros and of repeats forget.
const stateRate = 0.1

// measureShares finds how often the latest values were zero, and how often they
// equalled the one before.
func (w *Window) measureShares() {
	var zeros, repeats, total float32
	weight := float32(1)
	for age, v := range w.y[:min(len(w.y), errorSamples)] {
		if v+w.last == 0 {
			zeros += weight
		}
		if age+1 < len(w.y) && v == w.y[age+1] {
			repeats += weight
		}
		total, weight = total+weight, weight*(1-stateRate)
	}
	w.zeros, w.repeats = zeros/total, repeats/total
}
