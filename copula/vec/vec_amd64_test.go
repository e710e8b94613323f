//go:build !purego

package vec

import (
	"math"
	"testing"

	"golang.org/x/sys/cpu"
)

func TestExpGivesTheSameBitsAtBothWidths(t *testing.T) {
	if !cpu.X86.HasAVX512F {
		t.Skip("the processor has no AVX-512")
	}
	x := inputs()
	wide, narrow := make([]float64, len(x)), make([]float64, len(x))
	expAVX512(wide, x)
	expAVX2(narrow, x)
	for i := range x {
		if wide[i] != narrow[i] && !(math.IsNaN(wide[i]) && math.IsNaN(narrow[i])) {
			t.Fatalf("exp(%v) is %v, and %v in AVX2", x[i], wide[i], narrow[i])
		}
	}
}
