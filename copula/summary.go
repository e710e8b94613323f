package copula

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/copula/internal/gp"
	"github.com/ogive-project/ogive/copula/internal/linalg"
)

// varyingOdds are the prior odds that τ varies, in the interval of a constant. A τ
// that is exactly constant is the rarer case, and at even odds the intervals of the
// slightest slope in docs/copula.md covered only 85%.
const varyingOdds = 5

// sampledPosterior turns the served model's draws into plain data.
func (f *fitter) sampledPosterior(c *selection) (*Posterior, error) {
	served := c.sampled[0]
	var scored []*mode
	for _, m := range c.sampled {
		scored = append(scored, m.scored())
	}
	p := f.posterior(c, served.mode, served.thinned(keptDraws), scored)
	for k := range f.bases {
		regression, err := served.regression(k, served.thinned(served.count()))
		if err != nil {
			return nil, err
		}
		p.Margins = append(p.Margins, Margin{f.units[k], regression, f.choices[k].Rows, f.choices[k].Noise})
	}
	r := &p.Report
	r.ESS, r.RHat, r.Chains, r.Draws = served.ess, served.rhat, len(served.chains), served.count()
	r.Warnings = append(r.Warnings, f.caveats(c)...)
	return p, p.Validate()
}

// posterior returns all of a posterior but its margins, given draws of the served
// model. sampled lists the models that chains have scored, the served one first.
func (f *fitter) posterior(c *selection, served *mode, draws [][]float64, sampled []*mode) *Posterior {
	m := newModel(c.problem, served.family, served.Columns)
	p := &Posterior{
		Names: slices.Clone(f.Names), Scaler: f.scaler,
		Family: served.family.Kind(), Rotation: served.family.Rotation(), Nu: served.family.Nu(),
		Draws: m.tabulate(draws, served.Columns), Last: served.State, Search: Search{Rows: c.rows(), Discount: c.discount},
	}
	if c.resumed {
		p.Search = f.Previous.Search
		p.Search.Resumed++
	}
	r := &p.Report
	r.Calibration, r.Reason = served.calibration(), c.reason(served.calibration(), f.Calibration)
	r.Candidates, r.Warnings = f.candidates(c.search, served, sampled), slices.Clone(f.warnings)
	r.CVML, r.CCVML = r.Candidates[0].CVML, r.Candidates[0].CCVML
	if c.test != nil {
		r.Simplifying = &c.test.Simplifying
	}
	if c.discount > 1 {
		r.Warnings = append(r.Warnings, fmt.Sprintf("neighbouring rows are alike, so the copula counts every %.1f of them as one", c.discount))
	}
	if r.Calibration == Index {
		p.describeIndex(m.calibration)
		return p
	}
	if len(c.index) > 0 {
		varying := slices.MinFunc(c.index, c.byWeight)
		count := int(math.Round(float64(len(draws)) / (1 + math.Exp(-c.logBayesFactor())/varyingOdds)))
		if p.Last = varying.State; count > 0 {
			p.Varying = newModel(c.problem, varying.family, varying.Columns).tabulate(varying.approximateDraws(count, f.random(drawStream, 1)), varying.Columns)
		}
	}
	tau, lo, hi := p.NewEvaluator().Tau(p.center())
	r.Curve = []CurvePoint{{0, tau, lo, hi}}
	return p
}

// center returns the mean of each covariate.
func (p *Posterior) center() []float64 {
	x := make([]float64, len(p.Scaler))
	for j, r := range p.Scaler {
		x[j] = r.Center
	}
	return x
}

// tabulate returns τ under each of some draws of the parameters.
func (m *model) tabulate(draws [][]float64, columns []int) Draws {
	d := Draws{Count: len(draws), Columns: columns}
	for _, q := range draws {
		m.calibration.set(q[m.calibrationAt:])
		d.Directions = append(d.Directions, m.calibration.beta...)
		for _, tau := range m.calibration.table {
			d.Taus = append(d.Taus, float32(tau))
		}
	}
	return d
}

// candidates lists the sampled models or else the served one, then the best of the
// others. Those are placed by their distance from the served one, both under the
// Laplace approximation, whose own error largely cancels.
func (f *fitter) candidates(s *search, served *mode, sampled []*mode) []Candidate {
	const most = 30 // index models, which bounds the size of a description
	var list []Candidate
	var listed []*mode
	// Inside, a row counts by its weight; outside, the mean weight is 1.
	perWeight := float64(s.rows()) / floats.Sum(s.weights)
	logUnits := float64(s.rows()) * (math.Log(f.units[0].Scale) + math.Log(f.units[1].Scale))
	add := func(m *mode, scores score, sampled bool) {
		columns := slices.Sorted(slices.Values(m.Columns))
		if slices.ContainsFunc(listed, func(l *mode) bool {
			return sameShape(l, m) && slices.Equal(slices.Sorted(slices.Values(l.Columns)), columns)
		}) {
			return
		}
		listed, list = append(listed, m), append(list, Candidate{
			m.family.Kind(), m.family.Rotation(), m.family.Nu(), m.calibration(), columns,
			scores.cvml*perWeight - logUnits, scores.ccvml*perWeight - logUnits/2, s.penalty(m) * perWeight, sampled,
		})
	}
	for _, m := range sampled {
		add(m, m.score, true)
	}
	others := slices.Concat(s.constant, s.index[:min(len(s.index), most)])
	slices.SortStableFunc(others, s.byScore)
	reference := append(sampled, served)[0]
	for _, m := range slices.Insert(others, 0, served) {
		add(m, m.moved(served.score, reference.score), false)
	}
	return list
}

// caveats lists the reasons to distrust the served posterior.
func (f *fitter) caveats(c *selection) (warnings []string) {
	served := c.sampled[0]
	if served.rhat > poorRHat {
		warnings = append(warnings, fmt.Sprintf(
			"the chains disagree about tau (R-hat %.2f): several directions may fit equally well; more rows or fewer features would help", served.rhat))
	}
	if served.ess < float64(f.ESS)/2 {
		warnings = append(warnings, fmt.Sprintf("the effective sample size of tau is only %.0f, so its interval is rough", served.ess))
	}
	if unreliable := served.validation.unreliable; unreliable > max(c.rows()/20, 2) {
		warnings = append(warnings, fmt.Sprintf("%d rows each sway the fit so much that CVML may be too high", unreliable))
	}
	return warnings
}

func cosine(a, b []float64) float64 {
	return floats.Dot(a, b) / (floats.Norm(a, 2) * floats.Norm(b, 2))
}

// describeIndex sets the report's direction and curve.
func (p *Posterior) describeIndex(c *calibration) {
	d, r := &p.Draws, &p.Report
	directions := d.directions().PickRows(linalg.Spaced(d.Count, d.Count))
	mean := align(directions, c.correlations)
	raw := func(direction []float64) []float64 {
		beta := make([]float64, len(p.Names))
		for j, column := range d.Columns {
			beta[column] = direction[j] / p.Scaler[column].Scale
		}
		floats.Scale(1/floats.Norm(beta, 2), beta)
		return beta
	}
	if beta := raw(mean); floats.Max(beta) < -floats.Min(beta) {
		floats.Scale(-1, mean)
		floats.Scale(-1, directions.Data)
	}
	r.Beta = raw(mean)
	betas := linalg.New(d.Count, len(p.Names))
	for t := range d.Count {
		copy(betas.Row(t), raw(directions.Row(t)))
	}
	betas = betas.T()
	for j, beta := range r.Beta {
		_, lo, hi := Summarize(betas.Row(j))
		r.BetaLo, r.BetaHi = append(r.BetaLo, min(lo, beta)), append(r.BetaHi, max(hi, beta))
	}

	// Each point of the curve is at the mean of the covariates given the index.
	const points = 61 // enough to draw the shortest ripples
	index := c.x.VecT(make([]float64, c.x.Cols), mean)
	typical := c.correlations.Vec(make([]float64, len(mean)), mean)
	x, taus := make([]float64, len(mean)), make([]float64, d.Count)
	for _, t := range floats.Span(make([]float64, points), floats.Min(index), floats.Max(index)) {
		var point CurvePoint
		point.Tau, point.Lo, point.Hi = Summarize(d.along(taus, floats.ScaleTo(x, t, typical)))
		for j, column := range d.Columns {
			point.Index += r.Beta[column] * (p.Scaler[column].Center + p.Scaler[column].Scale*x[j])
		}
		r.Curve = append(r.Curve, point)
	}
}

// StandardBeta returns the index's direction for covariates of variance 1, with
// norm 1 and the sign of the report's Beta, and 95% intervals. Each has an entry
// for each of Draws.Columns.
func (p *Posterior) StandardBeta() (beta, lo, hi []float64) {
	d := &p.Draws
	if len(d.Columns) == 0 || len(p.Report.Beta) != len(p.Names) {
		return nil, nil, nil
	}
	for _, column := range d.Columns {
		beta = append(beta, p.Report.Beta[column]*p.Scaler[column].Scale)
	}
	floats.Scale(1/floats.Norm(beta, 2), beta)
	directions := linalg.New(d.Count, len(beta))
	for t := range d.Count {
		direction := d.directions().Row(t)
		floats.ScaleTo(directions.Row(t), math.Copysign(1/floats.Norm(direction, 2), floats.Dot(direction, beta)), direction)
	}
	directions = directions.T()
	for j, b := range beta {
		_, least, most := Summarize(directions.Row(j))
		lo, hi = append(lo, min(least, b)), append(hi, max(most, b))
	}
	return beta, lo, hi
}

// align gives each direction the sign that agrees with their mean, since a
// direction and its opposite are the same model. It returns that mean, standardised.
func align(directions, correlations linalg.Matrix) []float64 {
	mean, image := slices.Clone(directions.Row(0)), make([]float64, directions.Cols)
	for range 3 {
		correlations.Vec(image, mean)
		clear(mean)
		for t := range directions.Rows {
			if floats.Dot(directions.Row(t), image) < 0 {
				floats.Scale(-1, directions.Row(t))
			}
			floats.Add(mean, directions.Row(t))
		}
	}
	gp.Standardize(mean, mean, correlations)
	return mean
}
