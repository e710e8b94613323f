package batch

import (
	"slices"
	"sync"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

// Observe takes the rows of t into s, which must suit the model, one after
// another. It visits the uncorrected prediction that each had just before, so
// rows of one time never see each other. visit must not add or remove rows of s.
//
// With many entities it reads the histories for the next rows on a second core,
// which changes no result.
func (m *Model) Observe(s *State, t *schemas.Table, now time.Time, visit func(i int, p *Prediction)) {
	e, next := m.borrow(), (*Evaluator)(nil)
	var encoding sync.WaitGroup
	defer func() {
		encoding.Wait() // visit may have panicked
		if m.evaluators.Put(e); next != nil {
			m.evaluators.Put(next)
		}
	}()
	// e holds the block that starts at the row waiting, and has yet to be visited.
	waiting := 0
	visitRow := func(i int, p *Prediction) { visit(waiting+i, p) }
	e.block.clear()
	e.eachBlock(t, now, func(first int, rows *rows) {
		// The one writer needs no lock to read.
		v, encoded := m.read(s), false
		v.close()
		if first > 0 && m.history != nil && len(s.entities) >= blockRows {
			if next == nil {
				next = m.borrow()
			}
			encoding.Go(func() { encoded = next.encodeApart(rows, s) })
		}
		e.eachEncoded(false, visitRow)
		encoding.Wait()
		if waiting = first; !encoded {
			e.encodeTable(rows, &v, 1, s)
			return
		}
		e, next = next, e
		for i := range rows.table.Rows {
			rows.addTo(s, i)
		}
	})
	e.eachEncoded(false, visitRow)
}

// encodeApart makes the block that of some rows, and leaves s as it is. It reports
// false if taking in one of them could change what another sees: if two share an
// entity, or if one is of a new entity, for which another may be evicted.
func (e *Evaluator) encodeApart(r *rows, s *State) (encoded bool) {
	defer func() { _ = recover() }() // the caller then encodes the rows, and panics on its own goroutine
	v := e.model.read(s)
	defer v.close()
	places := make([]int, len(r.keys))
	for i, key := range r.keys {
		of := s.entities[key]
		if of == nil {
			return false
		}
		places[i] = of.place
	}
	if slices.Sort(places); len(slices.Compact(places)) < len(r.keys) {
		return false
	}
	e.encodeTable(r, &v, 1, nil)
	return true
}
