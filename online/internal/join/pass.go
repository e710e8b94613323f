package join

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/online/internal/window"
	"github.com/ogive-project/ogive/schemas"
)

// pass is the joining of one message.
type pass struct {
	*Join
	Message
	// featured says of each row of the message whether it has a feature.
	featured  []bool
	entries   []entry
	byID      map[uint64]int
	retracted []schemas.Row
}

// entry is an id's row, as far as it is known.
type entry struct {
	Row
	// fields is nil while the entry is just one row of the message.
	fields                schemas.Row
	hasTarget, hasFeature bool
	// waited is the entry's stamp among the waiting rows, if it was there.
	waited *window.Stamp
	// learned is the entry as the window holds it, if that does.
	learned schemas.Row
}

// add takes row i of the message, which has the given number.
func (p *pass) add(i int, number int64) {
	s := p.Screened
	hasTarget := slices.ContainsFunc(s.Y, func(y []float64) bool { return !math.IsNaN(y[i]) })
	p.Shapes.count(hasTarget, p.featured[i])
	e, known := p.entry(Hash(s.IDs[i]), i)
	if known {
		if (e.hasTarget || !hasTarget) && (e.hasFeature || !p.featured[i]) {
			p.Replaced++
		}
		if e.fields == nil {
			e.fields = s.Table.Row(e.Position, nil)
		}
		e.fields = merge(e.fields, s.Table.Row(i, nil))
	}
	if p.featured[i] && !e.hasFeature || !known {
		e.Asked = i
	}
	if e.waited != nil && hasTarget && !e.hasTarget {
		p.Lag += lagRate * (float64(number-e.waited.Number) - p.Lag)
	}
	e.Position, e.Number, e.hasTarget, e.hasFeature = i, number, e.hasTarget || hasTarget, e.hasFeature || p.featured[i]
}

// entry returns the entry of an id, and whether any earlier row has had that id.
func (p *pass) entry(id uint64, position int) (e *entry, known bool) {
	if k, found := p.byID[id]; found {
		return &p.entries[k], true
	}
	p.entries = append(p.entries, entry{Row: Row{Stamp: window.Stamp{ID: id, Time: math.NaN()}, Asked: position}})
	e = &p.entries[len(p.entries)-1]
	if id == 0 {
		return e, false
	}
	p.byID[id] = len(p.entries) - 1
	if row, stamp, found := p.waiting.Get(id); found {
		p.waiting.Remove(id)
		e.fields, e.Notes = splitNotes(row)
		e.waited = &stamp
	} else if row, stamp, found := p.Window.Get(id); found {
		e.fields, e.learned, e.Time = slices.Clone(row), row, stamp.Time
	} else {
		return e, false
	}
	for _, f := range e.fields {
		e.hasTarget, e.hasFeature = e.hasTarget || slices.Contains(p.Spec.Target, f.Name), e.hasFeature || isFeature(p.Spec, f.Name)
	}
	e.Replaces = e.learned != nil && (e.hasFeature || !p.featured[position])
	return e, true
}

// merge fills in or replaces fields of row by those of a later one.
func merge(row, later schemas.Row) schemas.Row {
	at := make(map[string]int, len(row))
	for j, f := range row {
		at[f.Name] = j
	}
	for _, f := range later {
		if j, found := at[f.Name]; found {
			row[j] = f
		} else {
			row = append(row, f)
		}
	}
	return row
}

// finish sends each entry to the result or to the waiting rows.
func (p *pass) finish() Result {
	p.entries = slices.DeleteFunc(p.entries, func(e entry) bool { return e.learned != nil && slices.Equal(e.learned, e.fields) })
	slices.SortFunc(p.entries, func(a, b entry) int { return cmp.Compare(a.Number, b.Number) })
	s, t := p.Screened, p.table()
	if t != s.Table {
		t.KeepApart(p.Spec.Ignore)
		s = batch.Screen(*p.Spec, t)
	}
	bareWaits := p.Shapes.bareRowsWait(p.Spec, p.Live)

	var (
		r              Result
		whole, waiting []int
	)
	for k := range p.entries {
		e := &p.entries[k]
		if e.learned != nil {
			p.Window.Remove(e.ID)
			p.retracted = append(p.retracted, e.learned)
		}
		if _, ok := slices.BinarySearch(s.Usable, k); !ok || bareWaits && !e.hasFeature && e.ID != 0 && e.learned == nil {
			waiting = append(waiting, k)
			continue
		}
		if !e.hasFeature && e.learned == nil {
			p.Shapes.LearnedBare++
		}
		whole, r.Rows = append(whole, k), append(r.Rows, e.Row)
	}
	if r.Screened = s; len(waiting) > 0 {
		r.Screened = s.Take(whole)
		p.wait(s.Table.Take(waiting), waiting)
	}
	if p.Shapes.LearnedBare > 0 && p.Shapes.bareRowsWait(p.Spec, false) {
		p.recallBareRows()
	}
	r.Retracted = p.retracted
	return r
}

// table returns the entries' rows.
func (p *pass) table() *schemas.Table {
	var (
		plain  []int
		merged []schemas.Row
	)
	for _, e := range p.entries {
		if e.fields == nil {
			plain = append(plain, e.Position)
		} else {
			merged = append(merged, e.fields)
		}
	}
	t := p.Screened.Table
	if len(plain) == t.Rows {
		return t
	}
	if t = t.Take(plain); len(merged) == 0 {
		return t
	}
	t.AppendTable(schemas.TableOf(merged...))
	order, nextPlain, nextMerged := make([]int, len(p.entries)), 0, len(plain)
	for k, e := range p.entries {
		next := &nextMerged
		if e.fields == nil {
			next = &nextPlain
		}
		order[k] = *next
		*next++
	}
	return t.Take(order)
}

// wait adds the rows of t, which are the given entries, to those that wait.
func (p *pass) wait(t *schemas.Table, entries []int) {
	var notes [][]float64
	if p.Note != nil {
		notes = p.Note(t)
	}
	stamps := make([]window.Stamp, len(entries))
	for i, k := range entries {
		e := &p.entries[k]
		stamps[i] = window.Stamp{Number: e.Number, Time: p.Arrived, ID: e.ID}
		for n := range notes {
			if e.hasTarget {
				notes[n][i] = math.NaN()
			}
		}
	}
	// The other half brings the id again.
	t.Columns = slices.DeleteFunc(t.Columns, func(c schemas.Column) bool { return slices.Contains(p.Spec.ID, c.Name) })
	for n, values := range notes {
		t.Columns = append(t.Columns, schemas.Column{Name: notePrefix + strconv.Itoa(n), Numbers: values})
	}
	p.waiting.Append(t, stamps, 0)
}

// recallBareRows moves the window's rows that have no feature among those that
// wait. They came before it was known that features come apart from outcomes.
func (p *pass) recallBareRows() {
	p.Shapes.LearnedBare = 0
	for t, stamps := range p.Window.Parts(func(s window.Stamp) bool { return s.ID != 0 }) {
		var bare []int
		for i, featured := range featuredRows(p.Spec, t) {
			if !featured {
				p.Window.Remove(stamps[i].ID)
				bare, p.retracted, stamps[i].Time = append(bare, i), append(p.retracted, t.Row(i, nil)), p.Arrived
			}
		}
		p.waiting.Append(t.Take(bare), schemas.Take(stamps, bare), 0)
	}
}

// notePrefix starts the name of a note among a waiting row's fields. It is not
// UTF-8, so no field of a user's has it.
const notePrefix = "\xffnote"

// IsNote reports whether a field of a waiting row is one of its notes.
func IsNote(name string) bool { return strings.HasPrefix(name, notePrefix) }

// splitNotes returns a waiting row's own fields, and its notes, with NaN for
// those that it lacks.
func splitNotes(row schemas.Row) (fields schemas.Row, notes []float64) {
	fields = schemas.Row{}
	for _, f := range row {
		number, found := strings.CutPrefix(f.Name, notePrefix)
		if !found {
			fields = append(fields, f)
		} else if n, err := strconv.ParseUint(number, 10, 8); err == nil {
			for len(notes) <= int(n) {
				notes = append(notes, math.NaN())
			}
			notes[n] = f.Value.Number
		}
	}
	return fields, notes
}
