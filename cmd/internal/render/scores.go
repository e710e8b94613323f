package render

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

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
	if len(e.Margins) > 0 {
		columns[0].title = "jointly"
	}
	for k, margin := range e.Margins {
		columns = append(columns, scored{targets[k], margin})
	}
	scores(w, columns)
	if e.LogCopula != nil {
		fmt.Fprintf(w, "\nThe copula adds %s nats a row to the score of independent targets.\n", number(*e.LogCopula))
	}
	worstKeys(w, e.Keys)
}

// Backtest shows a replay's scores beside those of its baselines.
func Backtest(w io.Writer, b schemas.Backtest) {
	columns := []scored{{"ogive", b.Evaluation}, {"frozen", b.Frozen}, {"blind", b.Baseline}}
	legend := "Frozen is the first model, never refitted or corrected. Blind uses no features."
	if naive := b.SeasonalNaive; naive != nil {
		columns, legend = append(columns, scored{"seasonal naive", *naive}), legend+"\nThe seasonal naive repeats the last season"
		if naive.Rows < b.Rows {
			legend += ", and could answer " + Count(naive.Rows, "row")
		}
		legend += "."
	}
	scores(w, columns)
	fmt.Fprintf(w, "\n%s, %s, %s, %s, %s.\n", Count(b.Refits, "refit"), Count(b.Failures, "failed fit"), Count(b.Reverts, "revert"), Count(b.Drifts, "drift"), Count(b.Alerts, "alert"))
	fmt.Fprintln(w, legend)
	quantileTests(w, b.QuantileTests)
	worstKeys(w, b.Keys)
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

func quantileTests(w io.Writer, tests []schemas.QuantileTest) {
	if len(tests) == 0 {
		return
	}
	fmt.Fprintln(w, "\nRows beyond each quantile; a p-value near 0 means too many, too few, or in runs")
	t := newTable(w, "  ")
	t.row("quantile", "exceptions", "expected", "Kupiec's p", "Christoffersen's p")
	for _, test := range tests {
		zone := ""
		if b := test.Basel; b != nil {
			zone = fmt.Sprintf("Basel zone %s: %d in the last %s", b.Zone, b.Exceptions, Count(b.Rows, "row"))
		}
		t.row(strings.TrimSpace(test.Target+" "+level(test.Level)), whole(test.Exceptions), fmt.Sprintf("%.1f", test.Expected),
			fmt.Sprintf("%.3f", test.KupiecP), fmt.Sprintf("%.3f", test.ChristoffersenP), zone)
	}
	t.end()
}

// shownKeys is how many of the worst keys a table lists.
const shownKeys = 5

func worstKeys(w io.Writer, keys []schemas.KeyScores) {
	if len(keys) == 0 {
		return
	}
	fmt.Fprintln(w, "\nKeys that were covered worst")
	t := newTable(w, "  ")
	t.row("key", "rows", "in 90%", "CRPS")
	for _, k := range keys[:min(len(keys), shownKeys)] {
		t.row(keyText(k.Key), whole(k.Rows), percent(k.Coverage), number(k.CRPS))
	}
	t.end()
}

// keyText spells a key as the arguments of a query do.
func keyText(key schemas.Key) string {
	var parts []string
	for _, field := range slices.Sorted(maps.Keys(key)) {
		parts = append(parts, field+"="+key[field])
	}
	return strings.Join(parts, " ")
}
