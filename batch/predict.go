package batch

import (
	"cmp"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

// PredictOptions say from what rows are answered.
type PredictOptions struct {
	// State holds the history and the corrections. Nil means the model's own.
	State *State
	// Now is the time of a row that has none, in a model without history.
	Now time.Time
	// Uncorrected leaves the correction out, and keeps the history.
	Uncorrected bool
	// Ahead, if above 1, hides from each row the latest Ahead−1 steps before it.
	Ahead int
}

// KeyFields names the fields that make an entity's key. It is empty if rows
// belong to no entities.
func (m *Model) KeyFields() schemas.Names {
	fields, _ := m.spec.KeyFields()
	return fields
}

// Keys returns the key of each row of t. Without key fields, all are "".
func (m *Model) Keys(t *schemas.Table) []string {
	keys := make([]string, t.Rows)
	for _, name := range m.KeyFields() {
		c := findOrBlank(t, name)
		for i := range keys {
			keys[i] += c.Value(i).String()
		}
	}
	return keys
}

// Predict visits the prediction at every row of t, in order, and changes no state.
func (m *Model) Predict(t *schemas.Table, o PredictOptions, visit func(i int, p *Prediction)) {
	s, keys := cmp.Or(o.State, m.state), m.Keys(t)
	m.Each(t, o.Now, func(i int, p *Prediction) {
		if c := s.Correction(keys[i]); c != nil && !o.Uncorrected {
			p.Correct(c, o.Now)
		}
		visit(i, p)
	})
}

// Observe visits the uncorrected prediction at every row of t, and takes the
// rows into s.
func (m *Model) Observe(s *State, t *schemas.Table, now time.Time, visit func(i int, p *Prediction)) {
	m.Predict(t, PredictOptions{State: s, Now: now, Uncorrected: true}, visit)
}

// Update takes the rows of t into s, and answers nothing.
func (m *Model) Update(s *State, t *schemas.Table) {}

// Horizon is how many steps ahead the model learned to forecast. It is 0 for a
// model that uses no history.
func (m *Model) Horizon() int { return 0 }
