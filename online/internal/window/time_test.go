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
		"a time a week ahead":      {slices.Concat(steady, hours(1170, 1)), 999},
		"a past run of wild times": {slices.Concat(hours(0, 700), hours(900_000, 300), hours(700, 300)), 999},
		"a short silence":          {slices.Concat(steady, hours(1050, 1)), 1050},
		"the first rows after it":  {slices.Concat(steady, hours(9000, 199)), 999},
		"a long silence":           {slices.Concat(steady, hours(9000, 200)), 9199},
	} {
		from, to := window.Age{Length: 500 * time.Hour, Support: 200}.Span(c.times)
		if to != c.end*hour || to-from != 500*hour {
			t.Errorf("%s: hours %v to %v, want an end at %v", name, from/hour, to/hour, c.end)
		}
	}
}

func TestLateRowsArePlacedWhereTheyBelong(t *testing.T) {
	places := window.Places(slices.Concat(hours(0, 2000), []float64{600 * hour, -hour, 1990 * hour, 1e6 * hour}, hours(2000, 600)))
	for i, place := range places {
		want := i
		switch i {
		case 2000:
			want = 512 // the start of the block that passed hour 600
		case 2001:
			want = 0
		}
		if place != want {
			t.Errorf("row %d is placed at %d, want %d", i, place, want)
		}
	}
}

func TestTheClockFollowsAStreamThatGoesBack(t *testing.T) {
	var clock window.Clock
	late := 0
	for _, at := range slices.Concat(hours(1e6, 600), hours(0, 5000)) {
		if clock.Late(at) {
			late++
		}
	}
	if late != 2000 {
		t.Errorf("%d rows were late, want 2000", late)
	}
}
