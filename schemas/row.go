package schemas

// Field is a named value.
type Field struct {
	Name  string
	Value Value
}

// Row is one observation, or the x of one question. On the wire it is an
// object, whose nested values have dotted names. The order of its fields has no meaning.
type Row []Field

// NumberField is a field that holds [NumberValue](x).
func NumberField(name string, x float64) Field { return Field{name, NumberValue(x)} }

// TextField is a field that holds [Parse](text).
func TextField(name, text string) Field { return Field{name, Parse(text)} }

// Get returns the value of the named field, or a missing value. Names match
// as in [Names.Index].
func (r Row) Get(name string) Value {
	if i := findName(name, len(r), func(i int) string { return r[i].Name }); i >= 0 {
		return r[i].Value
	}
	return Value{}
}
