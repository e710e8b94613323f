package density

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/internal/fold"
	"github.com/ogive-project/ogive/schemas"
)

var update = flag.Bool("update", false, "write the golden model of the current version, and its answers")

// The golden files of a released version never change.
var goldenModel = goldenPath(formatVersion, "bin")

func goldenPath(version int, extension string) string {
	return fmt.Sprintf("testdata/density.v%d.%s", version, extension)
}

var goldenLevels = make([]int, 3)

// goldenRows are an ordinary row, one that lacks a feature and, from version 2
// on, one beyond the range, one of a subgroup and one of a new group.
var goldenRows = [][]float32{{0.2, 0.7, 0.5}, {0.9, missing, 0.1}, {0.5, 3, 0.5}, {0.2, 0.7, 0.25}, {0.2, 0.7, 0.3}}

// answersEach is how many numbers goldenNumbers gives for a row.
const answersEach = 7

func goldenNumbers(m *Model) (numbers []float64) {
	for _, x := range goldenRows {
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
	m.Subgroups = []subgroup{{Column: 2, Values: []float32{0.25}, Remedy: relative, Center: 1, Scale: 2}}
	m.Groups = &groups{Key: fold.Key{2}, Fields: []string{"c"}, Correlation: 0.5, Stored: marshal(t, fit(t, d, schemas.Spec{Folds: 2, Learner: "lasso"}))}
	for _, x := range goldenRows[:len(goldenRows)-1] {
		m.Groups.Known = append(m.Groups.Known, m.Groups.Key.Of(x, goldenLevels))
	}
	slices.Sort(m.Groups.Known)
	if err := m.prepare(); err != nil {
		t.Fatal(err)
	}
	numbers, err := json.Marshal(goldenNumbers(m))
	if err := errors.Join(err, os.WriteFile(goldenModel, marshal(t, m), 0o644), os.WriteFile(goldenPath(formatVersion, "json"), numbers, 0o644)); err != nil {
		t.Fatal(err)
	}
}

func TestGoldenModelsStillAnswer(t *testing.T) {
	if *update {
		writeGolden(t)
	}
	for version := 1; version <= formatVersion; version++ {
		stored := readFile(t, goldenPath(version, "bin"))
		m, err := Load(stored, goldenLevels)
		if err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(marshal(t, m), stored) {
			t.Errorf("version %d is now stored differently; raise formatVersion", version)
		}
		var wanted []float64
		if err := json.Unmarshal(readFile(t, goldenPath(version, "json")), &wanted); err != nil {
			t.Fatal(err)
		}
		got := goldenNumbers(m)
		for i, want := range wanted {
			// Processors differ in the last bits of the learners' float32 sums.
			tolerance := 1e-3 * math.Abs(want)
			if i%answersEach < 2 {
				// The mean and the deviation are integrated to within 1% of the deviation.
				tolerance = 0.01 * wanted[i-i%answersEach+1]
			}
			near(t, fmt.Sprintf("answer %d of version %d", i, version), got[i], want, tolerance)
		}
		d := simulate(orElse(0.5, bimodal), 300, 1)
		if refit := fitWith(t, d, Options{Spec: schemas.Spec{Folds: 2, Learner: "lasso"}, Previous: m}); refit.Version != formatVersion {
			t.Errorf("a refit of version %d has version %d", version, refit.Version)
		}
	}
}

func TestLoadRefusesWhatDoesNotFit(t *testing.T) {
	stored := readFile(t, goldenModel)
	for cause, damage := range map[string]func(m *Model){
		"format version 3":    func(m *Model) { m.Version = 3 },
		`unknown basis "old"`: func(m *Model) { m.Starts[0].Basis, m.Starts[1].Basis = "old", "old" },
		"is damaged":          func(m *Model) { m.Starts[0].Location.Members[0].Idle = 2 },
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
