package linalg

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// random returns a view whose stride exceeds its width.
func random(rows, cols int, rng *rand.Rand) Matrix {
	m := New(rows, cols+3)
	for i := range m.Data {
		m.Data[i] = rng.NormFloat64()
	}
	return m.ColRange(1, 1+cols)
}

func dense(m Matrix) *mat.Dense { return mat.NewDense(m.Rows, m.Cols, m.T().T().Data) }

func TestProductsMatchGonum(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, rows := range []int{1, 3, 4, 9} {
		for _, cols := range []int{1, 4, 7, 8, 21, panel + 5} {
			a, b := random(rows, cols, rng), random(5, cols, rng)
			var cross, gram mat.Dense
			cross.Mul(dense(a), dense(b).T())
			gram.Mul(dense(a), dense(a).T())
			if !mat.EqualApprox(dense(a.MulT(b)), &cross, 1e-10) || !mat.EqualApprox(dense(b.MulT(a).T()), &cross, 1e-10) ||
				!mat.EqualApprox(dense(a.Mul(b.T())), &cross, 1e-10) || !mat.EqualApprox(dense(a.Gram()), &gram, 1e-10) {
				t.Errorf("a product of %d × %d is wrong", rows, cols)
			}
		}
	}
}

func TestFactors(t *testing.T) {
	const n = 11
	m := random(n, 30, rand.New(rand.NewPCG(2, 2))).Gram()
	inverse, logDet, ok := m.Inverse()
	if want, _ := mat.LogDet(dense(m)); !ok || math.Abs(logDet-want) > 1e-10 || !floats.EqualApprox(inverse.Mul(m).Data, Identity(n).Data, 1e-10) {
		t.Errorf("the inverse is wrong, or its log determinant %v", logDet)
	}
	values, vectors, ok := m.Eigen()
	for j, value := range values {
		if !ok || math.Abs(m.Quadratic(vectors.Row(j))-value) > 1e-10 || value > values[max(j-1, 0)] {
			t.Errorf("eigenvalue %d of %v is wrong", j, values)
		}
	}
	m.AddDiagonal(-values[n-1] - 0.01)
	if _, _, ok := m.Whitener(); ok {
		t.Error("an indefinite matrix was whitened")
	}
}
