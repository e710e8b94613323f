package render

import (
	"math"
	"strings"
	"testing"

	"github.com/ogive-project/ogive/schemas"
)

func TestPlot(t *testing.T) {
	logistic := new(schemas.Grid)
	for i := range PlotGrid {
		z := 16*float64(i)/PlotGrid - 8
		logistic.Y, logistic.CDF = append(logistic.Y, 200_000+z), append(logistic.CDF, 1/(1+math.Exp(-z)))
	}
	for name, c := range map[string]struct {
		grid *schemas.Grid
		seen float64
		want string
	}{
		"far from zero": {logistic, 200_002, `
                         ▁▃▅▇███▇▅▃
                       ▃▆███████████▅▃
                    ▃▅█████████████████▅▂
               ▁▂▄▆███████████████████████▆▄▂▁
  ▁▁▁▁▂▂▃▃▄▄▅▆▇███████████████████████████████▇▆▅▄▄▃▃▂▂▁▁▁▁
  ──────┬──────────┬──────────┬──────────▲─────────┬───────
        199996     199998     200000     200002    200004
`},
		"counts": {&schemas.Grid{Y: []float64{0, 1, 2, 3}, CDF: []float64{0.5, 0.6, 0.9, 1}}, 2, `
  ████
  ████
  ████    ████
  ████    ████
  ████████████████
  ─┬───┬───▲───┬──
   0   1   2   3
`},
		"constant": {&schemas.Grid{Y: []float64{3}, CDF: []float64{1}}, 3, ""},
	} {
		var b strings.Builder
		if plot(&b, c.grid, c.seen); b.String() != c.want {
			t.Errorf("%s: got%s\nwant%s", name, b.String(), c.want)
		}
	}
}
