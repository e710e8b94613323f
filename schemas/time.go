package schemas

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // a model must answer the same on a machine with no zone files
)

// isoLayouts are the forms of ISO 8601, and of a month, which need no [ReadDate].
// Parsing accepts a fraction after the seconds.
var isoLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05", time.DateTime, time.DateOnly, "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04",
	"20060102T150405Z0700", "20060102T150405", "2006-01", "2006/01", "Jan 2006", "January 2006",
}

var (
	quarter = regexp.MustCompile(`^(\d{4})[- ]?[Qq]([1-4])$`)
	// dottedClock is 18.00.00, as Italy and Finland write a clock time.
	dottedClock = regexp.MustCompile(`^(\d\d?)\.(\d\d)\.(\d\d)$`)
)

// Times outside these years are refused. Unix nanoseconds hold them all.
const firstYear, lastYear = 1700, 2250

// TimeParser reads the values of a time field. It is quickest when they share
// one spelling. It is not safe for concurrent use.
type TimeParser struct {
	// Zone is the time zone of a value that names none.
	Zone *time.Location
	// Near, if set, is a time close to those that are expected. It settles whether
	// a number such as 2024 is a date or a Unix time.
	Near time.Time
	last int
}

// Parse reads a date, a date and time, or a number. Text that can be two days,
// such as 01/02/2024, is refused. A number of 8, 12 or 14 digits is a
// [CompactTime] if it reads as one, and any other number is Unix seconds,
// milliseconds, microseconds or nanoseconds, told apart by size. The result is in Zone.
func (p *TimeParser) Parse(v Value) (at time.Time, ok bool) {
	switch v.Kind {
	case Number:
		at, ok = p.fromNumber(v.Number)
	case Text:
		at, ok = p.fromText(v.Text)
	}
	at = at.In(p.Zone)
	year := at.Year()
	return at, ok && year >= firstYear && year <= lastYear
}

// ParseParts reads a date and a clock time that stand in two fields. The clock
// is text such as 15:30 or 3:30 PM, an hour from 0 to 24, or digits such as 0930.
func (p *TimeParser) ParseParts(date, clock Value) (time.Time, bool) {
	utc := TimeParser{Zone: time.UTC, last: p.last}
	day, ok := utc.fromNumber(date.Number)
	if date.Kind != Number {
		day, ok = utc.fromText(date.String())
	}
	text := dottedClock.ReplaceAllString(clock.String(), "$1:$2:$3")
	if n := len(text); clock.Kind == Number && n <= 2 {
		text += ":00"
	} else if clock.Kind == Number && n <= 4 {
		text = text[:n-2] + ":" + text[n-2:]
	} else if clock.Kind == Number {
		text = text[:n-4] + ":" + text[n-4:n-2] + ":" + text[n-2:]
	}
	if rest, endsDay := strings.CutPrefix(text, "24:00"); endsDay {
		day, text = day.AddDate(0, 0, 1), "00:00"+rest
	}
	if p.last = utc.last; !ok || text == "" {
		return time.Time{}, false
	}
	return p.Parse(Value{Kind: Text, Text: day.Format("2006-01-02 ") + text})
}

func (p *TimeParser) fromText(text string) (time.Time, bool) {
	zone := p.Zone
	for _, utc := range []string{" UTC", " GMT"} {
		if before, found := strings.CutSuffix(text, utc); found {
			text, zone = before, time.UTC
		}
	}
	if !strings.ContainsAny(text, "0123456789") {
		return time.Time{}, false
	}
	if at, err := time.ParseInLocation(isoLayouts[p.last], text, zone); err == nil {
		return at, true
	}
	if m := quarter.FindStringSubmatch(text); m != nil {
		text = fmt.Sprintf("%s-%02d", m[1], 3*(m[2][0]-'1')+1)
	}
	if at, ok := p.fromISO(text, zone); ok {
		return at, true
	}
	return p.fromISO(ReadDate(text).Certain(), zone)
}

func (p *TimeParser) fromISO(text string, zone *time.Location) (time.Time, bool) {
	for k, layout := range isoLayouts {
		if at, err := time.ParseInLocation(layout, text, zone); err == nil {
			p.last = k
			return at, true
		}
	}
	return time.Time{}, false
}

func (p *TimeParser) fromNumber(x float64) (time.Time, bool) {
	unix, isUnix := UnixTime(x)
	compact, isCompact := CompactTime(x, p.Zone)
	switch {
	case !isCompact:
	case !p.Near.IsZero():
		if compact.Sub(p.Near).Abs() < unix.Sub(p.Near).Abs() {
			return compact, true
		}
	case x >= 1e7 && x < 1e8 || x >= 1e11: // as Unix times, these would lie in the 1970s
		return compact, true
	}
	return unix, isUnix
}

// UnixTime reads x as seconds since 1970 or, if those would pass the year 5000,
// as milliseconds, microseconds or nanoseconds.
func UnixTime(x float64) (time.Time, bool) {
	for range 4 {
		if math.Abs(x) < 1e11 {
			seconds, fraction := math.Modf(x)
			return time.Unix(int64(seconds), 1000*int64(math.Round(fraction*1e6))), true
		}
		x /= 1000
	}
	return time.Time{}, false
}

var zones = struct {
	sync.Mutex
	byName map[string]*time.Location
}{byName: make(map[string]*time.Location)}

func loadZone(name string) (*time.Location, error) {
	zones.Lock()
	defer zones.Unlock()
	if zone, ok := zones.byName[name]; ok {
		return zone, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" { // "Local" would differ between replicas
		return nil, badRequest("time_zone %.80q is unknown; use a name such as America/New_York or UTC", name)
	}
	zones.byName[name] = zone
	return zone, nil
}
