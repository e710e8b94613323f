package window

import (
	"errors"
	"slices"

	"github.com/ogive-project/ogive/schemas"
)

// V1 is the window of a version 1 checkpoint. The names of these types' fields
// are the stored ones, and never change.
type V1 struct {
	// Last is the number of the newest row. The Held newest rows are in the window.
	Last      int64
	Held      int
	Chunks    []chunkV1
	Open      tableV1
	OpenTimes schemas.Packed[float64]
}

type chunkV1 struct {
	Rows    int
	Times   numbersV1
	Columns []struct {
		Name           string
		Numbers, Codes numbersV1
		Text           string
		Lengths        schemas.Packed[uint16]
	}
}

type numbersV1 struct {
	Width    int
	Decimals int
	Base     float64
	Data     []byte
}

type tableV1 struct {
	Rows    int
	Columns []struct {
		Name    string
		Numbers schemas.Packed[float64]
		Codes   schemas.Packed[int32]
		Texts   []string
	}
}

// chunkRowsV1 is the most rows that a chunk of version 1 held.
const chunkRowsV1 = 1024

var errV1 = errors.New("the window does not hold the rows that it declares")

// Buffer checks the window, and returns a buffer of its rows.
func (v *V1) Buffer() (*Buffer, error) {
	rows := v.Open.Rows
	for _, c := range v.Chunks {
		rows += c.Rows
	}
	if v.Held < 0 || v.Held > rows || int64(v.Held) > v.Last {
		return nil, errV1
	}
	b, number := new(Buffer), v.Last-int64(rows)
	add := func(t *schemas.Table, times []float64) {
		stamps := make([]Stamp, t.Rows)
		for i := range stamps {
			number++
			stamps[i] = Stamp{Number: number, Time: times[i]}
		}
		left := int(min(max(v.Last-int64(v.Held)-(number-int64(t.Rows)), 0), int64(t.Rows)))
		b.Append(t.Slice(left, t.Rows), stamps[left:], 0)
	}
	for _, c := range v.Chunks {
		t, times, ok := c.unpack()
		if !ok {
			return nil, errV1
		}
		add(t, times)
	}
	open := &schemas.Table{Rows: v.Open.Rows}
	for _, c := range v.Open.Columns {
		open.Columns = append(open.Columns, schemas.Column{Name: c.Name, Numbers: c.Numbers, Codes: c.Codes, Texts: c.Texts})
	}
	if len(v.OpenTimes) != open.Rows || open.Validate() != nil {
		return nil, errV1
	}
	add(open, v.OpenTimes)
	return b, nil
}

func (v *chunkV1) unpack() (t *schemas.Table, times []float64, ok bool) {
	c := chunk{Rows: v.Rows, Times: numbers(v.Times)}
	for _, from := range v.Columns {
		to, end := column{Name: from.Name, Numbers: numbers(from.Numbers), Codes: numbers(from.Codes), Text: from.Text}, uint32(0)
		for _, length := range from.Lengths {
			end += uint32(length)
			to.Ends = append(to.Ends, end)
		}
		c.Columns = append(c.Columns, to)
	}
	if c.Rows < 1 || c.Rows > chunkRowsV1 || !c.Times.holds(c.Rows) || slices.ContainsFunc(c.Columns, func(col column) bool { return !col.holds(c.Rows) }) {
		return nil, nil, false
	}
	return c.table(), c.Times.unpack(c.Rows), true
}
