package window_test

import (
	"slices"
	"testing"
	"time"

	"github.com/ogive-project/ogive/online/internal/window"
)

const hour = float64(time.Hour / time.Millisecond)

// hours returns the times of n rows, an hour apart.
func hours(first, n int) (times []float64) {
	for i := range n {
		times = append(times, float64(first+i)*hour)
	}
	return times
}

func TestTheWindowByAgeEndsAtATimeThatCanBeBelieved(t *testing.T) {
	steady := hours(0, 1000)
	for name, c := range map[string]struct {
		times []float64
		end   float64
	}{
		"rows in order":            {steady, 999},
		"late rows":                {slices.Concat(steady, hours(-5000, 300)), 999},
		"a wild time":              {slices.Concat(steady, hours(900_000, 1)), 999},
		"a wild first time":        {slices.Concat(hours(900_000, 1), steady), 999},
		"a time a week ahead":      {slices.Concat(steady, hours(1170, 1)), 999},
		"a past run of wild times": {slices.Concat(hours(0, 700), hours(900_000, 300), hours(700, 300)), 999},
		"a short silence":          {slices.Concat(steady, hours(1050, 1)), 1050},
		"the first rows after it":  {slices.Concat(steady, hours(9000, 199)), 999},
		"a long silence":           {slices.Concat(steady, hours(9000, 200)), 9199},
	} {
		for _, size := range []int{1, len(c.times)} {
			var age window.Age
			for part := range slices.Chunk(c.times, size) {
				age.Add(part, window.AgeRule{Length: 500 * hour, Support: 200, Latest: 20_000 * hour})
			}
			if age.End != c.end*hour {
				t.Errorf("%s, in messages of %d: it ends at hour %v, want %v", name, size, age.End/hour, c.end)
			}
		}
	}
}

func TestTheWindowByAgeRecoversFromAWrongClock(t *testing.T) {
	var age window.Age
	rule := window.AgeRule{Length: 500 * hour, Support: 200, Latest: 1000*hour + window.Tolerance}
	age.Add(hours(900_000, 300), rule)
	if age.Add(hours(990, 10), rule); age.End != 999*hour {
		t.Errorf("it ends at hour %v, want 999", age.End/hour)
	}
}

func TestABackfillIsLateUnlessTheStreamHasGoneBack(t *testing.T) {
	for name, c := range map[string]struct {
		apart float64 // the arrivals, in milliseconds
		want  int
	}{"a backfill": {1, 5000}, "a stream that has gone back": {10_000, 2000}} {
		var clock window.Clock
		late := 0
		for i, at := range slices.Concat(hours(100_000, 600), hours(0, 5000)) {
			if clock.Late(at, 200_000*hour+float64(i)*c.apart) {
				late++
			}
		}
		if late != c.want {
			t.Errorf("%s: %d rows were late, want %d", name, late, c.want)
		}
	}
}

func TestASlowEntityIsNotLateBecauseAFastOneIsAhead(t *testing.T) {
	var (
		clock window.Clock
		row   int64
	)
	send := func(key string, times []float64) (late int) {
		for _, at := range times {
			if row++; clock.LateFor(key, row, at, clock.Late(at, 0)) {
				late++
			}
		}
		return late
	}
	send("fast", hours(0, 1000))
	if slow, again := send("slow", hours(100, 200)), send("slow", hours(0, 50)); slow != 0 || again != 50 {
		t.Errorf("%d of its next rows were late, and %d of its old ones", slow, again)
	}
}
