package batch

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ogive-project/ogive/batch/live"
	"github.com/ogive-project/ogive/schemas"
)

// State is what a model knows beyond its fit: each entity's history, and the
// live corrections. It has one writer, and any number of readers at the same
// time. The zero State is empty, and ready for [State.Apply].
type State struct {
	mutex      sync.RWMutex
	revision   uint64
	correction *live.Correction
	byKey      map[string][]live.Margin
}

// State returns the state that the model's file holds. It must not be written
// to; [Model.Adopt] gives one that may be.
func (m *Model) State() *State { return m.state }

// WithState returns the model with a copy of s as its own state, for export.
// A nil s leaves it with no history and no correction.
func (m *Model) WithState(s *State) *Model {
	return &Model{spec: m.spec, zone: m.zone, rows: m.rows, span: m.span, features: m.features, estimator: m.estimator, state: s.Clone()}
}

// Adopt returns the state from which to serve the model.
func (m *Model) Adopt(s *State, window *schemas.Table) *State {
	if s == nil {
		return m.state.Clone()
	}
	return s
}

// Clone returns a copy that shares nothing that may change.
func (s *State) Clone() *State {
	if s == nil {
		return new(State)
	}
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return &State{revision: s.revision, correction: s.correction, byKey: maps.Clone(s.byKey)}
}

// Revision rises with every change.
func (s *State) Revision() uint64 {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return s.revision
}

// Keys lists the entities, in order.
func (s *State) Keys() []string {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return slices.Sorted(maps.Keys(s.byKey))
}

// Size returns how many entities the state holds, and how many it has evicted.
func (s *State) Size() (keys int, evicted int64) {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return len(s.byKey), 0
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
	if s.revision++; s.byKey == nil {
		s.byKey = make(map[string][]live.Margin)
	}
	s.byKey[key] = slices.Clone(margins)
}

// SharedCorrection returns what SetCorrection set.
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
	own := s.byKey[key]
	if own == nil || s.correction == nil {
		return s.correction
	}
	c := *s.correction
	c.Margins = slices.Clone(c.Margins)
	for k := range min(len(own), len(c.Margins)) {
		c.Margins[k].Shift += own[k].Shift
		c.Margins[k].LogScale += own[k].LogScale
	}
	return &c
}

var stateFormat = schemas.Format{Name: "ogive state", Version: 1}

type storedState struct {
	Revision   uint64           `json:"revision"`
	Correction *live.Correction `json:"correction"`
	Keys       []string         `json:"keys"`
	Margins    [][]live.Margin  `json:"margins"`
}

// MarshalBinary encodes the state. The same state always gives the same bytes.
func (s *State) MarshalBinary() ([]byte, error) {
	b, _, err := s.Delta(0)
	return b, err
}

// Delta encodes what has changed after the given revision, and returns the
// revision that this brings a copy up to.
func (s *State) Delta(since uint64) (b []byte, revision uint64, err error) {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	stored := storedState{Revision: s.revision, Correction: s.correction, Keys: slices.Sorted(maps.Keys(s.byKey))}
	for _, key := range stored.Keys {
		stored.Margins = append(stored.Margins, s.byKey[key])
	}
	b, err = stateFormat.Seal(&stored)
	return b, s.revision, err
}

// ErrStateBehind is the error for a delta that starts after a state's revision.
var ErrStateBehind = schemas.Errorf(schemas.CodeNotReady, "the state lacks the changes before this delta")

// Apply takes in what Delta or MarshalBinary wrote.
func (s *State) Apply(b []byte) error {
	var stored storedState
	if err := stateFormat.Decode(b, &stored); err != nil {
		return err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.revision, s.correction, s.byKey = stored.Revision, stored.Correction, make(map[string][]live.Margin)
	for i, key := range stored.Keys[:min(len(stored.Keys), len(stored.Margins))] {
		s.byKey[key] = stored.Margins[i]
	}
	return nil
}

// LoadState reads what MarshalBinary wrote.
func LoadState(b []byte) (*State, error) {
	s := new(State)
	if err := s.Apply(b); err != nil {
		return nil, err
	}
	return s, nil
}

// Strength lets Answer take a State while some callers still pass a correction.
func (s *State) Strength(time.Time) float64 { return 0 }
