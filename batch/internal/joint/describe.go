package joint

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/copula"
	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/schemas"
)

// Describe says what the fit chose for the copula and for each margin, and why.
// d already names the features.
func (m *Model) Describe(d *schemas.Description) {
	for k := range m.Targets {
		d.Margins = append(d.Margins, m.describeMargin(k, d.Features))
	}
	if len(m.Targets) > 2 {
		d.Vine = m.describeVine()
		return
	}
	d.Copula = new(m.describeEdge(&m.Vine.Edges[0]))
	d.Copula.Warnings = append(d.Copula.Warnings, m.Warnings...)
}

func (m *Model) describeVine() *schemas.VineDescription {
	d, e := &schemas.VineDescription{Edges: []schemas.VineEdge{}, Warnings: m.Warnings}, m.Vine.NewEvaluator()
	for a, name := range m.Targets {
		for b := a + 1; b < len(m.Targets); b++ {
			pair := m.describePair(a, b, e.Pair(a, b))
			pair.Targets = [2]string{name, m.Targets[b]}
			d.Pairs = append(d.Pairs, pair)
		}
	}
	for i := range m.Vine.Edges {
		if edge := &m.Vine.Edges[i]; edge.Posterior != nil {
			described := schemas.VineEdge{Targets: m.namesOf(edge), Given: m.givenOf(edge), Copula: m.describeEdge(edge)}
			d.Edges, d.Trees, d.CVML = append(d.Edges, described), edge.Tree(), d.CVML+described.Copula.CVML
		}
	}
	d.Summary = summarizeVine(d)
	return d
}

func (r *record) namesOf(e *copula.Edge) [2]string {
	return [2]string{r.Targets[e.Pair[0]], r.Targets[e.Pair[1]]}
}

func (r *record) givenOf(e *copula.Edge) (names []string) {
	for k, name := range r.Targets {
		if e.Given>>k&1 == 1 {
			names = append(names, name)
		}
	}
	return names
}

func (r *record) describePair(a, b int, d copula.Dependence) schemas.Pair {
	t := d.Tails
	pair := schemas.Pair{
		Tau: d.Tau, Error: d.Error, TailDependence: schemas.TailDependence{Lower: t[0][0], Upper: t[1][1], LowerUpper: t[0][1], UpperLower: t[1][0]},
	}
	pair.TauLo, pair.TauHi = r.widen(a, b, d.Tau, d.Lo, d.Hi)
	return pair
}

// unknownCopula stands for that of two targets that too few rows have together.
var unknownCopula = &copula.Posterior{Report: copula.Report{
	Calibration: copula.Constant, Reason: "too few rows have both targets", Curve: []copula.CurvePoint{{Lo: -1, Hi: 1}},
}}

func (m *Model) describeEdge(e *copula.Edge) schemas.CopulaDescription {
	p := cmp.Or(e.Posterior, unknownCopula)
	r := &p.Report
	byColumn := func(values []float64) map[string]float64 {
		named := make(map[string]float64, len(values))
		for j, v := range values {
			named[p.Names[j]] = v
		}
		return named
	}
	d := schemas.CopulaDescription{
		Family: p.Family.String(), Nu: p.Nu, Calibration: string(r.Calibration), Reason: r.Reason,
		Beta: byColumn(r.Beta), BetaLo: byColumn(r.BetaLo), BetaHi: byColumn(r.BetaHi), StandardBeta: loadings(p),
		CVML: schemas.Finite(r.CVML), CCVML: schemas.Finite(r.CCVML),
		ESS: schemas.Finite(r.ESS), RHat: schemas.Finite(r.RHat), Chains: r.Chains, Draws: r.Draws, Candidates: []schemas.CopulaCandidate{},
		Margins: m.marginKind(), MarginsReason: m.Choice.Reason, Warnings: slices.Clone(r.Warnings),
	}
	usual := 0.0
	for _, point := range r.Curve {
		point.Lo, point.Hi = m.widen(e.Pair[0], e.Pair[1], point.Tau, point.Lo, point.Hi)
		d.Curve = append(d.Curve, schemas.TauPoint(point))
		usual += point.Tau / float64(len(r.Curve))
	}
	d.Rotation = p.Copula().RotationAt(usual)
	if r.Simplifying != nil {
		d.Simplifying = new(schemas.SimplifyingTest(*r.Simplifying))
	}
	for _, c := range r.Candidates {
		d.Candidates = append(d.Candidates, describeCandidate(c, p.Names, usual))
	}
	d.Summary, d.Choice = summarize(&d, m.namesOf(e), m.givenOf(e), p.Copula().Tails(usual)), explainChoice(&d)
	return d
}

// loadings returns the standardised direction of an index, the heaviest first.
func loadings(p *copula.Posterior) (list []schemas.Loading) {
	beta, lo, hi := p.StandardBeta()
	for c := range beta {
		list = append(list, schemas.Loading{Feature: p.Names[p.Draws.Columns[c]], Beta: beta[c], Lo: lo[c], Hi: hi[c]})
	}
	slices.SortStableFunc(list, func(a, b schemas.Loading) int { return cmp.Compare(math.Abs(b.Beta), math.Abs(a.Beta)) })
	return list
}

func describeCandidate(c copula.Candidate, names []string, usualTau float64) schemas.CopulaCandidate {
	d := schemas.CopulaCandidate{
		Family: c.Family.String(), Nu: c.Nu, Calibration: string(c.Calibration), Features: schemas.Take(names, c.Columns),
		CVML: schemas.Finite(c.CVML), CCVML: schemas.Finite(c.CCVML), Penalty: c.Penalty, Sampled: c.Sampled,
	}
	if c.Family.Rotates() {
		if f, err := family.New(c.Family, c.Rotation, 0); err == nil {
			d.Rotation = f.RotationAt(usualTau)
		}
	}
	return d
}

func (m *Model) describeMargin(k int, features []string) schemas.MarginDescription {
	d := schemas.MarginDescription{Target: m.Targets[k], Kind: m.marginKind()}
	if k < len(m.Choice.Scores) {
		s := m.Choice.Scores[k]
		d.HeldOutNLL = map[string]float64{schemas.GPMargins: schemas.Finite(-s.GP), schemas.SeriesMargins: schemas.Finite(-s.Series)}
	}
	if len(m.series) > 0 {
		d.Density = new(m.series[k].Describe())
		d.Importance = d.Density.Importance
	} else if len(m.Effects) > 0 {
		d.Importance = importanceOf(m.Effects[k], features)
	}
	return d
}

// importanceOf turns the variance that each feature explains into shares, the greatest first.
func importanceOf(effects []float64, features []string) (list []schemas.FeatureImportance) {
	// Less than this share of the target's variance is what noise alone explains.
	const negligible = 1e-4
	total := floats.Sum(effects)
	if total < negligible {
		total = math.Inf(1)
	}
	for j, name := range features[:min(len(features), len(effects))] {
		list = append(list, schemas.FeatureImportance{Feature: name, Location: effects[j] / total})
	}
	slices.SortStableFunc(list, func(a, b schemas.FeatureImportance) int { return cmp.Compare(b.Location, a.Location) })
	return list
}
