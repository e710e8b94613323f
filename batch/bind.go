package batch

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

// bind gives t's fields the names that the spec, or else known, has for them. It
// drops the ignored ones, and the values that the spec calls missing.
func bind(spec schemas.Spec, t *schemas.Table, known schemas.Names) *schemas.Table {
	t = t.Bind(append(spec.Named(), known...))
	ignored := func(c schemas.Column) bool { return spec.Ignores(c.Name) }
	if len(spec.Missing) == 0 && (len(spec.Ignore) == 0 || !slices.ContainsFunc(t.Columns, ignored)) {
		return t
	}
	t = t.Slice(0, t.Rows)
	t.Columns = slices.DeleteFunc(t.Columns, ignored)
	t.KeepApart(spec.Ignore)
	if missing := spec.MissingValues(); len(missing) > 0 {
		for j := range t.Columns {
			t.Columns[j] = t.Columns[j].Without(missing.Has)
		}
	}
	return t
}

// Names returns every input field that the model uses, or leaves out on purpose.
func (m *Model) Names() schemas.Names { return append(m.spec.Named(), m.features.Inputs()...) }

// Bind returns t as [Screened.Table] would be for the model. It may share t's memory.
func (m *Model) Bind(t *schemas.Table) *schemas.Table { return bind(m.spec, t, m.features.Inputs()) }

// BindRow is [Model.Bind] for one row, but keeps the ignored fields. It returns
// the row itself if nothing in it needs to change.
func (m *Model) BindRow(row schemas.Row) schemas.Row {
	missing := m.spec.MissingValues()
	if !slices.ContainsFunc(row, func(f schemas.Field) bool { return missing.Has(f.Value) || !m.spells(f.Name) && m.resembles(f.Name) }) {
		return row
	}
	bound := schemas.TableOf(row).Bind(m.Names())
	row = make(schemas.Row, len(bound.Columns))
	for j := range row {
		row[j].Name = bound.Columns[j].Name
		if v := bound.Columns[j].Value(0); !missing.Has(v) {
			row[j].Value = v
		}
	}
	return row
}

// spells is a quick test that name is one of the model's, in its own spelling.
func (m *Model) spells(name string) bool {
	return m.features.Knows(name) || name == m.spec.Time || name == m.spec.Weight || name == m.spec.Count ||
		slices.Contains(m.spec.Target, name) || slices.Contains(m.spec.ID, name) || slices.Contains(m.spec.Ignore, name)
}

// resembles reports whether name is any spelling of one of the model's.
func (m *Model) resembles(name string) bool {
	return m.features.Resembles(name) || m.spec.Named().Has(name)
}

// Knows reports whether the model uses a field, or leaves it out on purpose.
func (m *Model) Knows(name string) bool {
	return m.resembles(name) || m.spec.Ignores(name)
}

// lastField returns the place of a bound row's field, or −1. Of two fields with one name, the later counts.
func lastField(row schemas.Row, name string) int {
	k := len(row) - 1
	for k >= 0 && row[k].Name != name {
		k--
	}
	return k
}

func valueOf(row schemas.Row, name string) schemas.Value { return valueAt(row, lastField(row, name)) }

func valueAt(row schemas.Row, k int) schemas.Value {
	if k < 0 {
		return schemas.Value{}
	}
	return row[k].Value
}

// bind is [Model.BindRow], and finds the feature that each field fills. The rows of
// a query mostly have the same names in the same order, which are looked up once.
func (e *Evaluator) bind(row schemas.Row) schemas.Row {
	if e.spelled && hasNames(row, e.names) {
		return row
	}
	m := e.model
	e.spelled = len(m.spec.Missing) == 0 && !slices.ContainsFunc(row, func(f schemas.Field) bool { return !m.spells(f.Name) })
	if !e.spelled {
		row = m.BindRow(row)
	}
	e.names, e.columns = e.names[:0], e.columns[:0]
	for _, f := range row {
		e.names, e.columns = append(e.names, f.Name), append(e.columns, m.features.Index(f.Name))
	}
	e.targetFields = e.targetFields[:0]
	for _, name := range m.spec.Target {
		e.targetFields = append(e.targetFields, lastField(row, name))
	}
	return row
}

func hasNames(row schemas.Row, names []string) bool {
	if len(row) != len(names) {
		return false
	}
	for k, name := range names {
		if row[k].Name != name {
			return false
		}
	}
	return true
}

// encode returns the features, at a time, of the row that bind last returned. They
// are valid until the next call, and so are the fields in which [Model.noteFields] may
// find something.
func (e *Evaluator) encode(row schemas.Row, at time.Time) (x []float32, unfamiliar schemas.Row, err error) {
	features := e.model.features
	features.Resize(&e.features, 1)
	x, e.unfamiliar = e.features.Row(0), e.unfamiliar[:0]
	features.Blank(x, at)
	for k := 0; ; k++ {
		if k += features.EncodeFamiliar(x, row[k:], e.columns[k:]); k == len(row) {
			break
		}
		j := e.columns[k]
		f, v := &features.Fields[j], &row[k].Value
		code, ok := f.Encode(*v)
		if !ok {
			return nil, nil, unreadableField(row[k], f.Wanted())
		}
		if x[j] = code; len(f.Levels) > 0 && !(code >= 0) || f.IsOutside(*v) {
			e.unfamiliar = append(e.unfamiliar, row[k])
		}
	}
	if !e.spelled {
		return x, row, nil
	}
	return x, e.unfamiliar, nil
}

// timeOf returns the event time of a bound row, or now if it has none.
func (e *Evaluator) timeOf(row schemas.Row, now time.Time) (time.Time, error) {
	if e.model.spec.Time == "" {
		return time.Time{}, nil
	}
	dateName, clockName, twoFields := strings.Cut(e.model.spec.Time, ",")
	date := schemas.Field{Name: strings.TrimSpace(dateName)}
	if date.Value = valueOf(row, date.Name); date.Value.Kind == schemas.Missing {
		return now.In(e.model.zone), nil
	}
	if e.times.Near.IsZero() {
		e.times.Near = e.model.latest()
	}
	clock := schemas.Field{Name: strings.TrimSpace(clockName)}
	clock.Value = valueOf(row, clock.Name)
	at, ok := parseTime(&e.times, date.Value, clock.Value, twoFields && clock.Value.Kind != schemas.Missing)
	if ok {
		return at, nil
	}
	if _, ok := e.times.Parse(date.Value); ok {
		return at, unreadableField(clock, wantedClock)
	}
	return at, unreadableField(date, wantedTime)
}

// readTargets sets y to the targets of the row that bind last returned, with NaN for one that it lacks.
func (e *Evaluator) readTargets(y []float64, row schemas.Row) error {
	for k, name := range e.model.spec.Target {
		switch v := valueAt(row, e.targetFields[k]); v.Kind {
		case schemas.Number:
			y[k] = v.Number
		case schemas.Missing:
			y[k] = math.NaN()
		default:
			return unreadableField(schemas.Field{Name: name, Value: v}, "a number")
		}
	}
	return nil
}

func unreadableField(f schemas.Field, wanted string) error {
	return schemas.Errorf(schemas.CodeBadRequest, "field %q: %s", f.Name, f.Value.WhyNot(wanted))
}
