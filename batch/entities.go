package batch

import (
	"math"
	"slices"
	"time"

	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/internal/history"
	"github.com/ogive-project/ogive/schemas"
)

// keyChoice is the fields that name an entity, and how they were chosen.
type keyChoice struct {
	Fields   schemas.Names `json:"fields"`
	Inferred bool          `json:"inferred"`
	// Timed says that the fields were inferred because they make times unique.
	Timed bool `json:"timed"`
	// Entities is how many keys the fit saw.
	Entities int `json:"entities"`
}

// KeyFields names the fields that make an entity's key. It is empty if rows
// belong to no entities, and is read-only.
func (m *Model) KeyFields() schemas.Names { return m.key.Fields }

// Keys returns the key of each row of t. Without key fields, all are "".
func (m *Model) Keys(t *schemas.Table) []string { return m.boundKeys(m.Bind(t)) }

func (m *Model) boundKeys(t *schemas.Table) []string { return RowKeys(t, m.key.Fields, m.features) }

// rowKey returns the key of a bound row.
func (m *Model) rowKey(row schemas.Row) string {
	if len(m.key.Fields) == 0 {
		return ""
	}
	return RowKey(row, m.key.Fields, m.features)
}

// chooseKey sets the model's key, and its features, in which the key's fields are
// categories. An inferred key stays from one fit to the next, unless a fit that
// reconsiders it finds that it does not make times unique where another does.
func (f *fit) chooseKey() error {
	m, previous := f.model, f.previous
	fields, infer := m.spec.KeyFields()
	m.key = keyChoice{Fields: fields}
	gone := func(name string) bool { return !m.spec.Offers(name) || f.table.Column(name) == nil }
	if infer && previous.key.Inferred && !slices.ContainsFunc(previous.key.Fields, gone) {
		m.key = previous.key
	}
	if err := f.inferFeatures(); err != nil || !infer {
		return err
	}
	if m.key.Inferred && (f.keepsChoices || len(m.key.Fields) > 0 && f.times == nil) {
		return nil
	}
	found := inferKey(f.table, m.features, history.Rows{Times: f.instants, Y: f.y[0]}, m.zone)
	if old := m.key; len(old.Fields) > 0 && !(found.Timed && (!old.Timed || len(found.Fields) > len(old.Fields))) {
		return nil
	}
	if m.key = found; slices.ContainsFunc(found.Fields, m.features.IsNumber) {
		return f.inferFeatures()
	}
	return nil
}

func (f *fit) inferFeatures() (err error) {
	spec := f.model.spec
	if key := f.model.key; key.Inferred {
		spec.Categorical = slices.Concat(spec.Categorical, key.Fields)
	}
	f.model.features, err = feature.Reinfer(f.previous.features, spec, f.table, f.times)
	return err
}

// inferKey chooses among the features that are categories and, with times, those
// that are whole numbers. Row ids and ignored fields are no features.
func inferKey(t *schemas.Table, features *feature.Set, rows history.Rows, zone *time.Location) keyChoice {
	var names schemas.Names
	var candidates []history.Candidate
	for j := range features.Fields {
		f := &features.Fields[j]
		if f.Calendar != "" || len(f.Levels) == 0 && !(f.Whole && rows.Times != nil) {
			continue
		}
		if c, ok := keyCandidate(f, t.Column(f.Name), t.Rows); ok {
			names, candidates = append(names, f.Name), append(candidates, c)
		}
	}
	chosen, timed := history.FindKey(rows, candidates, zone)
	key := keyChoice{Fields: schemas.Take(names, chosen), Inferred: true, Timed: timed}
	if slices.Sort(key.Fields); len(chosen) == 0 {
		key.Fields = nil
	}
	return key
}

const (
	// minKeyPresent is the share of rows that must have a value for each field of a key.
	minKeyPresent = 0.9
	// Numbers are serial ones if their range is at most serialSpread times their count.
	serialSpread = 3
)

// keyCandidate numbers the values of a column, unless it could be no key.
func keyCandidate(f *feature.Field, column *schemas.Column, rows int) (c history.Candidate, ok bool) {
	if column == nil || float64(column.Present()) < minKeyPresent*float64(rows) {
		return c, false
	}
	// Rows with no value have the code 0, unless there are none.
	c = history.Candidate{Codes: make([]int32, rows), Category: len(f.Levels) > 0, Levels: min(rows-column.Present(), 1)}
	texts, numbers := make(map[string]int32), make(map[float64]int32)
	least, most := math.Inf(1), math.Inf(-1)
	for i, v := range column.All() {
		if v.Text != "" {
			c.Codes[i] = codeOf(texts, v.Text, &c.Levels)
		} else {
			c.Codes[i] = codeOf(numbers, v.Number, &c.Levels)
		}
		if least, most = min(least, v.Number), max(most, v.Number); 2*c.Levels > rows {
			return c, false
		}
	}
	c.Numbered = most-least < serialSpread*float64(c.Levels)
	return c, true
}

// codeOf returns a value's code, which is the next of so many if it is new.
func codeOf[T comparable](codes map[T]int32, value T, count *int) int32 {
	code, seen := codes[value]
	if !seen {
		code = int32(*count)
		codes[value] = code
		*count++
	}
	return code
}
