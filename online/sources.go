package online

import "slices"

// MaxSources is how many import sources a model remembers. Past it, the one
// that has been silent longest is forgotten.
const MaxSources = 10_000

// source is how far an imported file has been read.
type source struct {
	ID   string
	Next int64
}

// sources is ordered by last use.
type sources []source

// advance records rows of a source from offset on, and returns how many of
// them, at the start, have been seen before.
func (s *sources) advance(id string, offset int64, rows int) (seen int) {
	next := offset
	for i, known := range slices.Backward(*s) {
		if known.ID == id {
			next = known.Next
			*s = slices.Delete(*s, i, i+1)
			break
		}
	}
	*s = append((*s)[max(len(*s)+1-MaxSources, 0):], source{id, max(next, offset+int64(rows))})
	return int(min(max(next-offset, 0), int64(rows)))
}

// Sources returns, for each import source, the offset of its next new row.
func (l *Loop) Sources() map[string]int64 {
	next := make(map[string]int64, len(l.s.Sources))
	for _, s := range l.s.Sources {
		next[s.ID] = s.Next
	}
	return next
}
