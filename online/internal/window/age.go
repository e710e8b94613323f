package window

import (
	"math"
	"slices"
)

// Age finds where a window by event time ends: at the latest time that can be
// believed, so that neither a late row nor a wild timestamp moves it. It is its
// own stored form. All times are in Unix milliseconds.
type Age struct {
	// End is that time, once Known is set.
	End   float64 `json:"end"`
	Known bool    `json:"known"`
	// Step is a running mean of the gaps by which End has advanced.
	Step float64 `json:"step"`
	// Ahead holds the times beyond End that are not yet believed, and Behind
	// counts the other rows that have come since the first of them.
	Ahead  []float64 `json:"ahead"`
	Behind int       `json:"behind"`
}

// AgeRule says when a jump in time is believed.
type AgeRule struct {
	// Length is that of the window.
	Length float64
	// Support is how many rows it takes to believe a jump past the whole window.
	Support int
	// Latest is the latest time that a row can really have, or 0 if that is unknown.
	Latest float64
}

const (
	// strays is how many rows it takes to believe a smaller jump, or the first time.
	strays = 8
	// A gap is a jump if it is over one jumpParts-th of the window, and over
	// jumpSteps of the stream's usual steps.
	jumpParts = 20
	jumpSteps = 100
	// stepRate is the weight of the newest gap in Step.
	stepRate = 0.1
)

// Add takes the times of some rows, in order of arrival.
func (a *Age) Add(times []float64, r AgeRule) {
	future := func(at float64) bool { return r.Latest != 0 && at > r.Latest }
	for _, at := range times {
		if a.Known && future(a.End) && math.Abs(r.Latest-Tolerance-at) < Tolerance {
			*a = Age{} // the rows so far came from a clock that was wrong
		}
		if !a.Known || at > a.End {
			a.Ahead = append(a.Ahead, at)
		} else {
			a.Behind++
		}
	}
	if !a.Known && len(a.Ahead) >= strays {
		a.End, a.Known = median(a.Ahead), true
	}
	if !a.Known {
		return
	}
	slices.Sort(a.Ahead)
	for ; len(a.Ahead) > 0; a.Ahead = a.Ahead[1:] {
		next, beyond := a.Ahead[0], len(a.Ahead)
		gap := next - a.End
		if gap <= 0 {
			continue
		}
		if gap > r.Length && (beyond < r.Support || beyond < a.Behind || median(times[max(len(times)-r.Support, 0):]) < next) ||
			gap > max(r.Length/jumpParts, jumpSteps*a.Step) && (beyond < strays || future(next) && !future(a.End) && a.Step > 0) {
			break
		}
		a.End, a.Step = next, a.Step+stepRate*(min(gap, r.Length)-a.Step)
	}
	if len(a.Ahead) == 0 || a.Behind > max(len(a.Ahead), strays) { // the stream has gone on without them
		a.Ahead, a.Behind = nil, 0
	}
	a.Ahead = slices.Clone(a.Ahead[:min(len(a.Ahead), max(r.Support, strays))])
}

// median is the lower one, and NaN for no times.
func median(times []float64) float64 {
	if len(times) == 0 {
		return math.NaN()
	}
	return slices.Sorted(slices.Values(times))[(len(times)-1)/2]
}
