package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/cmd/internal/render"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/schemas/datafile"
)

// usedMissing is what becomes of a row with a feature that cannot be used.
const usedMissing = "used a missing value in"

// faults sums up the unusable values of a file, field by field.
type faults []fieldFaults

type fieldFaults struct {
	Field string `json:"field"`
	Rows  int    `json:"rows"`
	// Line and Cause are those of the first.
	Line  int    `json:"line"`
	Cause string `json:"cause"`
}

// add counts rejections, whose rows start on the given lines.
func (f *faults) add(rejections []batch.Rejection, lines []int) {
	for _, rejection := range rejections {
		i := slices.IndexFunc(*f, func(known fieldFaults) bool { return known.Field == rejection.Field })
		if i < 0 {
			i, *f = len(*f), append(*f, fieldFaults{Field: rejection.Field, Line: lines[rejection.Row], Cause: rejection.Cause})
		}
		(*f)[i].Rows++
	}
}

// takenAsMissing lists the features of t that are there and that the model cannot use:
// those that it cannot read, and categories that it does not know.
func takenAsMissing(model *batch.Model, t *schemas.Table) []batch.Rejection {
	found := model.Unreadable(t)
	for j := range model.Features().Fields {
		field := &model.Features().Fields[j]
		c := t.Find(field.Name)
		if c == nil || len(field.Levels) == 0 || field.Calendar != "" {
			continue
		}
		cause := ""
		for i := range t.Rows {
			v := c.Value(i)
			if x, ok := field.Encode(v); ok && v.Kind != schemas.Missing && math.IsNaN(float64(x)) {
				if cause == "" { // only the first is shown
					cause = fmt.Sprintf("the model does not know the category %.40q", v)
				}
				found = append(found, batch.Rejection{Row: i, Field: c.Name, Cause: cause})
			}
		}
	}
	return found
}

func (f faults) rows() (n int) {
	for _, field := range f {
		n += field.Rows
	}
	return n
}

// note tells the user. outcome says what became of the rows, such as "left out".
func (f faults) note(r *datafile.Reader, outcome string) {
	for _, field := range f {
		status.Notef("%s: %s %s for an unusable %q; %s: %s",
			r.Name(), outcome, render.Count(field.Rows, "row"), field.Field, field.place(r), field.Cause)
	}
}

func (f fieldFaults) place(r *datafile.Reader) string {
	if f.Rows == 1 {
		return r.Locate(f.Line)
	}
	return "the first on " + r.Locate(f.Line)
}

// noRows is the error for a file in which no row could be used.
func (f faults) noRows(r *datafile.Reader) error {
	if len(f) == 0 {
		return fmt.Errorf("%s has no rows below its header", r.Name())
	}
	return fmt.Errorf("%s has no usable row; %s, column %q: %s", r.Name(), r.Locate(f[0].Line), f[0].Field, f[0].Cause)
}
