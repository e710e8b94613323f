// Package online is the life of a model between refits. Rows go in; counts,
// scores, a live correction, drift, alerts, and the decisions to refit or
// revert come out.
//
// A [Loop] does no I/O and reads no clock. The service and the backtest drive
// it in the same way: [Loop.Observe] each message; when a refit is [Loop.Due],
// [Loop.Cut] and [Loop.Fit]; then [Loop.Serve] the result. The same calls
// always give the same state, with or without a checkpoint in between.
package online

import (
	"math"
	"slices"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/online/internal/alert"
	"github.com/ogive-project/ogive/online/internal/rolling"
	"github.com/ogive-project/ogive/online/internal/window"
	"github.com/ogive-project/ogive/schemas"
)

// Loop is the state of one live model. It is not safe for concurrent use.
type Loop struct {
	s state
	// served and rival are the models that s names by version.
	served, rival *batch.Model
}

// state is all that a checkpoint holds.
type state struct {
	Spec     schemas.Spec
	Rejected int64
	Sources  sources
	// Arrived is when the last accepted row came, in Unix nanoseconds.
	Arrived  int64
	Window   window.Buffer
	Clock    window.Clock
	Schedule schedule

	Version uint64
	// Recency is that of the served model.
	Recency   schemas.Recency
	Trial     trial
	Corrector corrector
	Monitor   monitor
	Bursts    bursts
	Alerts    [2]alert.Watch
	// Unsent holds the ends of incidents that an update cut short.
	Unsent []schemas.Alert
	Record rolling.Record
}

// New starts a model with no rows.
func New(spec schemas.Spec) (*Loop, error) {
	if err := batch.CheckSpec(spec); err != nil {
		return nil, err
	}
	l := &Loop{s: state{Spec: spec.WithLiveDefaults()}}
	l.s.Window.Resize(l.s.Spec.Window)
	return l, nil
}

// Update changes the spec, keeps the rows, and makes a refit due.
func (l *Loop) Update(spec schemas.Spec) error {
	if err := batch.CheckSpec(spec); err != nil {
		return err
	}
	s, old := &l.s, l.s.Spec
	if spec.Equal(old) {
		return nil
	}
	s.Spec = spec.WithLiveDefaults()
	s.Window.Resize(s.Spec.Window)
	s.Schedule.Urgent, s.Trial, l.rival = true, trial{}, nil
	if s.Spec.Time != old.Time || s.Spec.TimeZone != old.TimeZone {
		s.Clock = window.Clock{}
		s.Window.Retime(func(t *schemas.Table) []float64 {
			return rowTimes(batch.Screen(s.Spec, t), t.Rows, s.arrival())
		})
	}
	retargeted := !slices.Equal(s.Spec.Target, old.Target)
	if retargeted {
		s.Recency, s.Corrector, s.Monitor, s.Bursts, s.Record = schemas.Recency{}, corrector{}, monitor{}, bursts{}, rolling.Record{}
	}
	if retargeted || s.Spec.AlertTail != old.AlertTail || s.Spec.AlertRate != old.AlertRate {
		for k := range s.Alerts {
			if resolved := s.Alerts[k].Resolve(); resolved != nil {
				s.Unsent = append(s.Unsent, *resolved)
			}
			s.Alerts[k] = alert.Watch{}
		}
	}
	return nil
}

// Spec returns the spec, with its defaults filled in.
func (l *Loop) Spec() schemas.Spec { return l.s.Spec }

// Accepted is the number of rows accepted in the model's whole life.
func (l *Loop) Accepted() int64 { return l.s.Window.Last }

// Rejected is the number of rows rejected in the model's whole life.
func (l *Loop) Rejected() int64 { return l.s.Rejected }

// WindowRows is the number of rows in the window. With a window by age it
// takes time in proportion to them.
func (l *Loop) WindowRows() int {
	if l.s.Spec.WindowAge == 0 {
		return l.s.Window.Held
	}
	rows := 0
	for _, inside := range l.withinAge() {
		if inside {
			rows++
		}
	}
	return rows
}

// withinAge says of each buffered row whether it lies in the window by age.
func (l *Loop) withinAge() []bool {
	s := &l.s
	times := s.Window.Times()
	from, to := window.Age{Length: time.Duration(s.Spec.WindowAge), Support: s.Spec.MinRows, Now: s.arrival()}.Span(times)
	if s.Spec.Time == "" {
		to = math.Inf(1) // an arrival time is never wild
	}
	inside := make([]bool, len(times))
	for i, at := range times {
		inside[i] = from <= at && at <= to
	}
	return inside
}

// Latest returns a copy of the window's last n rows, or of all if it has fewer.
func (l *Loop) Latest(n int) *schemas.Table { return l.s.Window.Table(n, l.s.named()) }

// named returns the fields to which the spec gives a use.
func (s *state) named() schemas.Names {
	return slices.Concat(s.Spec.Target, s.Spec.Features, s.Spec.Categorical, schemas.Names{s.Spec.Time, s.Spec.Weight})
}

// Scores returns the rolling scores, or nil before the first scored row.
func (l *Loop) Scores() *schemas.Rolling { return l.s.Record.Latest(l.s.Spec.Target) }

// History returns the latest scored rows, and the scores over the model's life.
func (l *Loop) History() schemas.History { return l.s.Record.History(l.s.Spec.Target) }

// Bytes is about how much memory the loop takes, apart from its models.
func (l *Loop) Bytes() int {
	const perSource, perRecord = 100, 150
	return l.s.Window.Bytes() + perSource*len(l.s.Sources) + perRecord*(len(l.s.Record.Rows)+len(l.s.Record.Periods))
}

func (s *state) arrival() time.Time { return fromNanos(s.Arrived) }

// nanos and fromNanos store the zero time, which means "no clock", as 0.
func nanos(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixNano()
}

func fromNanos(n int64) time.Time {
	if n == 0 {
		return time.Time{}
	}
	return time.Unix(0, n).UTC()
}
