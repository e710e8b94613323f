package window

import (
	"cmp"
	"math"
	"slices"

	"github.com/ogive-project/ogive/schemas"
)

const (
	// chunkRows closes a chunk. It spreads a column's overhead to under half a
	// byte a row, and keeps the one unpacked chunk of a small model small.
	chunkRows = 512
	// chunkLoad closes a chunk of long rows sooner. It is in unpacked bytes.
	chunkLoad = 2 << 20
	// rareBelow says which fields are stored as triplets: those that fewer than one
	// row in so many has. A triplet takes about eight times a packed value.
	rareBelow = 8
)

// Stamp is what a buffer knows of a row besides its fields.
type Stamp struct {
	// Number counts the model's accepted rows from 1.
	Number int64
	// Time is in Unix milliseconds.
	Time float64
	// ID is the hash of the row's id, or 0 if it has none.
	ID uint64
}

// chunk is a run of rows. A row that leaves is only marked, until so many have
// that the rest are packed anew.
type chunk struct {
	Rows    int                    `json:"rows"`
	Numbers numbers                `json:"numbers"`
	Times   numbers                `json:"times"`
	IDs     schemas.Packed[uint64] `json:"ids,omitempty"`
	// Removed is empty, or has a 1 for each row that has left.
	Removed []byte    `json:"removed,omitempty"`
	Columns []column  `json:"columns"`
	Rare    *triplets `json:"rare,omitempty"`
	// Latest, unless 0, is the latest time that its rows can really have. Those
	// with a wild time leave the window as if they had this one.
	Latest float64 `json:"latest,omitempty"`
	// RowBytes and RowValues are what each row counts toward the window's budget.
	RowBytes  int `json:"row_bytes"`
	RowValues int `json:"row_values"`

	// open holds the rows of the newest chunk, until it is packed.
	open *unpacked
	// serial rises from each chunk of a buffer to the next.
	serial uint32
	live   int
	// queue lists the rows in the order in which they leave, once any has had to.
	queue []uint16
	// oldest is at most the time of the next row to leave, and newest at least that
	// of the last.
	oldest, newest float64
}

// unpacked is rows with their stamps.
type unpacked struct {
	table  *schemas.Table
	stamps []Stamp
}

func (u *unpacked) append(more unpacked) {
	u.table.AppendTable(more.table)
	u.stamps = append(u.stamps, more.stamps...)
}

// packChunk packs rows whose columns list only the texts that they use.
func packChunk(u unpacked, uses Uses) *chunk {
	c := &chunk{Rows: u.table.Rows}
	numbers, times, ids := make([]float64, c.Rows), make([]float64, c.Rows), make([]uint64, c.Rows)
	for i, s := range u.stamps {
		numbers[i], times[i], ids[i] = float64(s.Number), s.Time, s.ID
	}
	if c.Numbers, c.Times = pack(numbers), pack(times); slices.Max(ids) > 0 {
		c.IDs = ids
	}
	var (
		rare          []*schemas.Column
		bytes, values int
	)
	for _, f := range chooseFields(u.table, uses) {
		size := f.bytes + len(f.Name)
		if f.present*rareBelow < c.Rows {
			rare = append(rare, f.Column)
		} else {
			c.Columns = append(c.Columns, packColumn(f.Dense(c.Rows)))
			size = c.Columns[len(c.Columns)-1].bytes()
		}
		if !f.spare {
			bytes, values = bytes+size, values+f.present
		}
	}
	c.Rare, c.RowBytes, c.RowValues = packTriplets(rare), (bytes+c.Rows-1)/c.Rows, (values+c.Rows-1)/c.Rows
	return c
}

// prepare sets what a chunk does not store.
func (c *chunk) prepare(serial uint32) {
	c.serial, c.live, c.queue, c.oldest, c.newest = serial, 0, nil, math.Inf(1), math.Inf(-1)
	for i := range c.Rows {
		if !c.removed(i) {
			c.note(i)
		}
	}
}

// note counts row i among those that are left.
func (c *chunk) note(i int) {
	if c.live, c.oldest = c.live+1, min(c.oldest, c.leavingTime(i)); c.time(i) > c.newest {
		c.newest = c.time(i)
	}
}

func (c *chunk) removed(i int) bool { return i < len(c.Removed) && c.Removed[i] != 0 }

func (c *chunk) time(i int) float64 {
	if c.open != nil {
		return c.open.stamps[i].Time
	}
	return c.Times.at(i)
}

func (c *chunk) stamp(i int) Stamp {
	if c.open != nil {
		return c.open.stamps[i]
	}
	s := Stamp{Number: int64(c.Numbers.at(i)), Time: c.Times.at(i)}
	if c.IDs != nil {
		s.ID = c.IDs[i]
	}
	return s
}

// leavingTime orders row i among those that leave. A row with no time goes first.
func (c *chunk) leavingTime(i int) float64 {
	switch at := c.time(i); {
	case math.IsNaN(at):
		return -math.MaxFloat64
	case c.Latest != 0:
		return min(at, c.Latest)
	default:
		return at
	}
}

// next returns the row that leaves next, and makes oldest exact. A row must be left.
func (c *chunk) next() int {
	if c.queue == nil {
		times := make([]float64, c.Rows)
		c.queue = make([]uint16, c.Rows)
		for i := range c.queue {
			c.queue[i], times[i] = uint16(i), c.leavingTime(i)
		}
		if !slices.IsSorted(times) {
			slices.SortStableFunc(c.queue, func(a, b uint16) int { return cmp.Compare(times[a], times[b]) })
		}
	}
	for c.removed(int(c.queue[0])) {
		c.queue = c.queue[1:]
	}
	c.oldest = c.leavingTime(int(c.queue[0]))
	return int(c.queue[0])
}

// before reports whether c's next row leaves before other's, which may be nil.
func (c *chunk) before(other *chunk) bool {
	return other == nil || c.oldest < other.oldest || c.oldest == other.oldest && c.serial < other.serial
}

// row returns the fields of row i.
func (c *chunk) row(i int) (row schemas.Row) {
	if c.open != nil {
		return c.open.table.Row(i, nil)
	}
	row = make(schemas.Row, 0, len(c.Columns))
	for j := range c.Columns {
		if v := c.Columns[j].value(i); v.Kind != schemas.Missing {
			row = append(row, schemas.Field{Name: c.Columns[j].Name, Value: v})
		}
	}
	return c.Rare.appendRow(row, i)
}

// table returns every row, those that have left too. It may share c's memory.
func (c *chunk) table() *schemas.Table {
	if c.open != nil {
		return c.open.table.Slice(0, c.Rows)
	}
	t := &schemas.Table{Rows: c.Rows}
	for j := range c.Columns {
		t.Columns = append(t.Columns, c.Columns[j].unpack(c.Rows))
	}
	t.Columns = append(t.Columns, c.Rare.unpack()...)
	return t
}

// unpack returns the rows that are left and wanted. A nil wanted means all.
func (c *chunk) unpack(wanted func(Stamp) bool) (u unpacked) {
	var rows []int
	for i := range c.Rows {
		if s := c.stamp(i); !c.removed(i) && (wanted == nil || wanted(s)) {
			rows, u.stamps = append(rows, i), append(u.stamps, s)
		}
	}
	switch len(rows) {
	case 0:
		u.table = new(schemas.Table)
	case c.Rows:
		u.table = c.table()
	default:
		u.table = c.table().Take(rows)
	}
	return u
}

// scrubbed returns a packed copy that holds nothing of the rows that have left.
func (c *chunk) scrubbed() *chunk {
	rows, stamps := make([]schemas.Row, c.Rows), make([]Stamp, c.Rows)
	for i := range rows {
		if stamps[i] = c.stamp(i); c.removed(i) {
			stamps[i].ID = 0
		} else {
			rows[i] = c.row(i)
		}
	}
	clean := packChunk(unpacked{schemas.TableOf(rows...), stamps}, nil)
	clean.Removed, clean.Latest, clean.RowBytes, clean.RowValues = c.Removed, c.Latest, c.RowBytes, c.RowValues
	return clean
}

func (c *chunk) bytes() int {
	total := len(c.Numbers.Data) + len(c.Times.Data) + 8*len(c.IDs) + len(c.Removed) + c.Rare.bytes()
	for j := range c.Columns {
		total += c.Columns[j].bytes()
	}
	return total
}

// valid checks a chunk that was read from storage.
func (c *chunk) valid() bool {
	return c != nil && c.Rows >= 1 && c.Rows <= chunkRows && c.Numbers.holds(c.Rows) && c.Times.holds(c.Rows) &&
		(c.IDs == nil || len(c.IDs) == c.Rows) && len(c.Removed) <= c.Rows && !math.IsNaN(c.Latest) && c.Rare.holds(c.Rows) &&
		!slices.ContainsFunc(c.Columns, func(col column) bool { return !col.holds(c.Rows) })
}
