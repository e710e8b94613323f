package console

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ogive-project/ogive/schemas"
)

// sliderSteps is about how many steps a slider has.
const sliderSteps = 40

// fewControls can all be seen at once, so they keep their places from version
// to version. Of more, those that matter most come first.
const fewControls = 12

// unset is the Typical of a control that starts with no value.
const unset = -1

// Control is one thing that a reader can set: a feature, the time, or a part of the time.
type Control struct {
	Name string `json:"name"`
	// Kind is "number", "category", "time", "hour", "weekday" or "week".
	Kind string `json:"kind"`
	// Stops are the values on offer, as a query would spell them. Typical is
	// the index of the one to start from, or −1 to start unset.
	Stops   []string `json:"stops"`
	Typical int      `json:"typical"`
	// Partial says that a category has levels that are not among Stops. Key says
	// that it names an entity, so that the model may know levels that its fit did not.
	Partial bool `json:"partial,omitempty"`
	Key     bool `json:"key,omitempty"`
	// Importance ranks the controls by how much they move the answer.
	Importance float64 `json:"importance"`
}

func controlsOf(d *schemas.Description) []Control {
	controls := []Control{}
	var key []string
	if d.Key != nil {
		// Without history, a field of the key that is a feature is like any other.
		key = slices.DeleteFunc(slices.Clone(d.Key.Fields), func(name string) bool { return d.History == nil && slices.Contains(d.Features, name) })
	}
	for _, name := range key {
		c := Control{Name: name, Kind: schemas.FieldCategory, Stops: []string{}, Typical: unset, Partial: true}
		if j := slices.Index(d.Features, name); j >= 0 && d.Fields[j].Levels != nil {
			c = menu(d.Fields[j])
		}
		c.Key = true
		controls = append(controls, c)
	}
	for _, f := range d.Fields {
		switch {
		case f.Calendar || slices.Contains(key, f.Name):
		case f.Range != nil:
			controls = append(controls, slider(f.Name, *f.Range))
		case len(f.Levels) > 0:
			controls = append(controls, menu(f))
		}
	}
	controls = append(controls, calendarControls(d)...)
	shares := importances(d)
	for k := range controls {
		controls[k].Importance = shares[controls[k].Name]
	}
	if len(controls) > fewControls {
		slices.SortStableFunc(controls[len(key):], byImportance)
	}
	return controls
}

func byImportance(a, b Control) int { return cmp.Compare(b.Importance, a.Importance) }

// importances adds up, by control, the shares that features have in every
// target's density and in every copula's index.
func importances(d *schemas.Description) map[string]float64 {
	shares := make(map[string]float64)
	addDensity := func(features []schemas.FeatureImportance) {
		for _, f := range features {
			shares[controlName(d, f.Feature)] += f.Location + f.Spread + f.Shape
		}
	}
	addIndex := func(c *schemas.CopulaDescription) {
		for _, l := range c.StandardBeta {
			shares[controlName(d, l.Feature)] += l.Beta * l.Beta
		}
	}
	if d.Density != nil {
		addDensity(d.Density.Importance)
	}
	for _, margin := range d.Margins {
		addDensity(margin.Importance)
	}
	if d.Copula != nil {
		addIndex(d.Copula)
	}
	if d.Vine != nil {
		for k := range d.Vine.Edges {
			addIndex(&d.Vine.Edges[k].Copula)
		}
	}
	return shares
}

// controlName names the control that moves a feature, or an entry of β such as "town=York".
func controlName(d *schemas.Description, feature string) string {
	if !slices.Contains(d.Features, feature) {
		feature, _, _ = strings.Cut(strings.TrimSuffix(feature, " is missing"), "=")
	}
	if j := slices.Index(d.Features, feature); j >= 0 && d.Fields[j].Calendar {
		return d.Spec.Time + "." + calendarKind(feature)
	}
	return feature
}

func menu(f schemas.FieldDescription) Control {
	return Control{Name: f.Name, Kind: schemas.FieldCategory, Stops: slices.Clone(f.Levels), Partial: f.LevelCount > len(f.Levels)}
}

// thinned returns the control with at most n stops: a category's commonest, or
// else some at even spaces. The typical one stays.
func (c Control) thinned(n int) Control {
	if len(c.Stops) <= n {
		return c
	}
	kept := make([]int, n)
	for i := range kept {
		if kept[i] = i; c.Kind != schemas.FieldCategory {
			kept[i] = i * (len(c.Stops) - 1) / (n - 1)
		}
	}
	if at, found := slices.BinarySearch(kept, c.Typical); c.Typical != unset {
		if !found {
			at = min(at, n-2) // the last one spans the range
			kept[at] = c.Typical
			slices.Sort(kept)
		}
		c.Typical = slices.Index(kept, c.Typical)
	}
	all := c.Stops
	c.Stops = nil
	for _, stop := range kept {
		c.Stops = append(c.Stops, all[stop])
	}
	return c
}

// slider stops at round numbers across a range, and at its median.
func slider(name string, r schemas.FieldRange) Control {
	step := roundStep(r.Hi/sliderSteps - r.Lo/sliderSteps)
	if r.Whole {
		step = max(step, 1)
	}
	median := r.Median
	var values []float64
	if step > 0 {
		first, last := math.Ceil(r.Lo/step), math.Floor(r.Hi/step)
		for k := 0.0; k <= last-first; k++ {
			values = append(values, roundTo((first+k)*step, step))
		}
		median = roundTo(median, step/100)
	}
	values = append(values, median)
	slices.Sort(values)
	values = slices.Compact(values)
	c := Control{Name: name, Kind: schemas.FieldNumber, Typical: slices.Index(values, median)}
	for _, x := range values {
		c.Stops = append(c.Stops, schemas.NumberValue(x).String())
	}
	return c
}

// roundStep returns 1, 2 or 5 times a power of ten, whichever is nearest x.
func roundStep(x float64) float64 {
	if x <= 0 {
		return 0
	}
	power := math.Pow(10, math.Floor(math.Log10(x)))
	for _, m := range [...]struct{ below, factor float64 }{{1.4, 1}, {3.2, 2}, {7, 5}} {
		if x < m.below*power {
			return m.factor * power
		}
	}
	return 10 * power
}

// roundTo drops the decimal digits of x that lie below the leading one of unit.
func roundTo(x, unit float64) float64 {
	if x == 0 || !(unit > 0) {
		return x + 0 // never −0
	}
	digits := math.Floor(math.Log10(math.Abs(x))) - math.Floor(math.Log10(unit)+1e-9)
	if digits < 0 {
		return 0
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', int(min(digits, 16)), 64), 64) // it reads what it wrote
	return schemas.Finite(rounded)
}
