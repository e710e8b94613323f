package batch

import (
	"sync"
	"time"

	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/internal/history/forecast"
	"github.com/ogive-project/ogive/schemas"
)

// Model is a fitted model. It is immutable, and safe for concurrent use.
type Model struct {
	fitted
	// state is the model's own, and has the model's layout.
	state      *State
	evaluators sync.Pool
}

// fitted is what a fit made, apart from the state.
type fitted struct {
	spec     schemas.Spec
	zone     *time.Location
	rows     int
	span     *schemas.Span
	features *feature.Set
	key      keyChoice
	// history is nil if answers do not depend on earlier rows.
	history *forecast.Model
	// waiting says that the entities had too few rows for that, so the state gathers them.
	waiting   bool
	estimator estimator
	chosen    choicePoint
	// background holds the encoded rows against which answers are explained.
	background []float32
}

// Spec is the spec that the model was fitted with, defaults filled in. Its
// slices are read-only.
func (m *Model) Spec() schemas.Spec { return m.spec }

// Rows is how many rows the model was fitted to.
func (m *Model) Rows() int { return m.rows }

// Features is how the model reads a row.
func (m *Model) Features() *feature.Set { return m.features }

// levels is the [feature.Matrix.Levels] of what the estimator reads.
func (m *Model) levels() []int {
	if m.history == nil {
		return m.features.Levels()
	}
	return m.history.Columns().Levels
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
	if len(m.key.Fields) > 0 {
		d.Key = &schemas.KeyDescription{Fields: m.key.Fields, Inferred: m.key.Inferred, Entities: m.key.Entities}
	}
	if m.history != nil {
		d.History = m.history.Describe()
	}
	m.estimator.describe(&d)
	return d
}
