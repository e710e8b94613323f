// Package bykey holds a value for each entity, in bounded memory.
package bykey

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/ogive-project/ogive/internal/evict"
)

// Map holds a value for each of up to schemas.MaxKeys keys. The zero Map is
// empty. Its stored form is the same whenever its contents are.
type Map[T any] struct {
	entries map[string]*entry[T]
}

type entry[T any] struct {
	Key string `json:"key"`
	// Row is the number of the last row that used the entry.
	Row   int64 `json:"row"`
	Value T     `json:"value"`
}

// Len is the number of keys.
func (m *Map[T]) Len() int { return len(m.entries) }

// Get returns the key's value, or nil.
func (m *Map[T]) Get(key string) *T {
	if e := m.entries[key]; e != nil {
		return &e.Value
	}
	return nil
}

// Use returns the key's value, which is zero if the key is new, and notes that
// the given row used it.
func (m *Map[T]) Use(key string, row int64) *T {
	e := m.entries[key]
	if e == nil {
		if m.entries == nil {
			m.entries = make(map[string]*entry[T])
		}
		e = &entry[T]{Key: key}
		m.entries[key] = e
	}
	e.Row = max(e.Row, row)
	return &e.Value
}

// Row is the last row that used the key, or 0.
func (m *Map[T]) Row(key string) int64 {
	if e := m.entries[key]; e != nil {
		return e.Row
	}
	return 0
}

// Trim forgets the keys that were used longest ago, if there are too many, and
// returns them.
func (m *Map[T]) Trim() (evicted []string) {
	evicted = evict.Idlest(m.entries, 0, func(e *entry[T]) int64 { return e.Row })
	m.Delete(evicted)
	return evicted
}

// Delete forgets keys.
func (m *Map[T]) Delete(keys []string) {
	for _, key := range keys {
		delete(m.entries, key)
	}
}

// All yields every key and its value, the one used longest ago first.
func (m *Map[T]) All() iter.Seq2[string, *T] {
	return func(yield func(string, *T) bool) {
		for _, e := range m.sorted() {
			if !yield(e.Key, &e.Value) {
				return
			}
		}
	}
}

func (m *Map[T]) sorted() []*entry[T] {
	return slices.SortedFunc(maps.Values(m.entries), func(a, b *entry[T]) int {
		if a.Row != b.Row {
			return cmp.Compare(a.Row, b.Row)
		}
		return cmp.Compare(a.Key, b.Key)
	})
}

// EncodeMsgpack implements [msgpack.CustomEncoder].
func (m Map[T]) EncodeMsgpack(e *msgpack.Encoder) error { return e.Encode(m.sorted()) }

// DecodeMsgpack implements [msgpack.CustomDecoder].
func (m *Map[T]) DecodeMsgpack(d *msgpack.Decoder) error {
	var entries []entry[T]
	err := d.Decode(&entries)
	*m = Map[T]{}
	for _, e := range entries {
		*m.Use(e.Key, e.Row) = e.Value
	}
	return err
}
