package examples_test

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/streamtest"
)

func TestPython(t *testing.T) {
	need(t, "python3")
	const token = "example-token"
	t.Setenv("OGIVE_HTTP_TOKEN", token)
	env := streamtest.Start(t)
	if _, err := env.Client.Create(t.Context(), "latency", schemas.Spec{Target: schemas.Names{"ms"}}); err != nil {
		t.Fatal(err)
	}
	run(t, "python3", "over_http.py", env.HTTP(t, token))
}

func TestPandas(t *testing.T) {
	need(t, "python3")
	if exec.Command("python3", "-c", "import pandas").Run() != nil {
		t.Skip("pandas is not installed")
	}
	lines, err := csv.NewReader(bytes.NewReader(output(t, "python3", "-B", "with_pandas.py", streamtest.Start(t).HTTP(t, "")))).ReadAll()
	if err != nil || len(lines) != 10 {
		t.Fatalf("got %q, %v; want a header, and three days of three stores", lines, err)
	}
	sizes := map[string]float64{"harbour": 40, "market": 100, "station": 250}
	// The rows end on a Thursday, so a Friday and a weekend follow.
	factors := map[string]float64{"2026-01-02": 1, "2026-01-03": 1.5, "2026-01-04": 1.5}
	for _, line := range lines[1:] {
		// One standard deviation of a Poisson count is far less than the weekend's rise.
		median, _ := strconv.ParseFloat(line[3], 64)
		if want := sizes[line[0]] * factors[line[1]]; want == 0 || math.Abs(median-want) > math.Sqrt(want) {
			t.Errorf("the forecast is %q, want a median near %v", line, want)
		}
	}
}

func TestJavaScript(t *testing.T) {
	need(t, "node")
	if _, err := os.Stat("node_modules/@nats-io"); err != nil {
		t.Skip("the NATS client for JavaScript is not installed; run npm ci in docs/examples")
	}
	run(t, "node", "over_nats.js", streamtest.Start(t).URL)
}

func need(t *testing.T, program string) {
	if _, err := exec.LookPath(program); err != nil {
		t.Skipf("%s is not on PATH; install it to run this example", program)
	}
}

func output(t *testing.T, program string, args ...string) []byte {
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// run runs an example, and checks its answer against the law that it draws
// from: at 80 kB, 100 ms times a log-normal with σ = 0.25.
func run(t *testing.T, program string, args ...string) {
	out := output(t, program, args...)
	var low, median, high, chance float64
	const format = "80 kB takes %f ms, and 9 times in 10 between %f and %f\nthe chance of more than 250 ms is %f\n"
	if _, err := fmt.Sscanf(string(out), format, &median, &low, &high, &chance); err != nil {
		t.Fatalf("%v in %q", err, out)
	}
	// 15% allows for a fit to 500 rows; a model blind to the size misses the lower end by 60%.
	for z, got := range map[float64]float64{-1.645: low, 0: median, 1.645: high} {
		if want := 100 * math.Exp(0.25*z); math.Abs(got/want-1) > 0.15 {
			t.Errorf("a quantile is %v, want about %.0f, in %q", got, want, out)
		}
	}
	if chance > 0.01 {
		t.Errorf("the chance of 3.7 standard deviations is %v", chance)
	}
}
