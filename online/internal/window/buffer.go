// Package window keeps a model's latest rows, with their values as they came.
//
// Rows are held in packed chunks of columns. A number takes the fewest bytes
// that keep it exact, and a text is stored once a chunk. Rows are numbered in
// order of arrival, and a fit derives their folds from these numbers, so a row
// keeps its fold for as long as it stays.
package window

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/ogive-project/ogive/schemas"
)

// However wide the rows are, a buffer keeps to a budget in bytes, and unpacks
// to a budget in cells. Both grow with a limit of over a million rows.
const (
	bytesPerRow = 256
	cellsPerRow = 32
	budgetRows  = 1 << 20
)

// Buffer holds the latest rows. Its fields are exported to be stored.
type Buffer struct {
	// Limit is the most rows that it holds. Change it with Resize.
	Limit int
	// Last is the number of the newest row; the first ever is 1.
	Last int64
	// Held is the number of rows in the window. The oldest chunk may still
	// have some that have left.
	Held   int
	Chunks []chunk
	// Open and OpenTimes are the newest rows, not yet packed.
	Open      schemas.Table
	OpenTimes schemas.Packed[float64]

	packedRows, packedBytes int
}

// Append adds a copy of t's rows, each with a time in Unix milliseconds.
func (b *Buffer) Append(t *schemas.Table, times []float64) {
	for from := 0; from < t.Rows; {
		// Counting shared columns twice is safe, and saves matching names.
		width := len(b.Open.Columns) + len(t.Columns)
		room := min(chunkRows, chunkCells/max(width, 1)) - b.Open.Rows
		if b.Open.Rows > 0 && (room <= 0 || width > 2*schemas.MaxFields) {
			b.close()
			continue
		}
		to := min(t.Rows, from+max(room, 1))
		part := t
		if to-from < t.Rows {
			part = t.Slice(from, to)
		}
		b.Open.AppendTable(part)
		b.OpenTimes = append(b.OpenTimes, times[from:to]...)
		from = to
	}
	b.Last += int64(t.Rows)
	b.Held += t.Rows
	b.trim()
}

func (b *Buffer) close() {
	c := packChunk(&b.Open, b.OpenTimes)
	b.Chunks = append(b.Chunks, c)
	b.packedRows += c.Rows
	b.packedBytes += c.bytes()
	b.Open, b.OpenTimes = schemas.Table{}, nil
}

// Resize sets the most rows to hold.
func (b *Buffer) Resize(limit int) {
	b.Limit = limit
	b.trim()
}

func (b *Buffer) trim() {
	b.Held = min(b.Held, b.Limit)
	for len(b.Chunks) > 0 {
		oldest := &b.Chunks[0]
		rest := b.packedRows - oldest.Rows + b.Open.Rows
		if rest < b.Held && b.packedBytes <= bytesPerRow*max(b.Limit, budgetRows) {
			return
		}
		b.Held = min(b.Held, rest)
		b.packedRows -= oldest.Rows
		b.packedBytes -= oldest.bytes()
		*oldest = chunk{}
		b.Chunks = b.Chunks[1:]
	}
}

// First is the number of the oldest row in the window.
func (b *Buffer) First() int64 { return b.Last - int64(b.Held) + 1 }

// Bytes is about how much memory the buffer takes.
func (b *Buffer) Bytes() int { return b.packedBytes + 12*b.Open.Rows*(len(b.Open.Columns)+1) }

// newest returns the chunks that hold the last n packed or open rows, and how
// many rows at the start of the first of them, or of the open rows, are older.
func (b *Buffer) newest(n int) (chunks []chunk, skip int) {
	first, rows := len(b.Chunks), b.Open.Rows
	for first > 0 && rows < n {
		first--
		rows += b.Chunks[first].Rows
	}
	return b.Chunks[first:], rows - n
}

// Table returns a copy of the last n rows, or of all if there are fewer. If
// they have too many distinct fields to unpack, the rarest are left out, but
// never one named in keep. The spellings of any other field are merged.
func (b *Buffer) Table(n int, keep schemas.Names) *schemas.Table {
	n = min(n, b.Held)
	chunks, skip := b.newest(n)
	room := min(schemas.MaxFields, cellsPerRow*max(b.Limit, budgetRows)/max(n, 1))
	names := b.commonest(chunks, room, keep)
	t := &schemas.Table{Columns: make([]schemas.Column, len(names))}
	chosen := make(map[string]bool, len(names))
	for j, name := range names {
		t.Columns[j] = schemas.Column{Name: name, Numbers: make([]float64, 0, n)}
		chosen[name] = true
	}
	add := func(part *schemas.Table) {
		part = part.Slice(skip, part.Rows)
		part.Columns = slices.DeleteFunc(part.Columns, func(c schemas.Column) bool { return !chosen[c.Name] })
		t.AppendTable(part)
		skip = 0
	}
	for i := range chunks {
		add(chunks[i].table(func(name string) bool { return chosen[name] }))
	}
	add(&b.Open)
	return t.MergeCases(keep)
}

// commonest returns up to room field names, in order of first appearance.
func (b *Buffer) commonest(chunks []chunk, room int, keep schemas.Names) []string {
	type field struct{ order, values int }
	fields := make(map[string]field)
	count := func(name string, values int) {
		f, known := fields[name]
		if !known {
			f.order = len(fields)
			if keep.Has(name) {
				f.values = 2 * schemas.MaxWindow
			}
		}
		fields[name] = field{f.order, f.values + values}
	}
	for _, c := range chunks {
		for j := range c.Columns {
			count(c.Columns[j].Name, c.Columns[j].Present)
		}
	}
	for j := range b.Open.Columns {
		count(b.Open.Columns[j].Name, present(&b.Open.Columns[j]))
	}
	byOrder := func(x, y string) int { return fields[x].order - fields[y].order }
	names := slices.SortedFunc(maps.Keys(fields), func(x, y string) int {
		return cmp.Or(fields[y].values-fields[x].values, byOrder(x, y))
	})
	names = names[:min(len(names), room)]
	slices.SortFunc(names, byOrder)
	return names
}

// Times returns the time of every row in the window, oldest row first.
func (b *Buffer) Times() []float64 {
	chunks, skip := b.newest(b.Held)
	times := make([]float64, b.Held)
	rest := times
	for _, c := range chunks {
		c.Times.unpack(rest[:c.Rows-skip], skip)
		rest, skip = rest[c.Rows-skip:], 0
	}
	copy(rest, b.OpenTimes[skip:])
	return times
}

// Retime gives every row the time that read finds for it.
func (b *Buffer) Retime(read func(t *schemas.Table) []float64) {
	for i := range b.Chunks {
		c := &b.Chunks[i]
		b.packedBytes -= c.bytes()
		c.Times = pack(read(c.table(func(string) bool { return true })))
		b.packedBytes += c.bytes()
	}
	b.OpenTimes = read(&b.Open)
}

// Reopen checks a buffer that was read from storage, and readies it for use.
func (b *Buffer) Reopen() error {
	b.packedRows, b.packedBytes = 0, 0
	for i := range b.Chunks {
		if err := b.Chunks[i].validate(); err != nil {
			return err
		}
		b.packedRows += b.Chunks[i].Rows
		b.packedBytes += b.Chunks[i].bytes()
	}
	if b.Held < 0 || b.Held > min(b.Limit, b.packedRows+b.Open.Rows) || int64(b.Held) > b.Last || len(b.OpenTimes) != b.Open.Rows {
		return errors.New("the window does not hold the rows that it declares")
	}
	return b.Open.Validate()
}
