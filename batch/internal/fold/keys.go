package fold

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ogive-project/ogive/batch/feature"
)

const (
	// keyRows is the most rows that are searched for keys.
	keyRows = 1 << 16
	// leastRepeats is the least share of the rows that repeat a key. Fewer could
	// not lower the coverage of new groups by more than a few points.
	leastRepeats = 0.2
	// FewestGroups gives each of three folds two groups.
	FewestGroups = 6
	// fewestLoneGroups is the same for a key of one column. A number with fewer
	// values is more often a setting, such as a dose, than a property of a group.
	fewestLoneGroups = 15
	// mostFirstColumns and mostKeyColumns bound the time of the search.
	mostFirstColumns = 4
	mostKeyColumns   = 12
	// leastAgreement, from 0 at chance to 1, is how constant a column must be
	// within groups to join a key that already identifies them.
	leastAgreement = 0.7
	// significance is in standard errors. By chance, one column in 30,000 passes.
	significance = 4
)

// A Key lists columns whose values, taken together, identify a group of rows:
// the age and income of a customer, or the coordinates of a site.
type Key []int

// Of returns the number of a row's group. It is 0 if the row has an unseen
// level in the key, and so belongs with no other row.
func (k Key) Of(row []float32, levels []int) uint32 {
	var hash uint64
	for _, j := range k {
		if levels[j] > 0 && row[j] < 0 {
			return 0
		}
		hash = combine(hash, row[j])
	}
	return max(uint32(hash>>32), 1)
}

// Keys returns the sets of columns that may identify groups among the rows,
// those with the finest groups first. The values of such a set repeat far more
// often than chance would have it, so new groups will bring new values. Whether
// the groups matter for the target is for the caller to find out.
func Keys(x *feature.Matrix, rows []int32) (keys []Key) {
	rows = slices.Clone(rows)
	// In a shuffled order, a row is paired with a random member of its group.
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	s := keySearch{x: x, rows: rows[:min(len(rows), keyRows)]}
	chances, order := columnsByChance(x, s.rows)
	s.chances = chances
	tried := 0
	for _, j := range order {
		taken := slices.ContainsFunc(keys, func(k Key) bool { return slices.Contains(k, j) })
		if taken || chances[j]*float64(len(s.rows)) < leastRepeats/2 || chances[j] > 0.5 {
			continue
		}
		t := ties{rows: s.rows, hashes: make([]uint64, len(s.rows))}.and(x, j)
		if !s.repeatsEnough(t) {
			continue
		}
		if key := s.grow(j, t); key != nil {
			keys = append(keys, key)
		}
		if tried++; tried == mostFirstColumns {
			break
		}
	}
	return keys
}

type keySearch struct {
	x       *feature.Matrix
	rows    []int32
	chances []float64
}

func (s *keySearch) repeatsEnough(t ties) bool {
	return float64(len(t.repeats)) >= leastRepeats*float64(len(s.rows))
}

// grow starts from the ties in one column, and adds the columns in which the
// tied rows agree. It returns nil if that gives no key.
func (s *keySearch) grow(first int, t ties) Key {
	key, byChance := Key{first}, t.pairs
	if s.x.Levels[first] == 0 && s.sparse(first) {
		byChance = 0
	}
	for tried := []int{first}; len(tried) < mostKeyColumns; {
		least := 0.0
		if t.pairs >= beyondChance*byChance {
			least = leastAgreement
		}
		next := s.mostAgreed(t, tried, least)
		if next < 0 {
			break
		}
		tried = append(tried, next)
		if finer := t.and(s.x, next); s.repeatsEnough(finer) {
			key, t, byChance = append(key, next), finer, byChance*s.chances[next]
		}
	}
	groups := len(s.rows) - len(t.repeats)
	if t.pairs < beyondChance*byChance || groups < FewestGroups || len(key) == 1 && groups < fewestLoneGroups {
		return nil
	}
	// A category that names the groups is the whole key. Without numbers beside it,
	// an unseen level is all that there is to know of a new group.
	named := slices.IndexFunc(key, func(j int) bool { return 10*s.x.Levels[j] >= 9*groups })
	switch {
	case named < 0:
		return key
	case slices.ContainsFunc(key, func(j int) bool { return s.x.Levels[j] == 0 }):
		return Key{key[named]}
	}
	return nil
}

// mostAgreed returns the untried column in which the tied rows agree most, or
// −1 if none is significantly above chance, and above the least agreement.
func (s *keySearch) mostAgreed(t ties, tried []int, least float64) int {
	best := -1
	for j, chance := range s.chances {
		if slices.Contains(tried, j) {
			continue
		}
		share, pairs := t.agreement(s.x, j)
		standardError := math.Sqrt((chance*(1-chance) + 1/pairs) / pairs)
		if agreement := (share - chance) / (1 - chance); share-chance > significance*standardError && agreement > least {
			best, least = j, agreement
		}
	}
	return best
}

// sparse reports whether a number leaves out most of the values that its
// precision allows, so that its ties do not come from rounding.
func (s *keySearch) sparse(column int) bool {
	var values []float32
	for _, row := range s.rows {
		if v := s.x.Row(int(row))[column]; v == v {
			values = append(values, v)
		}
	}
	slices.Sort(values)
	if values = slices.Compact(values); len(values) < FewestGroups {
		return false
	}
	gaps := make([]float32, len(values)-1)
	for i := range gaps {
		gaps[i] = values[i+1] - values[i]
	}
	slices.Sort(gaps)
	return gaps[len(gaps)/2] > 2.5*gaps[0]
}

// Ranks numbers the groups of the given rows from 0, and returns each row's
// number, by row of the table. A Scheme spreads such numbers evenly over its folds.
func Ranks(groups []uint32, rows []int32) (ranks []int64, count int) {
	ranks, rankOf := make([]int64, len(groups)), map[uint32]int64{}
	for _, row := range rows {
		rank, seen := rankOf[groups[row]]
		if !seen || groups[row] == 0 {
			rank, count = int64(count), count+1
			rankOf[groups[row]] = rank
		}
		ranks[row] = rank
	}
	return ranks, count
}
