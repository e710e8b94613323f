// Package fold divides rows for cross-validation, so that a held-out score is
// honest: copies of a row count once, and neighbours in time stay together, as
// do the rows of one group.
//
// A row's fold follows from its number and the Scheme alone. It therefore
// keeps its fold from one refit to the next, and a fold's model can be
// continued without meeting a row that it was validated on.
package fold

import (
	"math/rand/v2"
	"slices"
)

// Scheme says how row numbers map to folds.
type Scheme struct {
	Folds int `json:"folds"`
	// Block is how many consecutive numbers share a fold; 1 for independent rows.
	Block int64 `json:"block"`
	// Probes is the share of blocks that the next fold holds out as well. Two
	// models that never saw a row show how far the fold models disagree.
	Probes float64 `json:"probes"`
	Seed   uint64  `json:"seed"`
}

// Uniform returns a number in (0, 1) that depends only on its arguments.
func Uniform(seed uint64, number int64) float64 {
	const golden = 0x9e3779b97f4a7c15
	source := rand.NewPCG((seed+1)*golden, uint64(number)*golden)
	source.Uint64()
	return (float64(source.Uint64()>>12) + 0.5) / (1 << 52)
}

// Of returns the fold of a row. Each run of Folds blocks has one block of
// every fold, from a random first one, so that the folds are equal in size
// and follow no period in the data.
func (s Scheme) Of(number int64) int {
	block, folds := uint64(number)/uint64(s.Block), uint64(s.Folds)
	first := uint64(Uniform(s.Seed, int64(block/folds)) * float64(folds))
	return int((first + block) % folds)
}

func (s Scheme) isProbe(number int64) bool {
	return Uniform(^s.Seed, number/s.Block) < s.Probes
}

// Split is one fold's view of the rows.
type Split struct {
	// Valid lists the fold's own rows, with its probes first, and then the
	// probes of the fold before it. Train lists all the others.
	Train, Valid []int32
	// Own and Probes count the fold's own rows, and the probes among them.
	Own, Probes int
}

// Splits divides the given rows, whose numbers are numbers[row].
func (s Scheme) Splits(rows []int32, numbers []int64) []Split {
	probes, others := make([][]int32, s.Folds), make([][]int32, s.Folds)
	splits := make([]Split, s.Folds)
	for k := range splits {
		splits[k].Train = make([]int32, 0, len(rows))
	}
	for _, row := range rows {
		own, second := s.Of(numbers[row]), -1
		if s.isProbe(numbers[row]) {
			probes[own], second = append(probes[own], row), (own+1)%s.Folds
		} else {
			others[own] = append(others[own], row)
		}
		for k := range splits {
			if k != own && k != second {
				splits[k].Train = append(splits[k].Train, row)
			}
		}
	}
	for k := range splits {
		split := &splits[k]
		split.Probes, split.Own = len(probes[k]), len(probes[k])+len(others[k])
		for _, part := range [][]int32{probes[k], others[k], probes[(k+s.Folds-1)%s.Folds]} {
			split.Valid = append(split.Valid, part...)
		}
	}
	return splits
}

// Balanced reports whether every fold has a fair part of the rows, both to
// learn from and to be scored on. Row numbers with long gaps can prevent it.
func Balanced(splits []Split) bool {
	for _, s := range splits {
		rows := len(s.Train) + len(s.Valid)
		if 4*len(s.Train) < rows || 3*len(splits)*s.Own < rows || s.Own == 0 {
			return false
		}
	}
	return true
}

// Valid reports whether a stored scheme can divide rows.
func (s Scheme) Valid() bool { return s.Folds >= 2 && s.Folds <= 1000 && s.Block >= 1 }

// Thin returns the splits with fewer rows to validate on: the probes, and
// those that keep accepts. The rows to train on are shared.
func Thin(splits []Split, keep func(row int32) bool) []Split {
	thinned := slices.Clone(splits)
	for k, s := range splits {
		valid := slices.Clone(s.Valid[:s.Probes])
		for _, row := range s.Valid[s.Probes:s.Own] {
			if keep(row) {
				valid = append(valid, row)
			}
		}
		thinned[k].Own, thinned[k].Valid = len(valid), append(valid, s.Valid[s.Own:]...)
	}
	return thinned
}
