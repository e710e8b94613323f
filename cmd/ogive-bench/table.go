package main

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

// table is a Markdown table. Its first row is the header.
type table [][]string

func newTable(header ...string) *table { return &table{header} }

func (t *table) add(cells ...string) { *t = append(*t, cells) }

// print writes the table, and a blank line after it.
func (t *table) print(w io.Writer) error {
	var b strings.Builder
	for i, row := range *t {
		fmt.Fprintf(&b, "| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			fmt.Fprintf(&b, "%s|\n", strings.Repeat("|---", len(row)))
		}
	}
	_, err := fmt.Fprintln(w, b.String())
	return err
}

// figure writes v with at least so many significant digits and no exponent.
// NaN, which marks a figure that was not measured, is a dash.
func figure(v float64, digits int) string {
	switch {
	case math.IsNaN(v):
		return "–"
	case v == 0 || math.IsInf(v, 0):
		return fmt.Sprint(v)
	}
	return strconv.FormatFloat(v, 'f', max(0, digits-1-int(math.Floor(math.Log10(math.Abs(v))))), 64)
}
