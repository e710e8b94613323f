//go:build !amd64 || purego

package dist

func sumIntervalsAVX2(_ []float64, _ *Point, _ *float64, _, _ float64) (first, second float64) {
	panic("dist: no assembly in this build")
}
