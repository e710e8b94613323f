// Package incident finds the surprising rows of one entity's target, and groups
// them into incidents.
//
// A [Watch] belongs to one entity. A [Threshold] is shared by all of them, and
// is tuned so that ordinary rows open incidents at the tolerated rate even
// where the model's tails are a little off. The zero values are ready. They are
// stored in checkpoints, some as arrays, so the order of fields is part of that
// format.
package incident

import (
	"math"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/schemas"
)

// Rule says what to watch.
type Rule struct {
	// Tail is "upper", "lower" or "both".
	Tail string
	// Rate is the share of ordinary rows that may open an incident.
	Rate float64
	// ByValue says that the entity's level is its value. Otherwise it is the
	// model's residual, which is better where features explain the value, but
	// follows a fault if the model has history.
	ByValue bool
	// Features says that the model has inputs besides the key and the time.
	Features bool
}

// Row is a value and what was predicted for it.
type Row struct {
	// Version is that of the model that predicted it.
	Version uint64
	Value   float64
	// Predicted has the live correction, and Model is the same without it.
	Predicted dist.Distribution
	Model     dist.Movable
	// PIT is the value's randomised level under Predicted.
	PIT float64
	// Late says that newer rows have come before it.
	Late bool
}

// A Tail is a side of a distribution.
type Tail uint8

// The tails.
const (
	Lower Tail = iota
	Upper
)

// TailOf returns the side on which a value with the given level lies.
func TailOf(level float64) Tail {
	if level > 0.5 {
		return Upper
	}
	return Lower
}

func (t Tail) String() string { return [...]string{"lower", "upper"}[t&1] }

func (t Tail) sign() float64 { return float64(2*int(t) - 1) }

// Probability is P(Y ≥ y) for the upper tail, and P(Y ≤ y) for the lower.
func (t Tail) Probability(d dist.Distribution, y float64) float64 {
	if t == Upper {
		return d.Survival(y) + d.Mass(y)
	}
	return d.CDF(y)
}

// NormalScore is the standard normal quantile at u, kept within about ±7.
func NormalScore(u float64) float64 {
	if math.IsNaN(u) {
		return 0
	}
	return math.Sqrt2 * math.Erfinv(2*min(max(u, 1e-12), 1-1e-12)-1)
}

// MedianAndSD returns the median of d, and the sd of a normal law with the same
// central 68%, which outliers do not sway. Where one point holds all of that, it
// goes by the central 99.7%.
func MedianAndSD(d dist.Distribution) (median, sd float64) {
	if sd = (d.Quantile(0.8413) - d.Quantile(0.1587)) / 2; !(sd > 0) {
		sd = (d.Quantile(0.99865) - d.Quantile(0.00135)) / 6
	}
	median = d.Quantile(0.5)
	return median, max(sd, 1e-12*math.Abs(median), math.SmallestNonzeroFloat32)
}

func (r Rule) watches(t Tail) bool { return r.Tail == "both" || r.Tail == t.String() }

func (r Rule) tailRate() float64 {
	if r.Tail == "both" {
		return r.Rate / 2
	}
	return r.Rate
}

// maxQuietRows ordinary rows of its entity resolve an incident.
const maxQuietRows = 20

// quietRows is fewer at a high rate, so that at most a fifth of chance
// surprises share an incident.
func (r Rule) quietRows() int { return int(min(max(0.2/r.Rate, 1), maxQuietRows)) }

const (
	// A threshold stays above this share of the tolerated rate.
	tightest = 1.0 / 30
	// It stays below this multiple of it, so a model with tails that are far too
	// wide raises fewer alerts, and not meaningless ones.
	loosest = 8
	// maxMargin keeps a fault of a whole fleet from blinding the watches to shifts.
	maxMargin = 10
	// tuningMemory is how many expected alerts the tuning remembers. It holds
	// the threshold's own noise to about 15%.
	tuningMemory = 40
)

// Threshold is the tail probability at which a value is surprising.
type Threshold struct {
	// Slack is, by tail, the log of the threshold over the tolerated rate.
	Slack [2]float64 `json:"slack"`
	// Expected is how many false alarms each tail should have had so far.
	Expected float64 `json:"expected"`
	// Margin, 0 or more, widens the range that an entity's levels must leave.
	Margin float64 `json:"margin"`
}

func (t *Threshold) at(r Rule, tail Tail) float64 {
	return min(r.tailRate()*math.Exp(t.Slack[tail]), 0.4)
}

// exceeded reports whether a tail probability is within the threshold.
func (t *Threshold) exceeded(r Rule, tail Tail, p float64) bool {
	return p <= loosest*r.tailRate() && r.watches(tail) && p <= t.at(r, tail)
}

// tune is a step of stochastic approximation (Robbins and Monro) towards the
// tolerated rate, after a row that did or did not raise an alarm. Alarms for a
// shift count towards that rate, and towards their own share of it.
func (t *Threshold) tune(r Rule, tail Tail, alarm, shift bool) {
	t.Expected = min(t.Expected+r.tailRate(), tuningMemory)
	step := 2 / (4 + t.Expected)
	if t.Margin = max(t.Margin-step*shiftShare*r.Rate, 0); shift {
		t.Margin = min(t.Margin+step, maxMargin)
	}
	if alarm {
		t.Slack[tail] -= step
	}
	for k := range t.Slack {
		if r.watches(Tail(k)) {
			t.Slack[k] = min(max(t.Slack[k]+step*r.tailRate(), leastSlack), mostSlack)
		}
	}
}

var leastSlack, mostSlack = math.Log(tightest), math.Log(loosest)

// Fade keeps the given share of the tuning, for a model with other tails.
func (t *Threshold) Fade(share float64) {
	t.Expected *= share
	for k := range t.Slack {
		t.Slack[k] *= share
	}
}

// Range returns the values that are no surprise under d.
func (t *Threshold) Range(r Rule, d dist.Distribution) schemas.Interval {
	expected := schemas.Everything
	if r.watches(Lower) {
		expected.Lo = d.Quantile(t.at(r, Lower))
	}
	if r.watches(Upper) {
		expected.Hi = d.Quantile(min(1-t.at(r, Upper), 1-0x1p-53))
	}
	return expected
}
