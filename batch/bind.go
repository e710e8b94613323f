package batch

import (
	"math"
	"slices"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

// maxIgnored bounds the unknown fields that one reply lists.
const maxIgnored = 100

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

// unknownFields adds the row's fields that the model does not know to names.
func (m *Model) unknownFields(names []string, row schemas.Row) []string {
	for _, f := range row {
		if len(names) < maxIgnored && !m.hasRole(f.Name) && !slices.Contains(names, f.Name) && !m.Knows(f.Name) {
			names = append(names, f.Name)
		}
	}
	return names
}

func (e *Evaluator) encode(x []float32, row schemas.Row, now time.Time) error {
	at, err := e.timeOf(row, now)
	if err != nil {
		return err
	}
	features := e.model.features
	features.Blank(x, at)
	for _, field := range row {
		// A target "y" must not fill a feature "Y".
		if e.model.hasRole(field.Name) {
			continue
		}
		if j := features.Index(field.Name); j >= 0 {
			var ok bool
			if x[j], ok = features.Fields[j].Encode(field.Value); !ok {
				return unreadableField(field, features.Fields[j].Wanted())
			}
		}
	}
	return nil
}

func (e *Evaluator) timeOf(row schemas.Row, now time.Time) (time.Time, error) {
	name := e.model.spec.Time
	if name == "" {
		return time.Time{}, nil
	}
	v := row.Get(name)
	if v.Kind == schemas.Missing {
		return now.In(e.model.zone), nil
	}
	at, ok := e.times.Parse(v)
	if !ok {
		return at, unreadableField(schemas.Field{Name: name, Value: v}, wantedTime)
	}
	return at, nil
}

// targetsOf returns a row's targets, with NaN for one that it lacks.
func (m *Model) targetsOf(row schemas.Row) ([]float64, error) {
	y := make([]float64, len(m.spec.Target))
	for k, name := range m.spec.Target {
		switch v := row.Get(name); v.Kind {
		case schemas.Number:
			y[k] = v.Number
		case schemas.Missing:
			y[k] = math.NaN()
		default:
			return y, unreadableField(schemas.Field{Name: name, Value: v}, "a number")
		}
	}
	return y, nil
}

func unreadableField(f schemas.Field, wanted string) error {
	return schemas.Errorf(schemas.CodeBadRequest, "field %q: %s", f.Name, f.Value.WhyNot(wanted))
}
