package console

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/schemas"
)

// A target that was rounded unevenly, such as a temperature converted from
// other units, has a density like a comb. Its teeth are real, but they hide its
// shape, and a coarse grid hits or misses them by chance. Probabilities do not
// alias, so what is drawn here is made from the cdf.
const (
	// mostPeaks is how many peaks a density may have and not be a comb.
	mostPeaks = 6
	// combWidth is the SD of the kernel that smooths a comb, in interquartile ranges.
	combWidth = 0.15
	// marginRounds of proportional fitting are ample, as one is exact but for
	// the grid's own error in summing the copula.
	marginRounds = 5
)

// smoothing is the width of the kernel that a law needs: 0 unless it is a comb.
func (l Law) smoothing() float64 {
	pdf, peaks := l.Grid.PDF, 0
	least := slices.Max(pdf) / 20
	for i := 1; i < len(pdf)-1; i++ {
		if pdf[i] > max(pdf[i-1], pdf[i+1], least) {
			peaks++
		}
	}
	if peaks <= mostPeaks {
		return 0
	}
	return combWidth * (l.Band[3] - l.Band[1])
}

// smoothed returns, at each of ys, the density of g under a normal kernel.
func smoothed(g *schemas.Grid, ys []float64, width float64) []float64 {
	density := make([]float64, len(ys))
	for i, y := range g.Y {
		mass := g.CDF[i]
		if i > 0 {
			mass -= g.CDF[i-1]
			if g.Mass == nil || g.Mass[i] == 0 {
				y = g.Y[i-1]/2 + y/2
			}
		}
		for k, at := range ys {
			if z := (at - y) / width; math.Abs(z) < 5 {
				density[k] += mass * math.Exp(-z*z/2) / (width * math.Sqrt(2*math.Pi))
			}
		}
	}
	return density
}

// smoothJoint rescales the rows and columns of a joint grid until its margins
// are the smoothed laws. That leaves the copula as it was, and puts point
// masses and densities on one scale.
func smoothJoint(j *schemas.JointGrid, laws []Law) {
	var want, breadth [2][]float64
	for k, ys := range [2][]float64{j.Y1, j.Y2} {
		if len(ys) < 2 || !(ys[0] < ys[len(ys)-1]) {
			return
		}
		step := (ys[len(ys)-1] - ys[0]) / float64(len(ys)-1)
		if g := laws[k].Grid; slices.Equal(ys, g.Y) {
			want[k] = g.PDF // a short lattice, all of which is on the grid
		} else {
			want[k] = smoothed(g, ys, max(step/2, laws[k].smoothing()))
		}
		for i := range ys {
			lo, hi := max(i-1, 0), min(i+1, len(ys)-1)
			breadth[k] = append(breadth[k], (ys[hi]-ys[lo])/float64(hi-lo))
		}
	}
	factor := func(want, got float64) float64 {
		if f := want / got; f >= 0 && f < math.Inf(1) {
			return f
		}
		return 0 // the whole line has no density
	}
	for range marginRounds {
		columns := make([]float64, len(j.Y2))
		for i, row := range j.PDF {
			floats.Scale(factor(want[0][i], floats.Dot(row, breadth[1])), row)
			floats.AddScaled(columns, breadth[0][i], row)
		}
		for k, got := range columns {
			columns[k] = factor(want[1][k], got)
		}
		for _, row := range j.PDF {
			floats.Mul(row, columns)
		}
	}
}
