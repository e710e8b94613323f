package batch_test

import (
	"encoding/json"
	"errors"
	"flag"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
)

var update = flag.Bool("update", false, "write the golden snapshots of the current format version")

// Between them these hold every learner, basis, start and kind of margin.
var goldenKinds = []string{
	"continuous", "zeros-and-cap", "timed", "uniform-haar-forest", "marginal-fourier-boost",
	"scaled-legendre-mlp", "supported-lasso", "pair-gp", "pair-series",
}

// TestStoredSnapshotsStillAnswer loads the snapshots of every format version.
// Those of a released version are never rewritten.
func TestStoredSnapshotsStillAnswer(t *testing.T) {
	const folder = "../testdata/snapshots"
	if *update {
		writeGolden(t, filepath.Join(folder, "v2"))
	}
	paths, _ := filepath.Glob(filepath.Join(folder, "v*", "*.ogive"))
	if len(paths) < len(goldenKinds) {
		t.Fatalf("%s holds only %d snapshots", folder, len(paths))
	}
	for _, path := range paths {
		stem := strings.TrimSuffix(path, ".ogive")
		m, err := batch.Load(readFile(t, path))
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		var recorded exchange
		if err := json.Unmarshal(readFile(t, stem+".json"), &recorded); err != nil {
			t.Fatal(err)
		}
		got, want := numbersIn(t, answer(t, m, recorded.Query)), numbersIn(t, recorded.Reply)
		if len(got) != len(want) {
			t.Fatalf("%s answers with %d numbers, not %d", path, len(got), len(want))
		}
		for i, was := range want {
			// Processors round the learners' float32 sums differently.
			tolerance := 1e-3 * (1 + math.Abs(was.value))
			// The mean, and the deviation that follows it, are integrated numerically.
			// Each rule that has done so is good to 1% of the deviation.
			if was.name == "mean" {
				tolerance = max(tolerance, 0.01*want[i+1].value)
			} else if was.name == "sd" {
				tolerance = max(tolerance, 0.01*was.value)
			}
			if math.Abs(got[i].value-was.value) > tolerance {
				t.Errorf("%s: number %d of the reply is %v, and was %v", path, i, got[i], was)
				break
			}
		}
	}
}

type exchange struct {
	Query *schemas.Query `json:"query"`
	Reply *schemas.Reply `json:"reply"`
}

func writeGolden(t *testing.T, folder string) {
	for _, name := range goldenKinds {
		k := kindNamed(t, name)
		m, q, stem := k.fitted(t), k.fullQuery(), filepath.Join(folder, name)
		recorded, err := json.Marshal(exchange{q, answer(t, m, q)})
		if err := errors.Join(err, os.MkdirAll(folder, 0o755),
			os.WriteFile(stem+".ogive", snapshotOf(t, m), 0o644), os.WriteFile(stem+".json", append(recorded, '\n'), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	b, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

var jsonNumber = regexp.MustCompile(`(?:"(\w+)":|[,\[])(-?[0-9][0-9.e+-]*)`)

// number is one of a reply's. An entry of a list has no name.
type number struct {
	name  string
	value float64
}

func numbersIn(t *testing.T, reply *schemas.Reply) (numbers []number) {
	t.Helper()
	text, err := json.Marshal(reply)
	for _, match := range jsonNumber.FindAllSubmatch(text, -1) {
		x, parsing := strconv.ParseFloat(string(match[2]), 64)
		numbers, err = append(numbers, number{string(match[1]), x}), errors.Join(err, parsing)
	}
	if err != nil {
		t.Fatal(err)
	}
	return numbers
}

func TestDamagedSnapshotIsRefused(t *testing.T) {
	saved := snapshotOf(t, kindNamed(t, "thirty-rows").fitted(t))
	flipped := append([]byte{}, saved...)
	flipped[len(flipped)/2] ^= 1
	for name, b := range map[string][]byte{"empty": nil, "cut short": saved[:len(saved)-9], "one bit": flipped, "text": []byte("x,y\n1,2\n")} {
		if _, err := batch.Load(b); !errors.Is(err, schemas.ErrDamaged) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
