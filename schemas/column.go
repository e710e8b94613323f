package schemas

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
)

// Column holds one field's values. A dense column has an entry for each row. A
// sparse one holds entries for the rows in Index.
// [Column.Value], [Column.All] and [Column.Dense] read either.
type Column struct {
	Name string
	// Numbers has each entry's number, or NaN.
	Numbers Packed[float64]
	// Codes is nil while no entry has a [Value.Text]. Then it has, for each
	// entry, k > 0 for the text or the number's spelling Texts[k-1], -k for an
	// invalid value whose cause is Texts[k-1], and otherwise 0.
	Codes Packed[int32]
	Texts []string

	Sparse bool `json:",omitempty"`
	// Index holds the rising rows of a sparse column's entries.
	Index Packed[int32] `json:",omitempty"`

	codeOf map[string]int32 // the inverse of Texts, built when first needed
}

// A sparse entry takes up to twice the memory of a dense one, and is slower to
// find. The two shares lie apart so that a column does not switch to and fro.
const (
	sparseBelow = 4  // a column turns sparse with a value in under 1 in 4 rows
	denseAbove  = 2  // and dense again with one in over 1 in 2
	sparseRows  = 16 // rows under which a column is too short for it to matter
)

// Value returns the value in row i.
func (c *Column) Value(i int) Value {
	if c.Sparse {
		var found bool
		if i, found = slices.BinarySearch(c.Index, int32(i)); !found {
			return Value{}
		}
	}
	return c.entry(i)
}

func (c *Column) entry(k int) (v Value) {
	if c.Codes != nil {
		if code := c.Codes[k]; code > 0 {
			v = Value{Kind: Text, Text: c.Texts[code-1]}
		} else if code < 0 {
			return Value{Kind: Invalid, Text: c.Texts[-code-1]}
		}
	}
	if x := c.Numbers[k]; !math.IsNaN(x) {
		v.Kind, v.Number = Number, x
	}
	return v
}

// All yields the rows that have a value, in order, with that value.
func (c *Column) All() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		for k := range c.Numbers {
			i := k
			if c.Sparse {
				i = int(c.Index[k])
			}
			if v := c.entry(k); v.Kind != Missing && !yield(i, v) {
				return
			}
		}
	}
}

// Present counts the values that are not missing.
func (c *Column) Present() (n int) {
	for range c.All() {
		n++
	}
	return n
}

// Dense returns the column, or if it is sparse a dense copy, for a table of the
// given rows. A nil column gives one of missing values.
func (c *Column) Dense(rows int) *Column {
	if c == nil {
		c = &Column{Sparse: true}
	}
	if !c.Sparse {
		return c
	}
	d := &Column{Name: c.Name, Numbers: slices.Repeat([]float64{math.NaN()}, rows), Texts: slices.Clip(c.Texts)}
	if c.Codes != nil {
		d.Codes = make(Packed[int32], rows)
	}
	for k, i := range c.Index {
		if d.Numbers[i] = c.Numbers[k]; c.Codes != nil {
			d.Codes[i] = c.Codes[k]
		}
	}
	return d
}

// Without returns the column with the values that drop picks made missing. It
// shares the column's memory if there are none.
func (c *Column) Without(drop func(Value) bool) Column {
	for _, v := range c.All() {
		if !drop(v) {
			continue
		}
		rest := Column{Name: c.Name, Sparse: c.Sparse, Index: slices.Clip(c.Index)}
		for k := range c.Numbers {
			if v = c.entry(k); drop(v) {
				v = Value{}
			}
			rest.Append(v)
		}
		return rest
	}
	return *c
}

// Set makes v the value of row i, in a column that is being built in order of
// row. It turns sparse if few rows have a value. [Column.Pad] ends it.
func (c *Column) Set(i int, v Value) { c.set(i, v, true) }

// Pad brings a column that [Column.Set] has built to its table's rows.
func (c *Column) Pad(rows int) { c.resize(rows, true) }

// Append adds a value to a dense column, copying its text. The caller keeps the
// table's Rows and its other columns in step.
func (c *Column) Append(v Value) {
	x, code := math.NaN(), int32(0)
	switch {
	case v.Kind == Invalid:
		code = -c.code(v.Text)
	case v.Kind == Text || v.Text != "":
		code = c.code(v.Text)
	}
	if v.Kind == Number {
		x = v.Number
	}
	if code != 0 && c.Codes == nil {
		c.Codes = make(Packed[int32], len(c.Numbers), cap(c.Numbers))
	}
	c.Numbers = append(c.Numbers, x)
	if c.Codes != nil {
		c.Codes = append(c.Codes, code)
	}
}

// appendDense adds the entries of one dense column to another.
func (c *Column) appendDense(other *Column) {
	first := len(c.Numbers)
	if c.Numbers = append(c.Numbers, other.Numbers...); c.Codes != nil {
		c.Codes = append(c.Codes, make([]int32, len(other.Numbers))...)
	}
	c.setCodes(first, other.Codes, other.Texts)
}

// setCodes gives the entries from first on, which have no texts, those that some codes
// stand for in another list. Each text is looked up once, unless there are too few codes
// to pay for remembering that.
func (c *Column) setCodes(first int, codes []int32, texts []string) {
	const textsPerCode = 16 // clearing so many entries takes about as long as one look-up
	var own []int32
	if len(texts) <= textsPerCode*len(codes) {
		own = make([]int32, len(texts))
	}
	for k, code := range codes {
		if code == 0 {
			continue
		}
		if c.Codes == nil {
			c.Codes = make(Packed[int32], len(c.Numbers), cap(c.Numbers))
		}
		place := max(code, -code) - 1
		switch {
		case own == nil:
			c.Codes[first+k] = c.code(texts[place])
		case own[place] == 0:
			own[place] = c.code(texts[place])
			fallthrough
		default:
			c.Codes[first+k] = own[place]
		}
		if code < 0 {
			c.Codes[first+k] *= -1
		}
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

// set makes v the value of row i, and that the column's last row. The column
// may turn sparse if its table is wide.
func (c *Column) set(i int, v Value, wide bool) {
	if c.Sparse && len(c.Index)*denseAbove > i {
		c.resize(i, wide)
		*c = *c.Dense(i)
	}
	if c.Sparse || len(c.Numbers) != i {
		c.resize(i, wide)
	}
	if c.Sparse {
		if v.Kind == Missing {
			return
		}
		c.Index = append(c.Index, int32(i))
	}
	c.Append(v)
}

// resize cuts the column to the given rows, or pads it with missing values. It
// counts the values only when the column needs more memory, which is seldom.
func (c *Column) resize(rows int, wide bool) {
	if wide && !c.Sparse && rows > max(cap(c.Numbers), sparseRows) && c.Present()*sparseBelow < rows {
		sparse := Column{Name: c.Name, Sparse: true}
		for i, v := range c.All() {
			sparse.Index = append(sparse.Index, int32(i))
			sparse.Append(v)
		}
		*c = sparse
	}
	entries := rows
	if c.Sparse {
		for entries = len(c.Index); entries > 0 && int(c.Index[entries-1]) >= rows; {
			entries--
		}
		c.Index = c.Index[:entries]
	}
	for len(c.Numbers) < entries {
		c.Append(Value{})
	}
	c.Numbers = c.Numbers[:entries]
	if c.Codes != nil {
		c.Codes = c.Codes[:entries]
	}
}

// slice returns rows from up to to, sharing the column's values.
func (c *Column) slice(from, to int) Column {
	part := Column{Name: c.Name, Texts: slices.Clip(c.Texts), Sparse: c.Sparse}
	if c.Sparse {
		first := int32(from)
		from, _ = slices.BinarySearch(c.Index, first)
		to, _ = slices.BinarySearch(c.Index, int32(to))
		part.Index = slices.Clone(c.Index[from:to])
		for k := range part.Index {
			part.Index[k] -= first
		}
	}
	if part.Numbers = c.Numbers[from:to:to]; c.Codes != nil {
		part.Codes = c.Codes[from:to:to]
	}
	return part
}

func (c *Column) validate(rows int) error {
	entries := rows
	if c.Sparse {
		entries = len(c.Index)
	}
	fits := len(c.Numbers) == entries && (c.Codes == nil || len(c.Codes) == entries)
	for k, i := range c.Index {
		fits = fits && i >= 0 && int(i) < rows && (k == 0 || i > c.Index[k-1])
	}
	if !fits {
		return fmt.Errorf("column %q does not have %d rows", c.Name, rows)
	}
	texts := int32(len(c.Texts))
	if slices.ContainsFunc(c.Codes, func(code int32) bool { return code > texts || code < -texts }) {
		return fmt.Errorf("column %q names a text that it does not hold", c.Name)
	}
	return nil
}
