package drift_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ogive-project/ogive/online/internal/drift"
)

// watch adds rows from..to, and returns the first change with its row.
func watch(m *drift.Margin, from, to int64, draw func() float64) (*drift.Change, int64) {
	for row := from; row <= to; row++ {
		z := draw()
		if c := m.Add(row, distuv.UnitNormal.CDF(z), z, 1); c != nil {
			return c, row
		}
	}
	return nil, 0
}

func TestAChangeIsNamedInTime(t *testing.T) {
	for _, c := range []struct {
		name, what string
		within     int64
		draw       func(z float64) float64
	}{
		{"a step up", drift.Level, 60, func(z float64) float64 { return z + 3 }},
		{"a small step down", drift.Level, 100, func(z float64) float64 { return z - 1 }},
		{"double the spread", drift.Spread, 100, func(z float64) float64 { return 2 * z }},
		{"half the spread", drift.Spread, 100, func(z float64) float64 { return z / 2 }},
		{"two modes", drift.Shape, 200, func(z float64) float64 { return math.Copysign(0.8, z) + 0.15*z }},
	} {
		for seed := range uint64(20) {
			rng, m := rand.New(rand.NewPCG(seed, 1)), new(drift.Margin)
			watch(m, 1, 500, rng.NormFloat64)
			found, _ := watch(m, 501, 500+c.within, func() float64 { return c.draw(rng.NormFloat64()) })
			if found == nil || found.What != c.what || found.Since < 470 || found.Since > 540 {
				t.Errorf("%s at row 501, seed %d: found %+v", c.name, seed, found)
			}
		}
	}
}

func TestSteadyRowsRaiseNothing(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	if c, row := watch(new(drift.Margin), 1, 1_000_000, rng.NormFloat64); c != nil {
		t.Errorf("%+v at row %d", c, row)
	}
}

func TestAnEffectBelowTheAllowanceNeverBuildsUp(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	if c, row := watch(new(drift.Margin), 1, 100_000, func() float64 { return 0.1 + 1.03*rng.NormFloat64() }); c != nil {
		t.Errorf("%+v at row %d", c, row)
	}
}

func TestDependenceIsWatched(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var pair drift.Pair
	const change = 100_000
	for row := int64(1); row < change+250; row++ {
		first, second := rng.NormFloat64(), rng.NormFloat64()
		if row > change {
			second = -0.6*first + 0.8*second
		}
		if c := pair.Add(row, first, second, 1); c != nil {
			if row <= change || c.What != drift.Dependence || math.Abs(c.Mean+0.6) > 0.2 {
				t.Errorf("%+v at row %d", c, row)
			}
			return
		}
	}
	t.Error("a correlation of −0.6 went unnoticed")
}

func ExampleMargin() {
	var m drift.Margin
	for row := int64(1); ; row++ {
		z := distuv.UnitNormal.Quantile(math.Mod(float64(row)*math.Phi, 1))
		if row > 1000 {
			z += 3
		}
		if c := m.Add(row, distuv.UnitNormal.CDF(z), z, 1); c != nil {
			fmt.Printf("the %s has moved by %.0f, seen at row %d\n", c.What, c.Mean, row)
			return
		}
	}
	// Output: the level has moved by 3, seen at row 1046
}
