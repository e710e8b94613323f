package batch

import (
	"cmp"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/internal/shapley"
	"github.com/ogive-project/ogive/schemas"
)

// HistoryField is the name under which an explanation lists what the model has
// from earlier rows: the entity's history, and the live correction.
const HistoryField = "history"

// player is a field of the input, and the features that it fills.
type player struct {
	field   string
	columns []int
}

// players lists the fields among which an answer is divided. The calendar counts as
// the time field. A key belongs to its history, since neither makes sense with
// another entity's.
func (m *Model) players() (players []player) {
	calendar := player{field: m.spec.Time}
	for j := range m.features.Fields {
		switch f := &m.features.Fields[j]; {
		case f.Calendar != "":
			calendar.columns = append(calendar.columns, j)
		case m.history == nil || !slices.Contains(m.key.Fields, f.Name):
			players = append(players, player{f.Name, []int{j}})
		}
	}
	if calendar.columns != nil {
		players = append(players, calendar)
	}
	return players
}

// ExplainedFields lists the fields that explanations from the given options name.
func (m *Model) ExplainedFields(o PredictOptions) (fields []string) {
	for _, p := range m.players() {
		fields = append(fields, p.field)
	}
	if m.history != nil || !o.Uncorrected && cmp.Or(o.State, m.state).SharedCorrection() != nil {
		fields = append(fields, HistoryField)
	}
	return fields
}

// Explain says which fields moved the answer at a row, and which widened it, for
// each target. The shifts are Shapley values of the median, and the spreads those
// of the logarithm of the width, against a sample of the training rows. The
// history joins first, so the other fields are weighed on the entity's own scale.
// A value that cannot be read is taken as missing.
func (m *Model) Explain(row schemas.Row, o PredictOptions) []*schemas.Explanation {
	e := m.borrow()
	defer m.evaluators.Put(e)
	x := explainer{model: m, row: m.BindRow(row), players: m.players(), fields: m.ExplainedFields(o)}
	if e.plan == nil {
		e.plan = shapley.NewPlan(len(x.players), max(len(m.background)/max(len(m.features.Fields), 1), 1))
	}
	x.plan = e.plan
	e.eachBlock(schemas.TableOf(x.row), o.Now, func(_ int, r *rows) {
		v := m.read(o.State)
		defer v.close()
		x.encode(e, r, &v, o.Ahead)
	})
	summaries := make([]summaries, len(m.spec.Target))
	e.eachEncoded(!o.Uncorrected, func(_ int, p *Prediction) {
		for k := range summaries {
			summaries[k].add(p.Margin(k))
		}
	})
	explanations := make([]*schemas.Explanation, len(summaries))
	for k := range summaries {
		explanations[k] = x.explanation(&summaries[k])
	}
	return explanations
}

// explainer explains the answer at one bound row.
type explainer struct {
	model   *Model
	row     schemas.Row
	players []player
	fields  []string
	plan    *shapley.Plan
}

// encode makes the evaluator's block: the row as it is answered, then each of the
// plan's coalitions uncorrected, and last the background rows with no history.
func (x *explainer) encode(e *Evaluator, r *rows, v *view, ahead int) {
	m, at := x.model, time.Time{}
	e.encodeTable(r, v, ahead, nil)
	own := e.features.Row(0)
	entity, _ := v.find(r.keys[0])
	if m.history != nil {
		if at = r.times[0]; at.IsZero() {
			at = m.nextTime(v, entity)
		}
	}
	background := func(b int) []float32 { return m.background[b*len(own):][:len(own)] }
	mixed := make([]float32, len(own))
	for _, c := range x.plan.Coalitions {
		copy(mixed, own)
		for k, p := range x.players {
			for _, j := range p.columns {
				if !c.Members[k] {
					mixed[j] = background(c.Background)[j]
				}
			}
		}
		e.encodeFeatures(mixed, entity, entityCorrection{}, at, ahead)
	}
	for b := 0; m.history != nil && b < x.plan.Backgrounds(); b++ {
		e.encodeFeatures(background(b), nil, entityCorrection{}, at, ahead)
	}
}

// summaries holds the median and the log width of one target, at each row of a block.
type summaries struct {
	medians, logWidths []float64
	// byDeviation takes the standard deviation for the width. Otherwise it is the
	// length of the 90% interval, which point masses can make 0.
	byDeviation bool
	// quantiles is the latest row's, at summaryLevels.
	quantiles [3]float64
}

var summaryLevels = []float64{0.05, 0.5, 0.95}

func (s *summaries) add(d dist.Distribution) {
	// A lattice of this many points to the interval changes its length by 5% a point.
	const fineLattice = 20
	q := s.quantiles[:]
	dist.Quantiles(q, d, summaryLevels)
	median, width := q[1], q[2]-q[0]
	if s.medians == nil {
		masses := d.Masses()
		s.byDeviation = len(masses.Atoms) > 0 || width < fineLattice*masses.Step
	}
	if s.byDeviation {
		_, width = dist.Moments(d)
	}
	// The floor keeps the logarithm finite, and a spread within a factor of a million.
	floor := math.SmallestNonzeroFloat64
	if s.logWidths != nil {
		floor = max(floor, 1e-6*math.Exp(s.logWidths[0]))
	}
	s.medians, s.logWidths = append(s.medians, median), append(s.logWidths, math.Log(max(width, floor)))
}

// divide returns the base of a block's outputs, and the value of each of the fields.
func (x *explainer) divide(outputs []float64) (base float64, values []float64) {
	coalitions, historyless := outputs[1:][:len(x.plan.Coalitions)], outputs[1+len(x.plan.Coalitions):]
	base, values = x.plan.Values(coalitions)
	if len(x.fields) == len(values) {
		return base, values
	}
	if len(historyless) > 0 {
		base = stat.Mean(historyless, nil)
	}
	return base, append(values, outputs[0]-base-floats.Sum(values))
}

func (x *explainer) explanation(s *summaries) *schemas.Explanation {
	base, shifts := x.divide(s.medians)
	_, logSpreads := x.divide(s.logWidths)
	e := &schemas.Explanation{Base: base, Effects: make([]schemas.Effect, len(x.fields))}
	for k, field := range x.fields {
		e.Effects[k] = schemas.Effect{Field: field, Shift: shifts[k], Spread: schemas.Finite(math.Exp(logSpreads[k]))}
		if k < len(x.players) {
			e.Effects[k].Value = valueOf(x.row, field)
		}
	}
	// A field ranks by how far it moves the further end of the interval.
	halfWidth := math.Exp(s.logWidths[0]) / 2
	size := func(e schemas.Effect) float64 { return math.Abs(e.Shift) + halfWidth*math.Abs(math.Log(e.Spread)) }
	slices.SortStableFunc(e.Effects, func(a, b schemas.Effect) int { return cmp.Compare(size(b), size(a)) })
	return e
}

// explain adds its explanation to the answer at each row.
func (q *question) explain(answers []schemas.Answer, rows []schemas.Row) {
	for i, row := range rows {
		for k, e := range q.model.Explain(row, PredictOptions{State: q.state, Now: q.now, Uncorrected: !q.WantsCorrection()}) {
			cmp.Or(answers[i].Margins[q.model.spec.Target[k]], &answers[i]).Explanation = e
		}
	}
}
