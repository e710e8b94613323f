package window

import (
	"errors"
	"slices"

	"github.com/ogive-project/ogive/schemas"
)

// Stored is the stored form of a [Buffer].
type Stored struct {
	Chunks []*chunk `json:"chunks"`
	// Open is the newest chunk if it still takes rows. Load is its size, and
	// Fields names all that its rows have had, those that have left included.
	Open   *chunk   `json:"open,omitempty"`
	Load   int      `json:"load,omitempty"`
	Fields []string `json:"fields,omitempty"`
}

// Stored returns the buffer's stored form, which shares its memory. With scrub
// it holds no value of a row that has left.
func (b *Buffer) Stored(scrub bool) (s Stored) {
	for _, c := range b.chunks {
		switch {
		case c.open != nil:
			s.Open, s.Load, s.Fields = c.scrubbed(), b.load, slices.Sorted(slices.Values(c.open.table.Names()))
		case scrub && c.live < c.Rows:
			s.Chunks = append(s.Chunks, c.scrubbed())
		default:
			s.Chunks = append(s.Chunks, c)
		}
	}
	return s
}

// Buffer checks what was read from storage, and returns the buffer that it holds.
func (s Stored) Buffer() (*Buffer, error) {
	b := &Buffer{chunks: s.Chunks, load: s.Load}
	if s.Open != nil {
		b.chunks = append(b.chunks, s.Open)
	}
	if slices.ContainsFunc(b.chunks, func(c *chunk) bool { return !c.valid() }) || s.Open != nil && s.Open.Rows == chunkRows {
		return nil, errors.New("a chunk of its rows does not hold what it declares")
	}
	for _, c := range b.chunks {
		b.serial++
		c.prepare(b.serial)
		b.held += c.live
		b.charge(c, c.live)
	}
	if c := s.Open; c != nil {
		open := &unpacked{table: new(schemas.Table)}
		for _, name := range s.Fields {
			open.table.Columns = append(open.table.Columns, schemas.Column{Name: name})
		}
		open.table.AppendTable(c.table())
		for i := range c.Rows {
			open.stamps = append(open.stamps, c.stamp(i))
		}
		c.open, c.Numbers, c.Times, c.IDs, c.Columns, c.Rare = open, numbers{}, numbers{}, nil, nil, nil
	}
	return b, nil
}
