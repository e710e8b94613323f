package batch

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ogive-project/ogive/batch/internal/history"
	"github.com/ogive-project/ogive/batch/live"
	"github.com/ogive-project/ogive/schemas"
)

var stateFormat = schemas.Format{Name: "ogive state", Version: 1}

// storedState is a whole state or, if Since is not 0, its changes after that revision.
type storedState struct {
	Since         uint64           `json:"since"`
	Revision      uint64           `json:"revision"`
	Layout        stateLayout      `json:"layout"`
	Correction    *live.Correction `json:"correction"`
	Recent        int64            `json:"recent"`
	Evicted       int64            `json:"evicted"`
	EvictedBefore uint64           `json:"evicted_before"`
	// Entities are in order of key.
	Entities []storedEntity `json:"entities"`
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
	marginBytes         = 64
)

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
	stored := storedState{
		Since: since, Revision: s.revision, Layout: s.layout, Correction: s.correction,
		Recent: s.recent, Evicted: s.evicted, EvictedBefore: s.evictedBefore,
	}
	type keyed struct {
		key string
		*entity
	}
	var changed []keyed
	for key, e := range s.entities {
		if e.changed > since {
			changed = append(changed, keyed{key, e})
		}
	}
	slices.SortFunc(changed, func(a, b keyed) int { return strings.Compare(a.key, b.key) })
	stored.Entities = make([]storedEntity, len(changed))
	size := 0
	for i, e := range changed {
		from := int64(math.MinInt64)
		if since > 0 {
			from = e.changedFrom(since)
		}
		rows := e.series.Store(e.series.Before(from))
		stored.Entities[i] = storedEntity{Key: e.key, Changed: e.changed, Margins: e.margins, From: from, Rows: rows, Length: e.series.Len()}
		size += entityOverheadBytes + len(e.key) + marginBytes*len(e.margins) + 8*(len(rows.Times)+len(rows.Values))
	}
	b, err = stateFormat.SealSized(&stored, size)
	return b, s.revision, err
}

// ErrStateBehind is the error for a delta that starts after a state's revision.
var ErrStateBehind = schemas.Errorf(schemas.CodeNotReady, "the state lacks the changes before this delta")

// Apply takes in what Delta or MarshalBinary wrote. A delta that is no newer than
// the state changes nothing, and neither does one that fails.
func (s *State) Apply(b []byte) error {
	var stored storedState
	if err := stateFormat.Decode(b, &stored); err != nil {
		return err
	}
	rows, err := stored.check()
	if err != nil {
		return fmt.Errorf("the %s is %w: %v", stateFormat.Name, schemas.ErrDamaged, err)
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch {
	case stored.Since == 0:
		s.layout, s.entities = stored.Layout, make(map[string]*entity, len(rows))
	case stored.Since > s.revision || !s.layout.equal(&stored.Layout):
		return ErrStateBehind
	case stored.Revision <= s.revision:
		return nil
	case s.entities == nil:
		s.entities = make(map[string]*entity)
	}
	for i := range stored.Entities {
		from := &stored.Entities[i]
		e := s.entities[from.Key]
		if e == nil {
			e = new(entity)
			s.entities[from.Key] = e
		}
		e.changed, e.margins, e.marks = from.Changed, from.Margins, nil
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

// check checks what came from outside the process, and returns each entity's rows.
func (stored *storedState) check() ([]*history.Series, error) {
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
