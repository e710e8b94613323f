// Package density estimates the conditional density of one target by an
// orthogonal series whose coefficients are regressions:
//
//	f(y|x) = g(y|x) · Σ_j E[φ_j(U)|x] φ_j(u),  where u = G(y|x).
//
// G is a start: a first guess at the distribution, which gives the tails. The
// coefficients are fitted on K folds, the cutoff minimises their held-out
// risk, and the fold models are averaged. With the uniform start this is the
// plain cross-validated series estimator. By default several starts are mixed,
// and the learners, the transform and the weights are chosen on held-out rows.
//
// Each stage of a fit learns from the out-of-fold values of the stages before
// it. The same data and seed give the same model on any number of cores.
package density

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/internal/density/mixture"
	"github.com/ogive-project/ogive/batch/internal/density/series"
	"github.com/ogive-project/ogive/batch/internal/density/target"
	"github.com/ogive-project/ogive/schemas"
)

// Model is a fitted density. It is immutable, and safe for concurrent use.
type Model struct {
	parts
	levels      []int
	masses      []float64
	calibration *series.Warp
	// categories lists the columns that have levels.
	categories []int
	subgroups  subgroupIndex
	marginal   *mixture.Packed
}

// parts is what a model stores.
type parts struct {
	Version int           `json:"version"`
	Layout  target.Layout `json:"layout"`
	Atoms   *atoms        `json:"atoms"`
	// Starts are the terms of the mixture, heaviest first.
	Starts []*start `json:"starts"`
	// Calibration, unless empty, is the density of the mixture's levels at
	// calibrationKnots.
	Calibration []float64 `json:"calibration"`
	Absence     *absence  `json:"absence"`
	Lineage     lineage   `json:"lineage"`
	// A model of version 1 has none of these three. Profiles go by feature.
	Profiles  []profile  `json:"profiles,omitempty"`
	Subgroups []subgroup `json:"subgroups,omitempty"`
	Groups    *groups    `json:"groups,omitempty"`

	Importance []schemas.FeatureImportance `json:"importance"`
	Copies     int                         `json:"copies"`
	HeldOutNLL float64                     `json:"held_out_nll"`
}

// formatVersion is what a fit writes. Load reads it and all earlier ones.
const formatVersion = 2

var errDamaged = errors.New("the density is damaged; fit it again")

// MarshalBinary encodes the model. The same model always gives the same bytes.
func (m *Model) MarshalBinary() ([]byte, error) { return schemas.MarshalMsgpack(&m.parts) }

// Load reads what MarshalBinary wrote, for features with the given levels, as
// in feature.Matrix. The model answers bit for bit as the saved one did.
func Load(b []byte, levels []int) (*Model, error) {
	m, err := decode(b, levels)
	if err != nil {
		return nil, err
	}
	if err := m.prepare(); err != nil {
		return nil, err
	}
	return m, nil
}

func decode(b []byte, levels []int) (*Model, error) {
	m := &Model{levels: levels}
	if err := schemas.UnmarshalMsgpack(b, &m.parts); err != nil {
		return nil, fmt.Errorf("%w: %v", errDamaged, err)
	}
	if m.Version < 1 || m.Version > formatVersion {
		return nil, fmt.Errorf("the density has format version %d, and this ogive reads up to version %d; upgrade ogive", m.Version, formatVersion)
	}
	return m, nil
}

// prepare checks the parts, and derives from them what answering needs.
func (m *Model) prepare() error {
	if !m.consistent() {
		return errDamaged
	}
	m.masses = m.Layout.PointMasses()
	if len(m.Calibration) > 0 {
		m.calibration = calibrationCells.NewWarp(m.Calibration)
	}
	if m.Absence != nil {
		m.marginal = mixture.Pack(m.Absence.Marginal)
	}
	m.categories = categoriesOf(m.levels)
	var err error
	m.subgroups, err = newSubgroupIndex(m.Subgroups, len(m.levels))
	err = errors.Join(err, m.Atoms.prepare(m.levels, len(m.Layout.Atoms)), m.Groups.prepare(m.levels))
	for _, s := range m.Starts {
		err = errors.Join(err, s.prepare(m.levels))
	}
	return err
}

func categoriesOf(levels []int) (columns []int) {
	for j, count := range levels {
		if count > 0 {
			columns = append(columns, j)
		}
	}
	return columns
}

func (m *Model) consistent() bool {
	if len(m.Starts) > maxStarts || !m.Layout.Valid() || !m.Lineage.Scheme.Valid() || !m.Absence.valid(len(m.levels)) ||
		(m.Atoms == nil) != (len(m.Layout.Atoms) == 0) {
		return false
	}
	if len(m.Profiles) > 0 && (len(m.Profiles) != len(m.levels) || m.Absence == nil) {
		return false
	}
	for j, p := range m.Profiles {
		if !p.valid(m.levels[j]) {
			return false
		}
	}
	var total float64
	for _, s := range m.Starts {
		if s == nil || !(s.Weight > 0) {
			return false
		}
		total += s.Weight
	}
	calibrated := len(m.Calibration) == len(calibrationKnots) && !slices.ContainsFunc(m.Calibration, func(h float64) bool { return !(h > 0 && h < 1e9) })
	return math.Abs(total-1) < 1e-9 && (calibrated || len(m.Calibration) == 0)
}
