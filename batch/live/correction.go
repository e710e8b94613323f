// Package live defines the correction that keeps a served model right between
// refits, and applies it to an answer. Package online estimates it.
//
// A correction first moves and stretches a target's distribution on the
// model's working scale. It then reshapes it: with F and f the moved cdf and
// density, the corrected density is f(y)·w(F(y)), where w is a density on
// (0, 1).
package live

import (
	"errors"
	"math"
	"time"
)

// Correction adjusts the answers of one model version. It is never changed
// once made, and may be shared. A nil Correction changes nothing.
type Correction struct {
	// ID is the number of rows that the model had accepted when the
	// correction was made.
	ID int64 `json:"id" msgpack:"id"`
	// Version is the model version that it corrects. It suits no other.
	Version uint64 `json:"version" msgpack:"version"`
	// At is when the last row behind it arrived, in Unix nanoseconds.
	At int64 `json:"at" msgpack:"at"`
	// HalfLife sets the fading when no rows arrive: the correction holds for
	// this long after At, and then halves this often. Zero means no fading.
	HalfLife time.Duration `json:"half_life" msgpack:"half_life"`
	// Margins has one entry a target.
	Margins []Margin `json:"margins" msgpack:"margins"`
}

// Margin is the correction of one target. The zero Margin changes nothing.
type Margin struct {
	// Shift moves the distribution, in units of its spread.
	Shift float64 `json:"shift" msgpack:"shift"`
	// LogScale is the logarithm of the factor that stretches it.
	LogScale float64 `json:"log_scale" msgpack:"log_scale"`
	// Shape reweights its probability levels.
	Shape Shape `json:"shape" msgpack:"shape"`
}

// The largest Shift and LogScale, in absolute value, of a valid correction.
const (
	MaxShift    = 1e6
	MaxLogScale = 7
)

// fadedOut is the number of half-lives after which nothing is left.
const fadedOut = 10

// Strength is the share of the correction that is left at the given time,
// from 1 down to 0.
func (c *Correction) Strength(now time.Time) float64 {
	if c == nil {
		return 0
	}
	if c.HalfLife <= 0 {
		return 1
	}
	halvings := float64(now.Sub(time.Unix(0, c.At)))/float64(c.HalfLife) - 1
	if halvings > fadedOut {
		return 0
	}
	return math.Exp2(-max(halvings, 0))
}

// Target returns the correction of target k.
func (c *Correction) Target(k int) Margin {
	if c == nil || k >= len(c.Margins) {
		return Margin{}
	}
	return c.Margins[k]
}

// Margin returns the correction of target k as it stands at the given time.
func (c *Correction) Margin(k int, now time.Time) Margin {
	if c == nil || k >= len(c.Margins) {
		return Margin{}
	}
	return c.Margins[k].Faded(c.Strength(now))
}

// Faded returns the given share of the correction.
func (m Margin) Faded(strength float64) Margin {
	return Margin{Shift: strength * m.Shift, LogScale: strength * m.LogScale, Shape: m.Shape.Scaled(strength)}
}

// Bounded returns m with its shift and scale brought within their limits.
func (m Margin) Bounded() Margin {
	m.Shift, m.LogScale = min(max(m.Shift, -MaxShift), MaxShift), min(max(m.LogScale, -MaxLogScale), MaxLogScale)
	return m
}

// Validate checks a correction that came from outside the process.
func (c *Correction) Validate() error {
	for _, m := range c.Margins {
		if !(math.Abs(m.Shift) <= MaxShift && math.Abs(m.LogScale) <= MaxLogScale) {
			return errors.New("the correction's shift or scale is out of range")
		}
		if !m.Shape.valid() {
			return errors.New("the correction's shape is not a density")
		}
	}
	return nil
}
