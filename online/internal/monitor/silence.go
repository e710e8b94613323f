package monitor

import (
	"fmt"
	"math"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

// An entity that stays silent has been retired. Its incident resolves as adapted
// after retireSilences times the spec's limit, or after retireAfter if that is
// longer.
const (
	retireSilences = 10
	retireAfter    = 24 * time.Hour
)

// Tick lets time pass without rows, and returns the alerts that are due.
func (m *Monitor) Tick(spec *schemas.Spec, now time.Time) []schemas.Alert {
	if !now.IsZero() {
		m.advance(spec, now.UnixMilli())
	}
	return m.flush()
}

// Deadline is the earliest time at which [Monitor.Tick] may have an alert. It is
// the zero time if only rows can bring one.
func (m *Monitor) Deadline(spec *schemas.Spec) time.Time {
	if len(m.Alerts.Unsent) > 0 {
		return fromMillis(m.Alerts.Now)
	}
	if spec.AlertSilent == 0 {
		return time.Time{}
	}
	next := &m.Alerts.nextSilence
	if *next == 0 {
		*next = math.MaxInt64
		for _, e := range m.Entities.List {
			*next = min(*next, e.due(spec))
		}
	}
	if *next == math.MaxInt64 {
		return time.Time{}
	}
	return fromMillis(*next)
}

// due is when the entity's silence will open an incident, or end the open one.
func (e *entity) due(spec *schemas.Spec) int64 {
	limit := time.Duration(spec.AlertSilent).Milliseconds()
	switch {
	case e.Heard == 0:
		return math.MaxInt64
	case e.Silence == nil:
		return e.Heard + limit + 1
	}
	return e.Heard + max(retireSilences*limit, retireAfter.Milliseconds())
}

// advance moves on to a time, in Unix milliseconds.
func (m *Monitor) advance(spec *schemas.Spec, now int64) {
	a := &m.Alerts
	if elapsed := float64(now - a.Now); elapsed > 0 {
		a.Flood.earn(elapsed / float64(floodInterval.Milliseconds()))
		a.Explaining.earn(elapsed / float64(explainInterval.Milliseconds()))
		a.Now = now
	}
	if spec.AlertSilent == 0 || now < a.nextSilence {
		return
	}
	a.nextSilence = math.MaxInt64
	for _, e := range m.Entities.List {
		switch due := e.due(spec); {
		case now < due:
		case e.Silence == nil:
			m.open(e, &e.Silence, schemas.Alert{
				Incident: e.Row, What: schemas.AlertSilent, Opened: fromMillis(due), Row: e.Row, Observed: fromMillis(e.Heard), Expected: schemas.Everything,
				Message: fmt.Sprintf("no row%s has come in %s", m.Entities.label(e.Key), spec.AlertSilent),
			}, a.admit(len(m.Entities.Fields) > 0))
		default:
			m.resolve(e, &e.Silence, schemas.AlertAdapted)
			e.Heard = 0
		}
		a.nextSilence = min(a.nextSilence, e.due(spec))
	}
}

// hear notes that an entity has sent a row with the given time. Only a live row
// makes more of them expected.
func (p *Pass) hear(e *entity, at int64) {
	if !p.Live {
		return
	}
	m := p.m
	if p.Arrived.IsZero() {
		m.advance(p.Spec, at)
	} else {
		at = p.Arrived.UnixMilli()
	}
	m.resolve(e, &e.Silence, schemas.AlertRecovered)
	e.Heard = max(e.Heard, at)
	m.Alerts.nextSilence = min(m.Alerts.nextSilence, e.due(p.Spec))
}
