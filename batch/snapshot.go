package batch

import (
	"errors"
	"fmt"

	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/internal/history/forecast"
	"github.com/ogive-project/ogive/schemas"
)

var snapshotFormat = schemas.Format{Name: "ogive model", Version: 2}

// snapshot is a stored model.
type snapshot struct {
	Spec       schemas.Spec            `json:"spec"`
	Rows       int                     `json:"rows"`
	Span       *schemas.Span           `json:"span"`
	Features   feature.Set             `json:"features"`
	Key        keyChoice               `json:"key"`
	History    *forecast.Model         `json:"history"`
	Waiting    bool                    `json:"waiting"`
	Chosen     choicePoint             `json:"chosen"`
	Background schemas.Packed[float32] `json:"background"`
	// Estimator and State are in formats of their own. State may be empty.
	Estimator []byte `json:"estimator"`
	State     []byte `json:"state"`
}

// snapshotV1 is a stored model of version 1, which had no entities and no state.
type snapshotV1 struct {
	Spec      schemas.Spec  `json:"spec"`
	Rows      int           `json:"rows"`
	Span      *schemas.Span `json:"span"`
	Features  feature.Set   `json:"features"`
	Estimator []byte        `json:"estimator"`
}

func (s *snapshotV1) migrate() snapshot {
	return snapshot{Spec: s.Spec, Rows: s.Rows, Span: s.Span, Features: s.Features, Estimator: s.Estimator}
}

// MarshalBinary encodes the model, with its own state, as a snapshot. The same
// model always gives the same bytes.
func (m *Model) MarshalBinary() (b []byte, err error) {
	s := snapshot{Spec: m.spec, Rows: m.rows, Span: m.span, Features: *m.features, Key: m.key, History: m.history, Waiting: m.waiting, Chosen: m.chosen, Background: m.background}
	if s.Estimator, err = m.estimator.MarshalBinary(); err != nil {
		return nil, err
	}
	if s.State, err = m.state.MarshalBinary(); err != nil {
		return nil, err
	}
	return snapshotFormat.Seal(&s)
}

// Load reads a snapshot of any version. The model answers bit for bit as the saved one did.
func Load(b []byte) (*Model, error) {
	stored, err := snapshotFormat.Open(b)
	if err != nil {
		return nil, err
	}
	var s snapshot
	if stored.Version == 1 {
		var old snapshotV1
		err = stored.Decode(&old)
		s = old.migrate()
	} else {
		err = stored.Decode(&s)
	}
	if err != nil {
		return nil, err
	}
	m, err := s.model()
	if err != nil {
		return nil, fmt.Errorf("the %s cannot be used: %v", snapshotFormat.Name, err)
	}
	return m, nil
}

// model checks the snapshot, and makes its model.
func (s *snapshot) model() (m *Model, err error) {
	m = &Model{fitted: fitted{spec: s.Spec, zone: s.Spec.Zone(), rows: s.Rows, span: s.Span, features: new(s.Features), key: s.Key, history: s.History, waiting: s.Waiting, chosen: s.Chosen}}
	if err := errors.Join(s.Spec.Validate(), m.features.Prepare()); err != nil {
		return nil, err
	}
	if m.background, err = checkBackground(s.Background, m.features); err != nil {
		return nil, err
	}
	if (m.history != nil || m.waiting) && s.Spec.Time == "" {
		return nil, errors.New("it has a history, and no time")
	}
	if m.history != nil {
		if err := m.history.Prepare(m.features, len(s.Spec.Target), m.zone); err != nil {
			return nil, err
		}
	}
	if m.estimator, err = loadEstimator(s.Estimator, len(s.Spec.Target), m.levels()); err != nil {
		return nil, err
	}
	layout := m.layout()
	if m.state = (&State{layout: layout}); len(s.State) > 0 {
		if m.state, err = LoadState(s.State); err == nil && !m.state.layout.equal(&layout) {
			err = errors.New("its state is that of another model")
		}
	}
	return m, err
}
