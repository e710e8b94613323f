package history

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

func newYork(t *testing.T) *time.Location {
	t.Helper()
	return schemas.Spec{TimeZone: "America/New_York"}.Zone()
}

func clockOf(t *testing.T, step schemas.Step) Clock {
	t.Helper()
	spacing, err := step.Spacing()
	if err != nil || spacing.Step() != step {
		t.Fatalf("%q is read as %q: %v", step, spacing.Step(), err)
	}
	return Clock{spacing, newYork(t)}
}

func TestStepsFollowTheCalendar(t *testing.T) {
	for _, c := range []struct {
		step     schemas.Step
		from, to string
		steps    int
	}{
		{"1h", "2024-03-10T01:00:00-05:00", "2024-03-10T03:00:00-04:00", 1},
		{"1d", "2024-03-09T09:00:00-05:00", "2024-03-11T09:00:00-04:00", 2},
		{"1bd", "2024-03-08T00:00:00-05:00", "2024-03-11T00:00:00-04:00", 1},
		{"1bd", "1969-12-31T16:00:00-05:00", "1969-12-19T16:00:00-05:00", -8},
		{"1mo", "2024-02-29T00:00:00-05:00", "2024-03-31T00:00:00-04:00", 1},
		{"1mo", "2024-01-30T00:00:00-05:00", "2024-02-29T00:00:00-05:00", 1},
		{"1q", "2024-01-01T00:00:00-05:00", "2022-10-01T00:00:00-04:00", -5},
	} {
		clock := clockOf(t, c.step)
		from, _ := time.Parse(time.RFC3339, c.from)
		to := clock.Add(from, c.steps)
		if steps := clock.Steps(from.UnixMicro(), to.UnixMicro()); to.Format(time.RFC3339) != c.to || steps != c.steps {
			t.Errorf("%d steps of %s from %s lead to %v, which is %d away", c.steps, c.step, c.from, to, steps)
		}
	}
}

func TestStepIsFound(t *testing.T) {
	start, rng := time.Date(2021, 1, 4, 0, 0, 0, 0, newYork(t)), rand.New(rand.NewPCG(1, 1))
	find := func(times []int64) schemas.Step {
		y := make([]float64, len(times))
		return FindSpacing(Rows{Times: times, Entity: make([]int32, len(times)), Entities: 1, Y: y}, start.Location()).Step.Step()
	}
	for _, step := range []schemas.Step{"10s", "5m", "1h", "1d", "1bd", "1w", "4w", "1mo", "1q", "1y"} {
		var times []int64
		for i := range 200 {
			if at := clockOf(t, step).Add(start, i).UnixMicro(); rng.IntN(8) > 0 {
				times = append(times, at+rng.Int64N(500_000))
			}
		}
		if got := find(times); got != step {
			t.Errorf("with gaps and jitter, %s is taken for %q", step, got)
		}
	}
	random := []int64{0}
	for i := range 200 {
		random = append(random, random[i]+int64(60e6*rng.ExpFloat64()))
	}
	if got := find(random); got != "" {
		t.Errorf("arrivals at random have the step %s", got)
	}
}

func TestGridKeepsThePhaseOverGaps(t *testing.T) {
	s, clock := NewSeries(1), clockOf(t, "1d")
	for _, day := range []int{703, 0, 1, 2, 701, 701} {
		s.Add(clock.Add(time.Unix(0, 0), day).UnixMicro(), []float64{float64(day + s.Len())}, false)
	}
	var g Grid
	g.Set(clock, s, s.Len(), 100, []int{7})
	// Of the gap of 698 days, 99 weeks are cut out. The two rows of day 701 are averaged.
	if got := fmt.Sprint(g.Values(nil, 0, 100, nil)); got != "[703 NaN 705.5 NaN NaN NaN NaN NaN 5 3 1]" {
		t.Errorf("the values by age are %s", got)
	}
}

func TestABackwardClockKeepsTheDatesOverDaylightSaving(t *testing.T) {
	clock := clockOf(t, "1h")
	wall, last := clock.Backward(), time.Date(2025, 1, 1, 0, 30, 0, 0, time.UTC).UnixMicro()
	for at := last; at > last-Year; at -= Hour {
		if got, want := wall.Date(at), clock.Date(at); got != want {
			t.Fatalf("%v is on day %d, want %d", clock.Time(at), got, want)
		}
	}
}
