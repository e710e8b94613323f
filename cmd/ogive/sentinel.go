package main

import (
	"math"
	"regexp"
	"slices"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/cmd/internal/render"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/schemas/datafile"
)

// sentinelSpelling matches the numbers that people and instruments write for "no value":
// nines, round numbers, −1, and the ends of the integer types.
var sentinelSpelling = regexp.MustCompile(`^(-?(9{2,}[89]?(\.9+)?|[1-9]00+|8{3,}|3276[678]|65535|214748364[78])|-1|-9)$`)

// sentinelOthers is how many other distinct values a column needs, so that it holds a
// measurement and not a few codes.
const sentinelOthers = 10

// noteSentinels points out the values of targets and features that probably mean "no value".
func noteSentinels(r *datafile.Reader, spec schemas.Spec, t *schemas.Table) {
	for _, c := range batch.Screen(spec, t).Table.Columns {
		if !slices.Contains(spec.Target, c.Name) && (!spec.Offers(c.Name) || spec.Categorical.Covers(c.Name)) {
			continue
		}
		if v, rows := sentinel(&c); rows > 0 {
			status.Notef("%s: %q is %v in %s, far from its other values; if that means no value, say --missing=%[3]v", r.Name(), c.Name, v, render.Count(rows, "row"))
		}
	}
}

// sentinel looks for a repeated value with a sentinel's spelling at either end of a
// column. It must be the only negative one, or lie further from the others than they span.
func sentinel(c *schemas.Column) (v schemas.Value, rows int) {
	least, most := math.Inf(1), math.Inf(-1)
	for _, x := range c.Numbers {
		if !math.IsNaN(x) {
			least, most = min(least, x), max(most, x)
		}
	}
	for _, end := range []float64{least, most} {
		if v = schemas.NumberValue(end); !sentinelSpelling.MatchString(v.String()) {
			continue
		}
		others := slices.DeleteFunc(slices.Clone(c.Numbers), func(x float64) bool { return x == end })
		rows = len(c.Numbers) - len(others)
		others = slices.DeleteFunc(others, math.IsNaN)
		slices.Sort(others)
		if others = slices.Compact(others); rows < 2 || len(others) < sentinelOthers {
			continue
		}
		lo, hi := others[0], others[len(others)-1]
		if max(lo-end, end-hi) > hi-lo || end < -1 && lo >= 0 {
			return v, rows
		}
	}
	return v, 0
}
