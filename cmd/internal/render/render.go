// Package render lays results out as text for people.
package render

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Count spells a number of things: "1 row", "20,000 rows".
func Count[N int | int64 | uint64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return whole(n) + " " + noun
}

func whole[N int | int64 | uint64](n N) string { return humanize.Comma(int64(n)) }

// number keeps four significant digits, and every digit before the point.
func number(x float64) string {
	if size := math.Abs(x); size >= 1e4 && size < 1e15 {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return strconv.FormatFloat(x+0, 'g', 4, 64)
}

// within keeps enough digits to tell apart values that are spread this widely.
func within(x, spread float64) string {
	if extra := math.Log10(math.Abs(x) / spread); extra > 2 && math.Abs(x) < 1e15 && spread < 100 {
		return strconv.FormatFloat(x, 'g', 3+int(min(extra, 12)), 64)
	}
	return number(x)
}

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

// level spells a probability as it was asked for: "2.5%".
func level(p float64) string { return strconv.FormatFloat(100*p, 'g', 12, 64) + "%" }

// fixed keeps so many decimals, and no sign on a value that rounds to zero.
func fixed(x float64, decimals int) string {
	scale := math.Pow10(decimals)
	return strconv.FormatFloat(math.Round(x*scale)/scale+0, 'f', decimals, 64)
}

// list joins items as a sentence does: "a, b and c".
func list(items []string) string { return english.WordSeries(items, "and") }

// table aligns rows of cells in columns.
type table struct {
	w      *tabwriter.Writer
	indent string
}

func newTable(w io.Writer, indent string) table {
	return table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0), indent}
}

var oneLine = strings.NewReplacer("\t", " ", "\n", " ")

func (t table) row(cells ...string) {
	for j := range cells {
		cells[j] = oneLine.Replace(cells[j])
	}
	fmt.Fprintln(t.w, t.indent+strings.TrimRight(strings.Join(cells, "\t"), "\t"))
}

// fact adds a row of a label and a sentence.
func (t table) fact(label, format string, args ...any) { t.row(label, fmt.Sprintf(format, args...)) }

func (t table) end() { t.w.Flush() }

// some joins the first few of total items.
func some(items []string, few, total int) string {
	text := strings.Join(items[:min(few, len(items))], ", ")
	if more := total - min(few, len(items)); more > 0 {
		text += fmt.Sprintf(" and %s more", whole(more))
	}
	return text
}
