package batch

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/live"
	"github.com/ogive-project/ogive/schemas"
)

// maxIgnored bounds the unknown fields that one reply lists.
const maxIgnored = 100

// Answer answers a query under the correction c, which may be nil. A row
// without a time means now, which also seeds samples that have no seed. The
// caller fills in the reply's Model, Epoch and Version.
func (m *Model) Answer(q *schemas.Query, c *live.Correction, now time.Time) (*schemas.Reply, error) {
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

// unknownFields adds the row's fields that the model does not know to names.
func (m *Model) unknownFields(names []string, row schemas.Row) []string {
	for _, f := range row {
		if len(names) < maxIgnored && !m.hasRole(f.Name) && !slices.Contains(names, f.Name) && !m.Knows(f.Name) {
			names = append(names, f.Name)
		}
	}
	return names
}

// question is a valid query, ready to be asked at each of its rows.
type question struct {
	*schemas.Query
	model      *Model
	correction *live.Correction
	now        time.Time

	given  int        // the target that Given names
	lo, hi [2]float64 // the rectangle
}

func (q *question) answerRows(reply *schemas.Reply, e *Evaluator) (*schemas.Reply, error) {
	reply.Answers = make([]schemas.Answer, len(q.Rows))
	var y [blockRows][2]float64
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
func (q *question) answer(a *schemas.Answer, p *Prediction, y [2]float64, index int) {
	if q.correction != nil {
		p.Correct(q.correction, q.now)
	}
	var rng *rand.Rand
	if q.Samples > 0 {
		rng = q.random(index)
	}
	if p.Joint != nil {
		q.answerPair(a, p, y, rng)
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

// answerTarget describes one target's distribution. It scores y unless that
// is NaN, and draws samples if rng is set.
func (q *question) answerTarget(a *schemas.Answer, d dist.Distribution, y float64, rng *rand.Rand) {
	levels := q.Levels()
	const scalars = 6
	block := make(numbers, 0, scalars+len(levels))
	mean, sd := d.Moments()
	a.Mean, a.SD = block.add(mean), block.add(sd)
	if !math.IsNaN(y) {
		a.LogPDF, a.CDF, a.SF = block.add(d.LogProb(y)), block.add(d.CDF(y)), block.add(d.Survival(y))
		if d.Masses().Any() {
			a.Mass = block.add(d.Mass(y))
		}
	}
	a.Quantiles = block[scalars:cap(block)]
	dist.Quantiles(a.Quantiles, d, levels)
	for k, x := range a.Quantiles {
		a.Quantiles[k] = schemas.Finite(x)
	}
	if q.Grid > 0 {
		a.Grid = gridOf(d, q.Grid)
	}
	if rng != nil {
		a.Samples = &schemas.Samples{Values: make([]float64, q.Samples)}
		dist.Sample(a.Samples.Values, d, rng)
	}
}

// numbers backs an answer's optional numbers with one allocation.
type numbers []float64

func (n *numbers) add(x float64) *float64 {
	*n = append(*n, schemas.Finite(x))
	return &(*n)[len(*n)-1]
}

func gridOf(d dist.Distribution, n int) *schemas.Grid {
	y := dist.Grid(d, n)
	g := &schemas.Grid{Y: y, PDF: make([]float64, len(y)), CDF: make([]float64, len(y))}
	if d.Masses().Any() {
		g.Mass = make([]float64, len(y))
	}
	for i := range y {
		g.PDF[i], g.CDF[i] = schemas.Finite(dist.Density(d, y[i])), d.CDF(y[i])
		if g.Mass != nil {
			g.Mass[i] = d.Mass(y[i])
		}
	}
	return g
}
