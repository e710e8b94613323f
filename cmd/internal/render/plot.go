package render

import (
	"fmt"
	"io"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/ogive-project/ogive/schemas"
)

// PlotGrid is how many grid points a query should ask for to be plotted well.
const PlotGrid = 600

const (
	plotWidth  = 60
	plotHeight = 5
	// plotTail is the probability left out at each end, so that long tails leave room for the body.
	plotTail = 0.005
)

var eighths = []rune(" ▁▂▃▄▅▆▇█")

// bar is the mean density over the values above the previous bar's, up to end.
type bar struct{ middle, end, height float64 }

// bars takes heights from the cdf, so that point masses show as well as densities.
func bars(g *schemas.Grid) (all []bar) {
	last := len(g.Y) - 1
	from := min(sort.SearchFloat64s(g.CDF, plotTail), last)
	to := min(sort.SearchFloat64s(g.CDF, 1-plotTail), last)
	step := (to - from + plotWidth) / plotWidth
	for i := from; i <= to; i += step {
		j := min(i+step-1, last)
		start, below := 2*g.Y[0]-g.Y[1], 0.0
		if i > 0 {
			start, below = g.Y[i-1], g.CDF[i-1]
		}
		all = append(all, bar{g.Y[(i+j)/2], g.Y[j], (g.CDF[j] - below) / (g.Y[j] - start)})
	}
	return all
}

// plot draws a distribution above a labelled axis, and marks seen unless it is NaN.
func plot(w io.Writer, g *schemas.Grid, seen float64) {
	if g == nil || len(g.Y) < 2 {
		return
	}
	all := bars(g)
	thick := min(plotWidth/len(all), 4)
	tallest := 0.0
	for _, b := range all {
		tallest = max(tallest, b.height)
	}
	if !(tallest > 0) {
		return
	}
	fmt.Fprintln(w)
	for line := plotHeight - 1; line >= 0; line-- {
		text := "  "
		for _, b := range all {
			filled := int(math.Round(b.height/tallest*plotHeight*8)) - 8*line
			text += strings.Repeat(string(eighths[max(0, min(filled, 8))]), thick)
		}
		fmt.Fprintln(w, strings.TrimRight(text, " "))
	}

	axis, labels := slices.Repeat([]rune("─"), len(all)*thick), ""
	first, last := all[0], all[len(all)-1]
	for i, b := range all {
		if at := i*thick + (thick-1)/2; i == 0 || at >= len(labels)+min(6, 12/thick/thick+1) {
			axis[at] = '┬'
			labels += strings.Repeat(" ", at-len(labels)) + tick(b.middle, last.end-first.middle)
		}
	}
	if i := slices.IndexFunc(all, func(b bar) bool { return seen <= b.end }); i > 0 || i == 0 && seen >= first.middle {
		axis[i*thick+(thick-1)/2] = '▲'
	}
	fmt.Fprintf(w, "  %s\n  %s\n", string(axis), labels)
}

// tick rounds a label to about a hundredth of the axis's span.
func tick(x, span float64) string {
	if span > 0 {
		unit := math.Pow(10, math.Floor(math.Log10(span/20)))
		x = math.Round(x/unit) * unit
	}
	return within(x, span)
}
