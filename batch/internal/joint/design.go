package joint

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/copula"
)

// What a column holds, when it is not the indicator of a category's level.
const (
	itsValue   = -1
	itsAbsence = -2
	// itsCorrelation is a running correlation, on the scale that a vine gives its edges.
	itsCorrelation = -3
)

const (
	// minIndicatorRows is how many rows an indicator needs on each side.
	// Fewer say nothing about dependence.
	minIndicatorRows = 5
	// maxLevels is how many of a category's levels get an indicator. It covers the hours of a day.
	maxLevels = 24
)

// column is one of the copula's covariates, which are plain finite numbers.
type column struct {
	Field int `json:"field"`
	// Level is a category's level, or one of the constants above.
	Level int `json:"level"`
	// Center and Scale return a number to its raw units.
	Center float64 `json:"center"`
	Scale  float64 `json:"scale"`
	// Mean stands in where the feature is missing, or its level unseen.
	Mean float64 `json:"mean"`
}

// design turns a row of features into covariates.
type design []column

func (c column) at(row []float32) float64 {
	x := float64(row[c.Field])
	switch missing := math.IsNaN(x); {
	case c.Level == itsAbsence:
		return indicator(missing)
	case c.Level == itsCorrelation && missing:
		return copula.CorrelationCovariate(c.Mean)
	case c.Level == itsCorrelation:
		return copula.CorrelationCovariate(c.Center + c.Scale*x)
	case missing || c.Level >= 0 && row[c.Field] == feature.Unseen:
		return c.Mean
	case c.Level == itsValue:
		return c.Center + c.Scale*x
	}
	return indicator(x == float64(c.Level))
}

func indicator(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func (d design) encode(dst []float64, row []float32) {
	for j, c := range d {
		dst[j] = c.at(row)
	}
}

func (d design) encodeAll(x *feature.Matrix) []float64 {
	values := make([]float64, x.Rows*len(d))
	for i := range x.Rows {
		d.encode(values[i*len(d):], x.Row(i))
	}
	return values
}

func (d design) names(set *feature.Set) []string {
	names := make([]string, len(d))
	for j, c := range d {
		field := &set.Fields[c.Field]
		switch names[j] = field.Name; {
		case c.Level == itsAbsence:
			names[j] += " is missing"
		case c.Level >= 0:
			names[j] += "=" + field.Levels[c.Level]
		}
	}
	return names
}

func (d design) check(levels []int) error {
	for _, c := range d {
		if c.Field < 0 || c.Field >= len(levels) || math.IsNaN(0*c.Center+0*c.Scale+0*c.Mean) {
			return errors.New("a covariate of the copula is damaged")
		}
	}
	return nil
}

// newDesign returns the columns that vary in x.
func newDesign(x *feature.Matrix, set *feature.Set) design {
	var d design
	for j, levels := range x.Levels {
		counts, present := make([]int, levels), 0
		lo, hi := math.Inf(1), math.Inf(-1)
		for i := range x.Rows {
			if v := float64(x.Row(i)[j]); !math.IsNaN(v) {
				present, lo, hi = present+1, min(lo, v), max(hi, v)
				if levels > 0 && v >= 0 {
					counts[int(v)]++
				}
			}
		}
		if levels == 0 && lo < hi {
			d = append(d, valueColumn(x, set, j))
		}
		for _, level := range commonLevels(counts) {
			d = append(d, column{Field: j, Level: level, Mean: float64(counts[level]) / float64(present)})
		}
		if min(present, x.Rows-present) >= max(minIndicatorRows, x.Rows/100) {
			d = append(d, column{Field: j, Level: itsAbsence})
		}
	}
	return d
}

// valueColumn returns the column of a feature that is a number.
func valueColumn(x *feature.Matrix, set *feature.Set, j int) column {
	var sum, present float64
	for i := range x.Rows {
		if v := float64(x.Row(i)[j]); !math.IsNaN(v) {
			sum, present = sum+v, present+1
		}
	}
	f := &set.Fields[j]
	return column{j, itsValue, f.Center, f.Scale, f.Center + f.Scale*sum/max(present, 1)}
}

// commonLevels returns the levels that get an indicator. The commonest has
// none: it is the reference for the others, and rare levels join it.
func commonLevels(counts []int) []int {
	var levels []int
	for level, n := range counts {
		if n >= minIndicatorRows {
			levels = append(levels, level)
		}
	}
	slices.SortStableFunc(levels, func(a, b int) int { return counts[b] - counts[a] })
	return levels[min(1, len(levels)):min(1+maxLevels, len(levels))]
}

// narrowed keeps at most so many columns: those most correlated with a target, or
// with the sum of the products of every two.
func (d design) narrowed(x *feature.Matrix, y [][]float64, most int) design {
	if len(d) <= most {
		return d
	}
	values, sums, products := make([]float64, x.Rows), make([]float64, x.Rows), make([]float64, x.Rows)
	responses := [][]float64{products}
	for _, column := range y {
		mean, sd := stat.MeanStdDev(slices.DeleteFunc(slices.Clone(column), math.IsNaN), nil)
		scores := make([]float64, x.Rows)
		for i, v := range column {
			if z := (v - mean) / sd; !math.IsNaN(z) {
				scores[i], products[i], sums[i] = z, products[i]+z*sums[i], sums[i]+z
			}
		}
		responses = append(responses, scores)
	}
	relevance := make(map[column]float64, len(d))
	for _, c := range d {
		for i := range values {
			values[i] = c.at(x.Row(i))
		}
		for _, response := range responses {
			if r := math.Abs(stat.Correlation(values, response, nil)); r > relevance[c] {
				relevance[c] = r
			}
		}
	}
	byRelevance := func(a, b column) int { return cmp.Compare(relevance[b], relevance[a]) }
	return slices.SortedStableFunc(slices.Values(d), byRelevance)[:most]
}
