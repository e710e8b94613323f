package copula

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/copula/internal/gp"
	"github.com/ogive-project/ogive/copula/internal/linalg"
)

// posterior turns the winner of a contest into plain data.
func (f *fitter) posterior(c *contest) (*Posterior, error) {
	served := c.finalists[0]
	all := served.thinned(served.count())
	m := served.chains[0].model
	p := &Posterior{
		Names: slices.Clone(f.Names), Scaler: f.scaler,
		Family: served.family.Kind(), Rotation: served.family.Rotation(), Nu: served.family.Nu(),
		Draws: served.calibrations(served.thinned(keptDraws)),
		Last:  m.calibration.decode(all[len(all)-1][m.calibrationAt:], served.Columns),
	}
	for k := range f.bases {
		regression, err := served.regression(k, all)
		if err != nil {
			return nil, err
		}
		p.Margins = append(p.Margins, Margin{f.units[k], regression, f.choices[k].Rows, f.choices[k].Noise})
	}
	r := &p.Report
	r.Calibration, r.Reason = served.calibration(), c.reason(f.Calibration)
	r.Candidates, r.Warnings = f.candidates(c), slices.Concat(f.warnings, f.doubts(c))
	r.CVML, r.CCVML = r.Candidates[0].CVML, r.Candidates[0].CCVML
	r.ESS, r.RHat, r.Chains, r.Draws = served.ess, served.rhat, len(served.chains), served.count()
	if c.test != nil {
		r.Simplifying = &c.test.Simplifying
	}
	if r.Calibration == Constant {
		tau, lo, hi := Summarize(p.Draws.along(make([]float64, p.Draws.Count), nil))
		r.Curve = []CurvePoint{{0, tau, lo, hi}}
	} else {
		p.describeIndex(m.calibration)
	}
	return p, p.Validate()
}

// candidates lists the sampled models, then the best of the others. Those are
// placed by their distance from the first finalist, both under the Laplace
// approximation, whose own error largely cancels.
func (f *fitter) candidates(c *contest) []Candidate {
	const most = 30
	var list []Candidate
	var listed []*mode
	// Inside, a row counts by its weight; outside, the mean weight is 1.
	perWeight := float64(c.rows()) / floats.Sum(c.weights)
	logUnits := float64(c.rows()) * (math.Log(f.units[0].Scale) + math.Log(f.units[1].Scale))
	add := func(m *mode, s score, sampled bool) {
		columns := slices.Sorted(slices.Values(m.Columns))
		if slices.ContainsFunc(listed, func(l *mode) bool {
			return sameShape(l, m) && slices.Equal(slices.Sorted(slices.Values(l.Columns)), columns)
		}) {
			return
		}
		listed, list = append(listed, m), append(list, Candidate{
			m.family.Kind(), m.family.Rotation(), m.family.Nu(), m.calibration(), columns,
			s.cvml*perWeight - logUnits, s.ccvml*perWeight - logUnits/2, sampled,
		})
	}
	for _, finalist := range c.finalists {
		add(finalist.mode, finalist.validation.score, true)
	}
	served := c.finalists[0]
	others := slices.Concat(c.constant, c.index[:min(len(c.index), most)])
	slices.SortStableFunc(others, c.byMerit)
	for _, m := range others {
		add(m, m.moved(served.score, served.validation.score), false)
	}
	return list
}

// doubts lists the reasons to distrust the served posterior.
func (f *fitter) doubts(c *contest) (warnings []string) {
	served := c.finalists[0]
	if served.rhat > poorRHat {
		warnings = append(warnings, fmt.Sprintf(
			"the chains disagree about tau (R-hat %.2f): several directions may fit equally well; more rows or fewer features would help", served.rhat))
	}
	if served.ess < float64(f.ESS)/2 {
		warnings = append(warnings, fmt.Sprintf("the effective sample size of tau is only %.0f, so its interval is rough", served.ess))
	}
	if shaky := served.validation.shaky; shaky > max(c.rows()/20, 2) {
		warnings = append(warnings, fmt.Sprintf("%d rows each sway the fit so much that CVML may be too high", shaky))
	}
	if c.memory > 1 {
		warnings = append(warnings, fmt.Sprintf("neighbouring rows are alike, so the copula counts every %.1f of them as one", c.memory))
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
	const points = 61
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
