package console_test

import (
	"encoding/json"
	"io"
	"math"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/console"
)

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
	var page strings.Builder
	must(t, console.Report(&page, model, console.ReportOptions{Rows: held, Title: hostileLevel}))
	if strings.Contains(page.String(), "<script>") || strings.Contains(page.String(), "<img") {
		t.Error("a name is in the page as markup")
	}
	var got struct {
		History  schemas.History
		Unscored int
	}
	_, data, _ := strings.Cut(page.String(), `id="recording">`)
	must(t, json.NewDecoder(strings.NewReader(data)).Decode(&got))
	var scores batch.Scores
	model.Evaluate(&scores, held, 1, time.Time{})
	want, target := scores.Result(), got.History.Rolling.Targets[0]
	if got.Unscored != 2 || len(got.History.Rows) != 250 || math.Abs(floats.Sum(target.PIT)-1) > 1e-9 ||
		math.Abs(target.CRPS-want.CRPS) > 1e-9 || math.Abs(target.Coverage["0.9"]-want.Coverage["0.9"]) > 1e-9 {
		t.Errorf("%d rows are shown and %d left out, with %+v; want 250 and 2, with %+v", len(got.History.Rows), got.Unscored, target, want)
	}
}
