package density

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/schemas"
)

// The finished model is examined on so many rows, and in so many features:
// those that its learners use most.
const examinedRows, examinedFeatures = 96, 24

// The aspects of a distribution that a feature can matter for.
const (
	forLocation = iota
	forSpread
	forShape
	aspects
)

// negligible gives, for each aspect, the mean squared change that is mere noise.
var negligible = [aspects]float64{forLocation: 1e-4, forSpread: 0.005, forShape: 0.02}

// outline sums up a distribution on the working scale.
type outline struct {
	median, logSpread float64
	// shape holds other quantiles in spreads from the median, and last a
	// multiple of the probability off the atoms.
	shape [5]float64
}

func (d *distribution) outline() (o outline) {
	for k, p := range [...]float64{0.05, 0.25, 0.75, 0.95} {
		o.shape[k] = d.solve(level{p, 1 - p})
	}
	spread := max((o.shape[3]-o.shape[0])/3.29, 1e-12)
	o.median, o.logSpread = d.solve(level{0.5, 0.5}), math.Log(spread)
	for k, q := range o.shape[:4] {
		o.shape[k] = (q - o.median) / spread
	}
	o.shape[4] = 3 * d.rest
	return o
}

// altered visits the finished model's distribution at each of the rows, with
// one feature set to what value returns. It alters none if value is nil.
func (f *fitter) altered(rows []int32, column int, value func(i int) float32, visit func(i int, d *distribution)) {
	x := &feature.Matrix{Rows: len(rows), Levels: f.X.Levels}
	for i, row := range rows {
		if x.Values = append(x.Values, f.X.Row(int(row))...); value != nil {
			x.Row(i)[column] = value(i)
		}
	}
	f.model.NewEvaluator().Each(x, func(i int, d dist.Movable) { visit(i, d.(*distribution)) })
}

// usedFeatures lists the features worth examining.
func (f *fitter) usedFeatures() (columns []int) {
	for j, use := range f.use {
		if use > 0 {
			columns = append(columns, j)
		}
	}
	slices.SortStableFunc(columns, func(a, b int) int { return cmp.Compare(f.use[b], f.use[a]) })
	return columns[:min(len(columns), examinedFeatures)]
}

// measureImportance gives the rows each other's values of one feature after
// another, and sees how far each aspect of their distributions changes.
func (f *fitter) measureImportance() error {
	rows := thin(f.distinct, examinedRows)
	whole := make([]outline, len(rows))
	f.altered(rows, 0, nil, func(i int, d *distribution) { whole[i] = d.outline() })
	others := rand.New(rand.NewPCG(f.spec.Seed, 1)).Perm(len(rows))
	var changes [aspects][]float64
	for aspect := range changes {
		changes[aspect] = make([]float64, len(f.Names))
	}
	used := f.usedFeatures()
	err := f.pool.Each(len(used), func(k int) {
		j := used[k]
		f.altered(rows, j, func(i int) float32 { return f.X.Row(int(rows[others[i]]))[j] }, func(i int, d *distribution) {
			o, was := d.outline(), &whole[i]
			for aspect, change := range [aspects]float64{o.median - was.median, o.logSpread - was.logSpread, floats.Distance(o.shape[:], was.shape[:], 2)} {
				changes[aspect][j] += change * change / float64(len(rows))
			}
		})
	})
	if err != nil {
		return err
	}
	for aspect, shares := range changes {
		if total := floats.Sum(shares); total > negligible[aspect] {
			floats.Scale(1/total, shares)
		} else {
			clear(shares)
		}
	}
	ranked := make([]schemas.FeatureImportance, len(f.Names))
	for j, name := range f.Names {
		ranked[j] = schemas.FeatureImportance{Feature: name, Location: changes[forLocation][j], Spread: changes[forSpread][j], Shape: changes[forShape][j]}
	}
	weight := func(i schemas.FeatureImportance) float64 { return 2*i.Location + i.Spread + i.Shape }
	slices.SortStableFunc(ranked, func(a, b schemas.FeatureImportance) int { return cmp.Compare(weight(b), weight(a)) })
	f.model.Importance = ranked
	return nil
}
