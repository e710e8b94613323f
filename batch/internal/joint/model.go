// Package joint models several targets together: a margin for each, and a
// conditional copula between them.
//
//	h(y | x) = f₁(y₁ | x) ⋯ f_d(y_d | x) · c(F₁(y₁ | x), …, F_d(y_d | x) | x)
//
// The copula is a vine from package copula, and the margins are series densities
// from package density. Two targets make a vine of one edge, whose posterior is
// sampled, and over which answers are averaged. Their margins may also be Gaussian
// with Gaussian process means, sampled together with that edge.
package joint

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/internal/density"
	"github.com/ogive-project/ogive/batch/internal/density/target"
	"github.com/ogive-project/ogive/copula"
	"github.com/ogive-project/ogive/schemas"
)

// Model is a fitted joint distribution. It is immutable, and safe for concurrent use.
type Model struct {
	record
	// series is empty if the margins are Gaussian.
	series []*density.Model
}

// record is the part of a model that is stored as it stands.
type record struct {
	Targets []string     `json:"targets"`
	Design  design       `json:"design"`
	Vine    *copula.Vine `json:"vine"`
	// Columns, unless nil, lists the features that each series margin reads.
	Columns [][]int `json:"columns"`
	// Lattices round Gaussian margins, and Effects has the variance that each
	// feature explains in each of them.
	Lattices [2]target.Lattice `json:"lattices"`
	Effects  [][]float64       `json:"effects"`

	// The next three lengthen the intervals for τ. Widening is the share by which the
	// fit's choices do, with the ties of two targets. Hidden has, for more targets, the
	// share of each one's variance that ties hide. MarginErrors has the variance of
	// each series margin's error, in normal scores.
	Widening     float64   `json:"widening"`
	Hidden       []float64 `json:"hidden"`
	MarginErrors []float64 `json:"margin_errors"`

	Choice   choice   `json:"choice"`
	Warnings []string `json:"warnings"`
}

// formatVersion is that of a snapshot. Version 1 has no number, and in place of a
// vine it has the posterior of two targets.
const formatVersion = 2

type snapshot struct {
	Version int `json:"version"`
	Record  struct {
		record    `msgpack:",inline"`
		Posterior *copula.Posterior `json:"posterior,omitempty"`
	} `json:"record"`
	Series [][]byte `json:"series"`
}

// vineOf returns the vine whose one edge is a posterior.
func vineOf(p *copula.Posterior) *copula.Vine {
	return &copula.Vine{Targets: 2, Covariates: len(p.Names), Edges: []copula.Edge{{Pair: [2]int{0, 1}, Posterior: p}}}
}

// posterior returns that of two targets. It is nil for more, or if they are independent.
func (r *record) posterior() *copula.Posterior {
	if len(r.Targets) > 2 {
		return nil
	}
	return r.Vine.Edges[0].Posterior
}

func (m *Model) marginKind() string {
	if len(m.series) == 0 {
		return schemas.GPMargins
	}
	return schemas.SeriesMargins
}

// columns returns the features that margin k reads, or nil if it reads all.
func (r *record) columns(k int) []int {
	if r.Columns == nil {
		return nil
	}
	return append([]int{}, r.Columns[k]...)
}

// MarshalBinary encodes the model, for a container that has a checksum.
func (m *Model) MarshalBinary() ([]byte, error) {
	s := snapshot{Version: formatVersion}
	s.Record.record = m.record
	for _, margin := range m.series {
		b, err := margin.MarshalBinary()
		if err != nil {
			return nil, err
		}
		s.Series = append(s.Series, b)
	}
	return schemas.MarshalMsgpack(&s)
}

// Load decodes and checks a model of so many targets, whose features have the given
// numbers of levels.
func Load(b []byte, targets int, levels []int) (*Model, error) {
	var s snapshot
	if err := schemas.UnmarshalMsgpack(b, &s); err != nil {
		return nil, err
	}
	if s.Version > formatVersion {
		return nil, fmt.Errorf("the copula has format version %d, and this ogive reads up to %d; upgrade ogive", s.Version, formatVersion)
	}
	m := &Model{record: s.Record.record}
	if p := s.Record.Posterior; p != nil {
		m.Vine = vineOf(p)
	}
	if err := m.check(targets, len(s.Series), levels); err != nil {
		return nil, err
	}
	for k, stored := range s.Series {
		margin, err := density.Load(stored, pick(levels, m.columns(k)))
		if err != nil {
			return nil, fmt.Errorf("the margin of %q: %w", m.Targets[k], err)
		}
		m.series = append(m.series, margin)
	}
	return m, nil
}

// pick returns the listed values, or all if the list is nil.
func pick[T any](values []T, at []int) []T {
	if at == nil {
		return values
	}
	return schemas.Take(values, at)
}

func (r *record) check(targets, series int, levels []int) error {
	if r.Vine == nil || len(r.Targets) != targets || r.Vine.Targets != targets {
		return errors.New("the copula does not match the model's targets")
	}
	if err := errors.Join(r.Vine.Validate(), r.Design.check(levels)); err != nil {
		return err
	}
	if p := r.posterior(); series != targets && (series != 0 || p == nil || len(p.Margins) != 2) {
		return errors.New("a target has no margin")
	}
	for _, l := range r.Lattices {
		if l.Step < 0 || math.IsNaN(0*(l.Origin+l.Step+l.Slack+l.Decimal)) {
			return errors.New("a margin's lattice is damaged")
		}
	}
	byTarget := func(n int) bool { return n == 0 || n == targets }
	isShare := func(v float64) bool { return v >= 0 && v <= 1 }
	fits := r.Vine.Width() == len(r.Design) && r.Widening >= 0 && r.Widening < 100 &&
		byTarget(len(r.Choice.Scores)) && byTarget(len(r.Effects)) && (r.Columns == nil || len(r.Columns) == targets) &&
		byTarget(len(r.Hidden)) && byTarget(len(r.MarginErrors)) && all(slices.Concat(r.Hidden, r.MarginErrors), isShare) &&
		all(slices.Concat(r.Columns...), func(j int) bool { return j >= 0 && j < len(levels) }) &&
		all(r.Effects, func(variances []float64) bool {
			return len(variances) == len(levels) && all(variances, func(v float64) bool { return v >= 0 && v < math.Inf(1) })
		})
	if !fits {
		return errors.New("the copula does not match the model's features and targets")
	}
	return nil
}

func all[T any](values []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(values, func(v T) bool { return !holds(v) })
}
