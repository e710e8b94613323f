package density

import (
	"fmt"
	"testing"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/schemas"
)

func BenchmarkFit(b *testing.B) {
	for _, rows := range []int{200, 2000, 20_000} {
		d := simulate(heteroscedastic, rows, 1)
		for name, previous := range map[string]*Model{"cold": nil, "warm": fit(b, slice(d, 0, rows*10/11), schemas.Spec{})} {
			b.Run(fmt.Sprintf("%s/rows=%d", name, rows), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					fitWith(b, d, Options{Previous: previous, Workers: 1})
				}
			})
		}
	}
}

func BenchmarkAnswer(b *testing.B) {
	d := simulate(bimodal, 5000, 1)
	for name, spec := range map[string]schemas.Spec{"auto": {}, "terms=16": {Start: marginal, MaxTerms: 16}, "terms=64": {Start: marginal, MaxTerms: 64}} {
		e := fit(b, d, spec).NewEvaluator()
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				p := e.At(d.X.Row(i % d.X.Rows))
				dist.Moments(p)
				p.LogProb(p.Quantile(0.05) + p.Quantile(0.5) - p.Quantile(0.95))
			}
		})
	}
}
