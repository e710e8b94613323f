package batch

import (
	"cmp"
	"slices"
	"time"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/internal/history"
	"github.com/ogive-project/ogive/schemas"
)

// UsesHistory reports whether the model's answers follow each entity's latest rows.
func (m *Model) UsesHistory() bool { return m.history != nil }

// Horizon is how many steps ahead the model learned to forecast. It is 0 for a
// model that uses no history.
func (m *Model) Horizon() int {
	if m.history == nil {
		return 0
	}
	return m.history.Horizon
}

// State returns the state that the model's file holds. It must not be written
// to; [Model.Adopt] gives one that may be.
func (m *Model) State() *State { return m.state }

// WithState returns the model with a copy of s as its own state, for export.
// A nil s leaves it with no history and no correction.
func (m *Model) WithState(s *State) *Model {
	other := &Model{fitted: m.fitted, state: &State{layout: m.layout()}}
	if m.Suits(s) {
		other.state = s.Clone()
	} else if s != nil {
		other.state = m.Adopt(s, nil)
	}
	return other
}

// layout says what the model needs of each entity.
func (m *Model) layout() stateLayout {
	l := stateLayout{Key: m.key.Fields}
	if h := m.history; h != nil {
		l.Columns, l.Length, l.Unique = slices.Concat(m.spec.Target, h.FieldNames()), h.Length(), h.Unique
	} else if m.waiting {
		l.Columns, l.Length = m.spec.Target, leastHistory
	}
	return l
}

// keepsRows reports whether the model's states hold rows.
func (m *Model) keepsRows() bool { return len(m.state.layout.Columns) > 0 }

// Suits reports whether s holds just what the model needs of each entity, so that
// the model can take rows into it.
func (m *Model) Suits(s *State) bool {
	if s == nil {
		return false
	}
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return s.layout.equal(&m.state.layout)
}

// Adopt returns the state from which to serve the model: s itself, if it suits.
// Otherwise it is a copy of the model's own, brought up to date with the later
// rows of window and of s, and with the corrections of s. Both may be nil.
func (m *Model) Adopt(s *State, window *schemas.Table) *State {
	if m.Suits(s) {
		return s
	}
	adopted := m.state.Clone()
	if window != nil && m.keepsRows() {
		rows := m.newRows(m.Bind(window), time.Time{})
		latest := adopted.latestTimes()
		for i := range rows.table.Rows {
			if last, known := latest[rows.keys[i]]; !known || rows.times[i].UnixMicro() > last {
				rows.addTo(adopted, i)
			}
		}
	}
	if s != nil {
		adopted.takeOver(s, m.spec.Target)
	}
	return adopted
}

// latestTimes returns the time of each entity's latest row.
func (s *State) latestTimes() map[string]int64 {
	latest := make(map[string]int64, len(s.entities))
	for key, e := range s.entities {
		if e.series.Len() > 0 {
			latest[key] = e.series.Time(e.series.Believed() - 1)
		}
	}
	return latest
}

// takeOver makes s, which no one reads yet, the successor of another state.
func (s *State) takeOver(old *State, targets schemas.Names) {
	old.mutex.RLock()
	defer old.mutex.RUnlock()
	s.revision, s.correction, s.evicted = max(s.revision, old.revision)+1, old.correction, max(s.evicted, old.evicted)
	for _, e := range s.entities {
		e.margins = nil
	}
	if slices.Equal(s.layout.Key, old.layout.Key) {
		columns, latest := old.layout.columnsOf(s.layout.Columns, targets), s.latestTimes()
		for _, e := range old.changedAfter(0) {
			key := e.key
			if columns != nil {
				rows := e.series.Select(columns)
				for i := range rows.Len() {
					if last, known := latest[key]; !known || rows.Time(i) > last {
						s.add(key, rows.Time(i), rows.Row(i))
					}
				}
			}
			s.SetKeyCorrection(key, e.margins)
		}
	}
	s.floor = s.revision
}

// columnsOf returns the place of each wanted column in the layout, or −1. It
// returns nil if none is wanted, or if the layout lacks one of the targets.
func (l *stateLayout) columnsOf(wanted, targets schemas.Names) (columns []int) {
	for _, name := range wanted {
		j := slices.Index(l.Columns, name)
		if j < 0 && slices.Contains(targets, name) {
			return nil
		}
		columns = append(columns, j)
	}
	return columns
}

// view is a state as one model reads it, while it holds the read lock. A state of
// another layout, such as that of the previous version, gives what it can.
type view struct {
	state *State
	// sameKey says that the state's keys are the model's.
	sameKey bool
	// own is the model's state if the other has no history for it. Otherwise
	// columns, unless nil, picks the model's columns out of the other's.
	own     *State
	columns []int
}

// read locks s, or the model's own state if s is nil, for reading. The caller closes the view.
func (m *Model) read(s *State) view {
	v := view{state: cmp.Or(s, m.state)}
	v.state.mutex.RLock()
	theirs, ours := &v.state.layout, &m.state.layout
	v.sameKey = slices.Equal(theirs.Key, ours.Key)
	if m.history != nil && !(v.sameKey && slices.Equal(theirs.Columns, ours.Columns)) {
		if v.columns = theirs.columnsOf(ours.Columns, m.spec.Target); v.columns == nil || !v.sameKey {
			v.own, v.columns = m.state, nil
		}
	}
	return v
}

func (v *view) close() { v.state.mutex.RUnlock() }

// find returns what is held of a key. The entity, which may be nil, has the model's columns.
func (v *view) find(key string) (*entity, entityCorrection) {
	e, c := v.state.entities[key], entityCorrection{shared: v.state.correction}
	if e != nil && v.sameKey {
		c.own = e.margins
	}
	if v.own != nil {
		e = v.own.entities[key]
	} else if e != nil && v.columns != nil {
		e = &entity{series: e.series.Select(v.columns)}
	}
	return e, c
}

// latestTime is the time of the series' latest row. A new entity has that of the
// row which the state took in last.
func (m *Model) latestTime(v *view, s *history.Series) time.Time {
	if s.Len() > 0 {
		return m.history.Clock().Time(s.Time(s.Believed() - 1))
	}
	if recent := cmp.Or(v.own, v.state).recent; recent != 0 {
		return m.history.Clock().Time(recent)
	}
	return m.latest().In(m.zone)
}

// Past is an entity's latest rows, oldest first.
type Past struct {
	Times []time.Time
	// Y has a column for each target, with NaN for a value that is missing.
	Y [][]float64
}

// Past returns at most the given number of an entity's latest rows. A nil s means
// the model's own state. Without history it returns the zero Past.
func (m *Model) Past(s *State, key string, rows int) (past Past) {
	v := m.read(s)
	defer v.close()
	e, _ := v.find(key)
	if m.history == nil || e.rows().Len() == 0 {
		return past
	}
	past.Y = make([][]float64, len(m.spec.Target))
	for end, i := e.series.Believed(), max(e.series.Believed()-rows, 0); i < end; i++ {
		past.Times = append(past.Times, m.history.Clock().Time(e.series.Time(i)))
		for k := range past.Y {
			past.Y[k] = append(past.Y[k], e.series.Row(i)[k])
		}
	}
	return past
}

// AddSteps returns the time n steps after t, or before it if n is negative. At
// irregular times a step is the usual gap between an entity's rows. A model
// without history has no steps, and returns t.
func (m *Model) AddSteps(t time.Time, n int) time.Time {
	if m.history == nil {
		return t
	}
	return m.history.AddSteps(nil, t, n)
}

// SeasonalNaive returns the baseline that forecasts are commonly measured against:
// a normal distribution about a target's value one season before a time, or about
// its last value if there is no season. It is nil if there is no such history.
func (m *Model) SeasonalNaive(s *State, key string, at time.Time, target int) dist.Distribution {
	if m.history == nil {
		return nil
	}
	v := m.read(s)
	defer v.close()
	e, _ := v.find(key)
	mean, sd, ok := m.history.SeasonalNaive(e.rows(), at.UnixMicro(), target)
	if !ok {
		return nil
	}
	d := new(dist.Normal)
	d.Move(mean, sd)
	return d
}
