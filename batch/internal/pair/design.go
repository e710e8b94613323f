package pair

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
)

const (
	// minIndicatorRows is how many rows an indicator needs on each side.
	// Fewer say nothing about dependence.
	minIndicatorRows = 5
	// maxLevels is how many of a category's levels get an indicator.
	maxLevels = 24
)

// column is one of the copula's covariates, which are plain finite numbers.
type column struct {
	Field int `json:"field"`
	// Level is a category's level, itsValue or itsAbsence.
	Level int `json:"level"`
	// Center and Scale return a number to its raw units.
	Center float64 `json:"center"`
	Scale  float64 `json:"scale"`
	// Mean stands in where the feature is missing.
	Mean float64 `json:"mean"`
}

// design turns a row of features into covariates.
type design []column

func (c column) at(row []float32) float64 {
	x := float64(row[c.Field])
	switch missing := math.IsNaN(x); {
	case c.Level == itsAbsence:
		return indicator(missing)
	case missing:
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
		counts, sum, present := make([]int, levels), 0.0, 0
		lo, hi := math.Inf(1), math.Inf(-1)
		for i := range x.Rows {
			if v := float64(x.Row(i)[j]); !math.IsNaN(v) {
				sum, present, lo, hi = sum+v, present+1, min(lo, v), max(hi, v)
				if levels > 0 {
					counts[int(v)]++
				}
			}
		}
		if f := &set.Fields[j]; levels == 0 && lo < hi {
			d = append(d, column{j, itsValue, f.Center, f.Scale, f.Center + f.Scale*sum/float64(present)})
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

// narrowed keeps as many columns as the copula takes: those most correlated
// with either target or with their product.
func (d design) narrowed(x *feature.Matrix, y [2][]float64) design {
	if len(d) <= copula.MaxColumns {
		return d
	}
	values, product := make([]float64, x.Rows), make([]float64, x.Rows)
	means := [2]float64{stat.Mean(y[0], nil), stat.Mean(y[1], nil)}
	for i := range product {
		product[i] = (y[0][i] - means[0]) * (y[1][i] - means[1])
	}
	relevance := make(map[column]float64, len(d))
	for _, c := range d {
		for i := range values {
			values[i] = c.at(x.Row(i))
		}
		for _, response := range [][]float64{y[0], y[1], product} {
			if r := math.Abs(stat.Correlation(values, response, nil)); r > relevance[c] {
				relevance[c] = r
			}
		}
	}
	byRelevance := func(a, b column) int { return cmp.Compare(relevance[b], relevance[a]) }
	return slices.SortedStableFunc(slices.Values(d), byRelevance)[:copula.MaxColumns]
}
