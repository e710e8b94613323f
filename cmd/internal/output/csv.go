package output

import (
	"math"
	"strconv"
	"strings"

	"github.com/ogive-project/ogive/schemas"
)

// AppendLine appends one line of CSV: the texts, then the numbers. Numbers keep every
// digit, and NaN is an empty cell.
func AppendLine(b []byte, texts []string, numbers []float64) []byte {
	for _, text := range texts {
		b = append(appendText(b, text), ',')
	}
	for _, x := range numbers {
		b = append(appendNumber(b, x), ',')
	}
	b[len(b)-1] = '\n'
	return b
}

func appendNumber(b []byte, x float64) []byte {
	switch {
	case math.IsNaN(x):
		return b
	case math.IsInf(x, 0):
		return strconv.AppendFloat(b, x, 'g', -1, 64)
	}
	return schemas.NumberValue(x).AppendLabel(b)
}

// appendText puts an apostrophe before text that a spreadsheet would take for a formula.
// It also quotes semicolons and tabs, at which some spreadsheets start a new cell.
func appendText(b []byte, text string) []byte {
	if text != "" && strings.IndexByte("=+-@\t\r", text[0]) >= 0 && schemas.Parse(text).Kind != schemas.Number {
		text = "'" + text
	}
	if !strings.ContainsAny(text, ",;\"\t\r\n") {
		return append(b, text...)
	}
	return append(append(append(b, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
}
