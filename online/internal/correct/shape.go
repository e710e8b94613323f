package correct

import "github.com/ogive-project/ogive/batch/live"

const (
	// shapeMemory is how many rows the shape remembers.
	shapeMemory = 600
	// shapePrior is the number of imagined rows that draw each knot to 1.
	// It steadies the outer knots, which see few real ones.
	shapePrior = 4
)

// reshape is one step of online EM for the shape, seen as a mixture of tent
// functions, after a row at level u. The shape stays positive and totals 1.
func reshape(s *live.Shape, u float64) {
	k, along := live.Locate(u)
	var credit [live.Knots]float64
	credit[k] = (1 + s[k]) * (1 - along) / s.Density(u)
	credit[k+1] = 1 - credit[k]
	total := 0.0
	for i := range s {
		expected := live.KnotArea(i) * shapeMemory
		s[i] += (credit[i]*shapeMemory - expected*(1+s[i]) - shapePrior*s[i]) / ((expected + shapePrior) * shapeMemory)
		total += live.KnotArea(i) * (1 + s[i])
	}
	for i := range s {
		s[i] = (1+s[i])/total - 1
	}
}

// leastShape is the root mean square of w − 1 that steady rows seldom exceed.
const leastShape = 0.075

// significant returns what s holds beyond the noise of steady rows.
func significant(s live.Shape) live.Shape {
	square := 0.0
	for k, v := range s {
		square += live.KnotArea(k) * v * v
	}
	if square <= leastShape*leastShape {
		return live.Shape{}
	}
	return s.Scaled(1 - leastShape*leastShape/square)
}
