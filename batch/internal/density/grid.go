package density

import (
	"math"

	"github.com/ogive-project/ogive/batch/internal/density/mixture"
	"github.com/ogive-project/ogive/batch/internal/density/target"
)

// node is a place on the working scale, with the mixture there.
type node struct {
	t float64
	mixture.Point
}

func (d *distribution) nodeAt(t float64) node { return node{t, d.mixed(t)} }

// These are the places of a distribution's grid, in spreads from its centre. Neighbours
// hold at most a tenth of a normal between them, and the ends reach past the 1e-7
// quantiles of Student's t with 4 degrees of freedom.
var (
	evenOffsets = [mixture.GridSize]float32{
		-90, -24, -11.5, -7, -4.9, -3.8, -3.1, -2.55, -2.1, -1.72, -1.38, -1.08, -0.81, -0.56, -0.33, -0.11,
		0.11, 0.33, 0.56, 0.81, 1.08, 1.38, 1.72, 2.1, 2.55, 3.1, 3.8, 4.9, 7, 11.5, 24, 90,
	}
	// Under a logarithm the upper tail holds much of the variance, and the lower one none.
	upperOffsets = [mixture.GridSize]float32{
		-90, -12, -4.6, -3, -2.25, -1.8, -1.45, -1.12, -0.82, -0.56, -0.33, -0.11, 0.11, 0.33, 0.56, 0.82,
		1.12, 1.45, 1.8, 2.25, 2.8, 3.5, 4.3, 5.3, 6.5, 8, 10, 12.5, 16, 22, 35, 90,
	}
)

func gridOffsetsFor(t *target.Transform) *[mixture.GridSize]float32 {
	if t.Kind == target.Log {
		return &upperOffsets
	}
	return &evenOffsets
}

// fillGrid evaluates the mixture on the grid about its bulk, once. Quantiles and
// moments start from there. The places are fixed, so that no answer depends on
// which were asked for before it.
func (d *distribution) fillGrid() {
	if !d.hasGrid {
		d.onGrid(&d.grid, d.gridPlaces())
		d.hasGrid = true
	}
}

func (d *distribution) gridPlaces() mixture.Places {
	return mixture.Places{Offsets: d.offsets, Count: mixture.GridSize, Origin: d.center, Scale: d.spread}
}

// gridNode returns an entry of the filled grid. It is only approximate.
func (d *distribution) gridNode(j int) node {
	return node{d.center + d.spread*float64(d.offsets[j]), d.grid.Point(j)}
}

// gridCell returns the j for which the grid reaches a level between its nodes
// j and j+1, or else the cell at the nearer end.
func (d *distribution) gridCell(l level) int {
	d.fillGrid()
	// The sign of a difference steers the search, as a branch could not be foreseen.
	// It finds a run of eight nodes first, and then counts within that.
	tails, wanted, sign := &d.grid.Below, float32(l.below), uint32(0)
	if l.below >= l.above {
		tails, wanted, sign = &d.grid.Above, float32(l.above), 1
	}
	short := func(j uint32) uint32 { return math.Float32bits(tails[j%mixture.GridSize]-wanted)>>31 ^ sign }
	j := 8 * (short(8) + short(16) + short(24))
	j += short(j+1) + short(j+2) + short(j+3) + short(j+4) + short(j+5) + short(j+6) + short(j+7)
	return min(int(j), mixture.GridSize-2)
}
