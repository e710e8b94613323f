package kernel

import "math"

// Below counts the entries of sorted that are less than v, which is not NaN.
func Below(sorted []float32, v float32) int {
	if len(sorted) == 0 {
		return 0
	}
	// The sign of a difference steers the search, as a branch could not be
	// foreseen.
	less := func(i int) int { return int(int32(math.Float32bits(sorted[i]-v)) >> 31) }
	at := 0
	for n := len(sorted); n > 1; n -= n / 2 {
		at += n / 2 & less(at+n/2-1)
	}
	return at - less(at)
}

// Rank replaces each x by its place among sorted quantiles, which goes from −2 at the
// first to 2 at the last, and is straight between them. A NaN becomes 0.
func Rank(x, quantiles []float32) {
	last := len(quantiles) - 1
	if whole := len(x) &^ 7; vector && whole > 0 {
		rank(x[:whole], quantiles)
		x = x[whole:]
	}
	for i, v := range x {
		if x[i] = 0; v != v {
			continue
		}
		below := Below(quantiles, v)
		position := float32(min(below, last))
		if below > 0 && below <= last && quantiles[below-1] < quantiles[below] {
			position -= (quantiles[below] - v) / (quantiles[below] - quantiles[below-1])
		}
		x[i] = 4 * (position/float32(last) - 0.5)
	}
}

// Binner puts values into bins.
type Binner struct {
	// fine holds the edges and then infinities, and coarse every 16th of those.
	coarse [16]float32
	fine   [256]float32
	edges  int
}

// NewBinner takes at most 254 finite, rising edges.
func NewBinner(edges []float32) *Binner {
	r := &Binner{edges: len(edges)}
	for i := copy(r.fine[:254], edges); i < len(r.fine); i++ {
		r.fine[i] = float32(math.Inf(1))
	}
	for i := range r.coarse {
		r.coarse[i] = r.fine[16*i+15]
	}
	return r
}

// Bins sets bins[i] to 1 plus the number of edges below x[i*step], or to
// missing if that is NaN.
func (r *Binner) Bins(bins []uint8, x []float32, step int, missing uint8) {
	if vector && len(bins) > 0 {
		_ = x[(len(bins)-1)*step]
		binnerBins(r, bins, &x[0], step, int(missing))
		return
	}
	for i := range bins {
		if v := x[i*step]; v == v {
			bins[i] = uint8(1 + Below(r.fine[:r.edges], v))
		} else {
			bins[i] = missing
		}
	}
}
