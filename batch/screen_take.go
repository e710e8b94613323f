package batch

import "github.com/ogive-project/ogive/schemas"

// Take returns a copy of the given rows, which must be usable, in the given order.
func (s *Screened) Take(rows []int) *Screened {
	taken := &Screened{
		Table: s.Table.Take(rows), Usable: make([]int, len(rows)), Times: schemas.Take(s.Times, rows),
		Weights: schemas.Take(s.Weights, rows), Counts: schemas.Take(s.Counts, rows), IDs: schemas.Take(s.IDs, rows),
	}
	for i := range taken.Usable {
		taken.Usable[i] = i
	}
	for _, y := range s.Y {
		taken.Y = append(taken.Y, schemas.Take(y, rows))
	}
	return taken
}
