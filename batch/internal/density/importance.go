package density

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/schemas"
)

const (
	// The finished model is examined at examinedRows rows, in the examinedFeatures
	// that its learners use most. That takes a few percent of a fit's time.
	examinedRows     = 96
	examinedFeatures = 24
	// atomWeight makes a change of a third in the atoms' probability count as much
	// as a shift of one standard deviation.
	atomWeight = 3
)

// The aspects of a distribution that a feature can matter for.
const (
	forLocation = iota
	forSpread
	forShape
	aspects
)

// negligible gives, for each aspect, the mean squared change that is mere noise.
var negligible = [aspects]float64{
	forLocation: 1e-4,  // a shift by 1% of the targets' spread
	forSpread:   0.005, // a change of 7%
	forShape:    0.02,  // a seventh of a spread, over four quantiles
}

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
	const normalWidth = 3.29 // of a standard normal's 90% interval
	spread := max((o.shape[3]-o.shape[0])/normalWidth, 1e-12)
	o.median, o.logSpread = d.solve(level{0.5, 0.5}), math.Log(spread)
	for k, q := range o.shape[:4] {
		o.shape[k] = (q - o.median) / spread
	}
	o.shape[4] = atomWeight * d.rest
	return o
}

// altered visits the finished model's distribution at each of the rows, with
// one feature set to what value returns. It alters none if value is nil.
func (f *fitter) altered(rows []int32, column int, value func(i int) float32, visit func(i int, d *distribution)) {
	x := rowsOf(f.X, rows)
	for i := 0; i < len(rows) && value != nil; i++ {
		x.Row(i)[column] = value(i)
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

// examineFeatures gives the rows each other's values of one feature after
// another, and sees how far each aspect of their distributions changes. That
// ranks the features, and says which of them an answer cannot do without.
func (f *fitter) examineFeatures() error {
	rows := thin(f.distinct, examinedRows)
	whole := make([]outline, len(rows))
	f.altered(rows, 0, nil, func(i int, d *distribution) { whole[i] = d.outline() })
	others := rand.New(rand.NewPCG(f.spec.Seed, 1)).Perm(len(rows))
	var changes [aspects][]float64
	for aspect := range changes {
		changes[aspect] = make([]float64, len(f.Names))
	}
	used, influences := f.usedFeatures(), make([]float64, len(f.Names))
	err := f.pool.Each(len(used), func(k int) {
		j := used[k]
		f.altered(rows, j, func(i int) float32 { return f.X.Row(int(rows[others[i]]))[j] }, func(i int, d *distribution) {
			o, was := d.outline(), &whole[i]
			change := [aspects]float64{o.median - was.median, o.logSpread - was.logSpread, floats.Distance(o.shape[:], was.shape[:], 2)}
			for aspect, size := range change {
				changes[aspect][j] += size * size / float64(len(rows))
			}
			// The difference of two draws has twice the variance of one.
			change[forLocation] *= math.Exp(-was.logSpread)
			influences[j] += floats.Dot(change[:], change[:]) / float64(2*len(rows))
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
	if len(f.Names) == 0 || f.spec.Start == uniform {
		return nil
	}
	// A feature that was not examined is taken to matter half as much as the last that was.
	for j, use := range f.use {
		if use > 0 && !slices.Contains(used, j) {
			influences[j] = influences[used[len(used)-1]] / 2
		}
	}
	return f.profileFeatures(rows, whole, influences)
}
