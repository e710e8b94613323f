package vec

import "math"

// The implementations in use, replaced at start-up where there are faster ones.
var (
	exp   = each(math.Exp)
	expm1 = each(math.Expm1)
	log   = each(math.Log)
	log1p = each(math.Log1p)
	sqrt  = each(math.Sqrt)
	poly  = horner
)

func each(f func(float64) float64) func(dst, x []float64) {
	return func(dst, x []float64) {
		for i, v := range x {
			dst[i] = f(v)
		}
	}
}

func horner(dst, x, coefficients []float64) {
	for i, v := range x {
		sum := coefficients[0]
		for _, c := range coefficients[1:] {
			sum = sum*v + c
		}
		dst[i] = sum
	}
}
