package forecast

import (
	"cmp"
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/internal/history"
)

const (
	// maxLag is the longest lag, in steps, at which a field's effect is looked for.
	maxLag = 48
	// fieldSteps is how many steps of a field's past are read, and fieldLevelSteps
	// over how many its level is taken.
	fieldSteps      = maxLag + 2
	fieldLevelSteps = 24
)

// fieldPast is a field's latest values by age, in the units of its feature.
type fieldPast struct {
	values       []float64
	mean, spread float64
}

func (f *fieldPast) set(grid *history.Grid, column int, field *feature.Field) {
	f.values = grid.Fill(grid.Values(f.values, column, fieldSteps, nil))
	f.mean, f.spread = 0, 0
	for age, v := range f.values {
		f.values[age] = min(max((v-field.Center)/field.Scale, -1e6), 1e6)
	}
	recent := f.values[:min(len(f.values), fieldLevelSteps)]
	for _, v := range recent {
		f.mean += v / float64(len(recent))
	}
	for _, v := range f.values {
		f.spread += math.Abs(v-f.mean) / float64(len(f.values))
	}
}

// at returns the value at an age, or the nearest that is known.
func (f *fieldPast) at(age int) float64 { return f.values[min(max(age, 0), len(f.values)-1)] }

// appendFeatures appends the columns that fieldFeatures names, for a row so many
// steps ahead at which the field is now. With relative they are in units of the
// entity's own spread, as a scaled target is.
func (f *fieldPast) appendFeatures(x []float32, field Field, now float32, steps int, relative bool) []float32 {
	columns := [5]float64{math.NaN(), math.NaN(), math.NaN(), math.NaN(), math.NaN()}
	if len(f.values) > 0 {
		lagged := f.at(field.Lag - steps)
		columns = [5]float64{float64(now) - f.at(0), float64(now) - f.mean, f.at(0) - f.mean, lagged - f.mean, lagged - f.at(field.Lag)}
	}
	unit, count := 1.0, len(columns)
	if relative {
		unit = f.spread + 0.1 // the floor keeps a field that has been still from exploding
	}
	if field.Lag == 0 {
		count = 3
	}
	for _, v := range columns[:count] {
		x = append(x, float32(v/unit))
	}
	return x
}

const (
	// maxCandidateFields is how many numeric features are searched.
	maxCandidateFields = 32
	// fieldRows is how many rows are enough for the search.
	fieldRows = 3000
	// A field's past is used if it correlates with a target's one-step errors by
	// minFieldCorrelation, and by fieldEvidence standard errors. The latter allows
	// for trying about a hundred lags and forms.
	minFieldCorrelation = 0.05
	fieldEvidence       = 4.2
)

// chooseFields finds the numeric features whose past correlates with the targets'
// one-step errors, and each one's lag.
func (f *fitter) chooseFields() []Field {
	type sums struct{ product, fieldSquares, errorSquares, count float64 }
	m, e := f.model, f.model.NewEncoder()
	// For each field and target there are two forms at every lag: the field's
	// excess over its level, and its change.
	all := make([][maxLag + 1][2]sums, len(f.candidates)*len(m.Targets))
	errors := make([]float64, len(m.Targets))
	var past fieldPast
	for _, row := range evenly(len(f.Times), fieldRows*min(len(f.candidates), 1)) {
		s, at := f.series[f.Entity[row]], f.Times[row]
		if e.startTargets(s, s.Before(at), m.Reach); !e.known {
			continue
		}
		for k := range errors {
			errors[k] = e.standardError(k, at, f.Y[k][row])
		}
		for j, column := range f.candidates {
			if past.set(&e.grid, len(m.Targets)+j, &f.Features.Fields[column]); len(past.values) == 0 {
				continue
			}
			value := float64(f.X.Row(row)[column])
			for lag := 0; lag <= min(maxLag, len(past.values)-1); lag++ {
				for form, v := range [2]float64{value - past.mean, value - past.values[lag]} {
					v = min(max(v/(past.spread+0.1), -maxError), maxError)
					for k, err := range errors {
						if s := &all[j*len(errors)+k][lag][form]; !math.IsNaN(v + err) {
							*s = sums{s.product + v*err, s.fieldSquares + v*v, s.errorSquares + err*err, s.count + 1}
						}
					}
				}
				value = past.values[lag]
			}
		}
	}
	var fields []Field
	strengths := make(map[int]float64)
	for j, column := range f.candidates {
		field, strongestLagged := Field{Name: f.Features.Fields[column].Name, column: column}, 0.0
		for _, ofTarget := range all[j*len(errors):][:len(errors)] {
			for lag, forms := range ofTarget {
				for _, s := range forms {
					r := math.Abs(s.product) / math.Sqrt(s.fieldSquares*s.errorSquares)
					if !(r > minFieldCorrelation && r*math.Sqrt(s.count) > fieldEvidence) {
						continue
					}
					if strengths[column] = max(strengths[column], r); lag > 0 && r > strongestLagged {
						field.Lag, strongestLagged = lag, r
					}
				}
			}
		}
		if strengths[column] > 0 {
			fields = append(fields, field)
		}
	}
	slices.SortStableFunc(fields, func(a, b Field) int { return cmp.Compare(strengths[b.column], strengths[a.column]) })
	return fields[:min(len(fields), maxFields)]
}

// maxError is the most, in scales, that one error counts for in a correlation.
const maxError = 6

// standardError returns the anchor's error at a row after the history, over its
// scale. It is NaN without a history or a value.
func (e *Encoder) standardError(k int, at int64, y float64) float64 {
	t, w := &e.model.Targets[k], &e.windows[k]
	if w.Len() == 0 {
		return math.NaN()
	}
	w.Summarize(&e.summary, e.lead(at), t.Unit)
	center, scale := t.Regression.At(&e.summary)
	return min(max((y/e.model.factor(k, at)-center)/scale, -maxError), maxError)
}

// evenly returns at most count of the numbers below n, rising, and spread so as
// to follow no cycle.
func evenly(n, count int) []int {
	count = min(count, n)
	chosen := make([]int, count)
	for k := range chosen {
		from, to := k*n/count, (k+1)*n/count
		_, along := math.Modf(float64(k) * math.Phi)
		chosen[k] = from + int(along*float64(to-from))
	}
	return chosen
}
