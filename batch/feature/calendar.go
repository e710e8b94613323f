package feature

import (
	"math"
	"slices"
	"time"
)

const day = 24 * time.Hour

// calendarPart is a feature that repeats with the clock or the calendar.
type calendarPart struct {
	name string
	// span is how long the rows must cover. Over less, the part would only
	// stand in for the raw time, and say nothing of the next cycle.
	span   time.Duration
	levels []string
	of     func(time.Time) float64
}

// Trees split well on the hour itself; smooth learners need its sine and cosine.
var calendarParts = []calendarPart{
	{name: "hour", span: 2 * day, of: hour},
	{name: "hour_sin", span: 2 * day, of: func(t time.Time) float64 { return math.Sin(2 * math.Pi * hour(t) / 24) }},
	{name: "hour_cos", span: 2 * day, of: func(t time.Time) float64 { return math.Cos(2 * math.Pi * hour(t) / 24) }},
	{name: "weekday", span: 13 * day, of: func(t time.Time) float64 { return float64(t.Weekday()) },
		levels: []string{"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"}},
	{name: "season_sin", span: 350 * day, of: func(t time.Time) float64 { return math.Sin(season(t)) }},
	{name: "season_cos", span: 350 * day, of: func(t time.Time) float64 { return math.Cos(season(t)) }},
	{name: "month_day", span: 85 * day, of: func(t time.Time) float64 { return float64(t.Day()) }},
	{name: "month_days_left", span: 85 * day, of: daysLeft},
	// With the weekday, trees can pick a holiday out of the date.
	{name: "date", span: 720 * day, of: date},
}

// hour reads the wall clock, so 09:00 stays 9 across daylight saving.
func hour(t time.Time) float64 {
	h, m, _ := t.Clock()
	return float64(h) + float64(m)/60
}

func season(t time.Time) float64 { return 2 * math.Pi * float64(t.YearDay()-1) / 365.25 }

// daysLeft is 0 on the last day of a month.
func daysLeft(t time.Time) float64 {
	year, month, day := t.Date()
	return float64(time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day() - day)
}

// date numbers the days of a leap year, so that a date has one number in every year.
func date(t time.Time) float64 {
	_, month, day := t.Date()
	return float64(time.Date(2000, month, day, 0, 0, 0, 0, time.UTC).YearDay())
}

func findCalendarPart(name string) (calendarPart, bool) {
	k := slices.IndexFunc(calendarParts, func(p calendarPart) bool { return p.name == name })
	if k < 0 {
		return calendarPart{}, false
	}
	return calendarParts[k], true
}

// calendarFields returns the parts that the rising times cover and vary in.
func calendarFields(name string, times []time.Time) (fields []Field) {
	if len(times) == 0 {
		return nil
	}
	span := covered(times)
	values := make([]float64, len(times))
	for _, part := range calendarParts {
		if span < part.span {
			continue
		}
		for i, at := range times {
			values[i] = part.of(at)
		}
		f, varies := numberField(values)
		if part.levels != nil {
			f = Field{Levels: part.levels, Scale: 1}
		}
		if varies {
			f.Name, f.Calendar = name+"."+part.name, part.name
			fields = append(fields, f)
		}
	}
	return fields
}

// covered is the span of the rising times, judged by the central 98% so that
// a wild timestamp does not stretch it.
func covered(times []time.Time) time.Duration {
	cut := (len(times) + 99) / 100
	if 2*cut >= len(times)-1 {
		return 0
	}
	span := float64(times[len(times)-1-cut].Sub(times[cut])) * float64(len(times)-1) / float64(len(times)-1-2*cut)
	return time.Duration(min(span, 1<<62))
}
