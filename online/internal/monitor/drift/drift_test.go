package drift_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ogive-project/ogive/online/internal/monitor/drift"
)

// watch adds rows from..to of a standard normal model, and returns the first
// change with its row.
func watch(d *drift.Density, from, to int64, draw func() float64) (*drift.Change, int64) {
	for row := from; row <= to; row++ {
		y := draw()
		if c := d.Add(drift.Value{Row: row, Score: y, Distance: y}, distuv.UnitNormal.CDF(y), 1); c != nil {
			return c, row
		}
	}
	return nil, 0
}

func TestAChangeIsNamedAndMeasuredInTime(t *testing.T) {
	// The mean of 48 rows has a standard error of 0.14 sd, and their sd one of
	// 10%. Each tolerance is over three of those, with room for a few early rows.
	for _, c := range []struct {
		name, what      string
		within          int64
		size, tolerance float64
		draw            func(z float64) float64
	}{
		{"a step up", drift.Level, 60, 3, 0.7, func(z float64) float64 { return z + 3 }},
		{"a small step down", drift.Level, 100, -1, 0.6, func(z float64) float64 { return z - 1 }},
		{"a step of 20 sd", drift.Level, 60, 20, 0.6, func(z float64) float64 { return z + 20 }},
		{"a step of 500 sd", drift.Level, 60, -500, 0.6, func(z float64) float64 { return z - 500 }},
		{"double the spread", drift.Spread, 100, 2, 0.7, func(z float64) float64 { return 2 * z }},
		{"50 times the spread", drift.Spread, 100, 50, 18, func(z float64) float64 { return 50 * z }},
		{"half the spread", drift.Spread, 100, 0.5, 0.18, func(z float64) float64 { return z / 2 }},
		{"two modes", drift.Shape, 200, 0, 0, func(z float64) float64 { return math.Copysign(0.8, z) + 0.15*z }},
	} {
		for seed := range uint64(20) {
			rng, d := rand.New(rand.NewPCG(seed, 1)), new(drift.Density)
			watch(d, 1, 500, rng.NormFloat64)
			found, _ := watch(d, 501, 500+c.within, func() float64 { return c.draw(rng.NormFloat64()) })
			if found == nil || found.What != c.what || found.Since < 470 || found.Since > 540 || math.Abs(found.Size-c.size) > c.tolerance {
				t.Errorf("%s at row 501, seed %d: found %+v", c.name, seed, found)
			}
		}
	}
}

func TestSteadyRowsRaiseNothing(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	if c, row := watch(new(drift.Density), 1, 1_000_000, rng.NormFloat64); c != nil {
		t.Errorf("%+v at row %d", c, row)
	}
}

func TestAnEffectBelowTheAllowanceNeverBuildsUp(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	if c, row := watch(new(drift.Density), 1, 100_000, func() float64 { return 0.1 + 1.03*rng.NormFloat64() }); c != nil {
		t.Errorf("%+v at row %d", c, row)
	}
}

func TestABurstThatPassesIsNoDrift(t *testing.T) {
	for seed := range uint64(50) {
		rng, d := rand.New(rand.NewPCG(seed, 1)), new(drift.Density)
		length := 5 + int64(seed)*35/50
		watch(d, 1, 500, rng.NormFloat64)
		during, _ := watch(d, 501, 500+length, func() float64 { return 50 })
		if after, row := watch(d, 501+length, 1000, rng.NormFloat64); during != nil || after != nil {
			t.Errorf("a burst of %d rows gave %+v, and %+v at row %d", length, during, after, row)
		}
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
			if row <= change || c.What != drift.Dependence || math.Abs(c.Size+0.6) > 0.2 {
				t.Errorf("%+v at row %d", c, row)
			}
			return
		}
	}
	t.Error("a correlation of −0.6 went unnoticed")
}

func TestAStepIsFoundThoughTheModelFollowsIt(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var step drift.Step
	var found []drift.Change
	median := 0.0
	for row := int64(1); row <= 3000; row++ {
		y := rng.NormFloat64()
		if row%100 == 0 || row > 2010 { // spikes, and then a step
			y += 20
		}
		if c := step.Add(drift.Value{Row: row, Distance: y - median}, y, median, 1); c != nil {
			found = append(found, *c)
		}
		if row%100 != 0 {
			median += (y - median) / 4
		}
	}
	if len(found) != 1 || found[0].Since != 2011 || math.Abs(found[0].Size-20) > 1.5 {
		t.Errorf("found %+v", found)
	}
}

func ExampleMargin() {
	var m drift.Margin
	for row := int64(1); ; row++ {
		z := distuv.UnitNormal.Quantile(math.Mod(float64(row)*math.Phi, 1))
		if row > 1000 {
			z += 3
		}
		if c := m.Add(drift.Value{Row: row, Score: z, Distance: z}, 1); c != nil {
			fmt.Printf("the %s has moved by %.0f, seen at row %d\n", c.What, c.Size, row)
			return
		}
	}
	// Output: the level has moved by 3, seen at row 1047
}
