//go:build !purego

package vec

import "golang.org/x/sys/cpu"

func init() {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		exp, expm1, log, log1p, sqrt, poly = expAVX2, expm1AVX2, logAVX2, log1pAVX2, sqrtAVX2, polyAVX2
		if cpu.X86.HasAVX512F {
			exp = expAVX512
		}
	}
}

func expAVX2(dst, x []float64)
func expAVX512(dst, x []float64)
func expm1AVX2(dst, x []float64)
func logAVX2(dst, x []float64)
func log1pAVX2(dst, x []float64)
func sqrtAVX2(dst, x []float64)
func polyAVX2(dst, x, coefficients []float64)
