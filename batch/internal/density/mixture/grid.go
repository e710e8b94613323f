package mixture

import "github.com/ogive-project/ogive/batch/internal/kernel"

// GridSize is the most values that a Grid holds.
const GridSize = 32

// Places are where a Grid is evaluated: at Origin + Scale·Offsets[i], for the first Count offsets.
type Places struct {
	Offsets       *[GridSize]float32
	Count         int
	Origin, Scale float64
}

// At returns the i-th place.
func (p Places) At(i int) float64 { return p.Origin + p.Scale*float64(p.Offsets[i]) }

// Standardised returns the places less a centre, times a rate.
func (p Places) Standardised(center, rate float64) Places {
	p.Origin, p.Scale = (p.Origin-center)*rate, p.Scale*rate
	return p
}

// A Grid is what a distribution says at some Places. All those values cost about
// as much as three single ones, but have only four digits, and none below 1e-14.
// The entries past the places' count mean nothing.
type Grid struct{ Below, Above, Density [GridSize]float32 }

// Point returns the grid's i-th entry.
func (g *Grid) Point(i int) Point {
	return Point{float64(g.Below[i]), float64(g.Above[i]), float64(g.Density[i])}
}

// Set changes the grid's i-th entry.
func (g *Grid) Set(i int, p Point) {
	g.Below[i], g.Above[i], g.Density[i] = float32(p.Below), float32(p.Above), float32(p.Density)
}

// Add adds a multiple of another grid, whose densities are multiplied by rate as well.
func (g *Grid) Add(weight, rate float64, other *Grid) {
	kernel.Combine(g.Below[:], 1, float32(weight), other.Below[:])
	kernel.Combine(g.Above[:], 1, float32(weight), other.Above[:])
	kernel.Combine(g.Density[:], 1, float32(weight*rate), other.Density[:])
}

// mostGroups is how many groups the assembly has room for. The networks of the
// most folds that a model may have need 20.
const mostGroups = 24

// OnGrid sets g to the mixture at the places.
func (p *Packed) OnGrid(g *Grid, at Places) {
	light, heavy := p.groups[Light], p.groups[Heavy]
	switch {
	case !kernel.AVX2() || len(p.groups[Logistic]) > 0 || len(light)+len(heavy) > mostGroups:
		for i := range at.Count {
			g.Set(i, p.atPortable(at.At(i)))
		}
	case kernel.AVX512():
		gridAVX512(g, light, heavy, at.Offsets, at.Count, at.Origin, at.Scale)
	default:
		gridAVX2(g, light, heavy, at.Offsets, at.Count, at.Origin, at.Scale)
	}
}
