package forecast

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/internal/history"
	"github.com/ogive-project/ogive/batch/internal/history/anchor"
)

// Prefix begins the name of every column that describes the history.
const Prefix = "history."

// comovementRates are the rates, a step, at which the targets' running
// correlations forget: RiskMetrics' for daily returns, and a quarter of that.
var comovementRates = [...]float64{0.06, 0.015}

// Columns describes what the estimator reads: the features, and then the
// columns that describe the history.
type Columns struct {
	// Names and Levels have an entry for each column, as in a feature.Matrix.
	Names  []string
	Levels []int
	// The rest is set with several targets. Margins lists the columns that each
	// target's margin reads, and Tau those along which dependence may vary.
	Margins [][]int
	Tau     []int
	// Comovement has, at each rate, the running correlation of every two
	// targets, in the order (0,1), (0,2), (1,2), (0,3) and so on.
	Comovement [][]int

	// hidden lists the columns that are always missing.
	hidden []int
}

// Columns describes the rows that an [Encoder] fills. It is read-only.
func (m *Model) Columns() *Columns { return &m.columns }

// layOut names the columns, in the order in which [Encoder.Encode] fills them.
func (m *Model) layOut() Columns {
	c := Columns{Names: m.features.Names(), Levels: m.features.Levels()}
	add := func(format string, args ...any) int {
		c.Names, c.Levels = append(c.Names, Prefix+fmt.Sprintf(format, args...)), append(c.Levels, 0)
		return len(c.Names) - 1
	}
	for j := range m.features.Fields {
		if m.hides(&m.features.Fields[j]) {
			c.hidden = append(c.hidden, j)
		}
	}
	addOwn := func(k int, prefix, name string) int {
		j := add("%s%s", prefix, name)
		if m.memoryless(k) && !anchor.Outlasts(name) && name != "anchor" && name != "scale" {
			c.hidden = append(c.hidden, j)
		}
		return j
	}
	add("steps")
	add("gaps")
	for _, f := range m.Fields {
		for _, name := range fieldFeatures(f) {
			add("%s.%s", f.Name, name)
		}
	}
	shared := make([]int, len(c.Names))
	for j := range shared {
		shared[j] = j
	}
	if len(m.Targets) == 1 {
		for _, name := range m.targetFeatures(0) {
			addOwn(0, "", name)
		}
		return c
	}
	isHidden := func(j int) bool { return slices.Contains(c.hidden, j) }
	c.Tau = slices.DeleteFunc(slices.Clone(shared[:len(m.features.Fields)]), isHidden)
	for k := range m.Targets {
		c.Margins = append(c.Margins, nil)
		for _, name := range m.targetFeatures(k) {
			// One target may lead another, so every margin sees the others' last errors.
			if j := addOwn(k, strconv.Itoa(k)+".", name); name == anchor.FeatureSurprise {
				shared = append(shared, j)
			} else {
				c.Margins[k] = append(c.Margins[k], j)
			}
		}
	}
	volatility := add(anchor.FeatureVolatility)
	c.Tau = append(c.Tau, volatility)
	for k, own := range c.Margins {
		if !m.memoryless(k) {
			own = append(own, volatility)
		}
		c.Margins[k] = slices.DeleteFunc(slices.Sorted(slices.Values(slices.Concat(shared, own))), isHidden)
	}
	for r := range comovementRates {
		c.Comovement = append(c.Comovement, nil)
		for k := range m.Targets {
			for j := range k {
				c.Comovement[r] = append(c.Comovement[r], add("comovement%d.%d.%d", r, j, k))
			}
		}
	}
	return c
}

// hides reports whether the estimator never sees a feature. A regular series is
// shown only the parts of the calendar whose season it has. From the others a
// learner would tell which stretch of time an example comes from, and learn the
// errors of that stretch, which neighbouring examples share and the future does not.
func (m *Model) hides(f *feature.Field) bool {
	if f.Calendar == "" || m.FeaturesLead() {
		return m.HideKey && slices.Contains(m.Key, f.Name)
	}
	has := func(cycle int64) bool {
		return slices.ContainsFunc(m.Seasons, func(s anchor.Season) bool { return math.Abs(s.Length*float64(m.clock.Span())/float64(cycle)-1) < 0.05 })
	}
	irregular := !m.clock.Regular()
	switch {
	case strings.HasPrefix(f.Calendar, "hour"), f.Calendar == "weekday":
		return !irregular && !has(history.Day) && !has(history.Week)
	case strings.HasPrefix(f.Calendar, "month"):
		return !irregular && !has(history.Year/12)
	}
	return !irregular && !has(history.Year) || m.Sampling.Span < minYears*history.Year
}

// minYears is how many years the rows must span before the time of year is shown.
const minYears = 3

// targetFeatures names one target's columns.
func (m *Model) targetFeatures(k int) []string {
	names := append(anchor.FeatureNames(m.Seasons), "anchor", "scale")
	if m.Targets[k].Dates != nil {
		names = append(names, "date")
	}
	return names
}

// fieldFeatures names one field's columns.
func fieldFeatures(f Field) []string {
	names := []string{"change", "excess", "last", "lagged", "lagged_change"}
	if f.Lag == 0 {
		return names[:3]
	}
	return names
}
