// Package join makes one row of the rows that share an id.
//
// A row's features and its outcome may come apart, in either order. The half
// that comes first waits for the other. Any later row with the same id fills in
// or replaces fields of the whole row, for as long as that is in the window.
package join

import (
	"hash/fnv"
	"math"
	"slices"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/online/internal/window"
	"github.com/ogive-project/ogive/schemas"
)

// lagRate is the weight of the newest row in Lag. It remembers 100 rows.
const lagRate = 0.01

// Join holds the rows that wait.
type Join struct {
	Counts
	waiting *window.Buffer
}

// Counts is what a join knows besides its rows.
type Counts struct {
	// Expired counts the rows that waited in vain, and Replaced those that
	// repeated an id without bringing a half that was missing.
	Expired  int64 `json:"expired"`
	Replaced int64 `json:"replaced"`
	// Lag is the usual number of rows between a row's features and its outcome.
	Lag    float64 `json:"lag"`
	Shapes shapes  `json:"shapes"`
}

// Stored is the stored form of a [Join].
type Stored struct {
	Counts  Counts        `json:"counts"`
	Waiting window.Stored `json:"waiting"`
}

// New returns a join in which no row waits.
func New() *Join { return &Join{waiting: new(window.Buffer)} }

// Stored returns the join's stored form, which shares its memory.
func (j *Join) Stored() Stored { return Stored{j.Counts, j.waiting.Stored(false)} }

// Join checks what was read from storage, and returns the join that it holds.
func (s Stored) Join() (*Join, error) {
	waiting, err := s.Waiting.Buffer()
	return &Join{s.Counts, waiting}, err
}

// Waiting is the number of rows that wait.
func (j *Join) Waiting() int { return j.waiting.Len() }

// Bytes is about how much memory they take.
func (j *Join) Bytes() int { return j.waiting.Bytes() }

// Hash returns what stands for an id in a [window.Stamp]. Among ten million
// ids, two share a hash with a chance of 3 in a million.
func Hash(id string) uint64 {
	if id == "" {
		return 0
	}
	h := fnv.New64a()
	_, _ = h.Write([]byte(id)) // a hash never fails
	return max(h.Sum64(), 1)
}

// Expire drops the rows that have waited for await by now, in Unix milliseconds,
// and any that are past the limits. It returns how many.
func (j *Join) Expire(now float64, await schemas.Duration) int {
	from := now - float64(time.Duration(await).Milliseconds())
	expired, _ := j.waiting.Trim(window.Limits{Rows: schemas.MaxWaiting, From: from})
	j.Expired += int64(expired)
	return expired
}

// Deadline is when the next row may expire, or the zero time if none waits.
func (j *Join) Deadline(await schemas.Duration) time.Time {
	earliest := j.waiting.Earliest()
	if earliest <= 0 || math.IsInf(earliest, 1) {
		return time.Time{}
	}
	return time.UnixMilli(int64(earliest) + 1).Add(time.Duration(await))
}

// Update is for a change of spec. Under other id fields nothing can find the
// waiting rows, so they expire. Otherwise they lose the fields now ignored.
func (j *Join) Update(old, spec *schemas.Spec) {
	kept := new(window.Buffer)
	if !slices.Equal(old.ID, spec.ID) {
		j.Counts, j.waiting = Counts{Expired: j.Expired + int64(j.Waiting()), Replaced: j.Replaced}, kept
		return
	}
	retargeted := !slices.Equal(old.Target, spec.Target)
	for t, stamps := range j.waiting.Parts(nil) {
		t.Columns = slices.DeleteFunc(t.Columns, func(c schemas.Column) bool {
			return spec.Ignores(c.Name) || retargeted && IsNote(c.Name)
		})
		kept.Append(t, stamps, 0)
	}
	j.waiting = kept
}

// Message is the rows of one message, and what a join needs to place them.
type Message struct {
	Spec     *schemas.Spec
	Screened *batch.Screened
	// First is the number of its first accepted row.
	First int64
	// Arrived is in Unix milliseconds, or 0.
	Arrived float64
	// Live is false for the rows of a file.
	Live bool
	// Window holds the whole rows. Those that the message replaces are removed.
	Window *window.Buffer
	// Note, if set, returns some columns of numbers to keep with rows that start
	// to wait for their outcome. They come back as [Row.Notes].
	Note func(t *schemas.Table) [][]float64
}

// Row describes a whole row.
type Row struct {
	// Stamp has the number of the last row that changed it. Its Time is NaN,
	// unless it replaces a row, whose time it then has.
	window.Stamp
	// Position is that last row's place in the message. Asked is the place of the
	// row that brought its features, if that was in this message, and else the same.
	Position, Asked int
	// Replaces says that an earlier form of it has been scored and learned.
	Replaces bool
	Notes    []float64
}

// Result is what a message has made whole.
type Result struct {
	// Screened holds the whole rows, in order of their numbers.
	Screened *batch.Screened
	Rows     []Row
	// Retracted holds the rows that were taken out of the window.
	Retracted []schemas.Row
}

// Add joins the accepted rows of a message.
func (j *Join) Add(m Message) Result {
	p := pass{Join: j, Message: m, byID: make(map[uint64]int), featured: featuredRows(m.Spec, m.Screened.Table)}
	j.waiting.Uses = m.Window.Uses
	defer func() { j.waiting.Uses = nil }() // as it is after a restore
	accepted := slices.Concat(m.Screened.Usable, m.Screened.Partial)
	slices.Sort(accepted)
	for k, i := range accepted {
		p.add(i, m.First+int64(k))
	}
	return p.finish()
}
