package main

import (
	"math"
	"testing"
)

func TestTheBenchmarksScore(t *testing.T) {
	windows := []labelledWindow{{1001, 1100}, {3001, 3100}}
	for _, c := range []struct {
		name   string
		alarms []int
		want   float64
	}{
		{"no alarms", nil, 0},
		{"one in probation", []int{750}, 0},
		{"each window at once, and again later", []int{1001, 1050, 3001}, 100},
		{"one window halfway", []int{1051}, 25 + 25*math.Tanh(1.25)/math.Tanh(2.5)},
		{"false alarms before any window, and long after one", []int{800, 2000}, -5.5},
		{"a false alarm a window's length after it", []int{1199}, -2.75 * math.Tanh(2.5)},
	} {
		var s nabScore
		if s.add(c.alarms, windows, 10_000); math.Abs(s.score()-c.want) > 1e-9 {
			t.Errorf("%s: scored %v, want %v", c.name, s.score(), c.want)
		}
	}
}
