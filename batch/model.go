package batch

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/schemas"
)

// Model is a fitted model. It is immutable, and safe for concurrent use.
type Model struct {
	spec      schemas.Spec
	zone      *time.Location
	rows      int
	span      *schemas.Span
	features  *feature.Set
	estimator estimator
	state     *State

	evaluators sync.Pool
}

// Spec is the spec that the model was fitted with, defaults filled in. Its
// slices are read-only.
func (m *Model) Spec() schemas.Spec { return m.spec }

// Rows is how many rows the model was fitted to.
func (m *Model) Rows() int { return m.rows }

// Features is how the model reads a row.
func (m *Model) Features() *feature.Set { return m.features }

// Describe says what the fit chose, and why.
func (m *Model) Describe() schemas.Description {
	d := schemas.Description{
		Targets: m.spec.Target, Features: make([]string, len(m.features.Fields)), Rows: m.rows,
		Fields: m.features.Describe(), Skipped: m.features.Skipped, Spec: m.spec, Span: m.span,
	}
	for j := range d.Fields {
		d.Features[j] = d.Fields[j].Name
	}
	m.estimator.describe(&d)
	return d
}

var snapshotFormat = schemas.Format{Name: "ogive model", Version: 1}

// snapshot is a stored model. Estimator is the density's bytes, or with two
// targets the pair's.
type snapshot struct {
	Spec      schemas.Spec  `json:"spec"`
	Rows      int           `json:"rows"`
	Span      *schemas.Span `json:"span"`
	Features  feature.Set   `json:"features"`
	Estimator []byte        `json:"estimator"`
}

// MarshalBinary encodes the model as a snapshot. The same model always gives
// the same bytes.
func (m *Model) MarshalBinary() (b []byte, err error) {
	s := snapshot{Spec: m.spec, Rows: m.rows, Span: m.span, Features: *m.features}
	if s.Estimator, err = m.estimator.MarshalBinary(); err != nil {
		return nil, err
	}
	return snapshotFormat.Seal(&s)
}

// Load reads a snapshot. The model answers bit for bit as the saved one did.
func Load(b []byte) (*Model, error) {
	var s snapshot
	if err := snapshotFormat.Decode(b, &s); err != nil {
		return nil, err
	}
	m := &Model{spec: s.Spec, zone: s.Spec.Zone(), rows: s.Rows, span: s.Span, features: new(s.Features), state: new(State)}
	err := errors.Join(s.Spec.Validate(), m.features.Prepare())
	if err == nil {
		m.estimator, err = loadEstimator(s.Estimator, len(s.Spec.Target), m.features.Levels())
	}
	if err != nil {
		return nil, fmt.Errorf("the %s cannot be used: %v", snapshotFormat.Name, err)
	}
	return m, nil
}
