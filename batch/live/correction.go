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
)

// Correction adjusts the answers of one model version. It is never changed
// once made, and may be shared. A nil Correction changes nothing.
type Correction struct {
	// ID is the number of rows that the model had accepted when the
	// correction was made.
	ID int64 `json:"id" msgpack:"id"`
	// Version is the model version that it corrects. It suits no other.
	Version uint64 `json:"version" msgpack:"version"`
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

// Target returns the correction of target k.
func (c *Correction) Target(k int) Margin {
	if c == nil || k >= len(c.Margins) {
		return Margin{}
	}
	return c.Margins[k]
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
