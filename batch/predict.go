package batch

import (
	"math"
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

// Predict visits the prediction at every row of t, in order, and changes no state.
// A row is answered from the rows of its key that have an earlier time. A value
// that cannot be read is taken as missing.
func (m *Model) Predict(t *schemas.Table, o PredictOptions, visit func(i int, p *Prediction)) {
	e := m.borrow()
	defer m.evaluators.Put(e)
	e.eachBlock(t, o.Now, func(first int, rows *rows) {
		v := m.read(o.State)
		e.encodeTable(rows, &v, o.Ahead, nil)
		v.close()
		e.eachEncoded(!o.Uncorrected, func(i int, p *Prediction) { visit(first+i, p) })
	})
}

// Each is [Model.Predict] from the model's own state.
func (m *Model) Each(t *schemas.Table, now time.Time, visit func(i int, p *Prediction)) {
	m.Predict(t, PredictOptions{Now: now}, visit)
}

// Update takes the rows of t into s, which must suit the model, and answers nothing.
func (m *Model) Update(s *State, t *schemas.Table) {
	if !m.keepsRows() {
		return
	}
	rows := m.newRows(m.Bind(t), time.Time{})
	for i := range t.Rows {
		rows.addTo(s, i)
	}
}

// Retract takes the rows of t out of s again, if it still holds them. A row is
// known by its key, its time and its targets.
func (m *Model) Retract(s *State, t *schemas.Table) {
	if !m.keepsRows() {
		return
	}
	rows := m.newRows(m.Bind(t), time.Time{})
	for i := range t.Rows {
		if values := rows.values(i); values != nil {
			s.remove(rows.keys[i], rows.times[i].UnixMicro(), values[:len(m.spec.Target)])
		}
	}
}

// rows is a bound table with what places each row in a history.
type rows struct {
	table *schemas.Table
	keys  []string
	// times is nil if the model has no time. If rows are kept, one that has none
	// has the zero time.
	times []time.Time
	now   time.Time
	// columns holds the values that a history keeps, of which the first so many
	// are targets. A row with a zero in weights teaches nothing.
	columns, weights [][]float64
	targets          int
	memory           []float64
}

func (m *Model) newRows(t *schemas.Table, now time.Time) *rows {
	if !m.keepsRows() {
		return &rows{table: t, keys: m.boundKeys(t), times: m.Times(t, now)}
	}
	r := &rows{table: t, keys: m.boundKeys(t), times: m.Times(t, time.Time{}), now: now, targets: len(m.spec.Target)}
	for _, name := range m.state.layout.Columns {
		r.columns = append(r.columns, findOrBlank(t, name).Numbers)
	}
	for _, name := range [...]string{m.spec.Weight, m.spec.Count} {
		if name != "" {
			r.weights = append(r.weights, findOrBlank(t, name).Numbers)
		}
	}
	return r
}

// values returns what a history keeps of row i, or nil if it has no time, no
// target or no weight. It is valid until the next call.
func (r *rows) values(i int) []float64 {
	if r.columns == nil || r.times[i].IsZero() {
		return nil
	}
	for _, weights := range r.weights {
		if weights[i] == 0 {
			return nil
		}
	}
	r.memory = r.memory[:0]
	hasTarget := false
	for j, column := range r.columns {
		v := boundedValue(column[i])
		r.memory, hasTarget = append(r.memory, v), hasTarget || j < r.targets && !math.IsNaN(v)
	}
	if !hasTarget {
		return nil
	}
	return r.memory
}

func (r *rows) addTo(s *State, i int) {
	if values := r.values(i); values != nil {
		if len(values) != len(s.layout.Columns) {
			panic("batch: the state does not suit the model; get one from Model.Adopt")
		}
		s.add(r.keys[i], r.times[i].UnixMicro(), values)
	}
}

// boundedValue takes a value whose square could overflow as missing.
func boundedValue(v float64) float64 {
	if math.Abs(v) > maxMagnitude {
		return math.NaN()
	}
	return v
}
