package console

import (
	"math"
	"slices"
	"sort"

	"github.com/ogive-project/ogive/schemas"
)

// These say how a distribution is drawn. They were chosen by eye, and change no figure.
const (
	// gridPoints is how many points are asked for. It leaves some hundreds in view
	// when a heavy tail takes up most of the grid.
	gridPoints = 1000
	// curvePoints is the most that are drawn: one for every few pixels.
	curvePoints = 120
	// precision is how many parts of its span a plotted value is good to.
	precision = 1e4
	// mostStems is how many points of a lattice can be told apart. More make a curve.
	mostStems = 45
	// leastVisible is the least probability that gets a stem, or a curve.
	leastVisible = 0.001
	// A point of a long lattice gets a stem if it has this probability, and this many
	// times that of each neighbour.
	spikeMass  = 0.01
	spikeRatio = 3
	// A curve leaves out these shares of its probability, and whatever lies more than
	// viewWidths times the width of its central 90% beyond that interval.
	hiddenBelow = 0.001
	hiddenAbove = 0.003
	viewWidths  = 1.5
	// mostPeaks is how many peaks a curve may have and not be a comb, as that of an
	// unevenly rounded target is. combWidth is the SD of the kernel that smooths a
	// comb or the noise of a simulation, in interquartile ranges.
	mostPeaks = 6
	combWidth = 0.15
)

// Law is the distribution of one target. Band has the quantiles of [schemas.Band].
type Law struct {
	Mean        *float64             `json:"mean"`
	SD          *float64             `json:"sd"`
	Band        []float64            `json:"band"`
	Explanation *schemas.Explanation `json:"explanation,omitempty"`
	// Error bounds that of simulation in Band. It is 0 for a law that is exact.
	Error float64 `json:"error,omitempty"`
	// Stems are the point masses that are drawn as such, and Curve is all the rest.
	Stems []Stem `json:"stems,omitempty"`
	Curve *Curve `json:"curve,omitempty"`
}

// Stem is the probability of exactly one value.
type Stem struct {
	Y    float64 `json:"y"`
	Mass float64 `json:"mass"`
}

// Curve has the mean density around each of Y, apart from the stems, and the
// whole distribution's cdf there.
type Curve struct {
	Y        []float64 `json:"y"`
	PDF      []float64 `json:"pdf"`
	CDF      []float64 `json:"cdf"`
	Smoothed bool      `json:"smoothed,omitempty"`
}

func lawOf(a *schemas.Answer) Law {
	law := Law{Mean: a.Mean, SD: a.SD, Band: a.Quantiles, Explanation: a.Explanation.Brief()}
	if a.Error != nil {
		law.Error = slices.Max(a.Error.Quantiles)
	}
	g := a.Grid
	if g == nil {
		return law
	}
	mass := g.Mass
	if mass == nil {
		mass = make([]float64, len(g.Y))
	}
	// rest is the cdf without the stems, and with half of any other mass at the point itself.
	rest, inStems, isStem := make([]float64, len(g.Y)), 0.0, stemRule(mass, g.CDF)
	for i, y := range g.Y {
		if rest[i] = g.CDF[i] - inStems - mass[i]/2; isStem(i) {
			inStems += mass[i]
			if rest[i] = g.CDF[i] - inStems; mass[i] >= leastVisible {
				law.Stems = append(law.Stems, Stem{y, roundTo(mass[i], 1/(100*precision))})
			}
		}
	}
	if rest[len(rest)-1]-rest[0] >= leastVisible {
		law.Curve = curveOf(g, rest, a.Error != nil)
	}
	return law
}

// stemRule says which points of a grid are drawn as stems: all that have mass,
// unless they make a long lattice.
func stemRule(mass, cdf []float64) func(i int) bool {
	inView := 0
	for i := range mass {
		if mass[i] > 0 && cdf[i] > hiddenBelow && cdf[i]-mass[i] < 1-hiddenAbove {
			inView++
		}
	}
	if inView > mostStems {
		return func(i int) bool { return isSpike(mass, i) }
	}
	return func(i int) bool { return mass[i] > 0 }
}

// isSpike reports whether one of the masses of neighbouring values stands out.
func isSpike(mass []float64, i int) bool {
	above := func(j int) bool { return j < 0 || j == len(mass) || mass[i] >= spikeRatio*mass[j] }
	return mass[i] >= spikeMass && above(i-1) && above(i+1)
}

// curveOf takes its heights from differences of the cdf rest. Unlike the density
// itself, those stay bounded beside a point mass, and miss no narrow peak.
func curveOf(g *schemas.Grid, rest []float64, simulated bool) *Curve {
	last := len(rest) - 1
	index := func(share float64) int {
		return min(last, sort.SearchFloat64s(rest, rest[0]+share*(rest[last]-rest[0])))
	}
	low, high := index(0.05), index(0.95)
	reach := 1 + int(viewWidths*float64(high-low))
	from, to := max(0, index(hiddenBelow)-1, low-reach), min(index(1-hiddenAbove), high+reach)
	stride, c := 1+(to-from)/curvePoints, new(Curve)
	for i := from; i <= to; i += stride {
		a, b := max(from, i-(stride+1)/2), min(to, i+(stride+1)/2)
		height := max(0, rest[b]-rest[a]) / (g.Y[b] - g.Y[a])
		c.Y, c.PDF, c.CDF = append(c.Y, g.Y[i]), append(c.PDF, schemas.Finite(height)), append(c.CDF, g.CDF[i])
	}
	if width := combWidth * (g.Y[index(0.75)] - g.Y[index(0.25)]); width > 0 && (simulated || peaks(c.PDF) > mostPeaks) {
		c.PDF, c.Smoothed = smoothed(c.Y, c.PDF, width), true
	}
	coarsen(c.Y)
	coarsen(c.PDF)
	coarsen(c.CDF)
	return c
}

// peaks counts those that are high enough to be seen.
func peaks(pdf []float64) (n int) {
	least := slices.Max(pdf) / 20
	for i := 1; i < len(pdf)-1; i++ {
		if pdf[i] > max(pdf[i-1], pdf[i+1], least) {
			n++
		}
	}
	return n
}

// smoothed returns the means of the values under a normal kernel about each of xs.
func smoothed(xs, values []float64, width float64) []float64 {
	means := make([]float64, len(xs))
	for i, at := range xs {
		total := 0.0
		for j, x := range xs {
			if z := (x - at) / width; math.Abs(z) < 4 {
				weight := math.Exp(-z * z / 2)
				means[i], total = means[i]+weight*values[j], total+weight
			}
		}
		means[i] /= total
	}
	return means
}

// coarsen drops the digits of values that are past precision.
func coarsen(values []float64) {
	unit := (slices.Max(values) - slices.Min(values)) / precision
	for i, x := range values {
		values[i] = roundTo(x, unit)
	}
}
