//go:build !amd64 || purego

package mixture

const vector = false

func sumAVX2(_, _ []group, _ float64) (below, above, density float64) {
	panic("mixture: no vector instructions")
}

func gridAVX2(_ *Grid, _, _ []group, _, _ float64) { panic("mixture: no vector instructions") }
