package schemas

import "strings"

// Field is a named value.
type Field struct {
	Name  string
	Value Value
}

// Row is one observation, or the x of one question. On the wire it is a flat
// object. The order of its fields has no meaning.
type Row []Field

// NumberField is a field that holds [NumberValue](x).
func NumberField(name string, x float64) Field { return Field{name, NumberValue(x)} }

// TextField is a field that holds [Parse](text).
func TextField(name, text string) Field { return Field{name, Parse(text)} }

// Get returns the value of the named field, or a missing value. Names match
// as in [FindName].
func (r Row) Get(name string) Value {
	if i := FindName(name, len(r), func(i int) string { return r[i].Name }); i >= 0 {
		return r[i].Value
	}
	return Value{}
}

// FindName returns the index of name among n names, or -1. An exact match
// comes first, and then one that differs only in case.
func FindName(name string, n int, nameOf func(i int) string) int {
	for i := range n {
		if nameOf(i) == name {
			return i
		}
	}
	for i := range n {
		if strings.EqualFold(nameOf(i), name) {
			return i
		}
	}
	return -1
}
