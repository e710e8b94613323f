// Package online is the life of a model between refits. Rows go in; counts,
// scores, a live correction, drift, alerts, and the decisions to refit or
// revert come out.
//
// Every row takes one path. It is bound to the spec's fields, joined to the
// other rows of its id, answered from its entity's history, scored, and learned.
//
// [Live] runs a model inside a program, and refits it by itself. A [Loop] leaves
// the refits to its caller, who may run them elsewhere: [Loop.Observe] each
// message; when a refit is [Loop.Due], [Loop.Cut] and [Loop.Fit]; then
// [Loop.Serve] the result. Neither does I/O or reads a clock. The same calls
// always give the same state, with or without a checkpoint in between.
package online

import (
	"slices"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/online/internal/correct"
	"github.com/ogive-project/ogive/online/internal/join"
	"github.com/ogive-project/ogive/online/internal/monitor"
	"github.com/ogive-project/ogive/online/internal/window"
	"github.com/ogive-project/ogive/schemas"
)

// Loop is the state of one live model. It is not safe for concurrent use, but
// the [batch.State] that it gives is.
type Loop struct {
	spec   schemas.Spec
	totals totals

	sources   sources
	join      *join.Join
	window    rowWindow
	clock     window.Clock
	sampler   sampler
	state     *batch.State
	corrector correct.Corrector
	monitor   monitor.Monitor
	schedule  schedule
	served    served
	trial     trial
}

// totals counts over a model's whole life.
type totals struct {
	Accepted int64 `json:"accepted"`
	Rejected int64 `json:"rejected"`
	Skipped  int64 `json:"skipped"`
	// Learned counts the rows that have entered the window.
	Learned int64 `json:"learned"`
	// Arrived is when the last accepted row came, in Unix nanoseconds, or 0.
	Arrived int64 `json:"arrived"`
}

// New starts a model with no rows.
func New(spec schemas.Spec) (*Loop, error) {
	if err := batch.CheckSpec(spec); err != nil {
		return nil, err
	}
	return &Loop{
		spec: spec.WithLiveDefaults(), join: join.New(), window: rowWindow{buffer: new(window.Buffer)}, corrector: correct.New(len(spec.Target)),
	}, nil
}

// Update changes the spec, keeps the rows, and makes a refit due.
func (l *Loop) Update(spec schemas.Spec) error {
	if err := batch.CheckSpec(spec); err != nil {
		return err
	}
	old := l.spec
	if spec.Equal(old) {
		return nil
	}
	l.spec = spec.WithLiveDefaults()
	l.window = l.rebound(&old, &l.spec)
	l.join.Update(&old, &l.spec)
	l.monitor.Update(&old, &l.spec)
	l.schedule.Urgent, l.trial = true, trial{}
	if l.spec.Time != old.Time || l.spec.TimeZone != old.TimeZone {
		l.served.Recency = schemas.Recency{}
		l.resetClock()
	}
	if !slices.Equal(l.spec.Target, old.Target) {
		l.served.Recency = schemas.Recency{}
		l.resetCorrection()
	}
	return nil
}

// Preview says what [Loop.Update] would do. absent lists the spec's new target,
// time, weight and count fields that no row has, if the window has any rows.
// dropped is how many rows would leave the window.
func (l *Loop) Preview(spec schemas.Spec) (absent schemas.Names, dropped int) {
	spec = spec.WithLiveDefaults()
	if l.window.buffer.Len() == 0 {
		return nil, 0
	}
	absent = slices.DeleteFunc(essentialFields(&spec), essentialFields(&l.spec).Has)
	for t := range l.window.buffer.Parts(nil) {
		absent = slices.DeleteFunc(absent, func(name string) bool {
			c := t.Find(name)
			return c != nil && c.Present() > 0
		})
	}
	next := l.rebound(&l.spec, &spec)
	return absent, max(l.WindowRows()-next.len(&spec), 0)
}

// essentialFields returns those without which a row is of no use.
func essentialFields(spec *schemas.Spec) schemas.Names {
	names := slices.Concat(spec.Target, spec.TimeFields(), schemas.Names{spec.Weight, spec.Count})
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// Spec returns the spec, with its defaults filled in.
func (l *Loop) Spec() schemas.Spec { return l.spec }

// State returns the history and the corrections from which the served model
// should answer. It is nil until a model is served, and [Loop.Serve] may replace it.
func (l *Loop) State() *batch.State { return l.state }

// Accepted is the number of rows accepted in the model's whole life.
func (l *Loop) Accepted() int64 { return l.totals.Accepted }

// Rejected is the number of rows rejected in the model's whole life.
func (l *Loop) Rejected() int64 { return l.totals.Rejected }

// WindowRows is the number of rows in the window.
func (l *Loop) WindowRows() int { return l.window.len(&l.spec) }

// Counts counts the loop's rows. It leaves Fitted to the caller.
func (l *Loop) Counts() schemas.RowCounts {
	c := schemas.RowCounts{
		Accepted: l.totals.Accepted, Rejected: l.totals.Rejected, Skipped: l.totals.Skipped,
		Window: l.WindowRows(), WindowLimit: l.window.Shortened, SetAside: l.served.SetAside,
		Waiting: l.join.Waiting(), Expired: l.join.Expired, Replaced: l.join.Replaced,
	}
	if l.state != nil && len(l.served.KeyFields) > 0 {
		c.Keys, c.EvictedKeys = l.state.Size()
		c.Keys = max(c.Keys, l.corrector.Keys.Len())
	}
	return c
}

// Resume raises the lifetime counts to those of a checkpoint that was lost, so
// that rows go on being numbered from there.
func (l *Loop) Resume(c schemas.RowCounts) {
	t, j := &l.totals, l.join
	t.Accepted, t.Rejected, t.Skipped = max(t.Accepted, c.Accepted), max(t.Rejected, c.Rejected), max(t.Skipped, c.Skipped)
	j.Expired, j.Replaced = max(j.Expired, c.Expired), max(j.Replaced, c.Replaced)
}

// Deadline is when a waiting row may next expire or an entity fall silent, or
// the zero time for never. A message with no rows lets that time pass.
func (l *Loop) Deadline() time.Time {
	expiry, silence := l.join.Deadline(l.spec.Await), l.monitor.Deadline(&l.spec)
	if expiry.IsZero() || !silence.IsZero() && silence.Before(expiry) {
		return silence
	}
	return expiry
}

// Scores returns the rolling scores, or nil before the first scored row.
func (l *Loop) Scores() *schemas.Rolling { return l.monitor.Scores(&l.spec) }

// History returns the latest scored rows, and the scores over the model's life.
func (l *Loop) History() schemas.History { return l.monitor.History(&l.spec) }

// Incidents sums up the incidents that are open.
func (l *Loop) Incidents() schemas.Incidents { return l.monitor.Incidents() }

// Announced returns the alerts that opened those incidents.
func (l *Loop) Announced() []schemas.Alert { return l.monitor.Announced() }

// WorstKeys returns the entities whose rows are covered worst.
func (l *Loop) WorstKeys() []schemas.KeyScores { return l.monitor.WorstKeys() }

// Keys returns a page of the entities.
func (l *Loop) Keys(q schemas.KeysQuery) schemas.KeysPage {
	var known []string
	if l.state != nil {
		known = l.state.Keys()
	}
	return l.monitor.Page(q, l.keyFields(), known)
}

// Bytes is about how much memory the loop takes, apart from its models and the
// entities' history.
func (l *Loop) Bytes() int {
	const perSource, perClock = 150, 100
	return l.window.buffer.Bytes() + l.join.Bytes() + l.monitor.Bytes() + l.corrector.Bytes() + perSource*len(l.sources) + perClock*l.clock.Keys.Len()
}

func (l *Loop) arrival() time.Time { return fromNanos(l.totals.Arrived) }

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

// millis is t in Unix milliseconds, or 0 for the zero time.
func millis(t time.Time) float64 { return float64(nanos(t) / int64(time.Millisecond)) }
