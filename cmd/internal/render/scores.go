package render

import (
	"fmt"
	"io"

	"github.com/ogive-project/ogive/schemas"
)

// scored is one column of a table of scores.
type scored struct {
	title string
	schemas.Evaluation
}

// Evaluation shows the scores of a model with the given targets.
func Evaluation(w io.Writer, e schemas.Evaluation, targets []string) {
	columns := []scored{{targets[0], e}}
	if len(e.Margins) == 2 {
		columns = []scored{{"both", e}, {targets[0], e.Margins[0]}, {targets[1], e.Margins[1]}}
	}
	scores(w, columns)
	if e.LogCopula != nil {
		fmt.Fprintf(w, "\nThe copula adds %s nats a row to the score of independent targets.\n", number(*e.LogCopula))
	}
}

// Backtest shows a replay's scores beside those of its two baselines.
func Backtest(w io.Writer, b schemas.Backtest) {
	scores(w, []scored{{"ogive", b.Evaluation}, {"frozen", b.Frozen}, {"blind", b.Baseline}})
	fmt.Fprintf(w, "\n%s, %s, %s, %s, %s.\n", Count(b.Refits, "refit"), Count(b.Failures, "failed fit"), Count(b.Reverts, "revert"), Count(b.Drifts, "drift"), Count(b.Alerts, "alert"))
	fmt.Fprintln(w, "Frozen is the first model, never refitted or corrected. Blind uses no features.")
}

func scores(w io.Writer, columns []scored) {
	t := newTable(w, "")
	line := func(label string, cell func(scored) string) {
		cells := []string{label}
		for _, c := range columns {
			cells = append(cells, cell(c))
		}
		t.row(cells...)
	}
	line(Count(columns[0].Rows, "row")+" scored", func(c scored) string { return c.title })
	line("CRPS (lower is better)", func(c scored) string { return number(c.CRPS) })
	line("NLL", func(c scored) string { return number(c.NLL) })
	line("CDE loss", func(c scored) string { return number(c.CDELoss) })
	for _, level := range coverageLevels {
		line("inside the "+level.label+" interval", func(c scored) string { return percent(c.Coverage[level.key]) })
	}
	t.end()
}

var coverageLevels = []struct{ key, label string }{{"0.5", "50%"}, {"0.9", "90%"}, {"0.99", "99%"}}
