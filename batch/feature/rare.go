package feature

import (
	"slices"

	"github.com/ogive-project/ogive/schemas"
)

// A [Matrix] has a cell for every row and field, so thousands of rare fields
// would make it far larger than the rows that it comes from.
const (
	// cellsPerValue is how many cells the matrix may have for each value that is
	// present. A field that one row in this many has thus always finds room.
	cellsPerValue = 8
	// freeCells is the size, 8 MB, up to which any matrix is kept whole.
	freeCells = 2 << 20
)

// dropRarest returns the fields for which there is room, and passes the others to
// skip. present counts each field's values. The targets play no part in the choice,
// since that would flatter the held-out scores. A named field always stays.
func dropRarest(fields []Field, present []int, rows int, named schemas.Names, skip func(name, reason string)) []Field {
	order := make([]int, len(fields))
	for j := range order {
		order[j] = j
	}
	slices.SortStableFunc(order, func(a, b int) int { return present[b] - present[a] })
	dropped := make(map[string]bool)
	kept, values := 0, 0
	for _, j := range order {
		room := kept < schemas.MaxFields && (kept+1)*rows <= freeCells+cellsPerValue*(values+present[j])
		if name := fields[j].Name; room || slices.Contains(named, name) {
			kept, values = kept+1, values+present[j]
		} else {
			dropped[name] = true
			skip(name, reasonRare)
		}
	}
	return slices.DeleteFunc(fields, func(f Field) bool { return dropped[f.Name] })
}
