package basis_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ogive-project/ogive/batch/basis"
)

func TestBasesAreOrthonormal(t *testing.T) {
	const points = 1 << 14
	for _, name := range []string{"cosine", "fourier", "legendre", "haar"} {
		b, err := basis.Lookup(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, terms := range []int{1, 2, 11, 32} {
			values := mat.NewDense(points, terms, nil)
			for i := range points {
				b((float64(i)+0.5)/points, values.RawRowView(i))
			}
			var gram mat.SymDense
			gram.SymOuterK(1.0/points, values.T())
			for j := range terms {
				gram.SetSym(j, j, gram.At(j, j)-1)
			}
			// The midpoint rule errs by up to 3e-5 on the steepest of them.
			if worst := max(mat.Max(&gram), -mat.Min(&gram)); worst > 1e-4 || values.At(7, 0) != 1 {
				t.Errorf("%s, %d terms: an inner product is off by %v", name, terms, worst)
			}
		}
	}
}

func TestBasesHoldAtTheEnds(t *testing.T) {
	for _, b := range []basis.Basis{basis.Cosine, basis.Fourier, basis.Legendre, basis.Haar} {
		for _, end := range [][2]float64{{0, 1e-12}, {1, 1 - 1e-12}} {
			at, beside := make([]float64, 256), make([]float64, 256)
			b(end[0], at)
			b(end[1], beside)
			if !mat.EqualApprox(mat.NewVecDense(256, at), mat.NewVecDense(256, beside), 1e-5) {
				t.Errorf("at %v the values are %v", end[0], at)
			}
		}
	}
}

func TestNamesAreChecked(t *testing.T) {
	if _, err := basis.Lookup("sine"); err == nil || !strings.Contains(err.Error(), "legendre") {
		t.Errorf("the error is %v, and should list the bases", err)
	}
	defer func() {
		if recover() == nil {
			t.Error("a name was registered twice")
		}
	}()
	basis.Register("cosine", basis.Haar)
}

func init() {
	// Rademacher's functions are ±1, and change sign twice as often as the one before.
	basis.Register("rademacher", func(u float64, phi []float64) {
		for j := range phi {
			phi[j] = 1 - 2*math.Mod(math.Floor(math.Ldexp(min(u, 1-1e-16), j)), 2)
		}
	})
}

// A basis that an init function has registered can be named in a spec.
func ExampleLookup() {
	b, _ := basis.Lookup("rademacher")
	phi := make([]float64, 4)
	b(0.3, phi)
	fmt.Println(phi)
	// Output: [1 1 -1 1]
}
