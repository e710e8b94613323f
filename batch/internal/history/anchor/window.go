// Package anchor makes a first forecast of a series: a centre, called the
// anchor, and the size of its error, called the scale.
//
// Simple forecasts, such as the last value or the mean of past cycles, are read
// off an entity's latest values, and blended by how well each has lately done
// at the same lead. A ridge regression, pooled over all entities, then improves
// on the blend, and a second regression turns several measures of spread into
// the scale. Both have coefficients at leads of 1, 2, 4, 8 and so on steps, and
// interpolate between them.
//
// A forecast depends only on a bounded number of latest values, so it takes
// constant time, and needs no state but those values.
package anchor

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// The lengths in this package are round numbers of steps, chosen by judgement and
// checked on the tasks of docs/forecasting.md. The regressions make up for the rest.
const (
	// MaxSeasons bounds the seasons of one series.
	MaxSeasons = 3
	// A season has three profiles: the last cycle, the mean of the last
	// fastCycles, and that of the last slowCycles or, for a year, maxCycles.
	profiles   = 3
	fastCycles = 4
	slowCycles = 16
	maxCycles  = 64
	// A base is the long mean or a profile. It gives four simple forecasts: as it
	// is, and moved by the mean of its last 1, shortLevel or about longLevel
	// residuals.
	maxBases   = 1 + profiles*MaxSeasons
	levels     = 4
	shortLevel = 4
	longLevel  = 24
	// meanSteps is how many steps the long mean covers.
	meanSteps = 512
	// Past errors are measured at leads of 1, 2, 4, … 2^(errorLeads−1) steps, on
	// about errorSamples of the latest values. Those span errorSpanLeads times the
	// lead, up to maxErrorSpan steps.
	errorSpanLeads = 4
	maxErrorSpan   = 256
	errorLeads     = 8
	errorSamples   = 48
)

// Window is one series as it stood at one time. It keeps its memory from one
// use to the next.
type Window struct {
	// y holds the values by age, less the latest one, so that their size costs
	// no digits. sums[a] totals the first a of them.
	y, sums     []float64
	last        float64
	least, most float64
	// mean is the long mean, on the scale of y.
	mean    float64
	seasons []season
	bases   []base
	// errors holds the simple forecasts' past errors at each lead whose bit is in measured.
	errors   [errorLeads]leadErrors
	measured uint
	// best is the simple forecast that has lately done best one step ahead.
	best       int
	volatility [volatilities]float64
	// zeros and repeats are the recent shares of values that were zero, and that
	// equalled the one before.
	zeros, repeats float32
	memory         struct {
		seasons [MaxSeasons]season
		bases   [maxBases]base
	}
}

// base holds the residuals of the values about the long mean or a profile.
type base struct {
	// residuals go by age, and have been found for the latest ages only.
	// sums[a] totals the first a of them.
	residuals, sums []float64
	// ages is how many values have a residual, and long the length of the
	// longest level.
	ages, long int
}

// Set makes the window that of values by age, none of them NaN. It overwrites
// the values, and uses them until the next call.
func (w *Window) Set(values []float64, seasons []Season) {
	w.y, w.measured = values, 0
	if len(values) == 0 {
		return
	}
	w.sums = slices.Grow(w.sums[:0], len(values)+1)[:len(values)+1]
	last, least, most := values[0], 0.0, 0.0
	limit := glitchLimit(values)
	if wild := w.center(last, limit); wild > 0 && wild <= maxGlitches {
		w.dropGlitches(limit)
	}
	for _, v := range values[:min(len(values), errorSamples)] {
		if v < least {
			least = v
		} else if v > most {
			most = v
		}
	}
	w.sums[0], w.last, w.least, w.most = 0, last, last+least, last+most
	w.mean = w.meanOf(0, meanSteps)
	w.seasons, w.bases = w.memory.seasons[:len(seasons)], w.memory.bases[:1+profiles*len(seasons)]
	w.bases[0].reset(len(values), longLevel)
	for k, season := range seasons {
		s := &w.seasons[k]
		s.set(season, seasons[:k], w.y)
		for p := range profiles {
			w.bases[1+profiles*k+p].reset(s.ages(len(values)), min(season.Steps(), longLevel))
		}
	}
	w.measureVolatility()
	w.measureShares()
	w.best = w.errorsAt(0).best(len(w.bases))
}

const (
	// A glitch lies glitchRanges times further from the latest value than nearly all
	// of glitchSamples others do. More than maxGlitches are part of the series.
	glitchRanges  = 30
	glitchSamples = 32
	maxGlitches   = 2
)

// center takes a value off all of them, and totals them. It counts those that are
// then beyond a limit.
func (w *Window) center(by, limit float64) (beyond int) {
	sum, sums := 0.0, w.sums[1:][:len(w.y)]
	values := w.y[:len(sums)]
	for age, v := range values {
		v -= by
		sum += v
		if values[age], sums[age] = v, sum; v > limit || v < -limit {
			beyond++
		}
	}
	return beyond
}

// glitchLimit is how far from the latest value another may lie without being wild.
func glitchLimit(values []float64) float64 {
	var farthest [maxGlitches + 1]float64 // falling
	for k := 0; k < glitchSamples && len(values) >= glitchSamples; k++ {
		d := math.Abs(values[k*len(values)/glitchSamples] - values[0])
		for j := range farthest {
			if d > farthest[j] {
				farthest[j], d = d, farthest[j]
			}
		}
	}
	return cmp.Or(glitchRanges*farthest[maxGlitches], math.Inf(1))
}

// dropGlitches replaces each lone wild value, such as a sensor's error code, by the one
// after it. It would otherwise sway the means and the volatilities for as long as
// it stayed in the window.
func (w *Window) dropGlitches(limit float64) {
	for age, v := range w.y {
		if math.Abs(v) > limit {
			w.y[age] = w.y[age-1]
		}
	}
	w.center(0, limit)
}

// Len is the number of values.
func (w *Window) Len() int { return len(w.y) }

// Range returns the least and the greatest of the latest few dozen values.
func (w *Window) Range() (least, most float64) { return w.least, w.most }

// meanOf returns the mean of so many values from an age on, or of as many as
// there are. There must be one.
func (w *Window) meanOf(from, count int) float64 {
	to := min(from+count, len(w.y))
	return (w.sums[to] - w.sums[from]) / float64(to-from)
}

func (b *base) reset(ages, long int) {
	b.residuals, b.sums, b.ages, b.long = b.residuals[:0], append(b.sums[:0], 0), ages, long
}

// grow makes room for the residuals of so many ages.
func (b *base) grow(ages int) {
	b.residuals = slices.Grow(b.residuals, ages-len(b.residuals))[:ages]
	b.sums = slices.Grow(b.sums, ages+1-len(b.sums))[:ages+1]
}

// accumulate totals the residuals from an age on.
func (b *base) accumulate(from int) {
	sum, sums := b.sums[from], b.sums[from+1:]
	for i, r := range b.residuals[from:][:len(sums)] {
		sum += r
		sums[i] = sum
	}
}

// level returns what the simple forecast of the given kind adds to the base, as
// of an age.
func (b *base) level(kind, age int) float64 {
	count := min([levels]int{0, 1, shortLevel, b.long}[kind], len(b.residuals)-age)
	if count <= 0 {
		return 0
	}
	return (b.sums[age+count] - b.sums[age]) / float64(count)
}

// extend finds the residuals of every base up to an age.
func (w *Window) extend(ages int) {
	b := &w.bases[0]
	if from, to := len(b.residuals), min(ages, b.ages); from < to {
		b.grow(to)
		copy(b.residuals[from:], w.y[from:])
		floats.AddConst(-w.mean, b.residuals[from:])
		b.accumulate(from)
	}
	for k := range w.seasons {
		w.seasons[k].extend(w, w.bases[1+profiles*k:][:profiles], ages)
	}
}

// leadErrors holds mean absolute errors at one lead.
type leadErrors struct {
	// simple has those of the simple forecasts over the latest values. It is
	// infinite for one that has no record.
	simple [maxBases * levels]float64
	// change is that of the last value, over the whole window.
	change float64
}

func (e *leadErrors) best(bases int) (best int) {
	for j, err := range e.simple[:bases*levels] {
		if err < e.simple[best] {
			best = j
		}
	}
	return best
}

// errorsAt returns the errors at a lead of 2^k steps.
func (w *Window) errorsAt(k int) *leadErrors {
	e := &w.errors[k]
	if w.measured&(1<<k) != 0 {
		return e
	}
	w.measured |= 1 << k
	lead := 1 << k
	span := min(max(errorSpanLeads*lead, errorSamples), maxErrorSpan)
	w.extend(span + lead + longLevel)
	for j := range w.bases {
		w.bases[j].measure(e.simple[j*levels:][:levels], lead, span)
	}
	if len(w.y) == 1 {
		clear(e.simple[:levels])
	}
	lag := min(lead, len(w.y)/2)
	e.change = w.meanChange(lag) * math.Sqrt(float64(lead)/float64(max(lag, 1)))
	return e
}

// measure sets the errors that the base's forecasts made over a span of the
// latest values. A history shorter than the lead is measured at a shorter one,
// and its errors are taken to grow as those of a random walk do.
func (b *base) measure(errors []float64, lead, span int) {
	n := len(b.residuals)
	lag := min(lead, n/2)
	if lag == 0 {
		for kind := range errors {
			errors[kind] = math.Inf(1)
		}
		return
	}
	var plain, last, short, long, count float64
	r, sums := b.residuals, b.sums
	// An odd stride meets every phase of an even season.
	stride, end, age := min(span, n-lag)/errorSamples|1, min(span, n-lag), 0
	perLong := 1 / float64(b.long)
	for whole := min(end, n-lag-max(b.long, shortLevel)); age < whole; age += stride {
		v, from := r[age], age+lag
		plain += math.Abs(v)
		last += math.Abs(v - r[from])
		short += math.Abs(v - (sums[from+shortLevel]-sums[from])*(1.0/shortLevel))
		long += math.Abs(v - (sums[from+b.long]-sums[from])*perLong)
		count++
	}
	for ; age < end; age += stride {
		v, from := r[age], age+lag
		plain += math.Abs(v)
		last += math.Abs(v - r[from])
		short += math.Abs(v - b.level(2, from))
		long += math.Abs(v - b.level(3, from))
		count++
	}
	// A short record flatters, so it counts as if its errors were larger.
	factor := (1 + 1/count) / count * math.Sqrt(float64(lead)/float64(lag))
	errors[0], errors[1], errors[2], errors[3] = plain*factor, last*factor, short*factor, long*factor
}

// meanChange returns the mean size of the change over a lag, from a sample of
// the whole window.
func (w *Window) meanChange(lag int) float64 {
	var sum, count float64
	n := min(len(w.y)-lag, 4*meanSteps)
	for age, stride := 0, n/(2*errorSamples)|1; age < n; age += stride {
		sum, count = sum+math.Abs(w.y[age]-w.y[age+lag]), count+1
	}
	return sum / max(count, 1)
}

// surprise is the one-step error that the best simple forecast made at an age.
func (w *Window) surprise(age int) float64 {
	b := &w.bases[w.best/levels]
	if age+1 >= len(b.residuals) {
		return 0
	}
	return b.residuals[age] - b.level(w.best%levels, age+1)
}

// Surprises fills dst with the latest one-step errors by age, each divided by
// the size of the errors before it. Ages beyond the window get 0.
func (w *Window) Surprises(dst []float64) {
	const (
		rate = 0.06 // a step: the decay that RiskMetrics gives a daily variance
		most = 4    // standard deviations
	)
	clear(dst)
	if len(w.y) == 0 {
		return
	}
	w.extend(len(dst) + 1 + longLevel)
	variance, weight := 0.0, 0.0
	for age := min(len(dst), len(w.y)) - 1; age >= 0; age-- {
		e := w.surprise(age)
		if variance > 0 {
			dst[age] = min(max(e*math.Sqrt(weight/variance), -most), most)
		}
		variance, weight = (1-rate)*variance+e*e, (1-rate)*weight+1
	}
}
