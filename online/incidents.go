package online

import (
	"slices"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/online/internal/window"
	"github.com/ogive-project/ogive/schemas"
)

// forgetBursts takes the outliers of incidents that have recovered out of their
// entities' history, where they would widen the answers long afterwards. The
// window must already hold the latest message.
func (l *Loop) forgetBursts() {
	numbers := l.monitor.Passed()
	if len(numbers) == 0 {
		return
	}
	rows, _ := l.rows(func(s window.Stamp) bool {
		_, passed := slices.BinarySearch(numbers, s.Number)
		return passed
	})
	l.served.model.Retract(l.state, rows)
}

// maxAlertBytes bounds the names and values in an alert's fields, and as much
// again in its explanation, so that any event stays small.
const maxAlertBytes = 6 << 10

// describe returns what an alert says of row i: its key, id, time and the
// features that the model uses. No other field leaves the model this way.
func (s *scorer) describe(i int, explain bool) (fields schemas.Row, explanations []*schemas.Explanation) {
	m := s.served.model
	names := slices.Concat(m.KeyFields(), s.spec.ID, s.spec.TimeFields())
	for _, f := range m.Features().Fields {
		// The spec may have come to ignore a field since the model was fitted.
		if f.Calendar == "" && s.spec.Offers(f.Name) {
			names = append(names, f.Name)
		}
	}
	room := maxAlertBytes
	for k, name := range names {
		c := s.screened.Table.Column(name)
		if c == nil || slices.Contains(names[:k], name) {
			continue
		}
		if v := c.Value(i); v.Kind == schemas.Number || v.Kind == schemas.Text {
			if room -= len(name) + len(v.String()); room < 0 {
				break
			}
			fields = append(fields, schemas.Field{Name: name, Value: v})
		}
	}
	if explain {
		explanations = m.Explain(s.screened.Table.Row(i, nil), batch.PredictOptions{State: s.state, Now: s.At})
		for _, e := range explanations {
			s.abridge(e)
		}
	}
	return fields, explanations
}

// abridge keeps an explanation's largest effects that fit in an alert, and no
// value of a field that the spec has come to ignore.
func (s *scorer) abridge(e *schemas.Explanation) {
	const perEffect = 80 // bytes, for its two numbers and its names in JSON
	room := maxAlertBytes
	for k := range e.Effects {
		effect := &e.Effects[k]
		if s.spec.Ignores(effect.Field) {
			effect.Value = schemas.Value{}
		}
		if room -= perEffect + len(effect.Field) + len(effect.Value.String()); room < 0 {
			e.Effects = e.Effects[:k]
			return
		}
	}
}
