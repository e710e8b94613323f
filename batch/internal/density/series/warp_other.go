//go:build !amd64 || purego

package series

import "github.com/ogive-project/ogive/batch/internal/density/mixture"

func applyAVX2(_ *mixture.Grid, _ int, _ *uint16, _ *[4]float32, _ *knotValue, _ float64, _ float32) {
	panic("series: no assembly in this build")
}
