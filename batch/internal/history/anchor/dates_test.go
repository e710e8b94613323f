package anchor

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/ogive-project/ogive/batch/internal/history"
	"github.com/ogive-project/ogive/schemas"
)

func TestEaster(t *testing.T) {
	for year, want := range map[int]string{1954: "04-18", 1981: "04-19", 2008: "03-23", 2024: "03-31", 2038: "04-25"} {
		if got := easter(year).Format("01-02"); got != want {
			t.Errorf("Easter of %d is on %s, not %s", year, got, want)
		}
	}
}

func TestOnlyRealDatesAreFound(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	goodFriday := func(year int) int { return int(easter(year).Unix()/86400) - 2 }
	days := make([]DayEffect, 6*365)
	for i := range days {
		days[i] = DayEffect{i, 0.03 * rng.NormFloat64()}
	}
	if d := FindDates(days, 1); d != nil {
		t.Errorf("noise has the dates %+v", d)
	}
	for year := 1970; year < 1976; year++ {
		days[goodFriday(year)].Effect -= 0.3
	}
	d := FindDates(days, 1)
	if on, after := d.Factor(goodFriday(1990)), d.Factor(goodFriday(1990)+1); math.Abs(on-0.7) > 0.05 || after != 1 {
		t.Errorf("a later Good Friday has the factor %v, and the next day %v", on, after)
	}
}

func TestOnlyRealSeasonsAreFound(t *testing.T) {
	rng, hourly := rand.New(rand.NewPCG(1, 1)), history.Clock{Spacing: schemas.Spacing{Duration: time.Hour}, Zone: time.UTC}
	walk := 0.0
	for name, c := range map[string]struct {
		value func(age float64) float64
		want  []int
	}{
		"noise":          {func(float64) float64 { return 0 }, nil},
		"a random walk":  {func(float64) float64 { walk += rng.NormFloat64(); return walk }, nil},
		"a day on trend": {func(age float64) float64 { return age + 3*math.Sin(2*math.Pi*age/24) }, []int{24}},
		"a day and week": {func(age float64) float64 { return 3*math.Sin(2*math.Pi*age/24) + 4*float64(int(age)%168/120) }, []int{24, 168}},
		"a tide":         {func(age float64) float64 { return 5 * math.Sin(2*math.Pi*age/31) }, []int{31}},
	} {
		rng = rand.New(rand.NewPCG(1, 2))
		y := make([]float64, 2000)
		for age := range y {
			y[age] = c.value(float64(age)) + rng.NormFloat64()
		}
		var got []int
		for _, s := range FindSeasons([][]float64{y}, hourly, MaxReach) {
			got = append(got, s.Steps())
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s has the seasons %v", name, got)
		}
	}
}

func TestRememberedFactorsAreTheComputedOnes(t *testing.T) {
	d := &Dates{Rules: []int{ruleDate + 359, ruleEaster + easterDays, ruleMonthEnd}, Effects: []float64{-0.5, 0.2, 0.1}}
	for _, middle := range []int{firstDay, 0, 20_000, -firstDay} {
		for day := middle + 600; day > middle-600; day-- {
			if got, want := d.Factor(day), float64(d.computeFactor(day)); got != want {
				t.Fatalf("day %d has the factor %v, want %v", day, got, want)
			}
		}
	}
}
