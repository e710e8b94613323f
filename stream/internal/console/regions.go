package console

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Regions of highest density are found from draws, as in Hyndman (1996). An even
// grid of the targets themselves would miss the peak of a skewed target, and the
// ridge of two that nearly agree. So the density is estimated where the draws look
// like independent standard normals, and is then carried back.
const (
	// The grid has gridSide nodes a side, which are nodeSpacing standard deviations apart.
	gridSide    = 57
	nodeSpacing = 0.15
	// bandwidth is the kernel's SD for one draw: a quarter more than Scott's rule,
	// for smoother outlines. It shrinks with the sixth root of their number.
	bandwidth = 1.25
	// scoreKnots is how many quantiles link a target to its normal scores.
	scoreKnots = 67
	// slopeReach is how many knots to each side a slope is measured over.
	slopeReach = 4
	// noDensity stands for the logarithm of 0.
	noDensity = -1e3
)

// normalScores maps one target to and from its normal scores, along straight lines between knots.
type normalScores struct {
	// logSlope is the logarithm of dy/dz, up to a constant.
	y, z, logSlope []float64
}

// spreadTies moves each value at random within its step, if the values lie on a lattice.
func spreadTies(values []float64, rng *rand.Rand) []float64 {
	distinct, step := slices.Compact(slices.Sorted(slices.Values(values))), math.MaxFloat64
	for i, y := range distinct[1:] {
		step = min(step, y-distinct[i])
	}
	for i := range values {
		if len(distinct) > 1 {
			values[i] += step * (rng.Float64() - 0.5)
		}
	}
	return values
}

func newNormalScores(values []float64) (s normalScores) {
	sorted := slices.Sorted(slices.Values(values))
	reach := -distuv.UnitNormal.Quantile(2 / float64(len(sorted)))
	s.z = floats.Span(make([]float64, scoreKnots), -reach, reach)
	for _, z := range s.z {
		s.y = append(s.y, stat.Quantile(distuv.UnitNormal.CDF(z), stat.LinInterp, sorted, nil))
	}
	for i := range s.z {
		a, b := max(i-slopeReach, 0), min(i+slopeReach, scoreKnots-1)
		s.logSlope = append(s.logSlope, max(math.Log((s.y[b]-s.y[a])/float64(b-a)), noDensity/4))
	}
	return s
}

// interpolate reads ys at x along the rising xs, and holds its ends beyond them.
func interpolate(xs, ys []float64, x float64) float64 {
	i := sort.SearchFloat64s(xs, x)
	if i == 0 || i == len(xs) {
		return ys[min(i, len(xs)-1)]
	}
	return ys[i-1] + (x-xs[i-1])/(xs[i]-xs[i-1])*(ys[i]-ys[i-1])
}

// frame places the targets on the grid. The first axis is the first target's normal
// score, and the second is the part of the other's that this leaves unexplained.
type frame struct {
	margins [2]normalScores
	// rho is the scores' correlation, and residual is √(1 − rho²).
	rho, residual float64
}

func newFrame(values [2][]float64) *frame {
	f := &frame{margins: [2]normalScores{newNormalScores(values[0]), newNormalScores(values[1])}}
	var scores [2][]float64
	for k, m := range f.margins {
		for _, y := range values[k] {
			scores[k] = append(scores[k], interpolate(m.y, m.z, y))
		}
	}
	if rho := stat.Correlation(scores[0], scores[1], nil); !math.IsNaN(rho) {
		f.rho = rho
	}
	f.residual = math.Sqrt(max(1-f.rho*f.rho, 1e-6))
	return f
}

// place returns where the targets y lie on the grid, in nodes, short of its border.
func (f *frame) place(y point) (at point) {
	z := interpolate(f.margins[0].y, f.margins[0].z, y[0])
	other := interpolate(f.margins[1].y, f.margins[1].z, y[1])
	for k, score := range [2]float64{z, (other - f.rho*z) / f.residual} {
		at[k] = min(max(score/nodeSpacing+gridSide/2, 1), gridSide-2)
	}
	return at
}

// scores returns the targets' normal scores at a place on the grid.
func (f *frame) scores(at point) point {
	z, other := (at[0]-gridSide/2)*nodeSpacing, (at[1]-gridSide/2)*nodeSpacing
	return point{z, f.rho*z + f.residual*other}
}

// surface has the logarithm of the targets' density at each node, up to a constant.
// Its border has none, so every contour closes.
type surface [gridSide][gridSide]float64

func (f *frame) surface(values [2][]float64) *surface {
	s := new(surface)
	for i := range values[0] {
		at := f.place(point{values[0][i], values[1][i]})
		s[int(math.Round(at[0]))][int(math.Round(at[1]))]++
	}
	width := bandwidth * math.Pow(float64(len(values[0])), -1.0/6) / nodeSpacing
	nodes := floats.Span(make([]float64, gridSide), 0, gridSide-1)
	for range 2 { // smooth along one axis, and transpose
		before := *s
		for i := range before {
			for j, count := range smoothed(nodes, before[i][:], width) {
				s[j][i] = count
			}
		}
	}
	for i := range s {
		for j := range s[i] {
			height := math.Log(s[i][j])
			for k, z := range f.scores(point{float64(i), float64(j)}) {
				height -= interpolate(f.margins[k].z, f.margins[k].logSlope, z)
			}
			if s[i][j] = max(height, noDensity); min(i, j) == 0 || max(i, j) == gridSide-1 {
				s[i][j] = noDensity
			}
		}
	}
	return s
}

func (s *surface) at(p point) float64 {
	i, j := int(p[0]), int(p[1])
	u, v := p[0]-float64(i), p[1]-float64(j)
	return (1-u)*((1-v)*s[i][j]+v*s[i][j+1]) + u*((1-v)*s[i+1][j]+v*s[i+1][j+1])
}

// contour returns the rings around the nodes that are above a level, by marching squares.
func (s *surface) contour(level float64) (rings [][]point) {
	type node [2]int
	type crossing struct{ in, out node }
	height := func(n node) float64 { return s[n[0]][n[1]] }
	next := make(map[crossing]crossing)
	var crossings []crossing
	for i := range gridSide - 1 {
		for j := range gridSide - 1 {
			corner := func(k int) node { return [4]node{{i, j}, {i + 1, j}, {i + 1, j + 1}, {i, j + 1}}[k%4] }
			for k := range 4 {
				if height(corner(k)) <= level || height(corner(k+1)) > level {
					continue
				}
				// The way around the cell leaves the region here. Find where it comes back.
				back := k + 2
				for height(corner(back)) <= level {
					back++
				}
				leaving := crossing{corner(k), corner(k + 1)}
				next[leaving], crossings = crossing{corner(back), corner(back - 1)}, append(crossings, leaving)
			}
		}
	}
	for _, c := range crossings {
		var ring []point
		for following, ok := next[c]; ok; following, ok = next[c] {
			t := (height(c.in) - level) / (height(c.in) - height(c.out))
			along := func(k int) float64 { return float64(c.in[k]) + t*float64(c.out[k]-c.in[k]) }
			ring = append(ring, point{along(0), along(1)})
			delete(next, c)
			c = following
		}
		if ring != nil {
			rings = append(rings, ring)
		}
	}
	return rings
}

// densest returns the rings of the smallest region that holds about each share of the draws.
func densest(draws []point, shares []float64) (regions [][][]point) {
	rng := rand.New(rand.NewPCG(1, 1))
	values := [2][]float64{spreadTies(column(draws, 0), rng), spreadTies(column(draws, 1), rng)}
	f := newFrame(values)
	s := f.surface(values)
	heights := make([]float64, len(draws))
	for i, y := range draws {
		heights[i] = s.at(f.place(y))
	}
	slices.Sort(heights)
	for _, share := range shares {
		// On a lattice many draws have one height, so the level passes between two that differ.
		least := sort.SearchFloat64s(heights, stat.Quantile(1-share, stat.Empirical, heights, nil))
		rings := s.contour(max((heights[least]+heights[max(least-1, 0)])/2, noDensity))
		for _, ring := range rings {
			f.toTargets(ring)
		}
		regions = append(regions, rings)
	}
	return regions
}

// toTargets turns a ring's places on the grid into values of the targets.
func (f *frame) toTargets(ring []point) {
	var values [2][]float64
	for k, m := range f.margins {
		for _, at := range ring {
			values[k] = append(values[k], interpolate(m.z, m.y, f.scores(at)[k]))
		}
		coarsen(values[k])
	}
	for i := range ring {
		ring[i] = point{values[0][i], values[1][i]}
	}
}
