package schemas

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// Table holds rows by column, with their values as they came. The zero Table
// is empty and ready to use.
type Table struct {
	Rows    int
	Columns []Column
}

// Column holds one field's values.
type Column struct {
	Name string
	// Numbers has an entry for each row: NaN unless the value is a number.
	Numbers Packed[float64]
	// Codes is nil while no value is text or invalid. Then it has an entry for
	// each row: k > 0 for the text Texts[k-1], -k for an invalid value whose
	// cause is Texts[k-1], and 0 otherwise.
	Codes Packed[int32]
	Texts []string

	codeOf map[string]int32 // the inverse of Texts, built when first needed
}

// Value returns the value in row i.
func (c *Column) Value(i int) Value {
	if x := c.Numbers[i]; !math.IsNaN(x) {
		return Value{Kind: Number, Number: x}
	}
	switch {
	case c.Codes == nil || c.Codes[i] == 0:
		return Value{}
	case c.Codes[i] > 0:
		return Value{Kind: Text, Text: c.Texts[c.Codes[i]-1]}
	}
	return Value{Kind: Invalid, Text: c.Texts[-c.Codes[i]-1]}
}

// Append adds a value, copying its text. The caller keeps the table's Rows
// and its other columns in step.
func (c *Column) Append(v Value) {
	x, code := math.NaN(), int32(0)
	switch v.Kind {
	case Number:
		x = v.Number
	case Text:
		code = c.code(v.Text)
	case Invalid:
		code = -c.code(v.Text)
	}
	if code != 0 && c.Codes == nil {
		c.Codes = make(Packed[int32], len(c.Numbers), cap(c.Numbers))
	}
	c.Numbers = append(c.Numbers, x)
	if c.Codes != nil {
		c.Codes = append(c.Codes, code)
	}
}

func (c *Column) code(text string) int32 {
	if c.codeOf == nil {
		c.codeOf = make(map[string]int32, len(c.Texts))
		for k, known := range c.Texts {
			c.codeOf[known] = int32(k + 1)
		}
	}
	code, ok := c.codeOf[text]
	if !ok {
		text = strings.Clone(text)
		c.Texts = append(c.Texts, text)
		code = int32(len(c.Texts))
		c.codeOf[text] = code
	}
	return code
}

// resize cuts the column to the given rows, or pads it with missing values.
func (c *Column) resize(rows int) {
	for len(c.Numbers) < rows {
		c.Append(Value{})
	}
	c.Numbers = c.Numbers[:rows]
	if c.Codes != nil {
		c.Codes = c.Codes[:rows]
	}
}

// TableOf returns a table of the given rows.
func TableOf(rows ...Row) *Table {
	t := new(Table)
	for _, row := range rows {
		t.Append(row)
	}
	return t
}

// Find returns the named column, or nil. Names match as in [FindName].
func (t *Table) Find(name string) *Column {
	if j := FindName(name, len(t.Columns), func(j int) string { return t.Columns[j].Name }); j >= 0 {
		return &t.Columns[j]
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
	for j, f := range row {
		t.column(f.Name, j).Append(f.Value)
	}
	t.grow(1)
}

// AppendTable adds a copy of other's rows.
func (t *Table) AppendTable(other *Table) {
	for j := range other.Columns {
		from := &other.Columns[j]
		to := t.column(from.Name, j)
		if from.Codes == nil && to.Codes == nil {
			to.Numbers = append(to.Numbers, from.Numbers...)
			continue
		}
		for i := range other.Rows {
			to.Append(from.Value(i))
		}
	}
	t.grow(other.Rows)
}

// column returns the column with exactly this name, new if need be, ready for
// the next row's value. Rows mostly list their fields in one order, so it
// looks at position guess first.
func (t *Table) column(name string, guess int) *Column {
	if guess >= len(t.Columns) || t.Columns[guess].Name != name {
		guess = slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })
		if guess < 0 {
			guess = len(t.Columns)
			t.Columns = append(t.Columns, Column{Name: name})
		}
	}
	t.Columns[guess].resize(t.Rows)
	return &t.Columns[guess]
}

// grow ends the given number of new rows.
func (t *Table) grow(rows int) {
	t.Rows += rows
	for j := range t.Columns {
		if len(t.Columns[j].Numbers) != t.Rows {
			t.Columns[j].resize(t.Rows)
		}
	}
}

// Slice returns rows from up to to. It shares the table's memory, so neither
// may change while the other is in use.
func (t *Table) Slice(from, to int) *Table {
	part := &Table{Rows: to - from, Columns: make([]Column, len(t.Columns))}
	for j, c := range t.Columns {
		part.Columns[j] = Column{Name: c.Name, Numbers: c.Numbers[from:to:to], Texts: slices.Clip(c.Texts)}
		if c.Codes != nil {
			part.Columns[j].Codes = c.Codes[from:to:to]
		}
	}
	return part
}

// Take returns a copy of the given rows, in the given order, with only the
// texts that they use.
func (t *Table) Take(rows []int) *Table {
	part := &Table{Rows: len(rows), Columns: make([]Column, len(t.Columns))}
	for j := range t.Columns {
		from, to := &t.Columns[j], &part.Columns[j]
		to.Name, to.Numbers = from.Name, make(Packed[float64], 0, len(rows))
		for _, i := range rows {
			to.Append(from.Value(i))
		}
		to.codeOf = nil
	}
	return part
}

// Validate checks a table that was read from storage.
func (t *Table) Validate() error {
	if t.Rows < 0 {
		return fmt.Errorf("a table has %d rows", t.Rows)
	}
	for _, c := range t.Columns {
		if len(c.Numbers) != t.Rows || c.Codes != nil && len(c.Codes) != t.Rows {
			return fmt.Errorf("column %q does not have %d rows", c.Name, t.Rows)
		}
		texts := int32(len(c.Texts))
		if slices.ContainsFunc(c.Codes, func(code int32) bool { return code > texts || code < -texts }) {
			return fmt.Errorf("column %q names a text that it does not hold", c.Name)
		}
	}
	return nil
}
