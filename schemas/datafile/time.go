package datafile

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

// The values of Options.Dates.
const (
	DayFirst   = "dmy"    // 31/01/2024
	MonthFirst = "mdy"    // 01/31/2024
	Serial     = "serial" // days since 1899-12-30, as spreadsheets count
	Unix       = "unix"   // seconds since 1970, or a finer unit
)

// What else the numbers of a time column can turn out to be.
const (
	compact      = "compact"       // 202306010010
	decimalYears = "decimal years" // 1958.2027
)

// provedOrder returns the order of day and month that the date proves, if any.
func provedOrder(d schemas.WrittenDate) string {
	switch {
	case d.DayFirst != "" && d.MonthFirst == "":
		return DayFirst
	case d.DayFirst == "" && d.MonthFirst != "":
		return MonthFirst
	}
	return ""
}

func isDate(text string) bool { return schemas.ReadDate(text) != schemas.WrittenDate{} }

// date rewrites a cell of a column of dates in ISO 8601.
func (c *column) date(text string) (schemas.Value, error) {
	if schemas.IsISO(text) {
		return schemas.Parse(text), nil
	}
	d := schemas.ReadDate(text)
	switch proved := provedOrder(d); {
	case d == schemas.WrittenDate{}:
		return schemas.Parse(text), nil
	case d.DayFirst == d.MonthFirst || !c.isTime: // a fit leaves other dates out
		return schemas.Parse(max(d.DayFirst, d.MonthFirst)), nil
	case c.order != DayFirst && c.order != MonthFirst:
		return schemas.Value{}, fmt.Errorf("%q can be %.10s or %.10s, and no other row tells; say which with --dates dmy or --dates mdy", text, d.DayFirst, d.MonthFirst)
	case proved != "" && proved != c.order:
		return schemas.Value{}, fmt.Errorf("%q is in %s order, and the column is in %s order; write every date as 2024-01-31", text, proved, c.order)
	case c.order == DayFirst:
		return schemas.Parse(d.DayFirst), nil
	}
	return schemas.Parse(d.MonthFirst), nil
}

// settleOrder looks for a date that proves the order of day and month in time column
// j: in the chunk and, if one of its dates is in doubt, in the rest of a regular file.
func (r *Reader) settleOrder(chunk *Chunk, j int) {
	c := r.columns[j]
	if !c.isTime || c.content != dates || c.order != "" {
		return
	}
	doubt := false
	search := func(chunk *Chunk) (found bool) {
		for i := 0; i < chunk.Table.Rows && c.order == ""; i++ {
			if text := chunk.cell(i, j).text; !schemas.IsISO(text) {
				d := schemas.ReadDate(text)
				c.order, doubt = provedOrder(d), doubt || d.DayFirst != d.MonthFirst
			}
		}
		return c.order != ""
	}
	if !search(chunk) && doubt && !chunk.last {
		r.lookAhead(search)
	}
}

// numericTimes rewrites in ISO 8601 those numbers of a time column that a model
// would misread one by one. The column's first numbers settle what all of them are.
// An error concerns the given row.
func (r *Reader) numericTimes(c *column, values []schemas.Value) (row int, err error) {
	if c.order != Serial && c.order != Unix && c.order != compact && c.order != decimalYears {
		if row, err = r.settleNumbers(c, values); err != nil {
			return row, err
		}
	}
	alone := schemas.TimeParser{Zone: time.UTC}
	for i, v := range values {
		if v.Kind != schemas.Number {
			continue
		}
		at, isCompact := schemas.CompactTime(v.Number, time.UTC)
		layout := schemas.LocalTime
		switch {
		case c.order == Serial:
			values[i] = schemas.Parse(serialDate(v.Number))
			continue
		case c.order == decimalYears:
			year := time.Date(int(v.Number), 1, 1, 0, 0, 0, 0, time.UTC)
			at = year.Add(time.Duration((v.Number - math.Floor(v.Number)) * float64(year.AddDate(1, 0, 0).Sub(year)))).Round(time.Second)
		case c.order == compact && !isCompact:
			if r.rules.revised() {
				values[i] = schemas.Value{Kind: schemas.Invalid, Text: fmt.Sprintf("%v is no date, unlike the rest of the column", v)}
			}
			continue
		case c.order != compact:
			at, _ = schemas.UnixTime(v.Number)
			layout = time.RFC3339Nano
		}
		if read, ok := alone.Parse(v); ok && !read.Equal(at) && r.rules.revised() {
			values[i] = schemas.Parse(at.UTC().Format(layout))
		}
	}
	return 0, nil
}

// compactShare is the least share of a column's numbers that must read as dates. Unix
// times of the 2030s do so by chance, about once in a hundred.
const compactShare = 0.9

func (r *Reader) settleNumbers(c *column, values []schemas.Value) (row int, err error) {
	var numbers, compacts, years, others int
	for i, v := range values {
		if v.Kind != schemas.Number {
			continue
		}
		if numbers++; numbers == 1 {
			row = i
		}
		if _, ok := schemas.CompactTime(v.Number, time.UTC); ok {
			compacts++
		}
		if _, ok := schemas.CompactTime(math.Floor(v.Number), time.UTC); ok && v.Number < 1e4 {
			years++
		}
		if mayBeOtherDate(v.Number) {
			others++
		}
	}
	switch {
	case numbers == 0:
	case years == numbers:
		c.order = decimalYears
	case years == 0 && float64(compacts) >= compactShare*float64(numbers):
		c.order = compact
	case mayBeSerial(values[row].Number):
		v := values[row]
		return row, fmt.Errorf("%v can be a spreadsheet's date (%.10s) or seconds; say which with --dates serial or --dates unix", v, serialDate(v.Number))
	case others == numbers && r.rules.revised():
		return row, fmt.Errorf("%v can be a date or seconds; write dates as 2024-01-31, or say --dates unix", values[row])
	default:
		c.order = Unix
	}
	return 0, nil
}

// mayBeOtherDate reports whether x has the digits of a date that cannot be read with
// certainty: a year with its week or day, or a day, month and year in some other order.
func mayBeOtherDate(x float64) bool {
	if x < 1e4 || x >= 1e8 || x != math.Floor(x) {
		return false
	}
	n := int(x)
	isYear := func(year int) bool { return 1900 <= year && year <= 2100 }
	isDay := func(a, b int) bool { return min(a, b) >= 1 && min(a, b) <= 12 && max(a, b) <= 31 }
	if n < 1e6 {
		return isYear(n/100) && n%100 <= 53 || isDay(n/100%100, n%100) || isDay(n/1e4, n/100%100) && n >= 1e5
	}
	return isYear(n/1000) && n%1000 <= 366 || isYear(n%1e4) && isDay(n/1e6, n/1e4%100)
}

// mayBeSerial reports whether x, counted in a spreadsheet's days, falls in 1982 to 2064.
func mayBeSerial(x float64) bool { return 30000 <= x && x < 60000 }

var serialEpoch = time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)

// serialDate converts a spreadsheet's days, to the second since they are saved rounded.
func serialDate(days float64) string {
	return time.Unix(serialEpoch.Unix()+int64(math.Round(days*86400)), 0).UTC().Format(schemas.LocalTime)
}

// numericClocks rewrites the numbers of a column of clock times. The largest so far
// tells whether 5 is an hour, or 00:05 in a column of 2359s. Fractions are of a day.
func (c *column) numericClocks(values []schemas.Value) {
	for _, v := range values {
		c.largest = max(c.largest, v.Number)
	}
	for i, v := range values {
		switch digits := strconv.Itoa(int(v.Number)); {
		case v.Kind != schemas.Number || v.Number < 0:
		case c.largest < 1:
			values[i] = schemas.Parse(serialDate(v.Number)[len("1899-12-30T"):])
		case v.Number != math.Floor(v.Number) || c.largest <= 24 || c.largest >= 1e6:
		case c.largest <= 2400:
			values[i] = schemas.Parse(strings.Repeat("0", 4-len(digits)) + digits)
		default:
			values[i] = schemas.Parse(strings.Repeat("0", 6-len(digits)) + digits)
		}
	}
}
