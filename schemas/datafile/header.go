package datafile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

// indexName matches what R, readr and pandas call a column of row labels.
var indexName = regexp.MustCompile(`^(|Unnamed: 0(\.\d+)?|\.\.\.1|__index_level_\d+__)$`)

// keptIndex returns the name for a data frame's index, or "" if it is left out, as one
// that only labels the rows is. An index of times is the column "index".
func keptIndex(name string, dated bool, others schemas.Names, options *Options, rules *rules) string {
	switch {
	case name == "" && options.Time == "index":
		return "index"
	case name != "" && options.Checked.Has(name) && rules.revised():
		return name
	case (dated || options.Time == "index") && !others.Has("index") && rules.revised():
		return "index"
	}
	return ""
}

func isWrittenTime(text string) bool {
	parser := schemas.TimeParser{Zone: time.UTC}
	_, ok := parser.Parse(schemas.Value{Kind: schemas.Text, Text: text})
	return ok || isDate(text)
}

// positionName matches the names of columns that have none.
var positionName = regexp.MustCompile(`^column\d+$`)

func nameByPosition(j int) string { return fmt.Sprintf("column%d", j+1) }

// header says which cells of a delimited row are data.
type header struct {
	row       textRow
	names     []string
	positions []int // of each name in a row
	width     int   // cells that a row must have
}

// findHeader finds the header among a file's first rows, and returns the data rows below it.
func findHeader(rows []textRow, options *Options, rules *rules, note func(string, ...any)) (header, []textRow, error) {
	if len(rows) == 0 {
		return header{}, nil, errors.New("the file is empty; it needs a header and rows")
	}
	at := headerRow(rows, options.Expect)
	row, data := rows[at], rows[at+1:]
	if matches(row, options.Expect) == 0 && holdsValues(row, data, rules) {
		if !slices.ContainsFunc(options.Expect, positionName.MatchString) {
			return header{}, nil, fmt.Errorf("line %d holds values, not column names; add a header line above it, or call the columns column1, column2 and so on", rows[0].line)
		}
		row, data = textRow{fields: make([]string, len(row.fields)), line: rows[0].line}, rows
		for j := range row.fields {
			row.fields[j] = nameByPosition(j)
		}
	} else if at > 0 {
		note("the header is on line %d; left out what is above it", row.line)
	}
	if len(data) > 1 && isUnitsRow(data[0], data[1:], rules) {
		note("line %d: left out a row of units", data[0].line)
		data = data[1:]
	}

	h := header{row: row}
	names := row.fields
	if hasRowNames(row, data) {
		names = append([]string{""}, names...)
	}
	for j, name := range names {
		filled := func(r textRow) bool { return j < len(r.fields) && r.fields[j] != "" }
		switch {
		case name == "" && !slices.ContainsFunc(data, filled):
			continue
		case name == "" && j > 0:
			name = nameByPosition(j)
		case indexName.MatchString(name):
			dated := slices.ContainsFunc(data, func(r textRow) bool { return filled(r) && isWrittenTime(r.fields[j]) })
			if name = keptIndex(name, dated, slices.Concat(names, h.names), options, rules); name == "" {
				continue
			}
		}
		if first := slices.Index(h.names, name); first >= 0 {
			if !options.unused(name) && (!options.Ignore.Has(name) || options.Checked.Has(name)) {
				return header{}, nil, fmt.Errorf("line %d: columns %d and %d are both named %q; rename one, or leave both out with --ignore", row.line, h.positions[first]+1, j+1, name)
			}
			name += "." + nameByPosition(j)
		}
		h.names, h.positions, h.width = append(h.names, name), append(h.positions, j), j+1
	}
	return h, data, nil
}

// headerRow returns the index of the header. Titles and export details are narrower
// than the table; of the wide rows above the numbers, the header is the one with the
// most expected names, and then the fullest.
func headerRow(rows []textRow, expected []string) int {
	filled := make([]int, len(rows))
	for i, row := range rows {
		filled[i] = row.filled()
	}
	usual, _ := commonest(filled)
	best, bestMatches := -1, 0
	for i, row := range rows {
		n := matches(row, expected)
		wide := filled[i] >= max(usual-1, min(usual-blankCorner(row), 2))
		if n == 0 && wide && best >= 0 && slices.ContainsFunc(row.fields, looksNumeric) && filled[best] >= usual {
			break
		}
		switch {
		case !wide && n == 0:
		case best < 0, n > bestMatches,
			n == bestMatches && filled[i] > filled[best] && !slices.ContainsFunc(row.fields, looksNumeric) && filled[best] < usual-blankCorner(rows[best]):
			best, bestMatches = i, n
		}
	}
	return max(best, 0)
}

// blankCorner is 1 if the row leaves a place for an index column.
func blankCorner(row textRow) int {
	if row.fields[0] == "" {
		return 1
	}
	return 0
}

// matches counts the row's cells that are expected names.
func matches(row textRow, expected []string) (n int) {
	keys := make(map[string]bool, len(expected))
	for _, name := range expected {
		keys[schemas.NameKey(name)] = true
	}
	for _, field := range row.fields {
		if keys[schemas.NameKey(field)] {
			n++
		}
	}
	return n
}

// holdsValues reports whether row has a number or a date, and no word above a column of them.
func holdsValues(row textRow, below []textRow, rules *rules) bool {
	isValue := func(text string) bool { return looksNumeric(text) || isDate(text) }
	for j, field := range row.fields {
		values := 0
		for _, r := range below {
			if j < len(r.fields) && isValue(r.fields[j]) {
				values++
			}
		}
		if 2*values > len(below) && !isValue(field) && !rules.isMissing(field) {
			return false
		}
	}
	return slices.ContainsFunc(row.fields, isValue)
}

// isUnitsRow reports whether row has no number, and words over at least two columns
// of numbers. A word over a single one may be a stray cell of a data row.
func isUnitsRow(row textRow, below []textRow, rules *rules) bool {
	words, others := 0, 0
	for j, field := range row.fields {
		numbers := 0
		for _, r := range below {
			if j < len(r.fields) && looksNumeric(r.fields[j]) {
				numbers++
			}
		}
		switch {
		case looksNumeric(field), schemas.Parse(field).Kind == schemas.Invalid: // such as R's Inf
			return false
		case rules.isMissing(field):
		case 2*numbers > len(below):
			words++
		default:
			others++
		}
	}
	return words >= 2 || words == 1 && others == 0 && len(row.fields) > 1
}

// hasRowNames recognises R's write.table, whose header leaves out the column of row
// names: every row is one cell longer, and the first cells all differ.
func hasRowNames(header textRow, data []textRow) bool {
	seen := map[string]bool{}
	lastFilled := false
	for _, row := range data {
		if len(row.fields) != len(header.fields)+1 || seen[row.fields[0]] {
			return false
		}
		seen[row.fields[0]] = true
		lastFilled = lastFilled || row.fields[len(row.fields)-1] != ""
	}
	// Unquoted decimal commas also lengthen rows, but do not count 1, 2, 3.
	return lastFilled && len(data) > 1 && (!looksNumeric(data[0].fields[0]) || data[0].fields[0] == "1" && data[1].fields[0] == "2")
}
