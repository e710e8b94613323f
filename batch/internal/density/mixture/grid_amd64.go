//go:build !purego

package mixture

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// The grid's reaches are short enough that no product underflows a float32.
const (
	gridLightReach = 16
	gridHeavyReach = 1e4
	// rootTerms give a light kernel's tail to five digits.
	rootTerms = 7
)

// gridConstants are in the order in which the assembly reads them, each once for every lane.
//
//lint:ignore U1000 only the assembly reads it
var gridConstants = func() (table [9 + rootTerms][16]float32) {
	negativeZero := math.Copysign(0, -1)
	for i, c := range append([]float64{negativeZero, 32, gridLightReach, lightFactor * 0x1p-85, 4, gridHeavyReach, 12, 1, 16}, lightRoot()...) {
		table[i] = [16]float32(slices.Repeat([]float32{float32(c)}, 16))
	}
	return table
}()

// lightRoot returns the polynomial in x = 32·z/√(32 + z²) whose 16th power is a
// light kernel's tail beyond z. That root is nearly straight, and the polynomial
// matches it at Chebyshev's nodes.
func lightRoot() []float64 {
	powers, roots := mat.NewDense(rootTerms, rootTerms, nil), mat.NewVecDense(rootTerms, nil)
	end := gridLightReach / math.Sqrt(32+gridLightReach*gridLightReach)
	for i := range rootTerms {
		sine := end * (1 - math.Cos(math.Pi*float64(i)/(rootTerms-1))) / 2
		tail, _ := Light.tail(sine * math.Sqrt(32/(1-sine*sine)))
		roots.SetVec(i, math.Pow(tail, 1.0/16))
		for j := range rootTerms {
			powers.Set(i, j, math.Pow(32*sine, float64(j)))
		}
	}
	if err := roots.SolveVec(powers, roots); err != nil {
		panic(err)
	}
	return roots.RawVector().Data
}

//go:noescape
func gridAVX2(dst *Grid, light, heavy []group, offsets *[GridSize]float32, count int, origin, scale float64)

//go:noescape
func gridAVX512(dst *Grid, light, heavy []group, offsets *[GridSize]float32, count int, origin, scale float64)
