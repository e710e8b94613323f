package batch

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/internal/history/forecast"
	"github.com/ogive-project/ogive/schemas"
)

const (
	// totalDraws is how many paths a total is read from by default. Its 5% and 95%
	// quantiles are then good to about 0.04 standard deviations.
	totalDraws = 2048
	// maxSimulated bounds paths times steps times targets, and so a forecast's
	// time, to about a second. leastDraws is the fewest that it may leave.
	maxSimulated = 1 << 24
	leastDraws   = 256
)

// simulation draws joint paths over a forecast's steps. A nil one draws none.
type simulation struct {
	*question
	rng *rand.Rand
	// These have an entry for each target. scores, values and totals have one for each path.
	processes              []*forecast.Paths
	scores, values, totals [][]float64
	supports               []dist.Support
	// drawn holds, for each target, the paths that the query asked for.
	drawn [][][]float64
}

func (q *question) newSimulation() (*simulation, error) {
	if !q.Sum && q.Paths == 0 {
		return nil, nil
	}
	targets := q.model.spec.Target
	size := q.Horizon * len(targets)
	// Paths come in mirrored pairs, and only the first of each is handed out.
	draws := max(cmp.Or(q.Draws, min(totalDraws, maxSimulated/size)), leastDraws, 2*q.Paths)
	if draws += draws % 2; draws*size > maxSimulated {
		return nil, schemas.Errorf(schemas.CodeTooLarge, "%d draws of %d steps are too many; ask for at most %d", draws, q.Horizon, maxSimulated/size)
	}
	// A total alone is the same from one query to the next.
	s := &simulation{question: q, rng: rand.New(rand.NewPCG(1, 1)), supports: make([]dist.Support, len(targets)), drawn: make([][][]float64, len(targets))}
	if q.Paths > 0 || q.Seed != nil {
		s.rng = rand.New(rand.NewPCG(q.random(-1).Uint64(), 1))
	}
	for k := range targets {
		s.processes = append(s.processes, q.model.history.NewPaths(k, draws))
		s.scores, s.values, s.totals = append(s.scores, make([]float64, draws)), append(s.values, make([]float64, draws)), append(s.totals, make([]float64, draws))
		s.drawn[k] = make([][]float64, q.Paths)
	}
	return s, nil
}

// step draws the next step of every path.
func (s *simulation) step(p *Prediction) {
	if s == nil {
		return
	}
	for k, process := range s.processes {
		process.Next(s.scores[k], s.rng)
	}
	p.Correlate(s.scores)
	for k, values := range s.values {
		d := p.Margin(k)
		table := dist.Tabulate(d, len(values))
		for i, score := range s.scores[k] {
			values[i] = table.AtScore(score)
		}
		floats.Add(s.totals[k], values)
		for i := range s.drawn[k] {
			s.drawn[k][i] = append(s.drawn[k][i], values[2*i])
		}
		const extreme = 5 // the normal score at which a step's values are taken to end
		masses, total := d.Masses(), &s.supports[k]
		total.Lo, total.Hi = total.Lo+table.AtScore(-extreme), total.Hi+table.AtScore(extreme)
		total.Origin, total.Step = total.Origin+masses.Origin, masses.Step
	}
}

// finish puts the paths and the totals in the forecast.
func (s *simulation) finish(f *schemas.Forecast) {
	if s == nil {
		return
	}
	targets := s.model.spec.Target
	switch {
	case s.Paths == 0:
	case s.weights != nil:
		f.Paths = make([][]float64, s.Paths)
		for i := range f.Paths {
			f.Paths[i] = make([]float64, s.Horizon)
			for k, weight := range s.weights {
				floats.AddScaled(f.Paths[i], weight, s.drawn[k][i])
			}
		}
	case len(targets) == 1:
		f.Paths = s.drawn[0]
	default:
		f.TargetPaths = make(map[string][][]float64)
		for k, name := range targets {
			f.TargetPaths[name] = s.drawn[k]
		}
	}
	if !s.Sum {
		return
	}
	if f.Sum = s.answerTotal(s.totals[0], s.supports[0]); len(targets) > 1 {
		f.Sum = &schemas.Answer{Margins: map[string]*schemas.Answer{targets[0]: f.Sum}}
		for k := 1; k < len(targets); k++ {
			f.Sum.Margins[targets[k]] = s.answerTotal(s.totals[k], s.supports[k])
		}
	}
	if s.weights != nil {
		total := make([]float64, len(s.totals[0]))
		for k, weight := range s.weights {
			floats.AddScaled(total, weight, s.totals[k])
		}
		f.Sum.Portfolio = s.answerTotal(total, dist.Support{Lo: math.Inf(-1), Hi: math.Inf(1)})
	}
}

func (s *simulation) answerTotal(totals []float64, support dist.Support) *schemas.Answer {
	draws := make([]dist.Draw, len(totals))
	for i, y := range totals {
		draws[i] = dist.Draw{Y: y, Weight: 1}
	}
	support.Lo, support.Hi = min(support.Lo, slices.Min(totals)), max(support.Hi, slices.Max(totals))
	var rng *rand.Rand
	if s.Samples > 0 {
		rng = s.random(s.Horizon)
	}
	a := new(schemas.Answer)
	s.answerTarget(a, dist.NewEmpirical(draws, support), math.NaN(), rng)
	return a
}
