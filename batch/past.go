package batch

import (
	"maps"
	"slices"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

// PastOf is [Model.Past] as clients ask for it. An entity that is unknown has no rows.
func (m *Model) PastOf(s *State, key schemas.Key, rows int) (*schemas.Past, error) {
	var row schemas.Row
	for _, field := range slices.Sorted(maps.Keys(key)) {
		if !m.KeyFields().Has(field) {
			return nil, schemas.Errorf(schemas.CodeBadRequest, "%.80q is no field of the model's key, which is %q", field, m.KeyFields())
		}
		row = append(row, schemas.TextField(field, key[field]))
	}
	latest := m.Past(s, m.Keys(schemas.TableOf(row))[0], rows)
	past := &schemas.Past{Key: key, Times: append([]time.Time{}, latest.Times...)}
	for k, target := range m.spec.Target {
		values := make([]schemas.Value, len(latest.Times))
		for i := range values {
			values[i] = schemas.NumberValue(latest.Y[k][i])
		}
		past.Targets = append(past.Targets, schemas.PastTarget{Target: target, Values: values})
	}
	return past, nil
}
