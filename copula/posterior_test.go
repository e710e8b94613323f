package copula

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ogive-project/ogive/copula/family"
)

func TestStoredPosterior(t *testing.T) {
	l := law{family.Frank, 0, 2, wave}
	fitted := mustFit(t, l.draw(t, 300, 1), l.quick())
	stored, err := json.Marshal(fitted)
	if err != nil {
		t.Fatal(err)
	}
	load := func() *Posterior {
		p := new(Posterior)
		if err := json.Unmarshal(stored, p); err != nil {
			t.Fatal(err)
		}
		return p
	}
	answers := func(p *Posterior) []float64 {
		e, x := p.NewEvaluator(), []float64{0.2, 0.9}
		mean, sd := e.Margin(1, x)
		return append([]float64{mean, sd}, e.Taus(x)...)
	}
	if p := load(); p.Validate() != nil || !slices.Equal(answers(p), answers(fitted)) {
		t.Errorf("the loaded posterior answers differently, or is invalid: %v", p.Validate())
	}

	for name, damage := range map[string]func(*Posterior){
		"names":     func(p *Posterior) { p.Names = p.Names[:1] },
		"scale":     func(p *Posterior) { p.Scaler[0].Scale = 0 },
		"rotation":  func(p *Posterior) { p.Rotation = 45 },
		"count":     func(p *Posterior) { p.Draws.Count++ },
		"column":    func(p *Posterior) { p.Draws.Columns[0] = 2 },
		"direction": func(p *Posterior) { p.Draws.Directions[0] = math.NaN() },
		"tau":       func(p *Posterior) { p.Draws.Taus[5] = 1 },
		"last":      func(p *Posterior) { p.Last.Curve = append(p.Last.Curve, 0) },
		"margins":   func(p *Posterior) { p.Margins = p.Margins[:1] },
		"noise":     func(p *Posterior) { p.Margins[0].Regression.Noise = 0 },
		"mean":      func(p *Posterior) { p.Margins[0].Regression.Mean = nil },
		"spread":    func(p *Posterior) { p.Margins[1].Regression.Spread.Rows = 1 << 40 },
		"inducing":  func(p *Posterior) { p.Margins[1].Regression.Features.Inducing.Stride++ },
		"term":      func(p *Posterior) { p.Margins[0].Regression.Features.Kernel.Terms[0].Columns[0] = -1 },
	} {
		p := load()
		if damage(p); p.Validate() == nil {
			t.Errorf("damage to %s went unnoticed", name)
		}
	}

	e, x := fitted.NewEvaluator(), []float64{0.5, 0.5}
	if n := testing.AllocsPerRun(10, func() { e.Margin(0, x); Summarize(e.Taus(x)) }); n > 0 {
		t.Errorf("an answer allocates %v times", n)
	}
}

func TestSummarize(t *testing.T) {
	for _, c := range []struct {
		n      int
		lo, hi float64
	}{{1, 1, 1}, {20, 1, 20}, {199, 5, 195}, {999, 25, 975}} {
		var draws []float64
		for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(c.n) {
			draws = append(draws, float64(1+i))
		}
		for range 2 { // the first call must lose no draw
			if mean, lo, hi := Summarize(draws); mean != float64(c.n+1)/2 || lo != c.lo || hi != c.hi {
				t.Errorf("of 1 to %d: mean %v, from %v to %v", c.n, mean, lo, hi)
			}
		}
	}
}
