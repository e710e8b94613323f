package mixture

import "github.com/ogive-project/ogive/batch/internal/kernel"

// GridSize is how many values a Grid holds: four vectors of eight.
const GridSize = 32

// GridOffsets are the places of a grid, in spreads from a centre. Neighbours
// hold at most 9% of a normal between them, and the ends reach past the 1e-6
// quantiles of Student's t with 4 degrees of freedom.
var GridOffsets = [GridSize]float32{
	-60, -20, -10, -6.5, -4.8, -3.8, -3.1, -2.55, -2.1, -1.72, -1.38, -1.08, -0.81, -0.56, -0.33, -0.11,
	0.11, 0.33, 0.56, 0.81, 1.08, 1.38, 1.72, 2.1, 2.55, 3.1, 3.8, 4.8, 6.5, 10, 20, 60,
}

// A Grid is what a distribution says at origin + scale·GridOffsets. All those
// values cost about as much as five single ones, but have only four digits, and
// none below 1e-14.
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

// OnGrid sets g to the mixture at origin + scale·GridOffsets.
func (p *Packed) OnGrid(g *Grid, origin, scale float64) {
	if vector && len(p.groups[Logistic]) == 0 {
		gridAVX2(g, p.groups[Light], p.groups[Heavy], origin, scale)
		return
	}
	for i, offset := range &GridOffsets {
		g.Set(i, p.atPortable(origin+scale*float64(offset)))
	}
}
