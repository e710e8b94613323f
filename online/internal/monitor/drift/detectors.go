package drift

import (
	"cmp"
	"math"
)

// The tests of each statistic, downward and upward. Their limits were set by
// simulation, so that a million steady rows raise nothing.
var (
	// The level's statistic is z within ±1.5: mean 0, variance 0.78.
	levelTests = [2]test{
		{allowance: -0.35, steep: -0.85, limit: 25},
		{allowance: 0.35, steep: 0.85, limit: 25},
	}
	// The spread's is z² up to 6.25: mean 0.98, variance 1.6.
	spreadTests = [2]test{
		{allowance: 0.6, steep: 0.4, limit: 22},
		{allowance: 1.55, steep: 3, limit: 38},
	}
	// The shape's are the third and fourth cosines of the level u: mean 0, variance 1.
	shapeTests = [2]test{
		{allowance: -0.22, steep: -0.6, limit: 42},
		{allowance: 0.22, steep: 0.6, limit: 42},
	}
	// The dependence's is a product of independent normal scores, within ±2:
	// mean 0, variance 0.67.
	dependenceTests = [2]test{
		{allowance: -0.17, steep: -0.45, limit: 32},
		{allowance: 0.17, steep: 0.45, limit: 32},
	}
)

const (
	// FarScore is the normal score past which a [Value] needs its true Distance.
	// Within it, the score stands for the distance.
	FarScore = 2.5
	// largeEffect, in sd, is the size past which an effect is measured by the
	// rows' distances. Below it their scores are better, as they ignore outliers.
	largeEffect = 1.8
	// maxDistance, in sd, keeps the sums of squares within a float32.
	maxDistance = 1e12
)

func (v Value) bounded() Value {
	v.Score = min(max(v.Score, -maxScore), maxScore)
	v.Distance = min(max(v.Distance, -maxDistance), maxDistance)
	return v
}

// bothSides runs a pair of tests, and describes what they find as a change of
// the given kind, or of a simpler one.
func bothSides(what string, tests *[2]test, s *[2]sums, statistic float64, v Value, caution float64) *Change {
	found := cmp.Or(tests[0].add(&s[0], statistic, v, caution), tests[1].add(&s[1], statistic, v, caution))
	if found == nil {
		return nil
	}
	mean, sd := moments(found.Rows, found.Scores, found.Squares)
	shift, stretch := moments(found.Rows, found.Distances, found.DistanceSquares)
	if math.Abs(mean) < largeEffect {
		shift = mean
	}
	if sd < largeEffect {
		stretch = sd
	}
	// A step in level also throws rows into the tails, and either that or a new
	// spread also bends the shape.
	switch {
	case what == Dependence:
		return &Change{Dependence, found.Since, mean}
	case what == Level && sd < largeEffect || math.Abs(mean) > 0.5*max(sd, 1):
		return &Change{Level, found.Since, shift}
	case what != Shape || math.Abs(math.Log(sd)) > 0.25:
		return &Change{Spread, found.Since, stretch}
	}
	return &Change{Shape, found.Since, 0}
}

// Margin watches the level and the spread of one target.
type Margin struct {
	//lint:ignore U1000 the encoder reads its tag
	_msgpack      struct{} `msgpack:",as_array"`
	Level, Spread [2]sums
}

// Add takes a row as it fell under the uncorrected model. Caution, 1 or more,
// raises the limits. It returns a change, or nil.
func (m *Margin) Add(v Value, caution float64) *Change {
	v = v.bounded()
	return cmp.Or(
		bothSides(Level, &levelTests, &m.Level, min(max(v.Score, -1.5), 1.5), v, caution),
		bothSides(Spread, &spreadTests, &m.Spread, min(v.Score*v.Score, 6.25), v, caution))
}

// Suspect reports whether a large change seems to be under way. The spread's
// sums are scaled to rise by chance about as often as the level's.
func (m *Margin) Suspect() bool {
	return max(m.Level[0].Steep.Height, m.Level[1].Steep.Height, 2*m.Spread[0].Steep.Height, m.Spread[1].Steep.Height/3) > chanceHeight/2
}

// Building reports whether any evidence has built up beyond chance.
func (m *Margin) Building() bool {
	return max(m.Level[0].Gentle.Height, m.Level[1].Gentle.Height, m.Spread[0].Gentle.Height, m.Spread[1].Gentle.Height) > chanceHeight
}

// Restart clears the evidence for a change that has been reported. A margin that
// was suspect stays so for a few rows, in case the change goes on.
func (m *Margin) Restart() {
	for _, s := range []*sums{&m.Level[0], &m.Level[1], &m.Spread[0], &m.Spread[1]} {
		*s = sums{Gentle: sum{Height: min(s.Gentle.Height, chanceHeight)}, Steep: sum{Height: min(s.Steep.Height, 2*chanceHeight)}}
	}
}

// Density watches all of one target's distribution. It needs more rows than
// most entities have.
type Density struct {
	//lint:ignore U1000 the encoder reads its tag
	_msgpack struct{} `msgpack:",as_array"`
	Margin   Margin
	Cosines  [2][2]sums
}

// Add is as [Margin.Add], and also takes the row's level u.
func (d *Density) Add(v Value, u, caution float64) *Change {
	c := math.Cos(math.Pi * u)
	return cmp.Or(d.Margin.Add(v, caution),
		bothSides(Shape, &shapeTests, &d.Cosines[0], math.Sqrt2*c*(4*c*c-3), v.bounded(), caution),
		bothSides(Shape, &shapeTests, &d.Cosines[1], math.Sqrt2*(8*c*c*(c*c-1)+1), v.bounded(), caution))
}

// Pair watches the dependence of two targets.
type Pair struct {
	//lint:ignore U1000 the encoder reads its tag
	_msgpack struct{} `msgpack:",as_array"`
	Sums     [2]sums
}

// Add takes two normal scores that are independent while the copula is right.
// It returns a change, or nil.
func (p *Pair) Add(row int64, first, second, caution float64) *Change {
	product := min(max(first*second, -2), 2)
	return bothSides(Dependence, &dependenceTests, &p.Sums, product, Value{Row: row, Score: product}, caution)
}

const (
	// minStep, in sd, is the least jump that [Step] follows. Steady rows with
	// heavy tails jump that far at times, but do not stay.
	minStep = 5
	// maxStray is how many more rows may lie off a step's level than on it.
	maxStray = 3
)

// Step finds a jump in level that stays. A model with history follows a jump
// within a few rows, so the cumulative sums never see one.
type Step struct {
	//lint:ignore U1000 the encoder reads its tag
	_msgpack struct{} `msgpack:",as_array"`
	Since    int64
	// Median and SD were predicted for the row that jumped.
	Median, SD float64
	// Mean is that of the distances of the Rows on the new level.
	Mean        float64
	Rows, Stray int
}

// Add takes a row's value, and how it fell under a prediction with the given
// median and sd. These matter only if the row is far out. It returns a change,
// or nil.
func (s *Step) Add(v Value, y, median, sd float64) *Change {
	if s.Rows == 0 {
		if math.Abs(v.Distance) >= minStep {
			*s = Step{Since: v.Row, Median: median, SD: sd, Mean: v.Distance, Rows: 1}
		}
		return nil
	}
	distance := (y - s.Median) / s.SD
	if !(math.Abs(distance-s.Mean) < math.Abs(s.Mean)/2) {
		if s.Stray++; s.Stray > min(s.Rows-1, maxStray) {
			*s = Step{}
			return s.Add(v, y, median, sd)
		}
		return nil
	}
	s.Rows, s.Stray = s.Rows+1, max(s.Stray-1, 0)
	if s.Mean += (distance - s.Mean) / float64(s.Rows); s.Rows < minRows {
		return nil
	}
	found := &Change{Level, s.Since, s.Mean}
	*s = Step{}
	return found
}
