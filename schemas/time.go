package schemas

import (
	"math"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // a model must answer the same on a machine with no zone files
)

// Layouts that mean one thing everywhere. Parsing accepts a fraction after the
// seconds. Day-first and month-first numerals are left out: 01/02/2024 is two
// different days.
var timeLayouts = func() (layouts []string) {
	layouts = []string{time.RFC3339}
	for _, date := range []string{"2006-1-2", "2006/1/2", "2006.1.2", "2 Jan 2006", "2-Jan-2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006"} {
		layouts = append(layouts, date)
		for _, clock := range []string{" 15:04:05", " 15:04", "T15:04:05", "T15:04", " 3:04:05 PM", " 3:04 PM"} {
			layouts = append(layouts, date+clock)
			if date == "2006-1-2" {
				for _, zone := range []string{"Z07:00", "Z0700", "Z07", " Z07:00", " Z0700"} {
					layouts = append(layouts, date+clock+zone)
				}
			}
		}
	}
	return append(layouts, time.RFC1123Z, "Mon, 02 Jan 2006 15:04:05", "20060102T150405Z0700", "20060102T150405", "2006-01")
}()

// Times outside these years are refused. Unix nanoseconds hold them all.
const firstYear, lastYear = 1700, 2250

// TimeParser reads the values of a time field. It is quickest when they share
// one spelling. It is not safe for concurrent use.
type TimeParser struct {
	// Zone is the time zone of a value that names none.
	Zone *time.Location
	last int
}

// Parse reads a date, a date and time, or a number. A number is a date if it
// reads as one (20240131), and otherwise Unix seconds, milliseconds,
// microseconds or nanoseconds, told apart by size. The result is in Zone.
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
	for k := range timeLayouts {
		k = (p.last + k) % len(timeLayouts)
		if at, err := time.ParseInLocation(timeLayouts[k], text, zone); err == nil {
			p.last = k
			return at, true
		}
	}
	return time.Time{}, false
}

func (p *TimeParser) fromNumber(x float64) (time.Time, bool) {
	if n := int(x); float64(n) == x && n >= 19000101 && n <= 21001231 {
		at := time.Date(n/10000, time.Month(n/100%100), n%100, 0, 0, 0, 0, p.Zone)
		if at.Day() == n%100 && int(at.Month()) == n/100%100 {
			return at, true
		}
	}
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
