package backtest

import "github.com/ogive-project/ogive/schemas"

// CheckQuantile tests the exceptions of the quantile at a level, as a backtest does
// for its own Levels, given the PITs of one series of outcomes in order of time.
func CheckQuantile(level float64, pits []float64) schemas.QuantileTest {
	e := &exceptions{level: level}
	for _, pit := range pits {
		e.add("", pit)
	}
	return e.test()
}
