package density

import (
	"math"
	"slices"

	"github.com/ogive-project/ogive/schemas"
)

// Describe says what the fit chose. The slices of the result are read-only.
func (m *Model) Describe() schemas.DensityDescription {
	heaviest, l := m.Starts[0], &m.Layout
	d := schemas.DensityDescription{
		Terms: heaviest.Terms, Risk: heaviest.Risk, Basis: heaviest.Basis,
		Transform: l.Transform.Kind.String(), Step: l.Step, Atoms: m.masses,
		Lower: finiteOrNil(l.Least()), Upper: finiteOrNil(l.Greatest()), Importance: m.Importance,
		Folds: m.Lineage.Scheme.Folds, Block: m.Lineage.Scheme.Block, Copies: m.Copies,
		HeldOutNLL: m.HeldOutNLL, Refits: m.Lineage.Refits,
	}
	if heaviest.Name == uniform {
		d.Transform = "none" // the logit and the logistic kernel undo each other
	}
	if g := m.Groups; g != nil {
		d.Groups = &schemas.GroupsDescription{Fields: g.Fields, Count: len(g.Known), Correlation: g.Correlation}
	}
	for _, s := range m.Starts {
		d.Starts = append(d.Starts, schemas.StartDescription{
			Name: s.Name, Weight: s.Weight, Basis: s.Basis, Terms: s.Terms, Risk: s.Risk,
			Learners: slices.Concat(s.Location.describe("location"), s.Spread.describe("spread"), s.Network.describe("mixture"), s.Series.describe("shape")),
		})
	}
	return d
}

func finiteOrNil(v float64) *float64 {
	if math.IsInf(v, 0) {
		return nil
	}
	return &v
}

func (r *regression) describe(role string) (learners []schemas.LearnerDescription) {
	if r == nil {
		return nil
	}
	for _, m := range r.Members {
		learners = append(learners, schemas.LearnerDescription{
			Role: role, Learner: m.Learner, Weight: m.Share, Rounds: m.Rounds, Stop: string(m.Stop), Settings: m.Settings,
		})
	}
	return learners
}
