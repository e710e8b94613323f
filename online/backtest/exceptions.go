package backtest

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ogive-project/ogive/schemas"
)

// The traffic lights of the Basel Committee's framework for backtesting (1996).
const (
	baselShare = 0.01
	baselRows  = 250
	// A zone begins where the binomial probability of no more exceptions than
	// were seen reaches its level: at 5 and at 10 exceptions in 250 rows.
	baselYellow = 0.95
	baselRed    = 0.9999
)

// exceptions follows the rows that fall beyond one quantile of one target.
type exceptions struct {
	level       float64
	rows, count int
	// transitions counts each entity's consecutive rows, by whether the first and
	// the second was an exception. previous holds each entity's last.
	transitions [2][2]float64
	previous    map[string]int
	// recent holds the latest rows, each at its number modulo the length.
	recent [baselRows]int
}

// add takes in a row by its randomised PIT, so that a point mass at the
// quantile leaves the expected share of exceptions as it is.
func (e *exceptions) add(key string, pit float64) {
	hit := 0
	if e.level <= 0.5 && pit < e.level || e.level > 0.5 && pit > e.level {
		hit = 1
	}
	if before, seen := e.previous[key]; seen {
		e.transitions[before][hit]++
	} else if e.previous == nil {
		e.previous = make(map[string]int)
	}
	e.previous[key], e.recent[e.rows%baselRows] = hit, hit
	e.rows++
	e.count += hit
}

// test gives the likelihood ratio tests of Kupiec (1995) and Christoffersen (1998).
func (e *exceptions) test() schemas.QuantileTest {
	share, t := min(e.level, 1-e.level), e.transitions
	hits, misses := float64(e.count), float64(e.rows-e.count)
	frequency := 2 * (bestLikelihood(misses, hits) - likelihood(misses, hits, share))
	clustering := 2 * (bestLikelihood(t[0][0], t[0][1]) + bestLikelihood(t[1][0], t[1][1]) - bestLikelihood(t[0][0]+t[1][0], t[0][1]+t[1][1]))
	pValue := func(ratio, freedom float64) float64 { return distuv.ChiSquared{K: freedom}.Survival(max(ratio, 0)) }
	result := schemas.QuantileTest{
		Level: e.level, Rows: e.rows, Exceptions: e.count, Expected: share * float64(e.rows),
		KupiecP: pValue(frequency, 1), IndependenceP: pValue(clustering, 1), ChristoffersenP: pValue(frequency+clustering, 2),
	}
	if math.Abs(share-baselShare) < 1e-12 && e.rows > 0 {
		result.Basel = e.baselZone()
	}
	return result
}

func (e *exceptions) baselZone() *schemas.BaselZone {
	b := &schemas.BaselZone{Zone: "green", Rows: min(e.rows, baselRows)}
	for _, hit := range e.recent {
		b.Exceptions += hit
	}
	switch p := (distuv.Binomial{N: float64(b.Rows), P: baselShare}).CDF(float64(b.Exceptions)); {
	case b.Exceptions == 0: // which is likelier than baselYellow in a handful of rows
	case p >= baselRed:
		b.Zone = "red"
	case p >= baselYellow:
		b.Zone = "yellow"
	}
	return b
}

// likelihood is the log probability of a run of misses and hits, each a hit with chance p.
func likelihood(misses, hits, p float64) (sum float64) {
	if hits > 0 {
		sum += hits * math.Log(p)
	}
	if misses > 0 {
		sum += misses * math.Log1p(-p)
	}
	return sum
}

func bestLikelihood(misses, hits float64) float64 {
	return likelihood(misses, hits, hits/(misses+hits))
}
