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
