package render

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/ogive-project/ogive/schemas"
)

// FanLevels are the quantile levels that [Question.Fan] needs.
var FanLevels = []float64{0.05, 0.25, 0.5, 0.75, 0.95}

// FanPast is how many past values a fan chart can show.
const FanPast = 24

// The size of a fan chart, in lines and in columns.
const (
	fanHeight = 12
	fanWidth  = 72
)

// Fan draws a forecast of the first target, or of the portfolio, after the
// entity's latest values. Each step has quantiles at [FanLevels].
func (q Question) Fan(w io.Writer, past []float64, f *schemas.Forecast) {
	title, steps := q.Targets[0], make([][]float64, 0, len(f.Answers))
	for k := range f.Answers {
		a := &f.Answers[k]
		if a.Portfolio != nil {
			title, a = "the portfolio", a.Portfolio
		} else if a.Margins != nil {
			a = a.Margins[q.Targets[0]]
		}
		steps = append(steps, a.Quantiles)
	}
	// A short forecast gets wider columns, and a long one a column for every few steps.
	thick := min(max(fanWidth/(len(past)+len(steps)), 1), 3)
	every := (len(steps)-1)/(fanWidth-len(past)) + 1
	values := slices.DeleteFunc(slices.Concat(past, slices.Concat(steps...)), math.IsNaN)
	lo, hi := slices.Min(values), slices.Max(values)
	line := func(y float64) int {
		return int(math.Round((y - lo) / max(hi-lo, math.SmallestNonzeroFloat64) * (fanHeight - 1)))
	}

	fmt.Fprintf(w, "%s%s, from %s to %s\n", title, q.conditions(), f.Times[0], f.Times[len(steps)-1])
	labels := map[int]string{0: within(lo, hi-lo), fanHeight - 1: within(hi, hi-lo)}
	margin := max(len(labels[0]), len(labels[fanHeight-1]))
	for at := fanHeight - 1; at >= 0; at-- {
		var text strings.Builder
		for i := every - 1; i < len(past); i += every {
			mark := " "
			if !math.IsNaN(past[i]) && line(past[i]) == at {
				mark = "•"
			}
			text.WriteString(mark + strings.Repeat(" ", thick-1))
		}
		for i := 0; i < len(steps); i += every {
			text.WriteString(strings.Repeat(shade(at, steps[i], line), thick))
		}
		fmt.Fprintf(w, "  %*s │%s\n", margin, labels[at], strings.TrimRight(text.String(), " "))
	}
	fmt.Fprintf(w, "  %*s  █ median  ▒ 50%% interval  ░ 90%% interval\n", margin, "")
}

// shade returns the mark of a step with the given quantiles on one line of the chart.
func shade(at int, quantiles []float64, line func(y float64) int) string {
	for k, mark := range []string{"█", "▒", "░"} {
		if line(quantiles[2-k]) <= at && at <= line(quantiles[2+k]) {
			return mark
		}
	}
	return " "
}
