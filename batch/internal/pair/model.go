// Package pair models two targets together: a margin for each, and a Bayesian
// conditional copula between them.
//
//	h(y₁, y₂ | x) = f(y₁ | x) · g(y₂ | x) · c(F(y₁ | x), G(y₂ | x); τ(x))
//
// The margins are either Gaussian with Gaussian process means, sampled together
// with the copula by package copula, or series densities from package density.
// Answers average the copula over the posterior of τ(x).
package pair

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/internal/density"
	"github.com/ogive-project/ogive/batch/internal/density/target"
	"github.com/ogive-project/ogive/copula"
	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/schemas"
)

// The kinds of margin, as a spec names them.
const (
	gpMargins     = "gp"
	seriesMargins = "series"
)

// Model is a fitted pair. It is immutable, and safe for concurrent use.
type Model struct {
	record
	family *family.Family
	// series is empty if the margins are the posterior's own.
	series []*density.Model
}

// record is the part of a model that is stored as it stands.
type record struct {
	Targets   []string          `json:"targets"`
	Design    design            `json:"design"`
	Posterior *copula.Posterior `json:"posterior"`
	// Lattices round Gaussian margins.
	Lattices [2]target.Lattice `json:"lattices"`
	// Widening is the share by which ties lengthen the intervals for τ.
	Widening float64  `json:"widening"`
	Choice   choice   `json:"choice"`
	Warnings []string `json:"warnings"`
}

type snapshot struct {
	Record record   `json:"record"`
	Series [][]byte `json:"series"`
}

func (m *Model) marginKind() string {
	if len(m.series) == 0 {
		return gpMargins
	}
	return seriesMargins
}

// widen lengthens a posterior interval for τ about its mean.
func (m *Model) widen(mean, lo, hi float64) (float64, float64) {
	return max(lo+m.Widening*(lo-mean), -1), min(hi+m.Widening*(hi-mean), 1)
}

// Note is the caveat that belongs with every answer, if there is one.
func (m *Model) Note() string {
	if len(m.series) == 0 {
		return ""
	}
	return "with series margins, the interval for tau leaves out the margins' uncertainty"
}

// MarshalBinary encodes the model, for a container that has a version and a checksum.
func (m *Model) MarshalBinary() ([]byte, error) {
	s := snapshot{Record: m.record}
	for _, margin := range m.series {
		b, err := margin.MarshalBinary()
		if err != nil {
			return nil, err
		}
		s.Series = append(s.Series, b)
	}
	return schemas.MarshalMsgpack(&s)
}

// Load decodes and checks a model whose features have the given numbers of levels.
func Load(b []byte, levels []int) (*Model, error) {
	var s snapshot
	if err := schemas.UnmarshalMsgpack(b, &s); err != nil {
		return nil, err
	}
	if err := s.check(levels); err != nil {
		return nil, err
	}
	m := &Model{record: s.Record}
	for k, stored := range s.Series {
		margin, err := density.Load(stored, levels)
		if err != nil {
			return nil, fmt.Errorf("the margin of %q: %w", m.Targets[k], err)
		}
		m.series = append(m.series, margin)
	}
	if err := m.adopt(m.Posterior); err != nil {
		return nil, err
	}
	return m, nil
}

func (m *Model) adopt(p *copula.Posterior) (err error) {
	m.Posterior = p
	m.family, err = family.New(p.Family, p.Rotation, p.Nu)
	return err
}

func (s *snapshot) check(levels []int) error {
	r, p := &s.Record, s.Record.Posterior
	if p == nil || len(r.Targets) != 2 || len(s.Series)+len(p.Margins) != 2 || len(s.Series) == 1 {
		return errors.New("a pair needs a copula and two margins")
	}
	if err := errors.Join(p.Validate(), r.Design.check(levels)); err != nil {
		return err
	}
	for _, l := range r.Lattices {
		if l.Step < 0 || math.IsNaN(0*(l.Origin+l.Step+l.Slack+l.Decimal)) {
			return errors.New("a margin's lattice is damaged")
		}
	}
	n := len(r.Design)
	fits := len(p.Names) == n && max(len(p.Report.Beta), len(p.Report.BetaLo), len(p.Report.BetaHi)) <= n
	for _, c := range p.Report.Candidates {
		fits = fits && !slices.ContainsFunc(c.Columns, func(j int) bool { return j < 0 || j >= n })
	}
	if !fits || len(r.Choice.Scores) > 2 || !(r.Widening >= 0 && r.Widening < 100) {
		return errors.New("the copula does not match the model's features and targets")
	}
	return nil
}
