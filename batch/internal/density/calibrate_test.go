package density

import (
	"fmt"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mathext"

	"github.com/ogive-project/ogive/batch/internal/density/mixture"
)

func TestCalibrationFindsASharpEdge(t *testing.T) {
	const rows = 20_000
	for _, edge := range []float64{0, 0.002, 0.004} {
		// The levels are uniform, but stop short of both ends.
		levels, scores := make([]float64, rows), make([]float64, rows)
		for i := range levels {
			levels[i] = edge + (1-2*edge)*(float64(i)+0.5)/rows
			scores[i] = mathext.NormalQuantile(levels[i])
		}
		warp := calibrationCells.NewWarp(calibrate(scores, slices.Repeat([]float32{1}, rows), 1))
		var flagged float64
		for _, u := range levels {
			if warp.Apply(mixture.Point{Below: u, Above: 1 - u}).Above < 0.001 {
				flagged++
			}
		}
		within(t, fmt.Sprint("rows per 1,000 beyond 0.001, with an edge at ", edge), 1000*flagged/rows, 0.5, 1.25)
	}
}
