package schemas

import (
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// NameKey is equal for the spellings of one name, such as "Dep Delay" and
// "dep_delay". Spellings differ in letter case, spaces, underscores, hyphens
// and points. Between two digits such a mark counts, so x1_11 is not x11_1.
func NameKey(name string) string { return string(appendNameKey(nil, name)) }

func appendNameKey(key []byte, name string) []byte {
	afterDigit, separated := false, false
	for _, r := range norm.NFKC.String(name) {
		if r == '_' || r == '-' || r == '.' || unicode.IsSpace(r) {
			separated = true
			continue
		}
		digit := '0' <= r && r <= '9'
		if digit && afterDigit && separated {
			key = append(key, '_')
		}
		key, afterDigit, separated = utf8.AppendRune(key, unicode.ToLower(r)), digit, false
	}
	return key
}

// SameName reports whether a and b are spellings of one name.
func SameName(a, b string) bool {
	var keyA, keyB [64]byte
	key := appendNameKey(keyA[:0], a)
	return a == b || len(key) > 0 && string(key) == string(appendNameKey(keyB[:0], b))
}

// findName is [Names.Index] for any n names.
func findName(name string, n int, nameOf func(i int) string) int {
	for i := range n {
		if nameOf(i) == name {
			return i
		}
	}
	for i := range n {
		if SameName(nameOf(i), name) {
			return i
		}
	}
	return -1
}

// maxSpellings bounds the columns that are tried as other spellings of one field,
// since each try takes a pass over the field's values.
const maxSpellings = 16

// Bind returns the table with one column for each field, however its rows spell
// it. A field takes its name from known, or else from its first spelling. Two
// spellings are two fields if both are known, if some row has both, or if the
// one that would give the name is there without any value. The result may share
// t's memory.
func (t *Table) Bind(known Names) *Table {
	if !t.wide() && !slices.ContainsFunc(t.Columns, func(c Column) bool { return !slices.Contains(known, c.Name) }) {
		return t // which spares a single row the maps
	}
	exact := make(map[string]int, len(known)) // the column of each known name, or -1
	for _, name := range known {
		exact[name] = -1
	}
	var others []int
	for j := range t.Columns {
		if _, ok := exact[t.Columns[j].Name]; ok {
			exact[t.Columns[j].Name] = j
		} else {
			others = append(others, j)
		}
	}
	if others == nil {
		return t
	}
	type field struct {
		name      string
		column    int
		spellings int
	}
	fields := make(map[string]field, len(known)+len(others))
	for _, name := range slices.Backward(known) {
		fields[NameKey(name)] = field{name: name, column: exact[name]}
	}
	bound, merged := t, make(map[string]bool)
	for _, j := range others {
		c := t.Columns[j]
		key := NameKey(c.Name)
		f, seen := fields[key]
		switch {
		case !seen || key == "":
			fields[key] = field{name: c.Name, column: j}
			continue
		case f.column < 0:
			c.Name, f.column = f.name, j
			fields[key] = f
		case f.spellings == maxSpellings:
			continue
		default:
			f.spellings++
			fields[key] = f
			var ok bool
			if c, ok = merge(&bound.Columns[f.column], &t.Columns[j], t.Rows); !ok {
				continue
			}
			merged[t.Columns[j].Name] = true
		}
		if bound == t {
			bound = t.Slice(0, t.Rows)
		}
		bound.Columns[f.column] = c
	}
	if len(merged) > 0 {
		bound.Columns = slices.DeleteFunc(bound.Columns, func(c Column) bool { return merged[c.Name] })
	}
	return bound
}

// KeepApart is for a bound table from which the named fields have been dropped. It adds
// an empty column for each of which the table has another spelling, so that the next
// [Table.Bind] does not take that other field for the dropped one.
func (t *Table) KeepApart(dropped Names) {
	for _, name := range dropped {
		if c := t.Find(name); c != nil && c.Name != name {
			empty := Column{Name: name, Sparse: true}
			t.Columns = append(t.Columns, *empty.Dense(t.Rows))
		}
	}
}

// merge returns a column with the values of both, if they can be one field.
func merge(a, b *Column, rows int) (Column, bool) {
	var filled []int
	for i := range a.All() {
		filled = append(filled, i)
	}
	if filled == nil {
		return Column{}, false
	}
	for i := range b.All() {
		if a.Value(i).Kind != Missing {
			return Column{}, false
		}
		filled = append(filled, i)
	}
	slices.Sort(filled)
	both := Column{Name: a.Name}
	for _, i := range filled {
		v := a.Value(i)
		if v.Kind == Missing {
			v = b.Value(i)
		}
		both.set(i, v, a.Sparse && b.Sparse)
	}
	both.resize(rows, a.Sparse && b.Sparse)
	return both, true
}
