package kernel_test

import (
	"fmt"

	"github.com/ogive-project/ogive/batch/internal/kernel"
)

func ExampleMatMul() {
	a := kernel.ByRows([]float32{2, 3}, 1, 2)
	b := make([]float32, 2*kernel.Lanes)
	b[0], b[kernel.Lanes] = 10, 100
	c, bias := make([]float32, kernel.Lanes), make([]float32, kernel.Lanes)
	bias[0] = 1
	kernel.MatMul(c, a, b, bias)
	fmt.Println(c[0])
	// Output: 321
}
