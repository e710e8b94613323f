package online

import "slices"

// MaxSources is how many import sources a model remembers. Past it, the one
// that has been silent longest is forgotten.
const MaxSources = 10_000

// maxSpans bounds the separate runs of rows that are remembered of one source.
// Past it, one is forgotten, so its rows would count again if they came again.
const maxSpans = 1000

// source is what has been read of an imported file.
type source struct {
	ID string `json:"id"`
	// Spans holds the runs of rows, in order and with gaps between them.
	Spans []span `json:"spans"`
}

// span is the rows from From up to To.
type span struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

// sources is ordered by last use.
type sources []source

// advance records rows of a source from offset on, and returns the positions
// among them of those that are new.
func (s *sources) advance(id string, offset int64, rows int) (fresh []int) {
	current := source{ID: id}
	for i, known := range slices.Backward(*s) {
		if known.ID == id {
			current, *s = known, slices.Delete(*s, i, i+1)
			break
		}
	}
	fresh = current.add(span{offset, offset + int64(rows)})
	*s = append((*s)[max(len(*s)+1-MaxSources, 0):], current)
	return fresh
}

func (s *source) add(added span) (fresh []int) {
	fresh = make([]int, 0, added.To-added.From)
	next, merged := added.From, added
	take := func(to int64) {
		for ; next < min(to, added.To); next++ {
			fresh = append(fresh, int(next-added.From))
		}
	}
	var before, after []span
	for _, known := range s.Spans {
		switch {
		case known.To < added.From:
			before = append(before, known)
		case known.From > added.To:
			after = append(after, known)
		default:
			take(known.From)
			next, merged = max(next, known.To), span{min(merged.From, known.From), max(merged.To, known.To)}
		}
	}
	take(added.To)
	if s.Spans = slices.Concat(before, []span{merged}, after); len(s.Spans) > maxSpans {
		s.Spans = slices.Delete(s.Spans, 1, 2)
	}
	return fresh
}

// Sources returns, for each import source, the offset of the first row that is
// missing after those that it began with.
func (l *Loop) Sources() map[string]int64 {
	next := make(map[string]int64, len(l.sources))
	for _, s := range l.sources {
		next[s.ID] = s.Spans[0].To
	}
	return next
}
