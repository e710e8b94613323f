package batch

import (
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/ogive-project/ogive/batch/internal/history"
	"github.com/ogive-project/ogive/batch/live"
	"github.com/ogive-project/ogive/internal/evict"
	"github.com/ogive-project/ogive/schemas"
)

// State is what a model knows beyond its fit: each entity's latest rows, and the
// live corrections. It has one writer, and any number of readers at the same
// time. The zero State is empty, and ready for [State.Apply].
//
// It holds at most [schemas.MaxKeys] entities, which share [historyValues] values.
type State struct {
	mutex  sync.RWMutex
	layout stateLayout
	// revision counts the changes. A delta can start no earlier than floor.
	revision, floor uint64
	correction      *live.Correction
	entities        map[string]*entity
	// byChange holds each entity at its place, in order of their last changes, and nil
	// at the places that they have left. So a delta need not look at the others.
	byChange []*entity
	// recent is the time of the row that was taken in last.
	recent int64
	// evicted counts the entities that were evicted: all whose last change came
	// before the revision evictedBefore.
	evicted       int64
	evictedBefore uint64
}

// stateLayout says what a state holds of each entity.
type stateLayout struct {
	Key schemas.Names `json:"key"`
	// Columns names the values of a row, the targets first. It is empty if no
	// history is kept.
	Columns schemas.Names `json:"columns"`
	// Length is the most rows that are kept, and Unique says that a row replaces
	// an earlier one of the same time.
	Length int  `json:"length"`
	Unique bool `json:"unique"`
}

func (l *stateLayout) equal(other *stateLayout) bool {
	return slices.Equal(l.Key, other.Key) && slices.Equal(l.Columns, other.Columns) && l.Length == other.Length && l.Unique == other.Unique
}

// entity is what a state holds of one key.
type entity struct {
	key string
	// series is nil if no row is held.
	series *history.Series
	// margins adds to the shared correction. It is replaced, and never changed.
	margins []live.Margin
	// changed is the revision of the last change.
	changed uint64
	place   int
	marks   []mark
}

// rows returns the entity's rows. It and they may be nil.
func (e *entity) rows() *history.Series {
	if e == nil {
		return nil
	}
	return e.series
}

// A mark says that an entity's changes up to a revision, since the mark before
// it, touched no row before a time.
type mark struct {
	revision uint64
	from     int64
}

// maxMarks bounds an entity's marks. Older ones are merged in pairs, which only
// makes a delta that reaches so far back hold more than it must.
const maxMarks = 12

func (e *entity) touch(from int64) {
	if len(e.marks) == maxMarks {
		const merged = maxMarks / 3
		for k := range merged {
			e.marks[k] = mark{e.marks[2*k+1].revision, min(e.marks[2*k].from, e.marks[2*k+1].from)}
		}
		e.marks = slices.Delete(e.marks, merged, 2*merged)
	}
	e.marks = append(e.marks, mark{e.changed, from})
}

// changedFrom returns the earliest time that was touched after a revision.
func (e *entity) changedFrom(since uint64) int64 {
	from := int64(math.MaxInt64)
	for _, m := range e.marks {
		if m.revision > since {
			from = min(from, m.from)
		}
	}
	return from
}

const (
	// historyValues is how many values the entities share: 32 MB, or two and a
	// half weeks for each of 10,000 hourly series.
	historyValues = 1 << 22
	// leastHistory is how many rows an entity may keep however many there are.
	leastHistory = 40
)

// capacity is how many rows of so many values each of so many entities may keep.
func capacity(entities, width int) int {
	return max(historyValues/(max(entities, 1)*width), leastHistory)
}

// change returns a key's entity, new if need be, as changed at a new revision.
// The caller holds the lock.
func (s *State) change(key string) *entity {
	e := s.entities[key]
	if e == nil {
		s.makeRoom(1)
		e = s.insert(strings.Clone(key))
	}
	s.revision++
	s.moveLast(e, s.revision)
	return e
}

// insert adds an entity that holds nothing.
func (s *State) insert(key string) *entity {
	if s.entities == nil {
		s.entities = make(map[string]*entity)
	}
	e := &entity{key: key, place: len(s.byChange)}
	s.entities[key], s.byChange = e, append(s.byChange, e)
	return e
}

// moveLast notes an entity's change at a revision, which is the latest of any entity.
func (s *State) moveLast(e *entity, revision uint64) {
	// Closing the gaps visits every entity, so it waits for a few changes of each.
	const placesPerEntity = 4
	if e.changed = revision; e.place == len(s.byChange)-1 {
		return
	}
	s.byChange[e.place] = nil
	if len(s.byChange) >= placesPerEntity*len(s.entities) {
		s.closeGaps()
	}
	e.place, s.byChange = len(s.byChange), append(s.byChange, e)
}

func (s *State) closeGaps() {
	s.byChange = slices.DeleteFunc(s.byChange, func(e *entity) bool { return e == nil })
	for place, e := range s.byChange {
		e.place = place
	}
}

// changedAfter returns the entities whose last change came after a revision, in that order.
func (s *State) changedAfter(revision uint64) []*entity {
	first := len(s.byChange)
	for first > 0 && (revision == 0 || s.byChange[first-1] == nil || s.byChange[first-1].changed > revision) {
		first--
	}
	return slices.DeleteFunc(slices.Clone(s.byChange[first:]), func(e *entity) bool { return e == nil })
}

// makeRoom evicts entities if so many more would not fit, and returns their keys.
func (s *State) makeRoom(more int) []string {
	idle := evict.Idlest(s.entities, more, func(e *entity) uint64 { return e.changed })
	if len(idle) > 0 {
		s.evictedBefore = s.entities[idle[len(idle)-1]].changed + 1
		s.evicted += int64(s.dropEvicted())
	}
	return idle
}

// Admit makes room for rows with these keys, and returns the keys that it evicted
// for them, so that the caller can forget those too. A nil state evicts none.
func (s *State) Admit(keys []string) (evicted []string) {
	if s == nil {
		return nil
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.entities)+len(keys) <= schemas.MaxKeys {
		return nil
	}
	unknown := make(map[string]bool)
	for _, key := range keys {
		if e := s.entities[key]; e == nil {
			unknown[key] = true
		} else { // it is no longer idle
			s.revision++
			s.moveLast(e, s.revision)
		}
	}
	return s.makeRoom(len(unknown))
}

func (s *State) dropEvicted() int {
	before := len(s.entities)
	for place, e := range s.byChange {
		if e != nil && e.changed < s.evictedBefore {
			delete(s.entities, e.key)
			s.byChange[place] = nil
		}
	}
	s.closeGaps()
	return before - len(s.entities)
}

// add takes in a row, whose values are the layout's columns.
func (s *State) add(key string, at int64, values []float64) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	e := s.change(key)
	if e.series == nil {
		e.series = history.NewSeries(len(values))
	}
	e.series.Add(at, values, s.layout.Unique)
	e.series.KeepLast(min(s.layout.Length, capacity(len(s.entities), len(values))))
	e.touch(at)
	s.recent = at
}

// remove takes out a row that has the given targets, if it is held.
func (s *State) remove(key string, at int64, targets []float64) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if e := s.entities[key]; e.rows() != nil && e.series.Remove(at, targets) {
		s.change(key).touch(at)
	}
}

// Clone returns a copy that shares nothing that may change. A nil s gives an empty one.
func (s *State) Clone() *State {
	if s == nil {
		return new(State)
	}
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	clone := &State{
		layout: s.layout, revision: s.revision, floor: s.revision, correction: s.correction,
		entities: make(map[string]*entity, len(s.entities)), recent: s.recent, evicted: s.evicted, evictedBefore: s.evictedBefore,
	}
	for _, e := range s.changedAfter(0) {
		copied := clone.insert(e.key)
		copied.series, copied.margins, copied.changed = e.series.Clone(), e.margins, e.changed
	}
	return clone
}

// Revision rises with every change.
func (s *State) Revision() uint64 {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return s.revision
}

// Keys lists the entities that have a history or a correction, in order.
func (s *State) Keys() []string {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return slices.Sorted(maps.Keys(s.entities))
}

// Size returns how many entities the state holds, and how many it has evicted.
func (s *State) Size() (keys int, evicted int64) {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return len(s.entities), s.evicted
}

// SetCorrection sets the correction that all entities share. Nil removes it.
func (s *State) SetCorrection(c *live.Correction) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.revision++
	s.correction = c
}

// SetKeyCorrection sets, for each target, what an entity adds to the shift and
// the log scale of the shared correction. Nil removes it.
func (s *State) SetKeyCorrection(key string, margins []live.Margin) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if e := s.entities[key]; e == nil && len(margins) > 0 || e != nil && !slices.Equal(e.margins, margins) {
		s.change(key).margins = append([]live.Margin(nil), margins...)
	}
}

// SharedCorrection returns what SetCorrection set. A nil state has none.
func (s *State) SharedCorrection() *live.Correction {
	if s == nil {
		return nil
	}
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return s.correction
}

// Correction returns the correction of an entity, or nil.
func (s *State) Correction(key string) *live.Correction {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	if e := s.entities[key]; e != nil && e.margins != nil {
		return entityCorrection{s.correction, e.margins}.at(new(live.Correction), 1)
	}
	return s.correction
}

// entityCorrection is the shared correction, and what one entity adds to it.
type entityCorrection struct {
	shared *live.Correction
	own    []live.Margin
}

// at returns their sum, in dst if it must be made, for a row so many steps
// ahead. A shift is learned one step ahead and is in units of the spread, so it
// shrinks as a random walk's spread grows.
func (c entityCorrection) at(dst *live.Correction, steps float64) *live.Correction {
	if c.shared == nil || c.own == nil && steps <= 1 {
		return c.shared
	}
	margins := append(dst.Margins[:0], c.shared.Margins...)
	for k := range margins {
		m := &margins[k]
		if k < len(c.own) {
			m.Shift, m.LogScale = m.Shift+c.own[k].Shift, m.LogScale+c.own[k].LogScale
		}
		m.Shift /= math.Sqrt(max(steps, 1))
	}
	*dst = *c.shared
	dst.Margins = margins
	return dst
}
