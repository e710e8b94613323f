package history

import (
	"cmp"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"
)

// Candidate is a field that may be part of a key.
type Candidate struct {
	// Codes numbers each row's value, from 0 up to Levels.
	Codes  []int32
	Levels int
	// Category says that the values are labels. The others are whole numbers,
	// and Numbered says that they lie as close together as serial numbers do.
	Category, Numbered bool
}

const (
	// minRowsToTime is the mean number of rows to a key that makes times unique,
	// and minRowsToCategory that of a key that is chosen for what it explains.
	minRowsToTime     = 3
	minRowsToCategory = 20
	// maxKeyFields and maxCandidates bound the search for a key.
	maxKeyFields  = 4
	maxCandidates = 10
	// A key makes times unique if its entities repeat a time at most chanceShare
	// as often as entities drawn at random would, and those would do so at least
	// minChanceRepeats times.
	chanceShare      = 0.25
	minChanceRepeats = 10
	// maxKeyRepeats is the share of rows that may still repeat a time under a key.
	maxKeyRepeats = 0.05
	// Unless a key gives regular series, crowdedShare of the rows must repeat a time
	// without it. Where times seldom coincide, many fields would part them.
	crowdedShare = 0.3
	// explainedRows is how many rows are enough to rank the categories.
	explainedRows = 20_000
)

// FindKey returns the candidates that name the rows' entities, if any do. timed
// says that they make the times unique, which is better evidence than what they
// explain. The rows' Entity is ignored, and their Times may be nil.
func FindKey(rows Rows, candidates []Candidate, zone *time.Location) (key []int, timed bool) {
	if rows.Times == nil {
		return mostExplaining(rows.Y, candidates, nil), false
	}
	f := keyFinder{rows: rows, candidates: candidates, zone: zone}
	whole := FindSpacing(f.group(nil), zone)
	f.crowded = float64(whole.Repeats) > crowdedShare*float64(len(rows.Y))
	if float64(whole.Repeats) > maxKeyRepeats*float64(len(rows.Y)) {
		if key = f.makingUnique(); key != nil {
			return key, true
		}
	}
	regular := Clock{Spacing: whole.Step}.Regular()
	// Entities may take turns, each at a steady pace, and so never share a time.
	takesTurns := func(j int) bool {
		own := FindSpacing(f.group([]int{j}), zone)
		span := Clock{Spacing: own.Step}.Span()
		if !regular {
			return span > 0
		}
		// A weekday or an hour takes turns too, but in one series.
		return span > 0 && span != Hour && span < Day && math.Round(float64(span)/float64(whole.Gap)) == float64(candidates[j].Levels)
	}
	return mostExplaining(rows.Y, candidates, func(j int) bool {
		return candidates[j].Category && !regular || (candidates[j].Category || candidates[j].Numbered) && takesTurns(j)
	}), false
}

type keyFinder struct {
	rows       Rows
	candidates []Candidate
	zone       *time.Location
	crowded    bool
}

// group returns the rows with the entities that a key gives them.
func (f *keyFinder) group(key []int) Rows {
	rows := f.rows
	rows.Entity, rows.Entities = make([]int32, len(rows.Y)), 1
	for k, j := range key {
		c := &f.candidates[j]
		if k == 0 {
			copy(rows.Entity, c.Codes)
			rows.Entities = c.Levels
			continue
		}
		numbers := make(map[int64]int32)
		for i, code := range c.Codes {
			pair := int64(rows.Entity[i])*int64(c.Levels) + int64(code)
			number, seen := numbers[pair]
			if !seen {
				number = int32(len(numbers))
				numbers[pair] = number
			}
			rows.Entity[i] = number
		}
		rows.Entities = len(numbers)
	}
	return rows
}

// trialKey is a key with what it makes of the rows.
type trialKey struct {
	fields            []int
	entities, repeats int
	// doubtful counts the fields that could be measurements.
	doubtful int
	unique   bool
}

// makingUnique returns the smallest key that makes the times unique, or nil.
// It extends only the few most promising keys of each size.
func (f *keyFinder) makingUnique() []int {
	const extended = 3
	order := make([]int, len(f.candidates))
	for j := range order {
		order[j] = j
	}
	stems := []trialKey{{repeats: len(f.rows.Y)}}
	for size := 1; size <= maxKeyFields && len(stems) > 0; size++ {
		var trials []trialKey
		for _, stem := range stems {
			for _, j := range order {
				fields := slices.Sorted(slices.Values(append(slices.Clone(stem.fields), j)))
				if slices.Contains(stem.fields, j) || slices.ContainsFunc(trials, func(t trialKey) bool { return slices.Equal(t.fields, fields) }) {
					continue
				}
				if t, useful := f.try(fields); useful && t.repeats < stem.repeats {
					trials = append(trials, t)
				}
			}
		}
		slices.SortStableFunc(trials, func(a, b trialKey) int { return cmp.Or(a.doubtful-b.doubtful, a.entities-b.entities) })
		if k := slices.IndexFunc(trials, func(t trialKey) bool { return t.unique }); k >= 0 {
			return trials[k].fields
		}
		if size == 1 {
			order = order[:0]
			for _, t := range trials[:min(len(trials), maxCandidates)] {
				order = append(order, t.fields[0])
			}
		}
		slices.SortStableFunc(trials, func(a, b trialKey) int { return cmp.Or(a.doubtful-b.doubtful, a.repeats-b.repeats) })
		stems = trials[:min(len(trials), extended)]
	}
	return nil
}

// try reports what a key does, and whether it has enough rows to an entity.
func (f *keyFinder) try(fields []int) (t trialKey, useful bool) {
	rows := f.group(fields)
	if rows.Entities*minRowsToTime > len(rows.Y) {
		return t, false
	}
	spacing := FindSpacing(rows, f.zone)
	t = trialKey{fields: fields, entities: rows.Entities, repeats: spacing.Repeats}
	labels := true
	for _, j := range fields {
		if c := &f.candidates[j]; !c.Category {
			t.doubtful++
			if !c.Numbered {
				t.doubtful, labels = t.doubtful+1, false
			}
		}
	}
	chance := chanceRepeats(rows)
	t.unique = float64(t.repeats) <= min(maxKeyRepeats*float64(len(rows.Y)), chanceShare*chance) && chance >= minChanceRepeats &&
		(labels && f.crowded || Clock{Spacing: spacing.Step}.Regular())
	return t, true
}

// chanceRepeats is about how many rows would repeat a time of their entity, if
// each row drew its entity at random.
func chanceRepeats(rows Rows) (repeats float64) {
	counts := make([]float64, rows.Entities)
	for _, e := range rows.Entity {
		counts[e]++
	}
	var match float64
	for _, n := range counts {
		match += n * n / float64(len(rows.Y)*len(rows.Y))
	}
	earlier := 0.0
	for i := 1; i < len(rows.Times); i++ {
		if earlier++; rows.Times[i] != rows.Times[i-1] {
			earlier = 0
		}
		repeats += earlier * match / (1 + earlier*match)
	}
	return repeats
}

// mostExplaining returns the candidate between whose levels y varies most, of
// those that are allowed. A nil allowed admits the categories.
func mostExplaining(y []float64, candidates []Candidate, allowed func(j int) bool) []int {
	var sample []int
	var values []float64
	for k, n := 0, min(len(y), explainedRows); k < n; k++ {
		// Multiples of the golden ratio follow no cycle in the rows.
		i := k
		if n < len(y) {
			i = int(math.Mod(float64(k)*math.Phi, 1) * float64(len(y)))
		}
		if !math.IsNaN(y[i]) {
			sample, values = append(sample, i), append(values, y[i])
		}
	}
	var key []int
	var sorted []float64
	best := math.Inf(-1)
	for j, c := range candidates {
		if c.Levels < 2 || c.Levels*minRowsToCategory > len(y) || allowed == nil && !c.Category || len(values) <= c.Levels {
			continue
		}
		if sorted == nil {
			// Clipping keeps a few wild values from deciding.
			sorted = slices.Sorted(slices.Values(values))
			for k, v := range values {
				values[k] = min(max(v, sorted[len(sorted)/100]), sorted[len(sorted)-1-len(sorted)/100])
			}
		}
		if share := explained(values, sample, c); share > best && (allowed == nil || allowed(j)) {
			key, best = []int{j}, share
		}
	}
	return key
}

// explained returns the adjusted share of the values' variance that lies between
// a candidate's levels. If that is within chance it returns a share just below
// zero, which is highest for the candidate with most levels.
func explained(values []float64, rows []int, c Candidate) float64 {
	mean, variance := stat.PopMeanVariance(values, nil)
	sums, counts := make([]float64, c.Levels), make([]float64, c.Levels)
	for k, i := range rows {
		sums[c.Codes[i]] += values[k] - mean
		counts[c.Codes[i]]++
	}
	between, freedom := 0.0, -1.0
	for level, n := range counts {
		if n > 0 {
			between, freedom = between+sums[level]*sums[level]/n/variance, freedom+1
		}
	}
	// By chance, between is χ² with that many degrees of freedom.
	if !(between > freedom+3*math.Sqrt(2*freedom)) {
		return -1 / float64(c.Levels)
	}
	return (between - freedom) / (float64(len(values)) - freedom)
}
