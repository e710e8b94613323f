// Package drift notices lasting changes in how rows fall under a model.
//
// Each kind of change has a bounded statistic of the row's normal score, and a
// cumulative sum (Page's CUSUM) of that statistic's excess over an allowance.
// The allowance states the smallest effect worth reporting; an effect below it
// never builds up, however many rows there are.
//
// The detectors' zero values are ready. They are stored in checkpoints as
// arrays, so the order of their fields is part of that format.
package drift

import "math"

// The things that can move.
const (
	Level      = "level"
	Spread     = "spread"
	Shape      = "shape"
	Dependence = "dependence"
)

// Change is a lasting effect.
type Change struct {
	What string `json:"what"`
	// Since is the number of the row at which it seems to have begun.
	Since int64 `json:"since"`
	// Size is the shift in sd, the factor of the spread, or the leftover
	// correlation. It is 0 for a change of shape.
	Size float64 `json:"size"`
}

// Rising tells the two directions of a change apart.
func (c Change) Rising() bool {
	if c.What == Spread {
		return c.Size > 1
	}
	return c.Size > 0
}

// Value is where one row fell.
type Value struct {
	Row int64
	// Score is the row's normal score. It cannot tell 20 sd from 500, so
	// Distance gives the row's true distance from the median, in sd.
	Score, Distance float64
}

const (
	// minRows is how long an effect must last to be a change. A shorter run is
	// left to the correction and to the alerts.
	minRows = 48
	// maxScore, in sd, bounds a normal score. Past it a tail is not trusted.
	maxScore = 6
	// burstScore, in sd, is the root mean square past which rows are a burst.
	burstScore = 3.5
	// calmRows ordinary rows end a burst.
	calmRows = 8
	// chanceHeight is the height that steady rows give a sum about one time in a
	// thousand.
	chanceHeight = 6
)

// sum is one CUSUM, with the moments of the rows since it last stood at 0.
type sum struct {
	//lint:ignore U1000 the encoder reads its tag
	_msgpack                   struct{} `msgpack:",as_array"`
	Since                      int64
	Height, Rows               float32
	Scores, Squares            float32
	Distances, DistanceSquares float32
}

func (s *sum) add(excess float64, v Value) {
	height := float64(s.Height) + excess
	if height <= 0 {
		*s = sum{}
		return
	}
	// A row that is far out dates a change better than a sum that rose by chance.
	if s.Rows == 0 || s.Height < chanceHeight && math.Abs(v.Score) >= maxScore && s.Squares < maxScore*maxScore*s.Rows/4 {
		*s = sum{Since: v.Row}
	}
	s.Height = float32(height)
	s.Rows++
	s.Scores += float32(v.Score)
	s.Squares += float32(v.Score * v.Score)
	s.Distances += float32(v.Distance)
	s.DistanceSquares += float32(v.Distance * v.Distance)
}

func moments(rows, first, second float32) (mean, sd float64) {
	mean = float64(first) / float64(rows)
	return mean, math.Sqrt(max(float64(second)/float64(rows)-mean*mean, 0))
}

// sums is the state of one test. Gentle decides. It may have risen by chance
// before a large change began, so Steep, with a larger allowance, dates those.
type sums struct {
	//lint:ignore U1000 the encoder reads its tag
	_msgpack      struct{} `msgpack:",as_array"`
	Gentle, Steep sum
	// Calm counts the rows since the last one that was far out, up to calmRows.
	Calm uint8
}

// A test watches whether a statistic lies beyond an allowance. Under a right
// model an excursion passes the limit with a chance of about e^−15 or less.
type test struct {
	// allowance lies halfway between the statistic's usual mean and its mean
	// under a change that must be found.
	allowance float64
	// steep is the allowance that dates a large change. It lies on the side that
	// the test watches.
	steep float64
	limit float64
}

// add returns the sum that describes a change, if one has lasted long enough,
// has passed the limit times caution, and is still there.
func (t test) add(s *sums, statistic float64, v Value, caution float64) *sum {
	side := math.Copysign(1, t.steep-t.allowance)
	excess := side * (statistic - t.allowance)
	if s.Gentle.Height == 0 && excess <= 0 {
		return nil
	}
	s.Gentle.add(excess, v)
	s.Steep.add(side*(statistic-t.steep), v)
	if s.Calm = min(s.Calm+1, calmRows); math.Abs(v.Score) > FarScore {
		s.Calm = 0
	}
	dating := &s.Gentle
	if s.Steep.Height > s.Gentle.Height/3 {
		dating = &s.Steep
	}
	far := s.Steep.Rows - float32(s.Calm)
	burst := far >= calmRows/2 && s.Steep.Squares > burstScore*burstScore*far
	switch {
	case s.Gentle.Height == 0, burst && s.Calm == calmRows: // a burst that has passed is no evidence
		*s = sums{}
	case float64(s.Gentle.Height) > t.limit*caution && dating.Rows >= minRows && excess > 0 && (!burst || s.Calm == 0):
		return dating
	}
	return nil
}
