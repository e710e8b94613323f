package target

import (
	"slices"
	"sort"
)

const (
	// maxAtoms bounds the outputs of the atoms' regression. It is one for each hour.
	maxAtoms = 24
	// A spike has spikeRatio times the rows of its neighbours. Poisson counts with
	// a mean of 1 or more reach six times that under once in 1,000.
	spikeRatio = 6
	// combTeeth spikes or more come from rounding, and are heaps and not atoms.
	combTeeth = 16
)

// findSpikes finds the values that deserve a probability of their own. They
// are common, far commoner than their neighbours, and no tooth of a comb,
// unless the target takes hardly any other values.
func (s *survey) findSpikes() {
	s.spikes = map[int]float64{}
	var counts []int
	for i, r := range s.runs {
		if excess := s.excess(i); excess > 0 {
			s.spikes[i], counts = excess, append(counts, r.count)
		}
	}
	slices.Sort(counts)
	tooth := 0
	if len(counts) >= combTeeth && len(s.runs) > maxAtoms {
		tooth = counts[len(counts)-combTeeth]
	}
	for i := range s.spikes {
		least := max(5, len(s.sorted)/100)
		if i == 0 || i == len(s.runs)-1 {
			least = len(s.sorted) / 2000
		}
		if len(s.runs) > maxAtoms && s.runs[i].count < max(least, 3*tooth) {
			delete(s.spikes, i)
		}
	}
}

// excess returns the share of run i's rows that its neighbours do not account
// for, or 0 if they account for much of them.
func (s *survey) excess(i int) float64 {
	r := s.runs[i]
	if r.count < 3 {
		return 0
	}
	if s.Step > 0 {
		const fewestSteps = 8 // the series resolves fewer by itself
		from := sort.SearchFloat64s(s.sorted, r.y-1.5*s.Step)
		around := float64(sort.SearchFloat64s(s.sorted, r.y+1.5*s.Step)-from-r.count) / 2
		if float64(r.count) < spikeRatio*(around+1) || s.sorted[len(s.sorted)-1]-s.sorted[0] < fewestSteps*s.Step {
			return 0
		}
		return 1 - around/float64(r.count)
	}
	var counts []int
	for _, other := range s.runs[max(i-5, 0):min(i+6, len(s.runs))] {
		counts = append(counts, other.count)
	}
	slices.Sort(counts)
	if around := counts[len(counts)/2]; around == 1 || r.count >= spikeRatio*around || len(s.runs) <= maxAtoms {
		return 1
	}
	return 0
}

// Heaps finds the values on which rows heap up because some were rounded more
// coarsely than the lattice says, or in other units. It gives each the width
// over which its rows would lie at the density around it. A fit that takes a
// row as lying anywhere in that width gains nothing by chasing the heaps.
func (l *Layout) Heaps(y []float64) map[float64]float64 {
	const fewestSteps = 40
	sorted, n := slices.Sorted(slices.Values(y)), len(y)
	if n == 0 || sorted[n-1]-sorted[0] < fewestSteps*l.Step {
		return nil
	}
	heaps, end := map[float64]float64{}, 0
	for _, r := range runsOf(sorted) {
		start := end
		end += r.count
		if r.count < max(4, n/1000) || start < 2*r.count || end+2*r.count > n {
			continue
		}
		// Either way, these neighbours are two and a half heaps from its middle.
		width := min(r.y-sorted[start-2*r.count], sorted[end+2*r.count-1]-r.y) / 2.5
		if width > 1.7*l.Step {
			heaps[r.y] = width
		}
	}
	return heaps
}
