package schemas

import (
	"cmp"
	"fmt"
	"slices"
)

// Table holds rows by column, with their values as they came. Its memory grows
// with the values that are present, not with rows times fields. The zero Table
// is empty and ready to use.
type Table struct {
	Rows    int
	Columns []Column
	// Faults lists, in order, the rows that could not be read. They hold no values.
	Faults []Fault `json:",omitempty"`

	columnOf map[string]int // built when a wide table first needs it
}

// Fault says why a row could not be read.
type Fault struct {
	Row   int
	Cause string
}

// narrowColumns is the width up to which every column is dense, and a search
// through the names is as quick as a map.
const narrowColumns = 32

func (t *Table) wide() bool { return len(t.Columns) > narrowColumns }

// TableOf returns a table of the given rows.
func TableOf(rows ...Row) *Table {
	t := new(Table)
	for _, row := range rows {
		t.put(row)
	}
	t.pad()
	return t
}

// Find returns the named column, or nil. Names match as in [Names.Index].
func (t *Table) Find(name string) *Column {
	if j := findName(name, len(t.Columns), func(j int) string { return t.Columns[j].Name }); j >= 0 {
		return &t.Columns[j]
	}
	return nil
}

// Column returns the column with exactly this name, or nil. It is for a table
// that is bound, in which another spelling is another field.
func (t *Table) Column(name string) *Column {
	for j := range t.Columns {
		if t.Columns[j].Name == name {
			return &t.Columns[j]
		}
	}
	return nil
}

// Names returns the columns' names.
func (t *Table) Names() []string {
	names := make([]string, len(t.Columns))
	for j := range t.Columns {
		names[j] = t.Columns[j].Name
	}
	return names
}

// Row appends the fields of row i to dst[:0], leaving out the missing ones.
func (t *Table) Row(i int, dst Row) Row {
	dst = dst[:0]
	for j := range t.Columns {
		if v := t.Columns[j].Value(i); v.Kind != Missing {
			dst = append(dst, Field{t.Columns[j].Name, v})
		}
	}
	return dst
}

// Append adds a row. A new field is missing in the earlier rows. Of two
// fields with one name, the later counts.
func (t *Table) Append(row Row) {
	t.put(row)
	t.pad()
}

// put adds a row, and leaves the columns that it lacks for pad.
func (t *Table) put(row Row) {
	for j, f := range row {
		j = t.place(f.Name, j)
		t.Columns[j].set(t.Rows, f.Value, t.wide())
	}
	t.Rows++
}

// AppendTable adds a copy of other's rows.
func (t *Table) AppendTable(other *Table) {
	for j := range other.Columns {
		from := &other.Columns[j]
		j = t.place(from.Name, j)
		to := &t.Columns[j]
		if !from.Sparse && !to.Sparse && !t.wide() && (from.Codes == nil || !other.wide()) {
			to.resize(t.Rows, false)
			to.appendDense(from)
			continue
		}
		for i, v := range from.All() {
			to.set(t.Rows+i, v, t.wide() || other.wide())
		}
	}
	for _, f := range other.Faults {
		t.Faults = append(t.Faults, Fault{t.Rows + f.Row, f.Cause})
	}
	t.Rows += other.Rows
	t.pad()
}

// index returns the position of the column with exactly this name, or -1. Rows
// mostly list their fields in one order, so it looks at position guess first.
func (t *Table) index(name string, guess int) int {
	if guess < len(t.Columns) && t.Columns[guess].Name == name {
		return guess
	}
	if !t.wide() {
		return slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })
	}
	j, known := t.columnOf[name]
	if len(t.columnOf) != len(t.Columns) || known && t.Columns[j].Name != name {
		t.columnOf = make(map[string]int, len(t.Columns))
		for j := range t.Columns {
			t.columnOf[t.Columns[j].Name] = j
		}
		j, known = t.columnOf[name]
	}
	if !known {
		return -1
	}
	return j
}

// place is like index, but adds a column that is not there.
func (t *Table) place(name string, guess int) int {
	j := t.index(name, guess)
	if j < 0 {
		j, t.Columns = len(t.Columns), append(t.Columns, Column{Name: name})
		if t.columnOf != nil {
			t.columnOf[name] = j
		}
	}
	return j
}

// pad brings every dense column to the table's length.
func (t *Table) pad() {
	for j := range t.Columns {
		if c := &t.Columns[j]; !c.Sparse && len(c.Numbers) != t.Rows {
			c.resize(t.Rows, t.wide())
		}
	}
}

// Slice returns rows from up to to. It shares the table's values, so neither may
// change them while the other is in use. Its list of columns is its own.
func (t *Table) Slice(from, to int) *Table {
	part := &Table{Rows: to - from, Columns: make([]Column, len(t.Columns))}
	for j := range t.Columns {
		part.Columns[j] = t.Columns[j].slice(from, to)
	}
	first, _ := t.fault(from)
	last, _ := t.fault(to)
	for _, f := range t.Faults[first:last] {
		part.Faults = append(part.Faults, Fault{f.Row - from, f.Cause})
	}
	return part
}

func (t *Table) fault(row int) (int, bool) {
	return slices.BinarySearchFunc(t.Faults, row, func(f Fault, row int) int { return cmp.Compare(f.Row, row) })
}

// Take returns a copy of the given rows, in the given order, with only the
// texts that they use.
func (t *Table) Take(rows []int) *Table {
	part := &Table{Rows: len(rows), Columns: make([]Column, len(t.Columns))}
	var positions map[int][]int // of each row of t among rows
	for j := range t.Columns {
		from, to := &t.Columns[j], &part.Columns[j]
		switch to.Name = from.Name; {
		case from.Sparse:
			if positions == nil {
				positions = make(map[int][]int, len(rows))
				for k, i := range rows {
					positions[i] = append(positions[i], k)
				}
			}
			var filled []int
			for _, i := range from.Index {
				filled = append(filled, positions[int(i)]...)
			}
			slices.Sort(filled)
			for _, k := range filled {
				to.set(k, from.Value(rows[k]), true)
			}
			to.resize(len(rows), true)
		default:
			to.Numbers = Take(from.Numbers, rows)
			if from.Codes != nil {
				to.setCodes(0, Take(from.Codes, rows), from.Texts)
			}
		}
		to.codeOf = nil
	}
	for k, i := range rows {
		if at, found := t.fault(i); found {
			part.Faults = append(part.Faults, Fault{k, t.Faults[at].Cause})
		}
	}
	return part
}

// Take returns the given entries of values, in the given order, or nil if
// values is nil.
func Take[S ~[]T, T any, I int | int32](values S, rows []I) S {
	if values == nil {
		return nil
	}
	taken := make(S, len(rows))
	for k, i := range rows {
		taken[k] = values[i]
	}
	return taken
}

// Validate checks a table that was read from storage.
func (t *Table) Validate() error {
	if t.Rows < 0 {
		return fmt.Errorf("a table has %d rows", t.Rows)
	}
	for j := range t.Columns {
		if err := t.Columns[j].validate(t.Rows); err != nil {
			return err
		}
	}
	return nil
}
