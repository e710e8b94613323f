package window

import (
	"math"
	"slices"
	"strings"

	"github.com/ogive-project/ogive/schemas"
)

// columnOverhead is about what a column costs beyond its contents, in bytes.
const columnOverhead = 200

// column is a packed dense [schemas.Column]. Its texts stand end to end, and
// Ends says where each of them ends.
type column struct {
	Name    string                 `json:"name,omitempty"`
	Numbers numbers                `json:"numbers"`
	Codes   numbers                `json:"codes,omitempty"`
	Text    string                 `json:"text,omitempty"`
	Ends    schemas.Packed[uint32] `json:"ends,omitempty"`
}

func packColumn(from *schemas.Column) column {
	to := column{Name: from.Name, Numbers: pack(from.Numbers), Text: strings.Join(from.Texts, "")}
	if len(from.Texts) == 0 {
		return to
	}
	codes := make([]float64, len(from.Codes))
	for i, code := range from.Codes {
		codes[i] = float64(code)
	}
	to.Codes, to.Ends = pack(codes), make([]uint32, len(from.Texts))
	end := 0
	for k, text := range from.Texts {
		end += len(text)
		to.Ends[k] = uint32(end)
	}
	return to
}

// code is as in [schemas.Column]. One that names no text is 0.
func (c *column) code(i int) int {
	if code := c.Codes.at(i); math.Abs(code) <= float64(len(c.Ends)) {
		return int(code)
	}
	return 0
}

func (c *column) text(k int) string {
	if k == 0 {
		return c.Text[:c.Ends[0]]
	}
	return c.Text[c.Ends[k-1]:c.Ends[k]]
}

func (c *column) value(i int) (v schemas.Value) {
	if code := c.code(i); code > 0 {
		v = schemas.Value{Kind: schemas.Text, Text: c.text(code - 1)}
	} else if code < 0 {
		return schemas.Value{Kind: schemas.Invalid, Text: c.text(-code - 1)}
	}
	if x := c.Numbers.at(i); !math.IsNaN(x) {
		v.Kind, v.Number = schemas.Number, x
	}
	return v
}

func (c *column) unpack(rows int) schemas.Column {
	to := schemas.Column{Name: c.Name, Numbers: c.Numbers.unpack(rows)}
	if len(c.Ends) == 0 {
		return to
	}
	to.Codes, to.Texts = make([]int32, rows), make([]string, len(c.Ends))
	for i := range to.Codes {
		to.Codes[i] = int32(c.code(i))
	}
	for k := range to.Texts {
		to.Texts[k] = c.text(k)
	}
	return to
}

func (c *column) bytes() int {
	return columnOverhead + len(c.Name) + len(c.Numbers.Data) + len(c.Codes.Data) + len(c.Text) + 4*len(c.Ends)
}

func (c *column) holds(rows int) bool {
	return c.Numbers.holds(rows) && c.Codes.holds(rows) && slices.IsSorted(c.Ends) && (len(c.Ends) == 0 || int(c.Ends[len(c.Ends)-1]) == len(c.Text))
}

// triplets holds the values of the fields that few rows have, in order of row.
// Entry k says that row Rows[k] has the value k of Values in the field that is
// named by the value k of Names.
type triplets struct {
	Rows   schemas.Packed[uint16] `json:"rows"`
	Names  column                 `json:"names"`
	Values column                 `json:"values"`
}

func packTriplets(columns []*schemas.Column) *triplets {
	type triplet struct {
		row int
		schemas.Field
	}
	var all []triplet
	for _, c := range columns {
		for i, v := range c.All() {
			all = append(all, triplet{i, schemas.Field{Name: c.Name, Value: v}})
		}
	}
	if len(all) == 0 {
		return nil
	}
	slices.SortStableFunc(all, func(a, b triplet) int { return a.row - b.row })
	var names, values schemas.Column
	rows := make([]uint16, len(all))
	for k, t := range all {
		rows[k] = uint16(t.row)
		names.Append(schemas.Value{Kind: schemas.Text, Text: t.Name})
		values.Append(t.Value)
	}
	return &triplets{Rows: rows, Names: packColumn(&names), Values: packColumn(&values)}
}

// appendRow appends the fields of row i.
func (t *triplets) appendRow(row schemas.Row, i int) schemas.Row {
	if t == nil {
		return row
	}
	for k, _ := slices.BinarySearch(t.Rows, uint16(i)); k < len(t.Rows) && int(t.Rows[k]) == i; k++ {
		row = append(row, schemas.Field{Name: t.Names.value(k).Text, Value: t.Values.value(k)})
	}
	return row
}

// unpack returns a sparse column for each field.
func (t *triplets) unpack() []schemas.Column {
	if t == nil {
		return nil
	}
	columns := make([]schemas.Column, len(t.Names.Ends))
	for j := range columns {
		columns[j] = schemas.Column{Name: t.Names.text(j), Sparse: true}
	}
	for k, i := range t.Rows {
		if code := t.Names.code(k); code > 0 {
			c := &columns[code-1]
			c.Index = append(c.Index, int32(i))
			c.Append(t.Values.value(k))
		}
	}
	return columns
}

func (t *triplets) bytes() int {
	if t == nil {
		return 0
	}
	return 2*len(t.Rows) + t.Names.bytes() + t.Values.bytes()
}

func (t *triplets) holds(rows int) bool {
	if t == nil {
		return true
	}
	n := len(t.Rows)
	return n > 0 && slices.IsSorted(t.Rows) && int(t.Rows[n-1]) < rows && t.Names.holds(n) && t.Values.holds(n)
}
