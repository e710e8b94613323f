package learn_test

import (
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ogive-project/ogive/batch/learn"
	"github.com/ogive-project/ogive/schemas"
)

var update = flag.Bool("update", false, "rewrite the golden models")

func encode(t testing.TB, m learn.Model) []byte {
	t.Helper()
	b, err := m.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// stored is an encoded member of a blend.
type stored struct {
	Learner string  `json:"learner"`
	Model   []byte  `json:"model"`
	Weight  float32 `json:"weight"`
}

func store(t testing.TB, blend learn.Blend) (members []stored) {
	for _, m := range blend {
		members = append(members, stored{m.Learner, encode(t, m.Model), m.Weight})
	}
	return members
}

func load(t *testing.T, members []stored, shape learn.Shape) (blend learn.Blend) {
	t.Helper()
	for _, m := range members {
		model, err := lookup(t, m.Learner).Decode(m.Model, shape)
		if err != nil {
			t.Fatalf("%s: %v", m.Learner, err)
		}
		blend = append(blend, learn.Member{Learner: m.Learner, Model: model, Weight: m.Weight})
	}
	return blend
}

// odd holds rows that no fit has seen the like of, for the features of mixed.
var odd = []float32{
	missing, missing, missing, missing,
	1e12, -1e12, 99, 1e12,
	float32(math.Inf(1)), 0, -1, float32(math.Inf(-1)),
}

// blendOf fits two models with each learner.
func blendOf(t testing.TB, task learn.Task) (blend learn.Blend) {
	for _, name := range names {
		for _, weight := range []float32{0.3, -0.2} {
			task.Seed++
			task.Train = task.Train[1:]
			blend = append(blend, learn.Member{Learner: name, Model: fit(t, name, task).Model, Weight: weight})
		}
	}
	return blend
}

func agree(t *testing.T, got, want []float32) {
	t.Helper()
	// Sums of some hundred terms in float32, in either order.
	if !slices.EqualFunc(got, want, func(a, b float32) bool { return max(a-b, b-a) <= 1e-4*(1+max(b, -b)) }) {
		t.Errorf("the outputs differ: they start %v, want %v", got[:4], want[:4])
	}
}

func TestABlendAnswersAlikeInEveryForm(t *testing.T) {
	// The larger forests have trees too big for kernel.Route.
	for _, p := range []*problem{mixed(1500), mixed(1500).series(3)} {
		p.Params = learn.Params{Rounds: 12, MinLeaf: 2}
		blend := blendOf(t, p.Task)
		x := slices.Concat(odd, p.x.Values[:4*300])
		rows := len(x) / 4
		merged := blend.Merged()
		want := predict(merged, x, rows, p.Outputs)
		if !learn.Finite(want...) {
			t.Fatal("an output is not finite")
		}
		agree(t, predict(blend, x, rows, p.Outputs), want)

		loaded := load(t, store(t, merged), p.Shape())
		got, scratch := make([]float32, len(want)), new(learn.Scratch)
		for _, block := range []int{1, 30, 257} {
			allocations := testing.AllocsPerRun(3, func() {
				for from := 0; from < rows; from += block {
					to := min(from+block, rows)
					loaded.Predict(x[4*from:4*to], to-from, got[from*p.Outputs:to*p.Outputs], scratch)
				}
			})
			if !slices.Equal(got, want) || allocations > 0 {
				t.Errorf("in blocks of %d, the loaded blend allocates %g times; the same bits: %t", block, allocations, slices.Equal(got, want))
			}
		}
	}
}

// golden is a small blend of every learner, with what it answered when it was stored.
type golden struct {
	Members []stored
	Shape   learn.Shape
	X, Out  []float32
}

func readGoldens(t testing.TB) (goldens []golden) {
	for k, p := range []*problem{mixed(60), mixed(60).series(3)} {
		path := filepath.Join("testdata", []string{"scalar", "series"}[k]+".msgpack")
		if *update {
			writeGolden(t, path, p)
		}
		var g golden
		b, err := os.ReadFile(path)
		if err == nil {
			err = schemas.UnmarshalMsgpack(b, &g)
		}
		if err != nil {
			t.Fatal(err)
		}
		goldens = append(goldens, g)
	}
	return goldens
}

func writeGolden(t testing.TB, path string, p *problem) {
	p.Params = learn.Params{Rounds: 3, Size: 4}
	blend := blendOf(t, p.Task).Merged()
	g := golden{Members: store(t, blend), Shape: p.Shape(), X: slices.Concat(odd, p.x.Values[:4*20])}
	g.Out = predict(blend, g.X, len(g.X)/4, p.Outputs)
	b, err := schemas.MarshalMsgpack(g)
	if err == nil {
		err = os.WriteFile(path, b, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestGoldenModelsStillAnswer(t *testing.T) {
	for _, g := range readGoldens(t) {
		blend := load(t, g.Members, g.Shape)
		agree(t, predict(blend, g.X, len(g.X)/4, g.Shape.Outputs), g.Out)
	}
}

func TestAModelOfAnotherShapeIsRefused(t *testing.T) {
	for _, g := range readGoldens(t) {
		for _, m := range g.Members {
			for _, shape := range []learn.Shape{{Outputs: g.Shape.Outputs}, {Levels: g.Shape.Levels, Outputs: 5}} {
				if _, err := lookup(t, m.Learner).Decode(m.Model, shape); err == nil {
					t.Errorf("%s took a model of shape %v as one of %v", m.Learner, g.Shape, shape)
				}
			}
		}
	}
}

// tryDecoding reports whether the bytes are taken as a model, and if so uses it.
func tryDecoding(t *testing.T, name string, b []byte, g golden) bool {
	model, err := lookup(t, name).Decode(b, g.Shape)
	if err == nil {
		predict(model, g.X, len(g.X)/4, g.Shape.Outputs)
		predict(model, g.X[:4], 1, g.Shape.Outputs)
	}
	return err == nil
}

func TestDamagedModelsAreRefusedOrHarmless(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, g := range readGoldens(t) {
		for _, m := range g.Members {
			for range 1000 {
				b, at := slices.Clone(m.Model), rng.IntN(len(m.Model))
				if tryDecoding(t, m.Learner, b[:at], g) {
					t.Fatalf("%s took the first %d bytes of %d", m.Learner, at, len(b))
				}
				b[at] = byte(rng.Uint32())
				tryDecoding(t, m.Learner, b, g)
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	goldens := readGoldens(f)
	for k, g := range goldens {
		for _, m := range g.Members {
			f.Add(uint8(k), uint8(slices.Index(names, m.Learner)), m.Model)
		}
	}
	f.Fuzz(func(t *testing.T, shape, learner uint8, b []byte) {
		tryDecoding(t, names[int(learner)%len(names)], b, goldens[int(shape)%len(goldens)])
	})
}
