package correct_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/live"
	"github.com/ogive-project/ogive/online/internal/correct"
)

// delayedCoverage is that of the 90% interval when outcomes come 100 rows late.
func delayedCoverage(rows int, draw func(row int) float64) float64 {
	const delay = 100
	var (
		model   dist.Normal
		covered float64
	)
	c := correct.New(1)
	for row := range int64(rows) {
		round, y := c.Begin(row-delay), draw(int(row))
		if d := new(live.Corrected).Apply(&model, round.Next("").Target(0)); math.Abs(d.CDF(y)-0.5) <= 0.45 {
			covered++
		}
		round.Learn(row+1, 0, &model, y, model.CDF(y), true)
		round.End(row+1, delay)
	}
	return covered / float64(rows)
}

func TestDelayedOutcomesAreCoveredWhetherSteadyOrInSpells(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	if got := delayedCoverage(60_000, func(int) float64 { return rng.NormFloat64() }); math.Abs(got-0.9) > 0.01 {
		t.Errorf("steady rows are covered %.3f of the time", got)
	}
	// No correction can foresee these spells, which alone take 6% of the rows.
	spells := func(row int) float64 {
		if row%700 < 42 {
			return rng.NormFloat64() - 6
		}
		return rng.NormFloat64()
	}
	if got := delayedCoverage(20_000, spells); got < 0.89 {
		t.Errorf("rows with spells are covered %.3f of the time", got)
	}
}
