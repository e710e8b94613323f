package monitor

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/internal/evict"
	"github.com/ogive-project/ogive/online/internal/monitor/drift"
	"github.com/ogive-project/ogive/online/internal/monitor/incident"
	"github.com/ogive-project/ogive/online/internal/monitor/rolling"
	"github.com/ogive-project/ogive/schemas"
)

// entities holds what is kept for each key. A model without a key has one
// entity, whose key is empty.
type entities struct {
	Fields schemas.Names `json:"fields"`
	// List is in order of first appearance.
	List []*entity `json:"list"`
	// Clock counts the rows that have been noted.
	Clock int64 `json:"clock"`
	byKey map[string]*entity
}

// entity is stored as an array, since a checkpoint may hold very many.
type entity struct {
	//lint:ignore U1000 the encoder reads its tag
	_msgpack struct{} `msgpack:",as_array"`
	Key      string
	// Used is the entities' Clock at its latest row.
	Used int64
	// Rows counts its scored rows. Row is the number of its latest row, and Time
	// that row's time in Unix milliseconds.
	Rows, Row, Time int64
	Scores          rolling.Recent
	// Targets has an entry for each target, and with several a last one for their
	// combination. It is nil until a row has been scored.
	Targets []track
	// Drift is the latest that was found, without its key, or nil.
	Drift *schemas.Drift
	// Bursts counts its recent bursts, the last of which ended when it had BurstAt Rows.
	Bursts, BurstAt int64
	// Heard is when its latest live row came, in Unix milliseconds. It is 0 if
	// the entity is not expected to send more.
	Heard   int64
	Silence *open
}

// track is what is kept for one target of one entity.
type track struct {
	//lint:ignore U1000 the encoder reads its tag
	_msgpack struct{} `msgpack:",as_array"`
	Watch    incident.Watch
	// Open is the incident of the watch's run, or nil if that has opened none.
	Open *open
	// Outliers holds the numbers of the run's live outliers.
	Outliers []int64

	Margin drift.Margin
	Step   drift.Step
	// Reported is the latest change that the Margin found, and Restarted the
	// number of the row at which it last started afresh.
	Reported  *drift.Change
	Restarted int64
	// Lasting counts down the entity's rows in which a new change would only be
	// the reported one going on.
	Lasting int
}

func (t track) damaged() bool {
	run := t.Watch.Run
	return run == nil && t.Open != nil || run != nil && run.Tail > incident.Upper
}

// watches is the number of tracks that an entity has.
func watches(targets int) int {
	if targets == 1 {
		return 1
	}
	return targets + 1
}

// incidents visits the entity's open incidents.
func (e *entity) incidents(yield func(*open) bool) {
	for k := range e.Targets {
		if o := e.Targets[k].Open; o != nil && !yield(o) {
			return
		}
	}
	if e.Silence != nil {
		yield(e.Silence)
	}
}

func (s *entities) spell(key string) schemas.Key { return keyOf(s.Fields, key) }

func keyOf(fields schemas.Names, key string) schemas.Key {
	if len(fields) == 0 {
		return nil
	}
	return batch.KeyOf(fields, key)
}

// label names an entity in a message, as in " for host=a". It is empty if the
// model has no key.
func (s *entities) label(key string) string {
	values := s.spell(key)
	var pairs []string
	for _, field := range s.Fields {
		pairs = append(pairs, field+"="+values[field])
	}
	if pairs == nil {
		return ""
	}
	return " for " + strings.Join(pairs, ", ")
}

// find returns the entity with a key, or nil.
func (s *entities) find(key string) *entity {
	if s.byKey == nil {
		s.byKey = make(map[string]*entity, len(s.List))
		for _, e := range s.List {
			s.byKey[e.Key] = e
		}
	}
	return s.byKey[key]
}

// entity returns the entity with a key, which it adds if need be.
func (m *Monitor) entity(key string) *entity {
	s := &m.Entities
	e := s.find(key)
	if e == nil {
		m.Evict(evict.Idlest(s.byKey, 1, func(e *entity) int64 { return e.Used }))
		e = &entity{Key: strings.Clone(key)}
		s.List, s.byKey[e.Key] = append(s.List, e), e
	}
	s.Clock++
	e.Used = s.Clock
	return e
}

// Evict forgets the entities that have these keys, and cancels their incidents.
func (m *Monitor) Evict(keys []string) {
	if len(keys) == 0 {
		return
	}
	s := &m.Entities
	for _, key := range keys {
		if e := s.find(key); e != nil {
			m.forget(e)
			delete(s.byKey, key)
		}
	}
	s.List = slices.DeleteFunc(s.List, func(e *entity) bool { return s.find(e.Key) == nil })
}

// worstKeys is how many keys [Monitor.WorstKeys] returns.
const worstKeys = 5

// WorstKeys returns the entities whose coverage is most clearly too low, the
// worst first.
func (m *Monitor) WorstKeys() []schemas.KeyScores {
	if len(m.Entities.Fields) == 0 {
		return nil
	}
	var worst []*entity
	for _, e := range m.Entities.List {
		at, score := len(worst), e.Scores.Miscoverage()
		for at > 0 && worst[at-1].Scores.Miscoverage() < score {
			at--
		}
		if e.Rows > 0 && at < worstKeys {
			worst = slices.Insert(worst[:min(len(worst), worstKeys-1)], at, e)
		}
	}
	keys := m.Entities.scoresOf(worst)
	for _, key := range keys {
		if key.Incident != nil {
			*key.Incident = brief(*key.Incident)
		}
	}
	return keys
}

// Page returns a page of the table of entities, for a valid query. The served
// model's key has the given fields. Of the keys that it knows, those with no
// scored row yet are listed too.
func (m *Monitor) Page(q schemas.KeysQuery, fields schemas.Names, known []string) schemas.KeysPage {
	s := &m.Entities
	if !slices.Equal(fields, s.Fields) { // no row has come since they changed
		s = &entities{Fields: fields}
	}
	found := slices.Clone(s.List)
	for _, key := range known {
		if s.find(key) == nil {
			found = append(found, &entity{Key: key})
		}
	}
	found = slices.DeleteFunc(found, func(e *entity) bool { return len(fields) == 0 || q.Search != "" && !holds(s.spell(e.Key), q.Search) })
	slices.SortFunc(found, func(a, b *entity) int {
		return cmp.Or(cmp.Compare(a.rank(q.Sort), b.rank(q.Sort)), cmp.Compare(a.Key, b.Key))
	})
	if q.Reverse {
		slices.Reverse(found)
	}
	page := found[min(q.Offset, len(found)):]
	page = page[:min(cmp.Or(q.Limit, schemas.DefaultKeysPage), len(page))]
	return schemas.KeysPage{Fields: s.Fields, Total: len(found), Keys: s.scoresOf(page)}
}

func holds(key schemas.Key, text string) bool {
	for _, value := range key {
		if strings.Contains(strings.ToLower(value), strings.ToLower(text)) {
			return true
		}
	}
	return false
}

// rank is lowest for the entities that an order puts first.
func (e *entity) rank(order string) float64 {
	switch {
	case order == schemas.SortByRows:
		return -float64(e.Rows)
	case order == schemas.SortByCoverage && e.Rows > 0:
		return e.Scores.Coverage - 2
	case order == schemas.SortByCRPS:
		return -e.Scores.CRPS
	case order == schemas.SortByDrift && e.Drift != nil:
		return -float64(e.Drift.Row)
	case order == schemas.SortByIncident && e.oldestIncident() != nil:
		return -1 / float64(e.oldestIncident().Alert.Incident+1)
	}
	return 0
}

func (e *entity) oldestIncident() (oldest *open) {
	for o := range e.incidents {
		if oldest == nil || o.Alert.Incident < oldest.Alert.Incident {
			oldest = o
		}
	}
	return oldest
}

func (s *entities) scoresOf(list []*entity) []schemas.KeyScores {
	keys := make([]schemas.KeyScores, len(list))
	for i, e := range list {
		key := s.spell(e.Key)
		keys[i] = schemas.KeyScores{Key: key, Rows: e.Rows, Coverage: e.Scores.Coverage, CRPS: e.Scores.CRPS}
		if e.Row > 0 {
			keys[i].Last = fromMillis(e.Time)
		}
		if e.Drift != nil {
			keys[i].Drift = new(*e.Drift)
			keys[i].Drift.Key = key
		}
		if o := e.oldestIncident(); o != nil {
			keys[i].Incident = new(withKey(o.Alert, key))
		}
	}
	return keys
}

func fromMillis(ms int64) time.Time { return time.UnixMilli(ms).UTC() }
