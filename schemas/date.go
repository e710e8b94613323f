package schemas

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// LocalTime is the layout of ISO 8601 with no zone, which leaves the zone to the model.
const LocalTime = "2006-01-02T15:04:05.999999999"

var (
	dateParts = regexp.MustCompile(`^(?:\pL{3,9},? )?(\d{1,4}|\pL{3,9})(?:st|nd|rd|th)?([-/. ]) ?(\d{1,2}|\pL{3,9})(?:st|nd|rd|th)?[-/., ] ?(\d{1,4})` +
		`(?:(?:[T:]|,? )(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?(?: ?([AaPp])[Mm])?(?: ?(Z|UTC|GMT|[-+]\d\d(?::?\d\d)?))?)?$`)
	dateTypography = strings.NewReplacer("−", "-", "–", "-", "\u00a0", " ", "\u202f", " ", "\u2009", " ")
)

// WrittenDate is a date in ISO 8601 under each order of day and month, or "" where
// that order gives no date. The two are equal if the spelling leaves no doubt.
type WrittenDate struct{ DayFirst, MonthFirst string }

// Certain returns the date, or "" if there is none or it is in doubt, as 01/02/2024 is.
func (d WrittenDate) Certain() string {
	if d.DayFirst != "" && d.MonthFirst != "" && d.DayFirst != d.MonthFirst {
		return ""
	}
	return max(d.DayFirst, d.MonthFirst)
}

// ReadDate reads a date, perhaps with a clock time and a zone, in any of the ways
// that people write one: 2024-01-31 3:30PM, 31.01.2024, 1/31/24 or 31 January 2024.
func ReadDate(text string) WrittenDate {
	if len(text) > 64 {
		return WrittenDate{}
	}
	m := dateParts.FindStringSubmatch(dateTypography.Replace(text))
	if m == nil {
		return WrittenDate{}
	}
	a, separator, b, c, clock := m[1], m[2], m[3], m[4], m[5:]
	both := func(iso string) WrittenDate { return WrittenDate{iso, iso} }
	switch {
	case a[0] > '9':
		return both(isoDate(c, a, b, clock))
	case len(a) == 4:
		return both(isoDate(a, b, c, clock))
	case separator == "." && len(c) == 2 && (len(a) != 2 || len(b) != 2):
		return WrittenDate{} // a version number, such as 1.2.10
	case b[0] > '9', separator == ".":
		return both(isoDate(c, b, a, clock))
	}
	return WrittenDate{isoDate(c, b, a, clock), isoDate(c, a, b, clock)}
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
	return t.Format(LocalTime) + isoZone(clock[5])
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

// CompactTime reads a number as the digits of a date in zone, from a year alone
// (1880) through a month (202306) to a second (20230601001030).
func CompactTime(x float64, zone *time.Location) (at time.Time, ok bool) {
	if !(x >= firstYear && x < 1e14) || x != float64(int64(x)) {
		return at, false
	}
	n, pairs := int64(x), 0
	for year := n; year > 9999; year /= 100 {
		pairs++
	}
	parts := [5]int{1, 1} // the month, day, hour, minute and second
	for k := pairs - 1; k >= 0; k-- {
		parts[k], n = int(n%100), n/100
	}
	// With an hour the number is as long as today's Unix times, so fewer years are believed.
	if n < firstYear || n > lastYear || pairs > 2 && (n < 1900 || n > 2100) || 3600*parts[2]+60*parts[3]+parts[4] > 86400 || parts[3] > 59 || parts[4] > 59 {
		return at, false
	}
	day := time.Date(int(n), time.Month(parts[0]), parts[1], 0, 0, 0, 0, time.UTC)
	if int(day.Month()) != parts[0] || day.Day() != parts[1] {
		return at, false
	}
	return time.Date(int(n), day.Month(), day.Day(), parts[2], parts[3], parts[4], 0, zone), true
}

// IsISO is a quick test for a time that begins as ISO 8601 does, and so is in no doubt.
func IsISO(text string) bool {
	return len(text) >= 10 && text[4] == '-' && text[7] == '-' && text[2] != '-' && text[1] != '-' && !strings.HasSuffix(text, "m")
}
