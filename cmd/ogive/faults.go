package main

import (
	"fmt"
	"slices"
	"time"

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

// answerNotes sums up the values of a file that a model could not take at face value.
type answerNotes struct{ unreadable, unseen, outside faults }

// add counts those of a chunk: in features, and in targets and times that are there.
func (n *answerNotes) add(model *batch.Model, chunk *datafile.Chunk) {
	spec, t := model.Spec(), model.Bind(chunk.Table)
	for _, fault := range t.Faults {
		n.unreadable.add([]batch.Rejection{{Row: fault.Row, Cause: fault.Cause}}, chunk.Lines)
	}
	n.unreadable.add(model.Unreadable(t), chunk.Lines)
	for _, name := range spec.Target {
		n.unreadable.add(unreadableIn(t, name, "a number", func(_ int, v schemas.Value) bool { return v.Kind == schemas.Number }), chunk.Lines)
	}
	if times := model.Times(t, time.Time{}); times != nil {
		n.unreadable.add(unreadableIn(t, spec.TimeFields()[0], "a time", func(i int, _ schemas.Value) bool { return !times[i].IsZero() }), chunk.Lines)
	}
	n.addUnfamiliar(model, chunk)
}

// addFeatures counts only those in features, for a caller that reports rejected rows itself.
func (n *answerNotes) addFeatures(model *batch.Model, chunk *datafile.Chunk) {
	n.unreadable.add(model.Unreadable(chunk.Table), chunk.Lines)
	n.addUnfamiliar(model, chunk)
}

func (n *answerNotes) addUnfamiliar(model *batch.Model, chunk *datafile.Chunk) {
	unseen, outside := model.Unfamiliar(chunk.Table)
	n.unseen.add(unseen, chunk.Lines)
	n.outside.add(outside, chunk.Lines)
}

func unreadableIn(t *schemas.Table, name, wanted string, readable func(i int, v schemas.Value) bool) (found []batch.Rejection) {
	if c := t.Column(name); c != nil {
		for i, v := range c.All() {
			if !readable(i, v) {
				found = append(found, batch.Rejection{Row: i, Field: name, Cause: v.WhyNot(wanted)})
			}
		}
	}
	return found
}

// print tells the user.
func (n *answerNotes) print(r *datafile.Reader) {
	n.unreadable.note(r, usedMissing)
	for _, field := range n.unseen {
		status.Notef("%s: %q has an unseen level in %s; %s: %s", r.Name(), field.Field, render.Count(field.Rows, "row"), field.place(r), field.Cause)
	}
	for _, field := range n.outside {
		status.Notef("%s: %q is outside its fitted range in %s; %s: %s", r.Name(), field.Field, render.Count(field.Rows, "row"), field.place(r), field.Cause)
	}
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
		if field.Field == "" {
			status.Notef("%s: %s %s that cannot be read; %s: %s", r.Name(), outcome, render.Count(field.Rows, "row"), field.place(r), field.Cause)
			continue
		}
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
