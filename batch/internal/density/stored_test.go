package density

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/schemas"
)

var update = flag.Bool("update", false, "rewrite the golden model and its answers")

const goldenModel, goldenAnswers = "testdata/density.v1.bin", "testdata/density.v1.json"

var goldenLevels = make([]int, 3)

func goldenNumbers(m *Model) (numbers []float64) {
	for _, x := range [][]float32{{0.2, 0.7, 0.5}, {0.9, float32(math.NaN()), 0.1}} {
		d := at(m, x...)
		mean, sd := dist.Moments(d)
		numbers = append(numbers, mean, sd, d.Quantile(0.05), d.Quantile(0.9), d.LogProb(2.4), d.Mass(0.5), d.Survival(4))
	}
	return numbers
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	b, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// writeGolden stores a small model that has every part. No one fit is sure to
// keep all three starts, so it takes them from three.
func writeGolden(t *testing.T) {
	d := simulate(orElse(0.5, bimodal), 300, 1)
	m := fit(t, d, schemas.Spec{Folds: 2, Learner: "mlp"})
	m.Starts = []*start{
		fit(t, d, schemas.Spec{Folds: 2, Learner: "boost", Start: locationScale}).Starts[0],
		fit(t, d, schemas.Spec{Folds: 2, Learner: "lasso", Start: marginal}).Starts[0],
		m.Starts[slices.IndexFunc(m.Starts, func(s *start) bool { return s.Name == network })],
	}
	m.Starts[0].Weight, m.Starts[1].Weight, m.Starts[2].Weight = 0.5, 0.3, 0.2
	numbers, err := json.Marshal(goldenNumbers(m))
	if err := errors.Join(err, os.WriteFile(goldenModel, marshal(t, m), 0o644), os.WriteFile(goldenAnswers, numbers, 0o644)); err != nil {
		t.Fatal(err)
	}
}

func TestGoldenModelStillAnswers(t *testing.T) {
	if *update {
		writeGolden(t)
	}
	stored := readFile(t, goldenModel)
	m, err := Load(stored, goldenLevels)
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(marshal(t, m), stored) {
		t.Error("the model is now stored differently; raise formatVersion")
	}
	var want []float64
	if err := json.Unmarshal(readFile(t, goldenAnswers), &want); err != nil {
		t.Fatal(err)
	}
	for i, got := range goldenNumbers(m) {
		// Processors differ in the last bits of the learners' float32 sums.
		tolerance := 1e-3 * math.Abs(want[i])
		if perRow := len(want) / 2; i%perRow < 2 {
			// The mean and the deviation are integrated to within 1% of the deviation.
			tolerance = 0.01 * want[i-i%perRow+1]
		}
		near(t, "a golden answer", got, want[i], tolerance)
	}
}

func TestLoadRefusesWhatDoesNotFit(t *testing.T) {
	stored := readFile(t, goldenModel)
	for cause, damage := range map[string]func(m *Model){
		"format version 3":    func(m *Model) { m.Version = 3 },
		`unknown basis "old"`: func(m *Model) { m.Starts[0].Basis, m.Starts[1].Basis = "old", "old" },
		"damaged":             func(m *Model) { m.Starts = m.Starts[:1] },
	} {
		m, err := Load(stored, goldenLevels)
		if err != nil {
			t.Fatal(err)
		}
		damage(m)
		if _, err := Load(marshal(t, m), goldenLevels); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("the error is %v, and should say %q", err, cause)
		}
	}
	if _, err := Load(stored, make([]int, 2)); err == nil {
		t.Error("a model of three features was loaded for two")
	}
}

// FuzzLoad checks that whatever loads also answers, without a panic or a hang.
func FuzzLoad(f *testing.F) {
	stored := readFile(f, goldenModel)
	rng := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		// The layout and the lineage are at the two ends.
		f.Add(rng.IntN(1500)-750, byte(rng.IntN(256)))
	}
	f.Fuzz(func(t *testing.T, at int, value byte) {
		b := bytes.Clone(stored)
		b[(at%len(b)+len(b))%len(b)] = value
		if m, err := Load(b, goldenLevels); err == nil {
			goldenNumbers(m)
			m.Describe()
		}
	})
}
