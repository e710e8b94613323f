package console_test

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/console"
)

// recorded is what the tests read of a report.
type recorded struct {
	History schemas.History
	Sweeps  []console.Sweep
	Omitted int
}

func report(t *testing.T, model *batch.Model, options console.ReportOptions) (page string, r recorded) {
	var b strings.Builder
	must(t, console.Report(&b, model, options))
	_, data, _ := strings.Cut(b.String(), `id="recording">`)
	must(t, json.NewDecoder(strings.NewReader(data)).Decode(&r))
	return b.String(), r
}

func TestReportScoresTheRowsThatEvaluateDoes(t *testing.T) {
	spec := schemas.Spec{Target: schemas.Names{"y"}, Weight: "x", Features: schemas.Names{hostileField}, Learner: "lasso"}
	model, err := batch.Fit(t.Context(), spec, rows(200, 1), batch.Options{})
	must(t, err)
	unusable := new(schemas.Table)
	unusable.Append(schemas.Row{schemas.TextField("y", "tall"), schemas.NumberField("x", 1)})
	unusable.Append(schemas.Row{schemas.NumberField("y", 1), schemas.NumberField("x", -1)})
	if err := console.Report(io.Discard, model, console.ReportOptions{Rows: unusable}); err == nil || !strings.Contains(err.Error(), `"x" is unusable`) {
		t.Errorf("with no usable row, got %v", err)
	}

	held := rows(250, 2)
	held.AppendTable(unusable)
	page, got := report(t, model, console.ReportOptions{Rows: held, Title: hostileLevel, Notes: []string{hostileLevel}})
	if strings.Contains(page, "<script>") || strings.Contains(page, "<img") {
		t.Error("a name is in the page as markup")
	}
	var scores batch.Scores
	model.Evaluate(&scores, held, 1, time.Time{})
	want, target := scores.Result(), got.History.Rolling.Targets[0]
	if got.History.Rolling.Rows != 250 || len(got.History.Rows) != 250 ||
		math.Abs(target.CRPS-want.CRPS) > 1e-9 || math.Abs(target.Coverage["0.9"]-want.Coverage["0.9"]) > 1e-9 {
		t.Errorf("%d rows are shown, with %+v; want 250, with %+v", len(got.History.Rows), target, want)
	}
	// The weights rise with y, so a histogram that ignored them would disagree.
	for level, bins := range map[string][]float64{"0.5": target.PIT[5:15], "0.9": target.PIT[1:19]} {
		if math.Abs(floats.Sum(bins)-want.Coverage[level]) > 1e-9 {
			t.Errorf("the calibration has %.4f inside the interval of level %s, and the coverage is %.4f", floats.Sum(bins), level, want.Coverage[level])
		}
	}
}

func TestWideReportIsSmallAndMovesEveryFeature(t *testing.T) {
	const categories, numbers = 12, 20
	rng, table := rand.New(rand.NewPCG(1, 1)), new(schemas.Table)
	for i := range 1200 {
		at := time.Unix(int64(1.7e9+1800*i), 0).UTC()
		row := schemas.Row{schemas.TextField("ts", at.Format(time.RFC3339)), schemas.NumberField("y", 5*math.Sin(float64(at.Hour())/24*2*math.Pi)+rng.NormFloat64())}
		for j := range categories {
			row = append(row, schemas.TextField(fmt.Sprint("c", j), fmt.Sprint("level ", rng.IntN(200))))
		}
		for j := range numbers {
			row = append(row, schemas.NumberField(fmt.Sprint("x", j), rng.Float64()))
		}
		table.Append(row)
	}
	model, err := batch.Fit(t.Context(), quick(schemas.Spec{Target: schemas.Names{"y"}, Time: "ts", Horizon: new(0), By: schemas.Names{schemas.None}}), table, batch.Options{})
	must(t, err)
	page, got := report(t, model, console.ReportOptions{})
	if len(page) > 5<<20 || got.Omitted > 0 || len(got.Sweeps) < categories+numbers+1 {
		t.Errorf("the page has %d bytes, moves %d controls and omits %d", len(page), len(got.Sweeps), got.Omitted)
	}
	if first := got.Sweeps[0].Control; first.Name != "ts.hour" || len(first.Stops) != 24 {
		t.Errorf("the first control is %s with %d stops, want the whole of ts.hour", first.Name, len(first.Stops))
	}
	for _, sweep := range got.Sweeps {
		if len(sweep.Slices) < 5 || slices.ContainsFunc(sweep.Slices, func(s *console.Slice) bool { return s.Laws[0].Curve == nil }) {
			t.Errorf("%s has %d slices, or one without a density", sweep.Control.Name, len(sweep.Slices))
		}
	}
}
