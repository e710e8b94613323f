package pair

import (
	"slices"

	"github.com/ogive-project/ogive/copula"
	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/schemas"
)

// Describe says what the fit chose for the copula and for each margin, and why.
func (m *Model) Describe() (schemas.CopulaDescription, []schemas.MarginDescription) {
	r := &m.Posterior.Report
	d := schemas.CopulaDescription{
		Family: m.family.Kind().String(), Nu: m.family.Nu(), Calibration: string(r.Calibration), Reason: r.Reason,
		Beta: m.byColumn(r.Beta), BetaLo: m.byColumn(r.BetaLo), BetaHi: m.byColumn(r.BetaHi),
		CVML: schemas.Finite(r.CVML), CCVML: schemas.Finite(r.CCVML),
		ESS: schemas.Finite(r.ESS), RHat: schemas.Finite(r.RHat), Chains: r.Chains, Draws: r.Draws,
		Margins: m.marginKind(), MarginsReason: m.Choice.Reason, Warnings: slices.Concat(r.Warnings, m.Warnings),
	}
	usualSign := 0.0
	for _, p := range r.Curve {
		p.Lo, p.Hi = m.widen(p.Tau, p.Lo, p.Hi)
		d.Curve = append(d.Curve, schemas.TauPoint(p))
		usualSign += p.Tau
	}
	d.Rotation = m.family.RotationAt(usualSign)
	if r.Simplifying != nil {
		d.Simplifying = new(schemas.SimplifyingTest(*r.Simplifying))
	}
	for _, c := range r.Candidates {
		d.Candidates = append(d.Candidates, m.describeCandidate(c, usualSign))
	}
	return d, []schemas.MarginDescription{m.describeMargin(0), m.describeMargin(1)}
}

func (m *Model) byColumn(values []float64) map[string]float64 {
	named := make(map[string]float64, len(values))
	for j, v := range values {
		named[m.Posterior.Names[j]] = v
	}
	return named
}

func (m *Model) describeCandidate(c copula.Candidate, usualSign float64) schemas.CopulaCandidate {
	d := schemas.CopulaCandidate{
		Family: c.Family.String(), Nu: c.Nu, Calibration: string(c.Calibration),
		CVML: schemas.Finite(c.CVML), CCVML: schemas.Finite(c.CCVML), Sampled: c.Sampled,
	}
	if c.Family.Rotates() {
		if f, err := family.New(c.Family, c.Rotation, 0); err == nil {
			d.Rotation = f.RotationAt(usualSign)
		}
	}
	for _, j := range c.Columns {
		d.Features = append(d.Features, m.Posterior.Names[j])
	}
	return d
}

func (m *Model) describeMargin(k int) schemas.MarginDescription {
	d := schemas.MarginDescription{Target: m.Targets[k], Kind: m.marginKind()}
	if k < len(m.Choice.Scores) {
		s := m.Choice.Scores[k]
		d.HeldOutNLL = map[string]float64{gpMargins: schemas.Finite(-s.GP), seriesMargins: schemas.Finite(-s.Series)}
	}
	if len(m.series) > 0 {
		d.Density = new(m.series[k].Describe())
	}
	return d
}
