package window

import (
	"errors"
	"math"
	"strings"

	"github.com/ogive-project/ogive/schemas"
)

// A chunk is closed when it reaches either size. The bound on cells keeps rows
// that each bring new fields from filling memory with missing values.
const (
	chunkRows  = 1024
	chunkCells = 1 << 17
)

// columnOverhead is about what a column costs beyond its contents, in bytes.
const columnOverhead = 200

// chunk is a packed run of rows.
type chunk struct {
	Rows    int
	Times   numbers
	Columns []column
}

// column is a packed [schemas.Column]. Its texts stand end to end.
type column struct {
	Name string
	// Present counts the values that are not missing.
	Present        int
	Numbers, Codes numbers
	Text           string
	Lengths        schemas.Packed[uint16]
}

func packChunk(t *schemas.Table, times []float64) chunk {
	c := chunk{Rows: t.Rows, Times: pack(times)}
	for j := range t.Columns {
		if from := &t.Columns[j]; present(from) > 0 {
			c.Columns = append(c.Columns, packColumn(from))
		}
	}
	return c
}

func present(c *schemas.Column) (n int) {
	for i, x := range c.Numbers {
		if !math.IsNaN(x) || c.Codes != nil && c.Codes[i] != 0 {
			n++
		}
	}
	return n
}

func packColumn(from *schemas.Column) column {
	to := column{Name: from.Name, Present: present(from), Numbers: pack(from.Numbers), Text: strings.Join(from.Texts, "")}
	codes := make([]float64, len(from.Codes))
	for i, code := range from.Codes {
		codes[i] = float64(code)
	}
	to.Codes = pack(codes)
	for _, text := range from.Texts {
		to.Lengths = append(to.Lengths, uint16(len(text)))
	}
	return to
}

// table unpacks the wanted columns.
func (c *chunk) table(wanted func(name string) bool) *schemas.Table {
	t := &schemas.Table{Rows: c.Rows}
	for j := range c.Columns {
		if wanted(c.Columns[j].Name) {
			t.Columns = append(t.Columns, c.Columns[j].unpack(c.Rows))
		}
	}
	return t
}

func (c *column) unpack(rows int) schemas.Column {
	to := schemas.Column{Name: c.Name, Numbers: make([]float64, rows)}
	if c.Codes.Width > 0 {
		c.Codes.unpack(to.Numbers, 0)
		to.Codes = make([]int32, rows)
		for i, code := range to.Numbers {
			if math.Abs(code) <= float64(len(c.Lengths)) {
				to.Codes[i] = int32(code)
			}
		}
	}
	c.Numbers.unpack(to.Numbers, 0)
	rest := c.Text
	for _, n := range c.Lengths {
		to.Texts, rest = append(to.Texts, rest[:n]), rest[n:]
	}
	return to
}

func (c *chunk) bytes() int {
	total := len(c.Times.Data)
	for j := range c.Columns {
		col := &c.Columns[j]
		total += columnOverhead + len(col.Name) + len(col.Numbers.Data) + len(col.Codes.Data) + len(col.Text) + 2*len(col.Lengths)
	}
	return total
}

var errChunk = errors.New("a chunk of the window does not hold what it declares")

func (c *chunk) validate() error {
	if c.Rows < 1 || c.Rows > chunkRows || !c.Times.holds(c.Rows) {
		return errChunk
	}
	for _, col := range c.Columns {
		length := 0
		for _, n := range col.Lengths {
			length += int(n)
		}
		if !col.Numbers.holds(c.Rows) || !col.Codes.holds(c.Rows) || length != len(col.Text) {
			return errChunk
		}
	}
	return nil
}
