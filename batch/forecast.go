package batch

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

// Forecast describes the steps after the latest row of the entity that q.Row
// names. It is [Model.Answer] for a query that asks for a forecast, with the
// model's own horizon if q has none.
func (m *Model) Forecast(q *schemas.Query, s *State, now time.Time) (*schemas.Forecast, error) {
	asked := *q
	asked.Horizon = cmp.Or(q.Horizon, max(m.Horizon(), 1))
	if asked.Row == nil && asked.Rows == nil {
		asked.Row = schemas.Row{}
	}
	reply, err := m.Answer(&asked, s, now)
	if err != nil {
		return nil, err
	}
	return reply.Forecast, nil
}

// forecast fills in the reply's forecast. All the steps are one block, which
// reads the entity's history once.
func (q *question) forecast() error {
	m := q.model
	if m.history == nil {
		return schemas.Errorf(schemas.CodeBadRequest, "the model uses no history, so it has no forecast; that takes a time field, a few rows of each entity and, at irregular times, a horizon")
	}
	whole := *q.Query
	whole.Horizon = cmp.Or(q.Horizon, m.history.Horizon)
	if err := whole.Validate(len(m.spec.Target)); err != nil {
		return err
	}
	q.Query = &whole
	f := &schemas.Forecast{Times: make([]string, q.Horizon), Answers: make([]schemas.Answer, q.Horizon)}
	paths, err := q.newSimulation()
	if err == nil {
		err = q.encodeSteps(f)
	}
	if err != nil {
		return err
	}
	unknown := slices.Repeat([]float64{math.NaN()}, len(m.spec.Target))
	q.evaluator.eachEncoded(q.WantsCorrection(), func(step int, p *Prediction) {
		q.answer(&f.Answers[step], p, unknown, step)
		paths.step(p)
	})
	paths.finish(f)
	q.reply.Forecast = f
	return nil
}

// encodeSteps makes the evaluator's block that of the forecast's steps.
func (q *question) encodeSteps(f *schemas.Forecast) error {
	m, e, row := q.model, q.evaluator, q.model.BindRow(q.Row)
	key := m.rowKey(row)
	f.Key = KeyOf(m.key.Fields, key)
	v := q.read()
	defer v.close()
	entity, correction := v.find(key)
	latest := m.latestTime(&v, entity.rows())
	times := make([]time.Time, len(f.Times))
	for step := range times {
		times[step] = m.history.AddSteps(entity.rows(), latest, step+1)
		f.Times[step] = times[step].Format(time.RFC3339Nano)
	}
	// A time in the row itself says nothing of the steps.
	timeFields := m.spec.TimeFields()
	isTime := func(f schemas.Field) bool { return slices.Contains(timeFields, f.Name) }
	row = slices.DeleteFunc(slices.Clone(row), isTime)
	m.noteFields(q.reply, row)
	known, err := q.futureRows(key, latest, times)
	if err != nil {
		return err
	}
	e.block.clear()
	for step, at := range times {
		own := row
		if known != nil && known[step] != nil {
			own = slices.DeleteFunc(slices.Concat(row, known[step]), isTime)
		}
		x, _, err := e.encode(e.bind(own), at)
		if err != nil {
			return err
		}
		e.encodeFeatures(x, entity, correction, at, 1)
	}
	return nil
}

// futureRows returns the fields that the query's future rows give each step, or
// nil. A row belongs to the step nearest its time or, without a time, to that of
// its place in the list. Rows of other entities and other times are passed over.
func (q *question) futureRows(key string, latest time.Time, times []time.Time) ([]schemas.Row, error) {
	if len(q.Future) == 0 {
		return nil, nil
	}
	m, known := q.model, make([]schemas.Row, len(times))
	half := times[0].Sub(latest) / 2
	for i, row := range q.Future {
		row = slices.DeleteFunc(slices.Clone(m.BindRow(row)), func(f schemas.Field) bool { return f.Value.Kind == schemas.Missing })
		at, err := q.evaluator.timeOf(row, time.Time{})
		if err != nil {
			return nil, fmt.Errorf("future[%d]: %w", i, err)
		}
		step := i
		if !at.IsZero() {
			if step, _ = slices.BinarySearchFunc(times, at.Add(-half), time.Time.Compare); step < len(times) && times[step].Sub(at) >= half {
				continue
			}
		}
		if step < len(times) && m.rowKey(slices.Concat(m.BindRow(q.Row), row)) == key {
			known[step] = append(known[step], row...)
			m.noteFields(q.reply, row)
		}
	}
	return known, nil
}
