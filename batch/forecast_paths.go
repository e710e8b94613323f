package batch

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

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
	rng     *rand.Rand
	weights []float64 // of the portfolio, or nil
	// These have an entry for each target. scores, values and totals have one for each path.
	processes              []*forecast.Paths
	scores, values, totals [][]float64
	supports               []dist.Support
	// drawn holds, for each target, the paths that the query asked for.
	drawn [][][]float64
}

func (q *question) newSimulation() (s *simulation, err error) {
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
	s = &simulation{question: q, rng: rand.New(rand.NewPCG(1, 1)), supports: make([]dist.Support, len(targets)), drawn: make([][][]float64, len(targets))}
	if q.Paths > 0 || q.Seed != nil {
		s.rng = rand.New(rand.NewPCG(q.random(-1).Uint64(), 1))
	}
	if q.Portfolio != nil {
		if s.weights, err = PortfolioWeights(targets, q.Portfolio); err != nil {
			return nil, err
		}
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
		quantilesAtScores(values, d, s.scores[k])
		floats.Add(s.totals[k], values)
		for i := range s.drawn[k] {
			s.drawn[k][i] = append(s.drawn[k][i], values[2*i])
		}
		const extreme = 1e-6 // the level at which a step's values are taken to end
		masses, total := d.Masses(), &s.supports[k]
		total.Lo, total.Hi = total.Lo+d.Quantile(extreme), total.Hi+d.Quantile(1-extreme)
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

// A distribution's quantiles are tabulated at normal scores up to ±tableReach,
// tablePerScore to each unit.
const (
	tableReach    = 4
	tablePerScore = 4
	tableSize     = 2*tableReach*tablePerScore + 1
)

var tableLevels = func() (levels [tableSize]float64) {
	for j := range levels {
		levels[j] = distuv.UnitNormal.CDF(float64(j)/tablePerScore - tableReach)
	}
	return levels
}()

// quantilesAtScores sets each value to d's quantile at a normal score. It
// interpolates in a table, but not where that would smear a point mass.
func quantilesAtScores(values []float64, d dist.Distribution, scores []float64) {
	var table, leave, enter [tableSize]float64
	dist.Quantiles(table[:], d, tableLevels[:])
	masses := d.Masses()
	// Between two knots, the value stays at the first up to the place leave, and is
	// at the second from enter on.
	for j := range tableSize - 1 {
		leave[j], enter[j] = 0, 1
		along := func(level float64) float64 {
			return min(max((distuv.UnitNormal.Quantile(min(max(level, 0), 1))+tableReach)*tablePerScore-float64(j), 0), 1)
		}
		if lo, hi := table[j], table[j+1]; masses.Any() && lo < hi && (masses.Step == 0 || hi-lo < 8*masses.Step) {
			leave[j], enter[j] = along(d.CDF(lo)), along(d.CDF(hi)-d.Mass(hi))
		}
	}
	for i, score := range scores {
		place := min(max((score+tableReach)*tablePerScore, 0), tableSize-1-1e-9)
		j := int(place)
		switch along, lo, hi := place-float64(j), table[j], table[j+1]; {
		case along <= leave[j] || lo == hi:
			values[i] = lo
		case along >= enter[j]:
			values[i] = hi
		case masses.Step > 0:
			// Each lattice point between the two has an equal share.
			between := math.Round((hi-lo)/masses.Step) - 1
			if leave[j] == 0 && enter[j] == 1 {
				values[i] = lo + masses.Step*math.Round(along*(between+1))
			} else {
				values[i] = lo + masses.Step*math.Ceil(between*(along-leave[j])/(enter[j]-leave[j]))
			}
		default:
			values[i] = lo + (hi-lo)*(along-leave[j])/(enter[j]-leave[j])
		}
	}
}
