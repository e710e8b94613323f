// Package kernel holds the inner loops of the learners, on float32.
//
// Each loop has a portable form and, on amd64 with AVX2 and FMA, one in
// assembly, chosen when the program starts. The two agree up to rounding.
// AVX-512 is used where it gives the very same bits as AVX2. On arm64 the
// matrix product is in assembly. The build tag purego leaves the assembly out.
//
// Lengths are checked, but the indices held in slices are not: the caller
// answers for those.
package kernel

// Pad rounds n up to a multiple of step.
func Pad(n, step int) int { return (n + step - 1) / step * step }

// AVX2 reports whether assembly for AVX2 and FMA may run.
func AVX2() bool { return vector }

// AVX512 reports whether assembly for AVX-512 F, BW and DQ may run too.
func AVX512() bool { return wide }
