package batch

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

// Answer answers a query from the history and the corrections in s. A nil s means
// the model's own. A row without a time means its entity's next step or, without
// history, now, which also seeds samples that have no seed. The caller fills in
// the reply's Model, Epoch and Version.
func (m *Model) Answer(q *schemas.Query, s *State, now time.Time) (*schemas.Reply, error) {
	if err := q.Validate(len(m.spec.Target)); err != nil {
		return nil, err
	}
	asked := question{Query: q, model: m, state: s, now: now, reply: new(schemas.Reply), evaluator: m.borrow()}
	defer m.evaluators.Put(asked.evaluator)
	err := asked.findTargets()
	switch {
	case err != nil:
	case q.WantsForecast():
		err = asked.forecast()
	case q.Row != nil:
		answers := make([]schemas.Answer, 1)
		asked.reply.Answer = &answers[0]
		_, err = asked.answerRows(answers, []schemas.Row{q.Row})
	default:
		asked.reply.Answers = make([]schemas.Answer, len(q.Rows))
		var failed int
		if failed, err = asked.answerRows(asked.reply.Answers, q.Rows); err != nil {
			err = fmt.Errorf("rows[%d]: %w", failed, err)
		}
	}
	if err != nil {
		return nil, err
	}
	return asked.reply, nil
}

// question is a valid query, ready to be asked at each of its rows.
type question struct {
	*schemas.Query
	model     *Model
	state     *State
	now       time.Time
	evaluator *Evaluator
	reply     *schemas.Reply
	numbers   numbers
	jointQuestion
}

// read is [Model.read], and notes in the reply which correction applies.
func (q *question) read() view {
	v := q.model.read(q.state)
	if c := v.state.correction; c != nil && q.WantsCorrection() {
		q.reply.Correction = uint64(c.ID)
	}
	return v
}

// answerRows fills in an answer for each row. With an error it returns the index of the row at fault.
func (q *question) answerRows(answers []schemas.Answer, rows []schemas.Row) (failed int, err error) {
	targets := len(q.model.spec.Target)
	y := make([]float64, min(len(rows), blockRows)*targets)
	for first := 0; first < len(rows); first += blockRows {
		if failed, err = q.encodeRows(y, rows[first:min(first+blockRows, len(rows))]); err != nil {
			return first + failed, err
		}
		q.evaluator.eachEncoded(q.WantsCorrection(), func(i int, p *Prediction) { q.answer(&answers[first+i], p, y[i*targets:][:targets], first+i) })
	}
	if q.Explain {
		q.explain(answers, rows)
	}
	return 0, nil
}

// encodeRows makes the evaluator's block that of the rows, and sets their targets.
func (q *question) encodeRows(y []float64, rows []schemas.Row) (failed int, err error) {
	v := q.read()
	defer v.close()
	e, targets := q.evaluator, len(q.model.spec.Target)
	e.block.clear()
	for i, row := range rows {
		row = e.bind(row)
		unfamiliar, err := e.encodeRow(row, &v, q.now)
		if err = cmp.Or(e.readTargets(y[i*targets:], row), err); err != nil {
			return i, err
		}
		if len(unfamiliar) > 0 {
			q.model.noteFields(q.reply, unfamiliar)
		}
	}
	return 0, nil
}

// answer fills in the answer at the query's row with the given index.
func (q *question) answer(a *schemas.Answer, p *Prediction, y []float64, index int) {
	var rng *rand.Rand
	if q.Samples > 0 {
		rng = q.random(index)
	}
	q.answerPrediction(a, p, y, rng)
}

// random gives each row of a query its own stream of draws.
func (q *question) random(index int) *rand.Rand {
	seed := uint64(q.now.UnixNano())
	if q.Seed != nil {
		// Numbers cross the wire as float64, so a seed is rounded here too.
		seed = math.Float64bits(float64(*q.Seed))
	}
	return stream(seed, uint64(index))
}

// stream returns the index-th of a seed's streams. ChaCha8 keeps those of
// neighbouring seeds and indices unrelated from their first draw.
func stream(seed, index uint64) *rand.Rand {
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], seed)
	binary.LittleEndian.PutUint64(key[8:], index)
	return rand.New(rand.NewChaCha8(key))
}
