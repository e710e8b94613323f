package batch

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

// maxMagnitude bounds a target, weight or count, so that sums of squares stay finite.
const maxMagnitude = 1e100

// Rejection says why a row's field could not be used.
type Rejection struct {
	Row   int    // from 0, in the table that was screened
	Field string // empty if the row as a whole could not be read
	Cause string
}

// Screened is a table bound to a spec. Its slices go by row of the table, and
// may share the table's memory.
type Screened struct {
	// Table has the same rows, with the spec's spelling of its names, without the
	// values that the spec calls missing, and without the ignored fields.
	Table *schemas.Table

	// Each row is in one of four lists. Usable rows are those that a model can
	// learn from: they have a target, and any time, weight and count.
	Usable []int
	// Partial rows have an id, and lack something that a later row may bring.
	Partial []int
	// Skipped rows fail a condition of [schemas.Spec.Where].
	Skipped []int
	// Rejected gives the first fault of each other row.
	Rejected []Rejection

	// Y holds each target, and is NaN where that is not a number. With several
	// targets, a usable row may lack all but one.
	Y [][]float64
	// Times, Weights, Counts and IDs are nil unless the spec names their fields.
	// A row that lacks one has the zero time, NaN or "".
	Times           []time.Time
	Weights, Counts []float64
	IDs             []string
}

// At returns the targets of row i.
func (s *Screened) At(i int) []float64 {
	y := make([]float64, len(s.Y))
	for k, target := range s.Y {
		y[k] = target[i]
	}
	return y
}

// Weight returns the relative weight of row i. It is 0 if the row's count is.
func (s *Screened) Weight(i int) float64 {
	switch {
	case s.Count(i) == 0:
		return 0
	case s.Weights == nil:
		return 1
	}
	return s.Weights[i]
}

// Count returns how many observations row i stands for.
func (s *Screened) Count(i int) float64 {
	if s.Counts == nil {
		return 1
	}
	return s.Counts[i]
}

// Screen binds t to the spec, and sorts its rows by what can be done with them. A
// feature never costs a row its place. known may add names that are known to be
// fields of their own, such as [Model.Names]. Screening [Screened.Table] again
// gives the same result.
func Screen(spec schemas.Spec, t *schemas.Table, known ...string) *Screened {
	return screen(spec, bind(spec, t, known), time.Time{})
}

// Screen finds the rows of t that can be scored. A table may lack every field but
// the targets: without the weight or count its rows are equal, without the time it
// means now, and without the field of a condition it passes that.
func (m *Model) Screen(t *schemas.Table) *Screened {
	spec, t := m.spec, m.Bind(t)
	for _, field := range []*string{&spec.Weight, &spec.Count} {
		if t.Column(*field) == nil {
			*field = ""
		}
	}
	if fields := spec.TimeFields(); len(fields) > 0 && t.Column(fields[0]) == nil {
		spec.Time = ""
	}
	spec.Where = slices.DeleteFunc(slices.Clone(spec.Where), func(condition string) bool {
		return t.Column(schemas.Spec{Where: schemas.Texts{condition}}.Conditions()[0].Field) == nil
	})
	return screen(spec, t, m.latest())
}

// fieldCheck gives the cause for which a field of a bound table rejects row i, or "".
type fieldCheck struct {
	*schemas.Column
	cause func(i int) string
}

// screening is what decides about the rows of one table.
type screening struct {
	*Screened
	targets, others []fieldCheck
	conditions      []schemas.Condition
	tested          []*schemas.Column // by condition
}

func screen(spec schemas.Spec, t *schemas.Table, near time.Time) *Screened {
	s := screening{Screened: &Screened{Table: t, Usable: make([]int, 0, t.Rows)}, conditions: spec.Conditions()}
	support := schemas.Everything
	if spec.Support != nil {
		support = *spec.Support
	}
	for _, name := range spec.Target {
		c := findOrBlank(t, name)
		s.Y, s.targets = append(s.Y, c.Numbers), append(s.targets, checkWithin(c, support, "outside the support"))
	}
	if spec.Time != "" {
		s.Times = eventTimes(spec, t, near, time.Time{})
		s.others = checkTimes(spec, t, s.Times)
	}
	amounts := func(name string) []float64 {
		if name == "" {
			return nil
		}
		c := findOrBlank(t, name)
		s.others = append(s.others, checkWithin(c, schemas.Interval{Hi: math.Inf(1)}, "negative"))
		return c.Numbers
	}
	s.Weights, s.Counts, s.IDs = amounts(spec.Weight), amounts(spec.Count), rowIDs(spec, t, s.Times)
	for _, condition := range s.conditions {
		s.tested = append(s.tested, findOrBlank(t, condition.Field))
	}
	faults := t.Faults
	for i := range t.Rows {
		if len(faults) > 0 && faults[0].Row == i {
			s.Rejected, faults = append(s.Rejected, Rejection{i, "", faults[0].Cause}), faults[1:]
		} else {
			s.sort(i)
		}
	}
	return s.Screened
}

// sort puts row i in its list.
func (s *screening) sort(i int) {
	var fault, lack Rejection
	examine := func(checks []fieldCheck) (lacking int) {
		for _, check := range checks {
			switch cause := check.cause(i); {
			case cause == "":
			case check.Value(i).Kind == schemas.Missing:
				if lacking++; lack.Cause == "" {
					lack = Rejection{i, check.Name, cause}
				}
			case fault.Cause == "":
				fault = Rejection{i, check.Name, cause}
			}
		}
		return lacking
	}
	if examine(s.targets) < len(s.targets) {
		lack = Rejection{}
	}
	examine(s.others)
	identified := s.IDs != nil && s.IDs[i] != ""
	switch {
	case !s.passes(i, identified):
		s.Skipped = append(s.Skipped, i)
	case fault.Cause != "":
		s.Rejected = append(s.Rejected, fault)
	case lack.Cause == "":
		s.Usable = append(s.Usable, i)
	case identified:
		s.Partial = append(s.Partial, i)
	default:
		s.Rejected = append(s.Rejected, lack)
	}
}

// passes reports whether row i meets the conditions. A row with an id may lack a
// condition's field, as an outcome from another system does.
func (s *screening) passes(i int, identified bool) bool {
	for k, condition := range s.conditions {
		v := s.tested[k].Value(i)
		if !slices.Contains(condition.Labels, v.String()) && (v.Kind != schemas.Missing || !identified) {
			return false
		}
	}
	return true
}

func checkWithin(c *schemas.Column, allowed schemas.Interval, otherwise string) fieldCheck {
	return fieldCheck{c, func(i int) string {
		switch x := c.Numbers[i]; {
		case math.IsNaN(x):
			return c.Value(i).WhyNot("a number")
		case x < allowed.Lo || x > allowed.Hi:
			return fmt.Sprintf("%v is %s", x, otherwise)
		case math.Abs(x) > maxMagnitude:
			return fmt.Sprintf("%v is larger than the limit of %v", x, maxMagnitude)
		}
		return ""
	}}
}

// findOrBlank returns a bound table's column, dense, or one of missing values.
func findOrBlank(t *schemas.Table, name string) *schemas.Column {
	c := t.Column(name)
	if c == nil {
		c = &schemas.Column{Name: name, Sparse: true}
	}
	return c.Dense(t.Rows)
}
