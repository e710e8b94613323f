package datafile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/ogive-project/ogive/schemas"
)

// indexName matches what R, readr and pandas call a column of row labels.
var indexName = regexp.MustCompile(`^(|Unnamed: 0(\.\d+)?|\.\.\.1|__index_level_\d+__)$`)

// header says which cells of a delimited row are data.
type header struct {
	row       textRow
	names     []string
	positions []int // of each name in a row
	width     int   // cells that a row must have
}

// findHeader finds the header among a file's first rows, and returns the data rows below it.
func findHeader(rows []textRow, options *Options, note func(string, ...any)) (header, []textRow, error) {
	if len(rows) == 0 {
		return header{}, nil, errors.New("the file is empty; it needs a header and rows")
	}
	at := headerRow(rows, options.Expect)
	row, data := rows[at], rows[at+1:]
	if at > 0 {
		note("the header is on line %d; left out what is above it", row.line)
	}
	if matches(row, options.Expect) == 0 && slices.ContainsFunc(row.fields, looksNumeric) && len(data) > 0 && sameKinds(row, data[0]) {
		return header{}, nil, fmt.Errorf("line %d holds values, not column names; add a header line above it", row.line)
	}
	if len(data) > 1 && isUnitsRow(data[0], data[1:]) {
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
		case name == "" && j == 0 && options.Time == "index":
			name = "index"
		case name == "" && j > 0:
			name = fmt.Sprintf("column%d", j+1)
		case indexName.MatchString(name):
			continue
		}
		if first := slices.Index(h.names, name); first >= 0 {
			return header{}, nil, fmt.Errorf("line %d: columns %d and %d are both named %q; rename one", row.line, h.positions[first]+1, j+1, name)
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
		wide := filled[i] >= max(usual-1, min(usual, 2))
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
		keys[NameKey(name)] = true
	}
	for _, field := range row.fields {
		if keys[NameKey(field)] {
			n++
		}
	}
	return n
}

func sameKinds(a, b textRow) bool {
	return slices.EqualFunc(a.fields, b.fields, func(x, y string) bool { return looksNumeric(x) == looksNumeric(y) })
}

// isUnitsRow reports whether row has no number, and words over at least two columns
// of numbers. A word over a single one may be a stray cell of a data row.
func isUnitsRow(row textRow, below []textRow) bool {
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
		case isMissing(field):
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

// NameKey is equal for spellings of one name, such as "Dep Delay" and "dep_delay".
func NameKey(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || strings.ContainsRune("_-.", r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(name))
}

// Respell returns the member of known that name is a spelling of, or else name.
// Spellings differ in letter case, spaces, underscores, hyphens and points.
func Respell(name string, known []string) string {
	if slices.Contains(known, name) {
		return name
	}
	key := NameKey(name)
	if i := slices.IndexFunc(known, func(k string) bool { return NameKey(k) == key }); i >= 0 {
		return known[i]
	}
	return name
}
