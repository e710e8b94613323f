package console

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/stat"
)

const (
	// jointDraws gives every share a standard error below 0.65 points.
	jointDraws = 6000
	// fewValues is the most values that the central 98% of a target may take for each
	// to be drawn apart. Contours between so few would show what is not there.
	fewValues = 12
	// leastRegionDraws is the fewest draws from which regions get a shape.
	leastRegionDraws = 100
)

// regionShares are the parts of the probability, apart from that of the spots,
// that regions are made to hold.
var regionShares = []float64{0.95, 0.8, 0.5, 0.25}

// Joint shows where two targets fall together. Each share is a part of the whole
// probability, and is counted from draws in the shape as it is given here.
type Joint struct {
	// Spots hold the draws in which a target is at a point mass.
	Spots []Spot `json:"spots,omitempty"`
	// Regions are those of highest density among the other draws, the largest first.
	Regions []Region `json:"regions,omitempty"`
}

// Spot is a point, where both targets are at a point mass, or else a line along
// which one of them varies.
type Spot struct {
	From  point   `json:"from"`
	To    point   `json:"to"`
	Share float64 `json:"share"`
}

// Region holds the points that lie inside an odd number of its rings, and on no spot's line.
type Region struct {
	Rings [][]point `json:"rings"`
	Share float64   `json:"share"`
}

type point = [2]float64

func jointOf(draws [][]float64) *Joint {
	// A place has the value of each target that is at a point mass.
	type place struct {
		y     point
		fixed [2]bool
	}
	all := make([]point, len(draws))
	for i, draw := range draws {
		all[i] = point(draw)
	}
	atoms := [2][]float64{atomsOf(column(all, 0)), atomsOf(column(all, 1))}
	groups := make(map[place][]point)
	for _, y := range all {
		var p place
		for k := range y {
			if _, p.fixed[k] = slices.BinarySearch(atoms[k], y[k]); p.fixed[k] {
				p.y[k] = y[k]
			}
		}
		groups[p] = append(groups[p], y)
	}
	share := func(n int) float64 { return roundTo(float64(n)/float64(len(all)), 1/precision) }
	j := new(Joint)
	for p, members := range groups {
		if p.fixed != [2]bool{} && share(len(members)) >= leastVisible {
			spot, n := spotOf(members)
			spot.Share = share(n)
			j.Spots = append(j.Spots, spot)
		}
	}
	slices.SortFunc(j.Spots, func(a, b Spot) int {
		return cmp.Or(cmp.Compare(b.Share, a.Share), slices.Compare(a.From[:], b.From[:]), slices.Compare(a.To[:], b.To[:]))
	})
	if free := groups[place{}]; len(free) >= leastRegionDraws {
		for _, rings := range densest(free, regionShares) {
			j.Regions = append(j.Regions, Region{rings, share(countInside(rings, free))})
		}
	}
	return j
}

func column(points []point, k int) []float64 {
	values := make([]float64, len(points))
	for i, p := range points {
		values[i] = p[k]
	}
	return values
}

// atomsOf returns, rising, the values among the draws that are drawn apart.
func atomsOf(draws []float64) (atoms []float64) {
	slices.Sort(draws)
	var values, mass []float64
	for i, y := range draws {
		if i == 0 || y != draws[i-1] {
			values, mass = append(values, y), append(mass, 0)
		}
		mass[len(mass)-1] += 1 / float64(len(draws))
	}
	cut := len(draws) / 100
	if central := slices.Compact(draws[cut : len(draws)-cut]); len(central) <= fewValues {
		return values
	}
	for i, y := range values {
		if isSpike(mass, i) {
			atoms = append(atoms, y)
		}
	}
	return atoms
}

// spotOf spans the central part of draws that vary in one target at most, and counts those in it.
func spotOf(draws []point) (spot Spot, n int) {
	tail := (1 - regionShares[0]) / 2
	for k := range 2 {
		values := column(draws, k)
		slices.Sort(values)
		spot.From[k], spot.To[k] = stat.Quantile(tail, stat.Empirical, values, nil), stat.Quantile(1-tail, stat.Empirical, values, nil)
	}
	for _, y := range draws {
		if y[0] >= spot.From[0] && y[0] <= spot.To[0] && y[1] >= spot.From[1] && y[1] <= spot.To[1] {
			n++
		}
	}
	return spot, n
}

// countInside counts the points from which a ray crosses the rings an odd number of times.
func countInside(rings [][]point, points []point) (n int) {
	for _, p := range points {
		inside := false
		for _, ring := range rings {
			a := ring[len(ring)-1]
			for _, b := range ring {
				if (a[1] > p[1]) != (b[1] > p[1]) && p[0] < a[0]+(p[1]-a[1])/(b[1]-a[1])*(b[0]-a[0]) {
					inside = !inside
				}
				a = b
			}
		}
		if inside {
			n++
		}
	}
	return n
}
