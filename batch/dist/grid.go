package dist

import (
	"math"
	"slices"
	"strconv"
)

// gridTail is the probability left beyond each end of a grid.
const gridTail = 0.0005

// Any reports whether there are point masses.
func (m Masses) Any() bool { return m.Step > 0 || len(m.Atoms) > 0 }

// Grid returns rising values that span nearly all of d. There are n of them,
// at least 2, evenly spaced but for those moved onto the atoms. On a lattice
// they are lattice points, and there are fewer if it has fewer in that span.
func Grid(d Distribution, n int) []float64 {
	masses := d.Masses()
	lo, hi := d.Quantile(gridTail), d.Quantile(1-gridTail)
	grid := make([]float64, n)
	for i := range grid {
		grid[i] = lo + (hi-lo)*float64(i)/float64(n-1)
	}
	grid[n-1] = hi
	if masses.Step > 0 {
		for i, y := range grid {
			grid[i] = masses.nearest(y)
		}
		grid = slices.Compact(grid)
	}
	for _, atom := range masses.Atoms {
		if atom < lo || atom > hi {
			continue
		}
		i, found := slices.BinarySearch(grid, atom)
		switch {
		case found:
		case len(grid) < n:
			grid = slices.Insert(grid, i, atom)
		case i > 0 && (i == n || atom-grid[i-1] < grid[i]-atom) && !slices.Contains(masses.Atoms, grid[i-1]):
			grid[i-1] = atom
		case i < n && !slices.Contains(masses.Atoms, grid[i]):
			grid[i] = atom
		}
	}
	return slices.Compact(grid)
}

func (m Masses) round(y float64) float64 { return m.Origin + m.Step*math.Round((y-m.Origin)/m.Step) }

// nearest returns the lattice point nearest y, as a person would write it:
// 0.3, not 0.30000000000000004.
func (m Masses) nearest(y float64) float64 {
	y = m.round(y)
	if math.Abs(y) < 1e-9*m.Step {
		return 0
	}
	short, _ := strconv.ParseFloat(strconv.FormatFloat(y, 'e', 14, 64), 64) // it reads what it wrote
	return short
}

// Density is the height at which to draw d at y: the mass per step on a
// lattice, and elsewhere the density with any atom at y left out.
func Density(d Distribution, y float64) float64 {
	masses := d.Masses()
	if _, atom := slices.BinarySearch(masses.Atoms, y); !atom || masses.Step > 0 {
		return math.Exp(d.LogProb(y))
	}
	// Look a little to each side, as the atom may be the end of the range.
	near := 1e-6 * (d.Quantile(1-gridTail) - d.Quantile(gridTail))
	height := 0.0
	for _, side := range [2]float64{y - near, y + near} {
		if d.Mass(side) == 0 {
			height = max(height, math.Exp(d.LogProb(side)))
		}
	}
	return height
}
