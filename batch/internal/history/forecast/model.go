// Package forecast lets any estimator learn from entities' history.
//
// For a row, package anchor gives each target an anchor and a scale from the
// rows before it. The estimator learns the standardised error (y − anchor) /
// scale, over all entities and leads at once, from the row's own features and
// from columns that describe the history. A [Margin] then takes the estimator's
// answer back to the target's scale, with its bounds and its lattice.
package forecast

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/internal/history"
	"github.com/ogive-project/ogive/batch/internal/history/anchor"
	"github.com/ogive-project/ogive/schemas"
)

// Model is how a fitted model uses history. Its exported fields are stored. Once
// it is prepared it is immutable, and safe for concurrent use.
type Model struct {
	// Step is empty if times are irregular. Gap is then the usual time between
	// an entity's rows, in microseconds.
	Step schemas.Step `json:"step"`
	Gap  int64        `json:"gap"`
	// Unique says that a row replaces an earlier one of its entity and time.
	Unique  bool            `json:"unique"`
	Horizon int             `json:"horizon"`
	Seasons []anchor.Season `json:"seasons"`
	// Reach is how many steps of history a forecast reads.
	Reach   int      `json:"reach"`
	Targets []Target `json:"targets"`
	// Fields are the features whose own past is used.
	Fields []Field `json:"fields"`
	// Key names the features that say which entity a row belongs to. With
	// HideKey the estimator never sees them.
	Key     []string `json:"key"`
	HideKey bool     `json:"hide_key"`
	// Covariates says that there are features beyond the key and the calendar.
	Covariates bool                `json:"covariates"`
	Sampling   sampling            `json:"sampling"`
	Errors     []schemas.StepError `json:"errors"`

	clock    history.Clock
	cycles   []int
	features *feature.Set
	// keyColumns and covariates are columns of the features.
	keyColumns, covariates []int
	columns                Columns
}

// Frame says what the estimator learns of a target.
type Frame string

const (
	// Scaled is the error of the anchor, over the scale. It suits most series.
	Scaled Frame = "scaled"
	// Shifted is that error over a constant. It suits a target that follows a
	// trend, but whose spread comes from the features.
	Shifted Frame = "shifted"
	// Plain is the target itself, with the history as features only. It suits
	// small counts, and a target that the features explain.
	Plain Frame = "plain"
)

// Target is what is known of one target's series.
type Target struct {
	Frame      Frame             `json:"frame"`
	Regression anchor.Regression `json:"regression"`
	Dates      *anchor.Dates     `json:"dates"`
	Support    Support           `json:"support"`
	// Center and Unit are the middle and the mean deviation of all entities'
	// recent values. They stand in for the anchor and the scale of a new entity.
	Center float64 `json:"center"`
	Unit   float64 `json:"unit"`
	// Dependence ties the steps of a forecast together.
	Dependence Dependence `json:"dependence"`
}

// Field is a numeric feature whose past says something of a target.
type Field struct {
	Name string `json:"name"`
	// Lag is how many steps earlier it says most, or 0.
	Lag int `json:"lag"`

	column int
}

// maxFields bounds the Fields, since each costs as much memory as a target.
const maxFields = 4

var errDamaged = errors.New("its history is damaged")

// Prepare checks a stored model, and readies it for rows of the given features.
func (m *Model) Prepare(features *feature.Set, targets int, zone *time.Location) error {
	spacing, err := m.Step.Spacing()
	if err != nil || len(m.Targets) != targets || len(m.Seasons) > anchor.MaxSeasons || len(m.Fields) > maxFields ||
		m.Gap < 1 || m.Horizon < 1 || m.Horizon > schemas.MaxHorizon || m.Reach < 1 || m.Reach > anchor.MaxReach ||
		slices.ContainsFunc(m.Seasons, func(s anchor.Season) bool { return !s.Valid() }) {
		return errDamaged
	}
	m.clock = history.Clock{Spacing: spacing, Zone: zone}
	for k := range m.Targets {
		if !m.Targets[k].valid(m) {
			return errDamaged
		}
	}
	if !m.bind(features) {
		return errDamaged
	}
	return nil
}

func (t *Target) valid(m *Model) bool {
	return (t.Frame == Scaled || t.Frame == Shifted || t.Frame == Plain) && t.Unit > 0 && !math.IsNaN(t.Center+t.Unit-t.Center-t.Unit) &&
		t.Regression.Valid(len(m.Seasons)) && t.Support.valid() && t.Dependence.valid() && (t.Dates == nil || t.Dates.Valid())
}

// bind finds the model's fields among the features, and reports whether all are there.
func (m *Model) bind(features *feature.Set) bool {
	m.features, m.keyColumns, m.covariates, m.cycles = features, nil, nil, nil
	for _, season := range m.Seasons {
		m.cycles = append(m.cycles, season.Steps())
	}
	for j := range features.Fields {
		if f := &features.Fields[j]; slices.Contains(m.Key, f.Name) {
			m.keyColumns = append(m.keyColumns, j)
		} else if f.Calendar == "" {
			m.covariates = append(m.covariates, j)
		}
	}
	m.Fields = slices.Clone(m.Fields)
	for k := range m.Fields {
		f := &m.Fields[k]
		if f.column = features.Index(f.Name); f.column < 0 || len(features.Fields[f.column].Levels) > 0 || f.Lag < 0 || f.Lag > maxLag {
			return false
		}
	}
	m.columns = m.layOut()
	return true
}

// Clock counts the model's steps.
func (m *Model) Clock() history.Clock { return m.clock }

// Standardises reports whether the estimator learns something other than the targets themselves.
func (m *Model) Standardises() bool {
	return slices.ContainsFunc(m.Targets, func(t Target) bool { return t.Frame != Plain })
}

// FeaturesLead reports whether the rows' own features explain more of some target
// than its history does.
func (m *Model) FeaturesLead() bool {
	return m.Covariates && slices.ContainsFunc(m.Targets, func(t Target) bool { return t.Frame != Scaled })
}

// memoryless reports whether the history says nothing of target k but its
// volatility, and there are no covariates either.
func (m *Model) memoryless(k int) bool {
	return !m.Covariates && m.Targets[k].Regression.Memoryless && m.Targets[k].Frame == Scaled
}

// FieldNames names the values that an entity's history holds after the targets.
func (m *Model) FieldNames() (names []string) {
	for _, f := range m.Fields {
		names = append(names, f.Name)
	}
	return names
}

// Length is how many of an entity's latest rows are worth keeping: enough to
// answer from a horizon earlier too.
func (m *Model) Length() int {
	if !m.Unique {
		return anchor.MaxReach // a step may hold many rows
	}
	return m.Reach + min(m.Horizon, m.Reach)
}

// Visible counts the rows of s from which a row at a time is answered: those
// that are strictly earlier, less the last ahead−1 steps.
func (m *Model) Visible(s *history.Series, at int64, ahead int) int {
	rows := s.Before(at)
	switch {
	case ahead <= 1 || rows == 0:
		return rows
	case m.clock.Regular():
		// A quarter of a step allows for jitter.
		return s.Before(m.clock.Add(m.clock.Time(at), 1-ahead).UnixMicro() - m.clock.Span()/4)
	}
	return s.Before(at - int64(min(float64(ahead-1)*m.gapOf(s, rows), 1<<61)))
}

// gapOf is the usual time between the first so many rows of an irregular series.
func (m *Model) gapOf(s *history.Series, rows int) float64 {
	if m.clock.Regular() {
		return 0
	}
	if gap := s.Gap(rows); gap > 0 {
		return gap
	}
	return float64(m.Gap)
}

// AddSteps returns the time n steps after t. At irregular times a step is the
// usual gap of the series, which may be nil.
func (m *Model) AddSteps(s *history.Series, t time.Time, n int) time.Time {
	if m.clock.Regular() {
		return m.clock.Add(t, n)
	}
	gap := float64(m.Gap)
	if s.Len() > 0 {
		gap = m.gapOf(s, s.Believed())
	}
	if gap > 10e6 {
		gap = math.Round(gap/1e6) * 1e6 // whole seconds read better
	}
	return m.clock.Time(t.UnixMicro() + int64(n)*int64(math.Ceil(gap)))
}

var learns = map[Frame]string{Scaled: "scaled error", Shifted: "error", Plain: "value"}

// Describe says what the fit chose.
func (m *Model) Describe() *schemas.HistoryDescription {
	d := &schemas.HistoryDescription{Step: m.Step, Seasons: m.cycles, Horizon: m.Horizon, Length: m.Reach, Fields: m.FieldNames(), Errors: m.Errors}
	for _, t := range m.Targets {
		if d.Learns = append(d.Learns, learns[t.Frame]); t.Dates != nil {
			d.Dates += len(t.Dates.Rules)
		}
	}
	return d
}
