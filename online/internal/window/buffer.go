// Package window keeps a model's rows, with their values as they came.
//
// Rows are held in packed chunks of columns. A number takes the fewest bytes
// that keep it exact, a text is stored once a chunk, and a field that few rows
// have takes room only in those. Rows leave in order of time, and one with an id
// can be found and removed.
package window

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/ogive-project/ogive/schemas"
)

// However wide its rows are, a buffer keeps to a budget. It is that of
// budgetRows rows, or of as many as it may hold if those are more.
const (
	budgetRows = 1 << 20
	// bytesPerRow bounds the packed rows: 256 MiB by default.
	bytesPerRow = 256
	// valuesPerRow bounds the table that a fit unpacks: 256 MiB by default.
	valuesPerRow = 32
)

// repackBelow says when a chunk is packed anew: when fewer than one of its rows
// in so many is left. Each row is then packed 1.5 times at most.
const repackBelow = 3

// Buffer holds rows. The zero Buffer is empty.
type Buffer struct {
	// Uses decides which fields are kept when rows are packed.
	Uses Uses

	chunks []*chunk
	// load is the size of the open chunk, in unpacked bytes.
	load   int
	serial uint32
	// held counts the rows, and bytes and values are what they count toward the budget.
	held, bytes, values int
	// byID is built when it is first needed.
	byID map[uint64]place
}

// place is where a row lies.
type place struct {
	serial uint32
	row    uint16
}

// Len is the number of rows.
func (b *Buffer) Len() int { return b.held }

// Values is about how many values the rows hold in the fields that a fit may use.
func (b *Buffer) Values() int { return b.values + b.load/8 }

// Bytes is about how much memory the buffer takes.
func (b *Buffer) Bytes() int {
	const perID = 32
	total := b.load + perID*len(b.byID)
	for _, c := range b.chunks {
		total += c.bytes()
	}
	return total
}

// Append adds a copy of t's rows, whose ids it must not hold yet. latest,
// unless 0, is the latest time that they can really have.
func (b *Buffer) Append(t *schemas.Table, stamps []Stamp, latest float64) {
	for from := 0; from < t.Rows; {
		c := b.openChunk()
		to := min(t.Rows, from+chunkRows-c.Rows)
		part := unpacked{t, stamps[from:to]}
		if to-from < t.Rows {
			part.table = t.Slice(from, to)
		}
		first := c.Rows
		c.open.append(part)
		c.Rows, c.Latest, c.queue = c.open.table.Rows, max(c.Latest, latest), nil
		for i := first; i < c.Rows; i++ {
			c.note(i)
		}
		b.index(c, first)
		b.held, b.load, from = b.held+to-from, b.load+loadOf(part.table), to
		if c.Rows == chunkRows || b.load > chunkLoad || len(c.open.table.Columns) > schemas.MaxFields {
			b.load = 0
			b.repack(len(b.chunks)-1, 1)
		}
	}
}

func loadOf(t *schemas.Table) (bytes int) {
	for j := range t.Columns {
		for _, v := range t.Columns[j].All() {
			bytes += 8 + len(v.Text)
		}
	}
	return bytes
}

func (b *Buffer) openChunk() *chunk {
	if n := len(b.chunks); n == 0 || b.chunks[n-1].open == nil {
		b.serial++
		b.chunks = append(b.chunks, &chunk{open: &unpacked{table: new(schemas.Table)}, serial: b.serial, oldest: math.Inf(1), newest: math.Inf(-1)})
	}
	return b.chunks[len(b.chunks)-1]
}

// repack replaces n chunks, from position k on, by one of the rows left in them.
func (b *Buffer) repack(k, n int) {
	old := b.chunks[k : k+n]
	rows, latest := old[0].unpack(nil), old[0].Latest
	for _, c := range old[1:] {
		rows.append(c.unpack(nil))
		latest = max(latest, c.Latest)
	}
	for _, c := range old {
		b.charge(c, -c.live)
	}
	if rows.table.Rows == 0 {
		b.chunks = slices.Delete(b.chunks, k, k+n)
		return
	}
	c := packChunk(rows, b.Uses)
	c.Latest = latest
	c.prepare(old[0].serial)
	b.charge(c, c.live)
	b.index(c, 0)
	b.chunks = slices.Replace(b.chunks, k, k+n, c)
}

func (b *Buffer) charge(c *chunk, rows int) {
	b.bytes, b.values = b.bytes+rows*c.RowBytes, b.values+rows*c.RowValues
}

// index notes where c's rows lie, from the given one on.
func (b *Buffer) index(c *chunk, from int) {
	for i := from; i < c.Rows && b.byID != nil; i++ {
		if id := c.stamp(i).ID; id != 0 && !c.removed(i) {
			b.byID[id] = place{c.serial, uint16(i)}
		}
	}
}

func (b *Buffer) find(id uint64) (c *chunk, row int) {
	if b.byID == nil {
		b.byID = make(map[uint64]place, b.held)
		for _, c := range b.chunks {
			b.index(c, 0)
		}
	}
	at, found := b.byID[id]
	if !found {
		return nil, 0
	}
	k, _ := slices.BinarySearchFunc(b.chunks, at.serial, func(c *chunk, serial uint32) int { return cmp.Compare(c.serial, serial) })
	return b.chunks[k], int(at.row)
}

// Get returns the row with the given id, if there is one.
func (b *Buffer) Get(id uint64) (row schemas.Row, s Stamp, found bool) {
	c, i := b.find(id)
	if c == nil {
		return nil, Stamp{}, false
	}
	return c.row(i), c.stamp(i), true
}

// Remove removes the row with the given id, if there is one. Its memory is
// freed by a later [Buffer.Trim].
func (b *Buffer) Remove(id uint64) {
	if c, i := b.find(id); c != nil {
		b.remove(c, i)
	}
}

func (b *Buffer) remove(c *chunk, i int) {
	if len(c.Removed) <= i {
		c.Removed = append(c.Removed, make([]byte, c.Rows-len(c.Removed))...)
	}
	c.Removed[i], c.live, b.held = 1, c.live-1, b.held-1
	b.charge(c, -1)
	if b.byID != nil {
		delete(b.byID, c.stamp(i).ID)
	}
}

// Limits say which rows a buffer keeps.
type Limits struct {
	// Rows is the most rows. Wide rows may be fewer, but never under MinRows.
	Rows, MinRows int
	// From is the earliest time, in Unix milliseconds. It may be −Inf.
	From float64
}

// Trim removes the oldest rows until the rest are within the limits, and returns
// how many it removed. shortened says that some went because rows are wide.
func (b *Buffer) Trim(l Limits) (removed int, shortened bool) {
	before := b.held
	tooMany := func() bool { return b.held > l.Rows || b.held > l.MinRows && b.Fullness(l.Rows) > 1 }
	for first, second := b.oldest(); first != nil && (tooMany() || first.oldest < l.From); first, second = b.oldest() {
		for first.live > 0 {
			i := first.next()
			if !first.before(second) || !tooMany() && first.oldest >= l.From {
				break
			}
			shortened = shortened || b.held <= l.Rows && first.oldest >= l.From
			b.remove(first, i)
		}
	}
	b.compact()
	return before - b.held, shortened
}

// Fullness is the share of its budget that a buffer of the given limit uses.
func (b *Buffer) Fullness(limit int) float64 {
	return max(float64(b.bytes)/bytesPerRow, float64(b.values)/valuesPerRow) / float64(max(limit, budgetRows))
}

// oldest returns the two chunks whose rows seem to leave first. Either may be nil.
func (b *Buffer) oldest() (first, second *chunk) {
	for _, c := range b.chunks {
		switch {
		case c.live == 0:
		case c.before(first):
			first, second = c, first
		case c.before(second):
			second = c
		}
	}
	return first, second
}

// Earliest is at most the time of the next row to leave, or +Inf if there is none.
func (b *Buffer) Earliest() float64 {
	if first, _ := b.oldest(); first != nil {
		return first.oldest
	}
	return math.Inf(1)
}

// After counts the rows that are later than the given time.
func (b *Buffer) After(at float64) (rows int) {
	for _, c := range b.chunks {
		for i := 0; i < c.Rows && c.newest > at; i++ {
			if !c.removed(i) && c.time(i) > at {
				rows++
			}
		}
	}
	return rows
}

// compact frees the memory of removed rows. A chunk that has shrunk joins its
// predecessor if both are small, so that a few survivors do not each keep a chunk.
func (b *Buffer) compact() {
	for k := len(b.chunks) - 1; k >= 0; k-- {
		switch c := b.chunks[k]; {
		case c.open != nil || c.live*repackBelow >= c.Rows:
		case c.live > 0 && k > 0 && joinable(b.chunks[k-1], c):
			k--
			b.repack(k, 2)
		default:
			b.repack(k, 1)
		}
	}
}

func joinable(a, b *chunk) bool {
	return a.live+b.live <= chunkRows/2 && a.live*a.RowBytes+b.live*b.RowBytes <= chunkLoad
}

// Stamps yields the stamp of every row, in order of arrival.
func (b *Buffer) Stamps() iter.Seq[Stamp] {
	return func(yield func(Stamp) bool) {
		for _, c := range b.chunks {
			for i := range c.Rows {
				if !c.removed(i) && !yield(c.stamp(i)) {
					return
				}
			}
		}
	}
}

// Parts yields the wanted rows in order of arrival, a few hundred at a time. A
// nil wanted means all. The caller may replace a table's columns, but not their values.
func (b *Buffer) Parts(wanted func(Stamp) bool) iter.Seq2[*schemas.Table, []Stamp] {
	return func(yield func(*schemas.Table, []Stamp) bool) {
		for _, c := range b.chunks {
			if u := c.unpack(wanted); u.table.Rows > 0 && !yield(u.table, u.stamps) {
				return
			}
		}
	}
}

// Table returns a copy of the wanted rows, in order of arrival, with the wanted
// fields in order of name. A nil function wants all.
func (b *Buffer) Table(rows func(Stamp) bool, fields func(name string) bool) (*schemas.Table, []Stamp) {
	all, room := unpacked{table: new(schemas.Table)}, 0
	for s := range b.Stamps() {
		if rows == nil || rows(s) {
			room++
		}
	}
	for t, stamps := range b.Parts(rows) {
		t.Columns = slices.DeleteFunc(t.Columns, func(c schemas.Column) bool { return fields != nil && !fields(c.Name) || c.Present() == 0 })
		if all.stamps == nil { // Columns that grow by appending would take several times their size.
			all.stamps = make([]Stamp, 0, room)
			for _, c := range t.Columns {
				if c.Present() == t.Rows && t.Rows >= rareBelow {
					all.table.Columns = append(all.table.Columns, schemas.Column{Name: c.Name, Numbers: make([]float64, 0, room)})
				}
			}
		}
		all.append(unpacked{t, stamps})
	}
	t := all.table.Slice(0, all.table.Rows)
	slices.SortFunc(t.Columns, func(a, b schemas.Column) int { return cmp.Compare(a.Name, b.Name) })
	return t, all.stamps
}
