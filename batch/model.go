package batch

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ogive-project/ogive/batch/density"
	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/pair"
	"github.com/ogive-project/ogive/schemas"
)

// Model is a fitted model. It is immutable, and safe for concurrent use.
type Model struct {
	spec     schemas.Spec
	zone     *time.Location
	rows     int
	span     *schemas.Span
	features *feature.Set
	// One of these is set.
	density *density.Model
	pair    *pair.Model

	evaluators sync.Pool
}

// Spec is the spec that the model was fitted with, defaults filled in. Its
// slices are read-only.
func (m *Model) Spec() schemas.Spec { return m.spec }

// Rows is how many rows the model was fitted to.
func (m *Model) Rows() int { return m.rows }

// Features is how the model reads a row.
func (m *Model) Features() *feature.Set { return m.features }

// hasRole reports whether the spec gives a field a role other than feature.
func (m *Model) hasRole(name string) bool {
	return slices.Contains(m.spec.Target, name) || slices.Contains(m.spec.Ignore, name) ||
		name != "" && (name == m.spec.Time || name == m.spec.Weight)
}

// Knows reports whether the model uses a field, or leaves it out on purpose.
func (m *Model) Knows(name string) bool {
	skipped := m.features.Skipped
	return m.features.Index(name) >= 0 || m.spec.Target.Has(name) || m.spec.Ignore.Has(name) ||
		name != "" && (schemas.Names{m.spec.Time, m.spec.Weight}).Has(name) ||
		schemas.FindName(name, len(skipped), func(i int) string { return skipped[i].Name }) >= 0
}

// Describe says what the fit chose, and why.
func (m *Model) Describe() schemas.Description {
	d := schemas.Description{
		Targets: m.spec.Target, Features: make([]string, len(m.features.Fields)), Rows: m.rows,
		Fields: m.features.Describe(), Skipped: m.features.Skipped, Spec: m.spec, Span: m.span,
	}
	for j := range d.Fields {
		d.Features[j] = d.Fields[j].Name
	}
	if m.pair != nil {
		copula, margins := m.pair.Describe()
		d.Copula, d.Margins = &copula, margins
		d.Terms, d.Risk = 1, []float64{-1} // a Gaussian margin is a start with only the constant term
		if first := margins[0].Density; first != nil {
			d.Terms, d.Risk = first.Terms, first.Risk
		}
		return d
	}
	d.Density = new(m.density.Describe())
	d.Terms, d.Risk = d.Density.Terms, d.Density.Risk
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
	if m.pair != nil {
		s.Estimator, err = m.pair.MarshalBinary()
	} else {
		s.Estimator, err = m.density.MarshalBinary()
	}
	if err != nil {
		return nil, err
	}
	return snapshotFormat.Seal(&s)
}

// Load reads a snapshot. The model answers bit for bit as the saved one did.
func Load(b []byte) (*Model, error) {
	var s snapshot
	if err := snapshotFormat.Open(b, &s); err != nil {
		return nil, err
	}
	m := &Model{spec: s.Spec, zone: s.Spec.Zone(), rows: s.Rows, span: s.Span, features: new(s.Features)}
	err := errors.Join(s.Spec.Validate(), m.features.Prepare())
	switch {
	case err != nil:
	case len(s.Spec.Target) == 2:
		m.pair, err = pair.Load(s.Estimator, m.features.Levels())
	default:
		m.density, err = density.Load(s.Estimator, m.features.Levels())
	}
	if err != nil {
		return nil, fmt.Errorf("the %s cannot be used: %v", snapshotFormat.Name, err)
	}
	return m, nil
}
