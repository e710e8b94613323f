package mcmc

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/copula/vec"
)

// Smoother stabilises importance weights by Pareto smoothing: it fits a
// generalised Pareto law to the largest ones, and replaces them by that law's
// quantiles. The zero value is ready for use by one goroutine.
type Smoother struct {
	order           []int
	excess, scratch []float64
}

// Smooth turns log importance ratios into smoothed weights that sum to one, in
// place. It returns the tail's shape: above 0.7 the weights are unreliable.
func (s *Smoother) Smooth(ratios []float64) (shape float64) {
	floats.AddConst(-floats.Max(ratios), ratios)
	vec.Exp(ratios, ratios)
	n := float64(len(ratios))
	size := int(min(n/5, 3*math.Sqrt(n)))
	// Weights within a factor of a few of their mean have no tail worth fitting.
	if size >= 5 && floats.Sum(ratios) < n/4 {
		shape = s.smoothTail(ratios, size)
	}
	floats.Scale(1/floats.Sum(ratios), ratios)
	return shape
}

func (s *Smoother) smoothTail(weights []float64, size int) float64 {
	s.order = s.order[:0]
	for i := range weights {
		s.order = append(s.order, i)
	}
	slices.SortFunc(s.order, func(a, b int) int { return cmp.Compare(weights[a], weights[b]) })
	tail := s.order[len(weights)-size:]
	threshold := weights[s.order[len(weights)-size-1]]
	s.excess = s.excess[:0]
	for _, i := range tail {
		s.excess = append(s.excess, weights[i]-threshold)
	}
	shape, scale := s.fitPareto()
	if !(scale > 0) {
		return 0 // ties, from a chain that stood still
	}
	for rank, i := range tail {
		p := (float64(rank) + 0.5) / float64(size)
		weights[i] = min(1, threshold+scale*math.Expm1(-shape*math.Log1p(-p))/shape)
	}
	return shape
}

// fitPareto estimates the law of the sorted excesses as Zhang and Stephens do:
// it averages b = shape/scale over a grid, weighted by the profile likelihood.
// The shape is then shrunk towards ½, as if by ten more points.
func (s *Smoother) fitPareto() (shape, scale float64) {
	const points = 30
	n := float64(len(s.excess))
	largest, quartile := s.excess[len(s.excess)-1], s.excess[len(s.excess)/4]
	if !(quartile > 1e-300) {
		return 0, 0
	}
	var grid, profile [points]float64
	for j := range grid {
		grid[j] = (math.Sqrt(points/(float64(j)+0.5))-1)/(3*quartile) - 1/largest
		k := s.shapeAt(grid[j])
		profile[j] = n * (math.Log(grid[j]/k) - k - 1)
	}
	b, total := 0.0, floats.LogSumExp(profile[:])
	for j := range grid {
		b += grid[j] * math.Exp(profile[j]-total)
	}
	shape = s.shapeAt(b)
	return (n*shape + 5) / (n + 10), shape / b
}

// shapeAt returns the most likely shape given b = shape/scale.
func (s *Smoother) shapeAt(b float64) float64 {
	s.scratch = append(s.scratch[:0], s.excess...)
	floats.Scale(b, s.scratch)
	vec.Log1p(s.scratch, s.scratch)
	return floats.Sum(s.scratch) / float64(len(s.scratch))
}
