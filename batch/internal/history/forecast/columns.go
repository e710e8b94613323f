package forecast

import (
	"fmt"
	"slices"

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
			add("%s", name)
		}
		return c
	}
	c.Tau = slices.DeleteFunc(slices.Clone(shared[:len(m.features.Fields)]), func(j int) bool { return m.HideKey && slices.Contains(m.keyColumns, j) })
	for k := range m.Targets {
		c.Margins = append(c.Margins, nil)
		for _, name := range m.targetFeatures(k) {
			// One target may lead another, so every margin sees the others' last errors.
			if j := add("%d.%s", k, name); name == anchor.FeatureSurprise {
				shared = append(shared, j)
			} else {
				c.Margins[k] = append(c.Margins[k], j)
			}
		}
	}
	volatility := add(anchor.FeatureVolatility)
	c.Tau = append(c.Tau, volatility)
	for k, own := range c.Margins {
		c.Margins[k] = slices.Sorted(slices.Values(slices.Concat(shared, own, []int{volatility})))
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
