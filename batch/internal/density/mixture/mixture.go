// Package mixture holds the smooth distributions from which a series starts:
// mixtures of Student's t kernels, fitted directly or given by a network.
//
// The kernels have even degrees of freedom, so their distribution functions
// are polynomials in one square root: cheap, and exact in the far tail.
package mixture

import "math"

// Kind is the shape of a kernel.
type Kind uint8

const (
	// Light is Student's t with 32 degrees of freedom, close to a normal.
	Light Kind = iota
	// Heavy is Student's t with 4, which has a variance but no kurtosis.
	Heavy
	// Logistic is uniform once the logit is undone.
	Logistic
)

var variances = [...]float64{Light: 32.0 / 30, Heavy: 2, Logistic: math.Pi * math.Pi / 3}

const (
	// lightFactor is 31·C(30, 15)·32¹⁶/2³¹.
	lightFactor = 4808643120 * (1 << 49)
	// Beyond its reach a kernel counts as zero. A light one has under 1e-28
	// left there, which any heavy kernel beside it outweighs.
	lightReach = 40
	heavyReach = 1e60
)

// tail returns the probability beyond |z| on one side, and the density at z.
func (k Kind) tail(z float64) (beyond, density float64) {
	z = math.Abs(z)
	switch {
	case k == Light && z < lightReach:
		r := 1 / math.Sqrt(32+z*z)
		q := 0.5 - 0.5*z*r
		p := 1 - q
		p2, q2 := p*p, q*q
		p4, q4 := p2*p2, q2*q2
		// The incomplete beta function I_q(16, 16) is q¹⁶ Σ C(15+j, j) pʲ.
		low := (1 + 16*p + (136+816*p)*p2) + (3876+15504*p+(54264+170544*p)*p2)*p4
		high := (490314 + 1307504*p + (3268760+7726160*p)*p2) + (17383860+37442160*p+(77558760+155117520*p)*p2)*p4
		return (low + high*(p4*p4)) * (q4 * q4) * (q4 * q4), lightDensity(r)
	case k == Heavy && z < heavyReach:
		r := 1 / math.Sqrt(4+z*z)
		q := 2 * r * r / (1 + z*r)
		return q * q * (3 - 2*q), heavyDensity(r)
	case k == Logistic:
		q := 1 / (1 + math.Exp(z))
		return q, q * (1 - q)
	}
	return 0, 0
}

// lightDensity and heavyDensity take r = 1/√(ν + z²).
func lightDensity(r float64) float64 {
	r2 := r * r
	r8 := (r2 * r2) * (r2 * r2)
	return lightFactor * r * (r8 * r8) * (r8 * r8)
}

func heavyDensity(r float64) float64 { return 12 * r * (r * r) * (r * r) }

// Kernel is one term of a mixture: the law of Center + Z/Rate.
type Kernel struct {
	Weight float64 `json:"weight"`
	Center float64 `json:"center"`
	Rate   float64 `json:"rate"`
	Kind   Kind    `json:"kind"`
}

// Point is what a distribution says at one value. Below and Above total 1,
// and each keeps its relative accuracy when it is small.
type Point struct{ Below, Above, Density float64 }

// Between returns the probability from p up to q, using the nearer tail.
func (p Point) Between(q Point) float64 {
	if p.Below < p.Above {
		return max(q.Below-p.Below, 0)
	}
	return max(p.Above-q.Above, 0)
}

// Plus returns p with a multiple of q added, as a mixture's terms are.
func (p Point) Plus(weight float64, q Point) Point {
	return Point{p.Below + weight*q.Below, p.Above + weight*q.Above, p.Density + weight*q.Density}
}

// Mixture is a distribution whose kernels' weights total 1.
type Mixture []Kernel

// Bulk returns about the middle and the standard deviation of the bulk of m.
// Unlike its moments, they are not swayed by a light kernel that is far or wide.
func (m Mixture) Bulk() (center, spread float64) {
	var total float64
	for i := range m {
		k := &m[i]
		center, total = center+k.Weight*k.Weight*k.Center, total+k.Weight*k.Weight
	}
	center /= total
	// Roots take half as long in float32.
	root := func(v float32) float32 { return float32(math.Sqrt(float64(v))) }
	for i := range m {
		k := &m[i]
		spread += k.Weight * float64(root(root(float32((k.Center-center)*(k.Center-center)+variances[k.Kind]/(k.Rate*k.Rate)))))
	}
	return center, spread * spread
}

// Valid reports whether m is a distribution of moderate size and scale.
func (m Mixture) Valid() bool {
	var total float64
	for _, k := range m {
		if !(k.Weight >= 0 && math.Abs(k.Center) < 1e30 && k.Rate > 1e-30 && k.Rate < 1e30 && k.Kind <= Logistic) {
			return false
		}
		total += k.Weight
	}
	return len(m) <= maxKernels && math.Abs(total-1) < 1e-9
}

// Stretch changes m, in place, to the distribution of factor·T.
func (m Mixture) Stretch(factor float64) {
	for i := range m {
		m[i].Center, m[i].Rate = m[i].Center*factor, m[i].Rate/factor
	}
}
