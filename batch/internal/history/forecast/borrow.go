package forecast

import (
	"cmp"
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/internal/history"
)

const (
	// A panel of at least borrowingEntities, with fewer than borrowingRows to each,
	// also learns from about borrowedRows of its earlier history.
	borrowingEntities = 32
	borrowingRows     = 200
	borrowedRows      = 200_000
)

// borrowRows puts the earlier rows of a sample of entities before the data. A
// window of rows holds only a few steps of a large panel, which would show
// neither its seasons nor far leads. Their covariates are not known.
func (f *fitter) borrowRows() {
	if len(f.Keys) < borrowingEntities || len(f.Times) >= borrowingRows*len(f.Keys) {
		return
	}
	type place struct {
		series *history.Series
		// first is the entity's first row of the data, and i a row of the series.
		first, i int
	}
	firsts, seen := make([]int, 0, len(f.Keys)), make([]bool, len(f.Keys))
	for row, e := range f.Entity {
		if !seen[e] {
			firsts, seen[e] = append(firsts, row), true
		}
	}
	// The sample stays the same from one fit to the next.
	scatter := func(row int) uint64 { return f.seeds[f.Entity[row]] * 0x9e3779b97f4a7c15 }
	slices.SortFunc(firsts, func(a, b int) int { return cmp.Compare(scatter(a), scatter(b)) })
	var places []place
	for _, first := range firsts {
		if len(places) >= borrowedRows {
			break
		}
		s := f.Earlier(f.Keys[f.Entity[first]], nil)
		for i := range s.Before(f.Times[first]) {
			places = append(places, place{s, first, i})
		}
	}
	if f.borrowed = len(places); f.borrowed == 0 {
		return
	}
	slices.SortStableFunc(places, func(a, b place) int { return cmp.Compare(a.series.Time(a.i), b.series.Time(b.i)) })

	d, zone := f.Data, f.Spec.Zone()
	f.Times, f.Entity, f.Y = prepend(d.Times, f.borrowed, 0), prepend(d.Entity, f.borrowed, 0), nil
	for _, y := range d.Y {
		f.Y = append(f.Y, prepend(y, f.borrowed, math.NaN()))
	}
	f.X = &feature.Matrix{Rows: len(f.Times), Levels: d.X.Levels, Values: prepend(d.X.Values, f.borrowed*len(d.X.Levels), missing)}
	if d.Weights != nil {
		f.Weights = prepend(d.Weights, f.borrowed, 1)
	}
	for row, p := range places {
		f.Times[row], f.Entity[row] = p.series.Time(p.i), d.Entity[p.first]
		for k := range f.Y {
			f.Y[k][row] = p.series.Row(p.i)[k]
		}
		d.Features.Blank(f.X.Row(row), history.Clock{Zone: zone}.Time(f.Times[row]))
		for _, name := range d.Key {
			if j := d.Features.Index(name); j >= 0 {
				f.X.Row(row)[j] = d.X.Row(p.first)[j]
			}
		}
	}
}

// prepend returns values after n copies of a filler.
func prepend[T any](values []T, n int, filler T) []T {
	return append(slices.Repeat([]T{filler}, n), values...)
}
