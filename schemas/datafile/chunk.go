package datafile

import (
	"math"

	"github.com/ogive-project/ogive/schemas"
)

// Chunk is a run of a file's rows.
type Chunk struct {
	Table *schemas.Table
	// Lines holds the line on which each row starts; see [Reader.Locate].
	Lines []int
	// Before counts the file's rows before this chunk.
	Before int

	names  []string // as written, of the columns met so far
	last   bool
	cells  []cell
	starts []int32 // row i is cells[starts[i]:starts[i+1]]
}

// cell is a value as the file has it.
type cell struct {
	text   string
	number float64
	kind   cellKind
}

type cellKind uint8

const (
	writtenText  cellKind = iota // in any of the spellings that people use
	plainText                    // in the one spelling of its format, as a JSON number is
	binaryNumber                 // in number
)

func (c *Chunk) cell(i, j int) cell {
	if at := int(c.starts[i]) + j; at < int(c.starts[i+1]) {
		return c.cells[at]
	}
	return cell{}
}

// Text returns row i of column j as it is written, so that 007 keeps its zeros.
func (c *Chunk) Text(i, j int) string {
	cell := c.cell(i, j)
	if cell.kind == binaryNumber && !math.IsNaN(cell.number) {
		return schemas.Value{Kind: schemas.Number, Number: cell.number}.String()
	}
	return cell.text
}
