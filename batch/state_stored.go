package batch

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/ogive-project/ogive/batch/internal/history"
	"github.com/ogive-project/ogive/batch/live"
	"github.com/ogive-project/ogive/schemas"
)

var stateFormat = schemas.Format{Name: "ogive state", Version: 1}

// storedState is a whole state or, if Since is not 0, its changes after that revision.
// E is []storedEntity for reading, and entityChanges for writing.
type storedState[E any] struct {
	Since         uint64           `json:"since"`
	Revision      uint64           `json:"revision"`
	Layout        stateLayout      `json:"layout"`
	Correction    *live.Correction `json:"correction"`
	Recent        int64            `json:"recent"`
	Evicted       int64            `json:"evicted"`
	EvictedBefore uint64           `json:"evicted_before"`
	// Entities are written in order of their last changes, and read in any order.
	Entities E `json:"entities"`
}

type storedEntity struct {
	_msgpack struct{} `msgpack:",as_array"` //lint:ignore U1000 it spares each entity the field names
	Key      string
	Changed  uint64
	Margins  []live.Margin
	// Rows replace those from the time From on, and the last Length are then kept.
	From   int64
	Rows   history.Stored
	Length int
}

// The most bytes of a stored entity besides its key, margins and rows, and about
// those of a margin. They only size a buffer.
const (
	entityOverheadBytes = 56
	marginBytes         = 36
)

// entityChanges is stored as a []storedEntity of what has changed after the revision since.
type entityChanges struct {
	entities []*entity
	since    uint64
}

// rows returns the rows of an entity to store, and the time from which they replace others.
func (c entityChanges) rows(e *entity) (history.Stored, int64) {
	from := int64(math.MinInt64)
	if c.since > 0 {
		from = e.changedFrom(c.since)
	}
	return e.series.Store(e.series.Before(from)), from
}

// bytes is about the size of the stored form.
func (c entityChanges) bytes() (size int) {
	if c.since > 0 { // a delta is small, and a pass over its entities costs more than growing a buffer
		return len(c.entities) * (entityOverheadBytes + marginBytes)
	}
	for _, e := range c.entities {
		rows, _ := c.rows(e)
		size += entityOverheadBytes + len(e.key) + marginBytes*len(e.margins) + 8*(len(rows.Times)+len(rows.Values))
	}
	return size
}

// EncodeMsgpack implements [msgpack.CustomEncoder]. With many entities a delta has one
// for every row that came, and reflection would take as long as scoring those.
func (c entityChanges) EncodeMsgpack(out *msgpack.Encoder) error {
	err := out.EncodeArrayLen(len(c.entities))
	for _, e := range c.entities {
		rows, from := c.rows(e)
		err = cmp.Or(err, out.EncodeArrayLen(6), out.EncodeString(e.key), out.EncodeUint(e.changed), encodeMargins(out, e.margins), out.EncodeInt(from),
			out.EncodeArrayLen(4), out.EncodeInt(rows.First), out.EncodeInt(rows.Stride), rows.Times.EncodeMsgpack(out), rows.Values.EncodeMsgpack(out),
			out.EncodeInt(int64(e.series.Len())))
	}
	return err
}

// encodeMargins leaves out the zero shape, which is what an entity's margins have.
func encodeMargins(out *msgpack.Encoder, margins []live.Margin) error {
	if margins == nil {
		return out.EncodeNil()
	} else if slices.ContainsFunc(margins, func(m live.Margin) bool { return m.Shape != live.Shape{} }) {
		return out.Encode(margins)
	}
	err := out.EncodeArrayLen(len(margins))
	for _, m := range margins {
		err = cmp.Or(err, out.EncodeMapLen(2), out.EncodeString("shift"), out.EncodeFloat64(m.Shift), out.EncodeString("log_scale"), out.EncodeFloat64(m.LogScale))
	}
	return err
}

// MarshalBinary encodes the state. The same state always gives the same bytes.
func (s *State) MarshalBinary() ([]byte, error) {
	b, _, err := s.Delta(0)
	return b, err
}

// Delta encodes what has changed after the given revision, and returns the
// revision that this brings a copy up to. Its size follows the rows that were
// taken in. It is the whole state if since is 0, or is from before the state was
// loaded or adopted.
func (s *State) Delta(since uint64) (b []byte, revision uint64, err error) {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	if since < s.floor || since > s.revision {
		since = 0
	}
	stored := storedState[entityChanges]{
		Since: since, Revision: s.revision, Layout: s.layout, Correction: s.correction,
		Recent: s.recent, Evicted: s.evicted, EvictedBefore: s.evictedBefore,
		Entities: entityChanges{s.changedAfter(since), since},
	}
	b, err = stateFormat.SealSized(&stored, stored.Entities.bytes())
	return b, s.revision, err
}

// ErrStateBehind is the error for a delta that starts after a state's revision.
var ErrStateBehind = schemas.Errorf(schemas.CodeNotReady, "the state lacks the changes before this delta")

// Apply takes in what Delta or MarshalBinary wrote. A delta that is no newer than
// the state changes nothing, and neither does one that fails.
func (s *State) Apply(b []byte) error {
	var stored storedState[[]storedEntity]
	if err := stateFormat.Decode(b, &stored); err != nil {
		return err
	}
	slices.SortStableFunc(stored.Entities, func(a, b storedEntity) int { return cmp.Compare(a.Changed, b.Changed) })
	rows, err := checkState(&stored)
	if err != nil {
		return fmt.Errorf("the %s is %w: %v", stateFormat.Name, schemas.ErrDamaged, err)
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch {
	case stored.Since == 0:
		s.layout, s.entities, s.byChange = stored.Layout, make(map[string]*entity, len(rows)), make([]*entity, 0, len(rows))
	case stored.Since > s.revision || !s.layout.equal(&stored.Layout):
		return ErrStateBehind
	case stored.Revision <= s.revision:
		return nil
	}
	for i := range stored.Entities {
		from := &stored.Entities[i]
		e := s.entities[from.Key]
		if e == nil {
			e = s.insert(from.Key)
		}
		s.moveLast(e, from.Changed)
		e.margins, e.marks = from.Margins, nil
		e.replace(from.From, rows[i], from.Length)
	}
	if s.evictedBefore != stored.EvictedBefore {
		s.evictedBefore = stored.EvictedBefore
		s.dropEvicted()
	}
	s.revision, s.floor, s.correction, s.recent, s.evicted = stored.Revision, stored.Revision, stored.Correction, stored.Recent, stored.Evicted
	return nil
}

// replace puts rows in place of those from a time on, and keeps the last so many.
func (e *entity) replace(from int64, rows *history.Series, length int) {
	if e.series == nil || rows.Len() >= length {
		e.series = rows
		return
	}
	e.series.KeepBefore(from)
	for i := range rows.Len() {
		e.series.Add(rows.Time(i), rows.Row(i), false)
	}
	e.series.KeepLast(length)
}

// checkState checks what came from outside the process, and returns each entity's rows.
func checkState(stored *storedState[[]storedEntity]) ([]*history.Series, error) {
	if stored.Correction != nil {
		if err := stored.Correction.Validate(); err != nil {
			return nil, err
		}
	}
	if len(stored.Entities) > schemas.MaxKeys || stored.Layout.Length < 0 {
		return nil, errors.New("it holds more than a state may")
	}
	rows := make([]*history.Series, len(stored.Entities))
	for i := range stored.Entities {
		e := &stored.Entities[i]
		err := (&live.Correction{Margins: e.Margins}).Validate()
		if width := len(stored.Layout.Columns); err == nil && width > 0 {
			rows[i], err = e.Rows.Load(width)
		}
		if err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// LoadState reads what MarshalBinary wrote.
func LoadState(b []byte) (*State, error) {
	s := new(State)
	if err := s.Apply(b); err != nil {
		return nil, err
	}
	return s, nil
}
