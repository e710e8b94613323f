package batch

import (
	"fmt"
	"slices"

	"github.com/ogive-project/ogive/schemas"
)

// maxListedFields bounds each list of fields in a reply.
const maxListedFields = 100

// noteFields adds to the reply the fields of a row that the model does not know,
// whose level it has not seen, or that lie outside their fitted range.
func (m *Model) noteFields(reply *schemas.Reply, row schemas.Row) {
	add := func(list *[]string, name string) {
		if len(*list) < maxListedFields && !slices.Contains(*list, name) {
			*list = append(*list, name)
		}
	}
	for _, f := range m.BindRow(row) {
		switch j := m.features.Index(f.Name); {
		case j >= 0 && m.features.Fields[j].IsUnseen(f.Value):
			add(&reply.Unseen, f.Name)
		case j >= 0 && m.features.Fields[j].IsOutside(f.Value):
			add(&reply.Outside, f.Name)
		case j < 0 && !m.spells(f.Name) && !m.spec.Ignores(f.Name) && !slices.Contains(m.spec.Named(), f.Name):
			add(&reply.Ignored, f.Name)
		}
	}
}

// Unfamiliar lists, field by field, the values of t that are levels which the model
// has not seen, and those that lie outside their feature's fitted range.
func (m *Model) Unfamiliar(t *schemas.Table) (unseenLevels, outsideRange []Rejection) {
	t = m.Bind(t)
	for k := range t.Columns {
		c := &t.Columns[k]
		j := m.features.Index(c.Name)
		if j < 0 {
			continue
		}
		f := &m.features.Fields[j]
		for i, v := range c.All() {
			if f.IsUnseen(v) {
				unseenLevels = append(unseenLevels, Rejection{i, c.Name, fmt.Sprintf("the model does not know the category %.40q", v)})
			} else if f.IsOutside(v) {
				outsideRange = append(outsideRange, Rejection{i, c.Name, fmt.Sprintf("%v is not between %v and %v", v, f.Min, f.Max)})
			}
		}
	}
	return unseenLevels, outsideRange
}

// Unreadable lists, field by field, the values of t that the model takes as missing
// because it cannot read them: a word where a number belongs, or a list.
func (m *Model) Unreadable(t *schemas.Table) []Rejection { return Unreadable(m.spec, m.Bind(t), m) }

// Unreadable is [Model.Unreadable] for a bound table, and a model that is nil if
// there is none yet. It leaves out the fields that the spec does not offer as features.
func Unreadable(spec schemas.Spec, t *schemas.Table, m *Model) (found []Rejection) {
	for j := range t.Columns {
		c := &t.Columns[j]
		if c.Codes == nil || !spec.Offers(c.Name) {
			continue
		}
		numeric := m != nil && m.features.IsNumber(c.Name) && !spec.Categorical.Covers(c.Name)
		for i, v := range c.All() {
			if v.Kind == schemas.Invalid || v.Kind == schemas.Text && numeric {
				found = append(found, Rejection{i, c.Name, v.WhyNot("a number")})
			}
		}
	}
	return found
}
