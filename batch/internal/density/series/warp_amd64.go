//go:build !purego

package series

import "github.com/ogive-project/ogive/batch/internal/density/mixture"

//go:noescape
func applyAVX2(grid *mixture.Grid, count int, firstCells *uint16, bounds *[4]float32, values *knotValue, total float64, scale float32)
