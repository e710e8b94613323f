package joint

import (
	"math"

	"github.com/ogive-project/ogive/copula/family"
)

// components is how many values of τ stand for its posterior.
const components = 3

// mixture is the predictive copula: the family averaged over the posterior of τ.
//
// Its methods take the observed values as cells: the interval that a point mass
// covers on the probability scale, or a single point. Their first argument,
// given, says which target the first cell belongs to.
type mixture struct {
	// views[k] is the family with target k as its first variable.
	views       [2]*family.Family
	tau, weight [components]float64
	scratch     [components]float64
}

// match sets the components to the Gauss quadrature rule of the draws, which
// has their first five moments and lies inside their range. With no draws it is the mean.
func (m *mixture) match(draws []float64, mean float64) {
	var m2, m3, m4, m5 float64
	for _, tau := range draws {
		d := tau - mean
		square := d * d
		m2, m3, m4, m5 = m2+square, m3+square*d, m4+square*square, m5+square*square*d
	}
	n := float64(len(draws))
	sd := math.Sqrt(m2 / n)
	skew, kurtosis, fifth := m3/(m2*sd), m4/(m2*sd*sd), m5/(m2*sd*sd*sd)
	// The nodes are the roots of z³ + az² + bz + c, which is orthogonal to 1, z
	// and z² under the standardised draws.
	room := kurtosis - skew*skew - 1
	if !(sd > 1e-9 && room > 1e-6) { // fewer than three distinct draws
		m.tau, m.weight = [components]float64{mean, mean, mean}, [components]float64{0, 1, 0}
		return
	}
	a := (skew*kurtosis + skew - fifth) / room
	b, c := -kurtosis-a*skew, -skew-a
	radius := math.Sqrt(a*a/9 - b/3)
	angle := math.Acos(min(max((a*b/6-a*a*a/27-c/2)/(radius*radius*radius), -1), 1))
	var z [components]float64
	for k := range z {
		z[k] = 2*radius*math.Cos((angle+2*math.Pi*float64(k+1))/3) - a/3
	}
	for k := range z {
		s, t := z[(k+1)%components], z[(k+2)%components]
		m.tau[k], m.weight[k] = mean+sd*z[k], (1+s*t)/((z[k]-s)*(z[k]-t))
	}
}

func (m *mixture) average(values *[components]float64) (mean float64) {
	for k, w := range m.weight {
		mean += w * values[k]
	}
	return mean
}

func repeat(p family.Prob) []family.Prob { return []family.Prob{p, p, p} }

func point(p family.Prob) family.Interval { return family.Interval{Lo: p, Hi: p} }

func middle(cell family.Interval) family.Prob { return cell.At(family.At(0.5)) }

// narrow reports whether a cell is best taken as a point: differences across
// it would be lost to rounding.
func narrow(cell family.Interval) bool {
	return !(cell.Length() > 1e-7*min(cell.Hi.P, cell.Lo.Q)+1e-250)
}

// rectangle returns P(U ∈ u, V ∈ v).
func (m *mixture) rectangle(given int, u, v family.Interval) (p float64) {
	for k, w := range m.weight {
		p += w * m.views[given].Rectangle(m.tau[k], u, v)
	}
	return p
}

// chance returns P(V ∈ v | U ∈ u).
func (m *mixture) chance(given int, u, v family.Interval) float64 {
	if !narrow(u) {
		return min(m.rectangle(given, u, v)/u.Length(), 1)
	}
	m.views[given].Band(m.scratch[:], m.tau[:], repeat(middle(u)), v)
	return min(m.average(&m.scratch), 1)
}

// logDensity returns the log of the mean of the copula's density over two cells.
func (m *mixture) logDensity(given int, u, v family.Interval) float64 {
	if narrow(v) && !narrow(u) {
		return m.logDensity(1-given, v, u)
	}
	// A chance that underflows gives way to the density at the cells' middle.
	if !narrow(v) {
		if p := m.chance(given, u, v); p > 1e-250 {
			return math.Log(p / v.Length())
		}
	}
	logs := &m.scratch
	m.views[given].LogDensity(logs[:], m.tau[:], repeat(middle(u)), repeat(middle(v)))
	top := max(logs[0], logs[1], logs[2])
	for k, l := range logs {
		logs[k] = math.Exp(l - top)
	}
	return top + math.Log(m.average(logs))
}

func (m *mixture) tails() (mean family.Tails) {
	for k, w := range m.weight {
		for i, row := range m.views[0].Tails(m.tau[k]) {
			mean[i][0] += w * row[0]
			mean[i][1] += w * row[1]
		}
	}
	return mean
}

// pick returns the τ of the component that a uniform p selects.
func (m *mixture) pick(p float64) float64 {
	for k, w := range m.weight {
		if p -= w; p < 0 {
			return m.tau[k]
		}
	}
	return m.tau[components-1]
}
