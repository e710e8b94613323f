package drift

// The types below are those of a checkpoint of version 1. Their names are frozen.
type (
	// ChangeV1 is a [Change], described by the moments of its normal scores.
	ChangeV1 struct {
		What     string
		Since    int64
		Mean, SD float64
	}
	// DensityV1 is a [Density], with the tests of level, spread and shape in order.
	DensityV1 struct{ Sums [4][2]sumsV1 }
	// PairV1 is a [Pair].
	PairV1 struct{ Sums [2]sumsV1 }

	sumsV1 struct{ Gentle, Steep sumV1 }
	sumV1  struct {
		Height              float64
		Since               int64
		Rows, First, Second float64
	}
)

// Migrate returns the change in today's form.
func (c ChangeV1) Migrate() Change {
	switch c.What {
	case Spread:
		return Change{c.What, c.Since, c.SD}
	case Shape:
		return Change{c.What, c.Since, 0}
	}
	return Change{c.What, c.Since, c.Mean}
}

// Migrate returns the detector in today's form.
func (d DensityV1) Migrate() Density {
	return Density{
		Margin:  Margin{Level: migrate(d.Sums[0]), Spread: migrate(d.Sums[1])},
		Cosines: [2][2]sums{migrate(d.Sums[2]), migrate(d.Sums[3])},
	}
}

// Migrate returns the detector in today's form.
func (p PairV1) Migrate() Pair { return Pair{Sums: migrate(p.Sums)} }

func migrate(old [2]sumsV1) (s [2]sums) {
	for side := range s {
		s[side] = sums{Gentle: old[side].Gentle.migrate(), Steep: old[side].Steep.migrate()}
	}
	return s
}

// migrate lets the scores stand for the distances, which were not kept.
func (s sumV1) migrate() sum {
	first, second := float32(s.First), float32(s.Second)
	return sum{Since: s.Since, Height: float32(s.Height), Rows: float32(s.Rows), Scores: first, Squares: second, Distances: first, DistanceSquares: second}
}
