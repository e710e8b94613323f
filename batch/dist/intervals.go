package dist

import "math"

const (
	// intervalLanes is how many intervals the assembly takes at a time.
	intervalLanes = 4
	// edgeSlack is the share of a step by which rounding may move the edge of a lattice's cell.
	edgeSlack = 1e-3
)

// sumIntervals returns the first two moments about an origin of the intervals
// between points. values has the value at each point, and between those the one in
// the middle. An interval within one cell of the lattice counts as that cell's point.
//
// In an interval, the distribution function is taken to be the cubic that matches the
// ends' levels and densities, and the value to be the parabola through its three. errors
// gets a cautious estimate of each interval's error in the first moment.
func sumIntervals(errors []float64, points []Point, values []float64, origin, heaviest float64, lattice Masses) (first, second float64) {
	for i := range errors {
		from, to, y := &points[i], &points[i+1], (*[3]float64)(values[2*i:])
		mass, width, rise := from.massTo(to), to.T-from.T, y[2]-y[0]
		if lattice.Step > 0 && rise < (1+edgeSlack)*lattice.Step {
			point := lattice.round(y[1]) - origin
			first, second, errors[i] = first+mass*point, second+mass*point*point, 0
			continue
		}
		// These are the cubic's slopes at the ends. An exponential density would have their
		// logarithmic mean as its mass, and the miss tells how rough this one is.
		a, b := width*from.Density, width*to.Density
		misfit := math.Abs(mass - (a+b)*(1.0/6) - math.Sqrt(a*b)*(2.0/3))
		// Slopes up to three times the mass keep the cubic rising.
		if steepest := 3 * mass; a > steepest || b > steepest {
			misfit += (max(a, b) - steepest) / 6
			a, b = min(a, steepest), min(b, steepest)
		}
		if misfit > mass || mass > heaviest {
			misfit = mass
		}
		// The parabola follows most of a bend in the values, but not of a kink.
		errors[i] = misfit*rise + mass*math.Abs(y[1]-y[0]-rise/2)/2
		w0, w2 := 0.1*mass+(7.0/60*a-0.05*b), 0.1*mass+(7.0/60*b-0.05*a)
		y0, y1, y2 := y[0]-origin, y[1]-origin, y[2]-origin
		p0, p1, p2 := w0*y0, (mass-w0-w2)*y1, w2*y2
		first, second = first+(p0+p1+p2), second+(p0*y0+p1*y1+p2*y2)
	}
	return first, second
}
