//go:build !amd64 || purego

package mixture

const noAssembly = "mixture: no assembly in this build"

func sumAVX2(_, _ []group, _ float64) (below, above, density float64) { panic(noAssembly) }

func gridAVX2(_ *Grid, _, _ []group, _ *[GridSize]float32, _ int, _, _ float64)   { panic(noAssembly) }
func gridAVX512(_ *Grid, _, _ []group, _ *[GridSize]float32, _ int, _, _ float64) { panic(noAssembly) }
