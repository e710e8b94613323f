package batch

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/ogive-project/ogive/batch/live"
	"github.com/ogive-project/ogive/schemas"
)

// Answer answers a query under the correction c, which may be nil. A row
// without a time means now, which also seeds samples that have no seed. The
// caller fills in the reply's Model, Epoch and Version.
func (m *Model) Answer(q *schemas.Query, from interface{ Strength(time.Time) float64 }, now time.Time) (*schemas.Reply, error) {
	c, _ := from.(*live.Correction)
	if s, _ := from.(*State); c == nil {
		c = cmp.Or(s, m.state).Correction(m.Keys(schemas.TableOf(q.Row))[0])
	}
	if err := q.Validate(len(m.spec.Target)); err != nil {
		return nil, err
	}
	asked := question{Query: q, model: m, now: now}
	if err := asked.findTargets(); err != nil {
		return nil, err
	}
	reply := new(schemas.Reply)
	if q.WantsCorrection() && c.Strength(now) > 0 {
		asked.correction, reply.Correction = c, uint64(c.ID)
	}
	e := m.borrow()
	defer m.evaluators.Put(e)

	if q.Row == nil {
		return asked.answerRows(reply, e)
	}
	y, err := m.targetsOf(q.Row)
	if err != nil {
		return nil, err
	}
	p, err := e.At(q.Row, now)
	if err != nil {
		return nil, err
	}
	reply.Answer, reply.Ignored = new(schemas.Answer), m.unknownFields(nil, q.Row)
	asked.answer(reply.Answer, p, y, 0)
	return reply, nil
}

// question is a valid query, ready to be asked at each of its rows.
type question struct {
	*schemas.Query
	model      *Model
	correction *live.Correction
	now        time.Time
	jointQuestion
}

func (q *question) answerRows(reply *schemas.Reply, e *Evaluator) (*schemas.Reply, error) {
	reply.Answers = make([]schemas.Answer, len(q.Rows))
	var y [blockRows][]float64
	for from := 0; from < len(q.Rows); from += blockRows {
		rows := q.Rows[from:min(from+blockRows, len(q.Rows))]
		q.model.features.Resize(&e.matrix, len(rows))
		for i, row := range rows {
			var err error
			y[i], err = q.model.targetsOf(row)
			if err = cmp.Or(err, e.encode(e.matrix.Row(i), row, q.now)); err != nil {
				return nil, fmt.Errorf("rows[%d]: %w", from+i, err)
			}
			reply.Ignored = q.model.unknownFields(reply.Ignored, row)
		}
		e.eachEncoded(func(i int, p *Prediction) { q.answer(&reply.Answers[from+i], p, y[i], from+i) })
	}
	return reply, nil
}

// answer fills in the answer at the query's row with the given index.
func (q *question) answer(a *schemas.Answer, p *Prediction, y []float64, index int) {
	if q.correction != nil {
		p.Correct(q.correction, q.now)
	}
	var rng *rand.Rand
	if q.Samples > 0 {
		rng = q.random(index)
	}
	if p.Joint != nil {
		q.answerJoint(a, p, y, rng)
	} else {
		q.answerTarget(a, p.Margin(0), y[0], rng)
	}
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
