package anchor

import "math"

// The volatilities are exponentially weighted deviations from the long mean, at
// each of volatilityRates. The first downsideRates of them are measured again on
// the values below the mean alone, as in the GJR-GARCH model of Glosten,
// Jagannathan and Runkle (1993).
var volatilityRates = [...]float64{0.25, 0.08, 0.025, 0.005}

const (
	downsideRates = 3
	volatilities  = len(volatilityRates) + downsideRates
)

// Ages are summed in blocks that end at blockEnds, and a block has one weight at
// each rate. That takes one pass over the values for all the rates.
var blockEnds = [...]int{1, 2, 3, 4, 6, 8, 11, 15, 20, 27, 36, 48, 64, 96, 144, 224, 352, meanSteps}

var blockWeights = func() (weights [len(blockEnds)][len(volatilityRates)]float64) {
	from := 0
	for b, to := range blockEnds {
		for k, rate := range volatilityRates {
			weights[b][k] = math.Pow(1-rate, float64(from+to-1)/2)
		}
		from = to
	}
	return weights
}()

func (w *Window) measureVolatility() {
	var squares [volatilities]float64
	var totals [len(volatilityRates)]float64
	from, mean := 0, w.mean
	for b, to := range blockEnds {
		if to = min(to, len(w.y)); to <= from {
			break
		}
		// The signed square is the square above the mean, less that below it.
		var square, signed float64
		for _, v := range w.y[from:to] {
			v -= mean
			square += v * v
			signed += v * math.Abs(v)
		}
		for k, weight := range &blockWeights[b] {
			totals[k] += weight * float64(to-from)
			squares[k] += weight * square
			if k < downsideRates {
				squares[len(totals)+k] += weight * max(square-signed, 0)
			}
		}
		from = to
	}
	for k, square := range squares {
		w.volatility[k] = math.Sqrt(square / totals[k%len(totals)])
	}
}
