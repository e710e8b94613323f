package schemas

import (
	"slices"
	"strings"
)

// Named returns every field that the spec names, some perhaps twice.
func (s Spec) Named() Names { return slices.Concat(s.Required(), s.Features, s.Categorical, s.Ignore) }

// Required returns the fields that have a role other than being a feature: the
// targets, time, weight, count, id and key, and those of the conditions.
func (s Spec) Required() Names {
	key, _ := s.KeyFields()
	names := slices.Concat(s.Target, s.TimeFields(), optional(s.Weight), optional(s.Count), s.ID, key)
	for _, c := range s.Conditions() {
		names = append(names, c.Field)
	}
	return names
}

// Condition passes the rows in which a field has one of some labels. The empty
// label stands for a missing value.
type Condition struct {
	Field  string
	Labels []string
}

// Conditions returns [Spec.Where], with one condition for each field.
func (s Spec) Conditions() (conditions []Condition) {
	for _, text := range s.Where {
		field, value, _ := strings.Cut(text, "=")
		field = strings.TrimSpace(field)
		k := slices.IndexFunc(conditions, func(c Condition) bool { return c.Field == field })
		if k < 0 {
			k, conditions = len(conditions), append(conditions, Condition{Field: field})
		}
		conditions[k].Labels = append(conditions[k].Labels, Parse(value).String())
	}
	return conditions
}

// Covers reports whether the list has the bound name, or names an object that
// holds it, as "user" does for "user.age".
func (n Names) Covers(name string) bool { return n.cover(name) > 0 }

// cover returns the length of the longest part of name that the list has, or 0.
func (n Names) cover(name string) int {
	if slices.Contains(n, name) {
		return len(name)
	}
	for end := strings.LastIndexByte(name, '.'); end > 0; end = strings.LastIndexByte(name[:end], '.') {
		if n.Has(name[:end]) {
			return end
		}
	}
	return 0
}

// Ignores reports whether a field, named as [Table.Bind] names it, is to be
// forgotten. The closer name wins, so one can ignore "user" but for "user.age".
func (s Spec) Ignores(name string) bool {
	ignored := s.Ignore.cover(name)
	return ignored > 0 && ignored > max(s.Features.cover(name), s.Categorical.cover(name)) && !slices.Contains(s.Required(), name)
}

// Offers reports whether a field, named as [Table.Bind] names it, may be a
// feature. A key's fields always may, and an id's only if they are named as one.
func (s Spec) Offers(name string) bool {
	key, _ := s.KeyFields()
	switch {
	case name == "", name == s.Weight, name == s.Count, slices.Contains(s.Target, name), slices.Contains(s.TimeFields(), name):
		return false
	case slices.Contains(key, name), slices.Contains(s.Features, name):
		return true
	case slices.Contains(s.ID, name):
		return slices.Contains(s.Categorical, name)
	}
	chosen := s.Features.cover(name)
	return (chosen > 0 || len(s.Features) == 0) && s.Ignore.cover(name) <= max(chosen, s.Categorical.cover(name))
}

// Values is a list of values.
type Values []Value

// MissingValues returns [Spec.Missing] as values.
func (s Spec) MissingValues() Values {
	values := make(Values, len(s.Missing))
	for k, text := range s.Missing {
		values[k] = Parse(text)
	}
	return values
}

// Has reports whether the list has v's text, or its number in any spelling.
func (list Values) Has(v Value) bool {
	return slices.ContainsFunc(list, func(w Value) bool {
		return w.Kind == v.Kind && w.Number == v.Number && (v.Kind == Number || w.Text == v.Text)
	})
}
