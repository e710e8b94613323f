package shapley

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/combin"
)

// game is a function, a row, and a background.
type game struct {
	f          func(x []float64) float64
	row        []float64
	background [][]float64
}

func newGame(players, backgrounds int, f func([]float64) float64) game {
	rng := rand.New(rand.NewPCG(1, 2))
	draw := func() (x []float64) {
		for range players {
			x = append(x, rng.NormFloat64())
		}
		return x
	}
	g := game{f: f, row: draw()}
	for range backgrounds {
		g.background = append(g.background, draw())
	}
	return g
}

func (g game) output(c Coalition) float64 {
	x := append([]float64{}, g.background[c.Background]...)
	for j, member := range c.Members {
		if member {
			x[j] = g.row[j]
		}
	}
	return g.f(x)
}

func (g game) planned() (base float64, values []float64) {
	p := NewPlan(len(g.row), len(g.background))
	var outputs []float64
	for _, c := range p.Coalitions {
		outputs = append(outputs, g.output(c))
	}
	return p.Values(outputs)
}

// exact follows the definition: each player's mean gain over every order of joining.
func (g game) exact() []float64 {
	values, orders := make([]float64, len(g.row)), combin.Permutations(len(g.row), len(g.row))
	for b := range g.background {
		for _, order := range orders {
			c := Coalition{b, make([]bool, len(g.row))}
			for _, j := range order {
				before := g.output(c)
				c.Members[j] = true
				values[j] += (g.output(c) - before) / float64(len(orders)*len(g.background))
			}
		}
	}
	return values
}

func TestValuesAreExactWhereThePlanSaysSo(t *testing.T) {
	for name, g := range map[string]game{
		"five that all interact":     newGame(5, 10, func(x []float64) float64 { return math.Sin(x[0]*x[1]*x[2]) + max(x[3], x[4], x[0]) }),
		"six that interact in pairs": newGame(6, 10, func(x []float64) float64 { return x[0]*x[1] + math.Exp(x[2]+x[3]) + x[4]*x[0] }),
		"one":                        newGame(1, 3, func(x []float64) float64 { return x[0] * x[0] }),
	} {
		if _, got := g.planned(); !floats.EqualApprox(got, g.exact(), 1e-10) {
			t.Errorf("%s: got %v, want %v", name, got, g.exact())
		}
	}
}

func TestValuesAddUpAndSpareAnIdlePlayer(t *testing.T) {
	g := newGame(20, 32, func(x []float64) float64 { return math.Tanh(floats.Sum(x[1:])) })
	if base, values := g.planned(); math.Abs(base+floats.Sum(values)-g.f(g.row)) > 1e-12 || values[0] != 0 {
		t.Errorf("base %v and values %v, for an output of %v", base, values, g.f(g.row))
	}
	if n := len(NewPlan(20, 32).Coalitions); n > budget {
		t.Errorf("20 players take %d outputs", n)
	}
}
