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

	column := func(y float64) int {
		return slices.IndexFunc(all, func(b bar) bool { return y <= b.end })*thick + (thick-1)/2
	}
	axis, labels := slices.Repeat([]rune("─"), len(all)*thick), ""
	lo, hi := all[0].middle, all[len(all)-1].end
	for _, y := range ticks(lo, hi, g) {
		if at := column(y); at > len(labels) || labels == "" {
			axis[at] = '┬'
			labels += strings.Repeat(" ", at-len(labels)) + within(y, hi-lo)
		}
	}
	switch {
	case seen < lo:
		axis[0] = '◀'
	case seen <= hi:
		axis[column(seen)] = '▲'
	case seen > hi:
		axis[len(axis)-1] = '▶'
	}
	fmt.Fprintf(w, "  %s\n  %s\n", string(axis), labels)
}

// ticks returns a few round values from lo to hi, or the grid's own if it has only a few.
func ticks(lo, hi float64, g *schemas.Grid) (values []float64) {
	const most = 8
	values = slices.DeleteFunc(slices.Clone(g.Y), func(y float64) bool { return y < lo || y > hi })
	if len(values) <= most {
		return values
	}
	step := math.Pow(10, math.Floor(math.Log10((hi-lo)/most)))
	for _, factor := range []float64{2, 2.5, 2} {
		if (hi-lo)/step > most {
			step *= factor
		}
	}
	values = values[:0]
	for k := range most + 1 {
		if y := (math.Ceil(lo/step) + float64(k)) * step; lo <= y && y <= hi {
			values = append(values, y)
		}
	}
	return values
}
