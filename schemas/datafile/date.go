package datafile

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// localLayout is ISO 8601 with no zone, which leaves the zone to the model.
const localLayout = "2006-01-02T15:04:05.999999999"

// The values of Options.Dates.
const (
	DayFirst   = "dmy"    // 31/01/2024
	MonthFirst = "mdy"    // 01/31/2024
	Serial     = "serial" // days since 1899-12-30, as spreadsheets count
	Unix       = "unix"   // numbers are left as they are
)

var (
	dateParts = regexp.MustCompile(`^(?:\pL{3,9},? )?(\d{1,4}|\pL{3,9})(?:st|nd|rd|th)?([-/. ]) ?(\d{1,2}|\pL{3,9})(?:st|nd|rd|th)?[-/., ] ?(\d{1,4})` +
		`(?:(?:[T:]|,? )(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?(?: ?([AaPp])[Mm])?(?: ?(Z|UTC|GMT|[-+]\d\d(?::?\d\d)?))?)?$`)
	serialEpoch = time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
)

// writtenDate is a date in ISO 8601 under each order of day and month; "" where that
// order gives no date. The two are equal if the spelling leaves no doubt.
type writtenDate struct{ dayFirst, monthFirst string }

func (d writtenDate) valid() bool { return d != writtenDate{} }

// evidence returns the order that the date proves, if any.
func (d writtenDate) evidence() string {
	switch {
	case d.dayFirst != "" && d.monthFirst == "":
		return DayFirst
	case d.dayFirst == "" && d.monthFirst != "":
		return MonthFirst
	}
	return ""
}

// IsISO is a quick test for the spelling of a time that needs no rewriting, and that
// every other is rewritten in.
func IsISO(text string) bool {
	return len(text) >= 10 && text[4] == '-' && text[7] == '-' && text[2] != '-' && text[1] != '-' && !strings.HasSuffix(text, "m")
}

func parseDate(text string) writtenDate {
	if len(text) > 64 {
		return writtenDate{}
	}
	m := dateParts.FindStringSubmatch(typography.Replace(text))
	if m == nil {
		return writtenDate{}
	}
	a, separator, b, c, clock := m[1], m[2], m[3], m[4], m[5:]
	both := func(iso string) writtenDate { return writtenDate{iso, iso} }
	switch {
	case !startsWithDigit(a):
		return both(isoDate(c, a, b, clock))
	case len(a) == 4:
		return both(isoDate(a, b, c, clock))
	case separator == "." && len(c) == 2 && (len(a) != 2 || len(b) != 2):
		return writtenDate{} // a version number, such as 1.2.10
	case !startsWithDigit(b), separator == ".":
		return both(isoDate(c, b, a, clock))
	}
	return writtenDate{isoDate(c, b, a, clock), isoDate(c, a, b, clock)}
}

// isoDate assembles a date, or returns "" if there is no such day. clock holds the
// hour, minute, second, fraction, A or P, and zone, each possibly empty.
func isoDate(year, month, day string, clock []string) string {
	number := func(digits string) int { n, _ := strconv.Atoi(digits); return n }
	y, m, d := number(year), number(month), number(day)
	switch {
	case len(year) == 2 && y < 69: // the POSIX rule
		y += 2000
	case len(year) == 2:
		y += 1900
	case len(year) != 4:
		return ""
	}
	for candidate := time.January; m == 0 && len(month) >= 3 && candidate <= time.December; candidate++ {
		if strings.HasPrefix(strings.ToLower(candidate.String()), strings.ToLower(month)) {
			m = int(candidate)
		}
	}
	hour, minute, second := number(clock[0]), number(clock[1]), number(clock[2])
	switch strings.ToUpper(clock[4]) {
	case "A":
		hour %= 12
	case "P":
		hour = hour%12 + 12
	}
	t := time.Date(y, time.Month(m), d, hour, minute, second, number((clock[3] + "000000000")[:9]), time.UTC)
	if int(t.Month()) != m || t.Day() != d || t.Minute() != minute {
		return ""
	}
	return t.Format(localLayout) + isoZone(clock[5])
}

func isoZone(zone string) string {
	switch {
	case zone == "":
		return ""
	case zone[0] != '+' && zone[0] != '-':
		return "Z"
	}
	digits := strings.ReplaceAll(zone, ":", "") + "00"
	return digits[:3] + ":" + digits[3:5]
}

// mayBeSerial reports whether x, counted in a spreadsheet's days, falls in 1982 to 2064.
func mayBeSerial(x float64) bool { return 30000 <= x && x < 60000 }

// serialDate converts a spreadsheet's days, to the second since they are saved rounded.
func serialDate(days float64) string {
	return time.Unix(serialEpoch.Unix()+int64(math.Round(days*86400)), 0).UTC().Format(localLayout)
}
