// Package monitor watches the scored rows of a live model. It keeps their
// rolling scores, notices drift, and opens and resolves incidents, for the model
// as a whole and for each of its entities.
//
// It does no I/O and reads no clock, so the same calls give the same state.
package monitor

import (
	"cmp"
	"errors"
	"slices"

	"github.com/ogive-project/ogive/online/internal/monitor/incident"
	"github.com/ogive-project/ogive/online/internal/monitor/rolling"
	"github.com/ogive-project/ogive/schemas"
)

// Monitor is all that is kept about a model's scored rows. The zero value is
// ready. It is not safe for concurrent use.
//
// It is its own stored type: checkpoints hold the exported fields, here and in
// the types below, under the names in their tags.
type Monitor struct {
	Record   rolling.Record `json:"record"`
	Entities entities       `json:"entities"`
	Drift    drifts         `json:"drift"`
	Alerts   alerts         `json:"alerts"`
}

// Update is for a change of spec. It cancels the incidents that the new spec
// would not have opened; their events come with the next message or tick.
func (m *Monitor) Update(old, spec *schemas.Spec) {
	retargeted := !slices.Equal(old.Target, spec.Target)
	for _, e := range m.Entities.List {
		if retargeted || spec.AlertTail != old.AlertTail || spec.AlertRate != old.AlertRate {
			m.cancelValueIncidents(e)
		}
		if retargeted || spec.AlertSilent == 0 || old.AlertSilent == 0 {
			m.resolve(e, &e.Silence, schemas.AlertCancelled)
			e.Heard = 0
		}
		for o := range e.incidents {
			o.dropIgnored(spec)
		}
	}
	m.Alerts.nextSilence = 0
	if retargeted || spec.AlertTail != old.AlertTail || spec.AlertRate != old.AlertRate {
		m.Alerts.Thresholds = nil
	}
	if spec.AlertTail == "" {
		m.Alerts.SetAside = nil
	}
	if retargeted {
		*m = Monitor{Alerts: alerts{Unsent: m.Alerts.Unsent}}
	}
}

// Serving describes a model that has just been served.
type Serving struct {
	// Row is the last accepted row, and Fitted the last one at the model's cut.
	Row, Fitted int64
	// Similarity, from 0 to 1, is how much the faults of the last model say of
	// this one's.
	Similarity float64
	// Restored says that the model returns by a rollback or a revert.
	Restored bool
}

// Served notes a new model.
func (m *Monitor) Served(s Serving) {
	m.Drift.served(s)
	for k := range m.Alerts.Thresholds {
		m.Alerts.Thresholds[k].Fade(s.Similarity)
	}
}

// adopt makes ready for rows of a model. When the key has other fields, or
// levels another meaning, what was kept for the entities no longer applies.
func (m *Monitor) adopt(fields schemas.Names, byValue bool, targets int) {
	if !slices.Equal(fields, m.Entities.Fields) {
		m.forget(m.Entities.List...)
		m.Entities = entities{Fields: fields}
		m.Record.ForgetKeys()
	}
	if byValue != m.Alerts.ByValue {
		for _, e := range m.Entities.List {
			for k := range e.Targets {
				e.Targets[k].Watch.Rescale()
			}
		}
		m.Alerts.ByValue = byValue
	}
	if m.Alerts.Thresholds == nil {
		m.Alerts.Thresholds = make([]incident.Threshold, watches(targets))
	}
	m.Drift.prepare(targets)
}

// forget cancels the incidents of entities that are about to be dropped.
func (m *Monitor) forget(list ...*entity) {
	for _, e := range list {
		m.cancelValueIncidents(e)
		m.resolve(e, &e.Silence, schemas.AlertCancelled)
	}
}

// Scores returns the rolling scores, or nil before the first scored row.
func (m *Monitor) Scores(spec *schemas.Spec) *schemas.Rolling { return m.Record.Latest(spec.Target) }

// History returns the latest scored rows and drifts, and the scores over the
// model's life.
func (m *Monitor) History(spec *schemas.Spec) schemas.History {
	h := m.Record.History(spec.Target, m.Entities.spell)
	for _, mark := range m.Drift.Marks {
		drift := mark.Drift
		drift.Key = keyOf(mark.Fields, mark.Key)
		h.Drifts = append(h.Drifts, drift)
	}
	return h
}

// Bytes is about how much memory the monitor takes.
func (m *Monitor) Bytes() int {
	const (
		perRow    = 150 // a kept row or a period
		perEntity = 200
		perTarget = 760 // of one entity
	)
	r := &m.Record
	return perRow*(len(r.Rows)+len(r.Alerts)+len(r.Periods)) + len(m.Entities.List)*(perEntity+perTarget*len(m.Drift.Margins)) + 8*len(m.Alerts.SetAside)
}

// Validate checks a monitor that was read from storage, for a model whose last
// accepted row is given.
func (m *Monitor) Validate(spec *schemas.Spec, lastRow int64) error {
	targets := len(spec.Target)
	noneOr := func(length, want int) bool { return length == 0 || length == want }
	folded := false
	for _, e := range m.Entities.List {
		if e == nil || !noneOr(len(e.Targets), watches(targets)) || slices.ContainsFunc(e.Targets, track.damaged) {
			return errors.New("an entity's state is not that of its targets")
		}
		for open := range e.incidents {
			folded = folded || open.Folded
		}
	}
	var disagreement error
	if !noneOr(len(m.Alerts.Thresholds), watches(targets)) || !noneOr(len(m.Drift.Margins), targets) ||
		len(m.Drift.Pairs) != pairs(len(m.Drift.Margins)) || m.Drift.Change.Since > lastRow || folded && m.Alerts.Fleet == nil {
		disagreement = errors.New("its counts of drift and incidents disagree")
	}
	return cmp.Or(disagreement, m.Record.Validate(targets))
}
