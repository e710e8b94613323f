package forecast

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ogive-project/ogive/batch/feature"
)

// sampling says which examples a row gives. Each is the row as seen from some
// steps before it. They depend on the row alone, so that a refit meets the same
// examples again, and can continue from the previous fit's learners.
type sampling struct {
	// A row gives Rate·recency examples on average, but from Least to Most.
	Rate  float64 `json:"rate"`
	Least float64 `json:"least"`
	Most  float64 `json:"most"`
	// Recency is 1 from the time Last on, and falls over the Span before it.
	Last int64 `json:"last"`
	Span int64 `json:"span"`
	// First is the share of examples that lie one step ahead, and Farthest the longest lead.
	First    float64 `json:"first"`
	Farthest int     `json:"farthest"`
	// Panel says that there are several entities, so that new ones may appear.
	Panel bool `json:"panel"`
}

// These shares were chosen by judgement, and checked on the tasks of docs/forecasting.md.
const (
	// A fit draws baseExamples and rowExamples for each row, up to maxExamples. A
	// row gives at most mostExamples. Twice as many score no better.
	baseExamples = 1500
	rowExamples  = 2
	maxExamples  = 24_000
	mostExamples = 4
	// oldestShare is how often the oldest rows are drawn, beside the latest.
	oldestShare = 0.25
	// firstShare of the examples lie one step ahead, and farShare beyond the horizon.
	firstShare = 0.25
	farShare   = 0.1
	// farLeads is how many horizons ahead the farthest example lies.
	farLeads = 8
	// These are the shares of examples that see no history, without and with
	// covariates, and of those in a panel that see at most shortSteps of it.
	blindShare          = 0.01
	blindCovariateShare = 0.06
	shortShare          = 0.04
	shortSteps          = 24
	// These are the shares of a regular series' examples that know none of their
	// covariates, and that know each only by the toss of a coin.
	unknownShare = 0.3
	partShare    = 0.1
	// irregularFirstShare is the share of an irregular series' examples that lie
	// one step ahead. Such rows are mostly asked about as they come.
	irregularFirstShare = 0.6
	// Every lead sees the same error of a memoryless series, so a row gives few
	// examples, and most lie one step ahead.
	memorylessExamples   = 1.3
	memorylessFirstShare = 0.75
)

func (s *sampling) recency(at int64) float64 {
	age := max(float64(s.Last-at)/float64(s.Span), 0)
	return oldestShare + (1-oldestShare)/(1+16*age*age)
}

func (s *sampling) expected(at int64) float64 { return min(max(s.Rate*s.recency(at), s.Least), s.Most) }

// setRate makes the rows at the given times give about so many examples.
func (s *sampling) setRate(times []int64, examples float64) {
	sample := evenly(len(times), 1000)
	s.Rate = examples / float64(len(times))
	for range 8 {
		var total float64
		for _, i := range sample {
			total += s.expected(times[i]) * float64(len(times)) / float64(len(sample))
		}
		s.Rate = min(s.Rate*examples/total, s.Most/oldestShare)
	}
}

// example is a row, and what is known when it is asked about.
type example struct {
	row int32
	// visible is how many of the entity's rows are its history, and reach how
	// many steps of them.
	visible, reach int32
	// unknown is the chance that each covariate is not known.
	unknown float32
	seed    uint64
}

// drawExamples returns the examples of all rows, in their order.
func (f *fitter) drawExamples() (examples []example) {
	m, source := f.model, new(rand.PCG)
	rng := rand.New(source)
	for row, at := range f.Times {
		source.Seed(f.seeds[f.Entity[row]]^math.Float64bits(f.Y[0][row]), uint64(at)*0x9e3779b97f4a7c15)
		source.Uint64()
		count, turn := int(m.Sampling.expected(at)+rng.Float64()), rng.Float64()
		for k := range count {
			// A row's examples are spread evenly over the leads.
			examples = append(examples, f.drawExample(row, (float64(k)+turn)/float64(count), rng))
		}
	}
	return examples
}

func (f *fitter) drawExample(row int, level float64, rng *rand.Rand) example {
	m, s, at := f.model, f.series[f.Entity[row]], f.Times[row]
	e := example{row: int32(row), reach: int32(m.Reach), seed: rng.Uint64()}
	// A lead beyond the entity's first row is drawn again among the shorter ones.
	visible, again := m.Visible(s, at, m.leadAt(level)), rng.Float64()
	if visible == 0 {
		visible = m.Visible(s, at, 1+int(again*float64(min(s.Before(at), m.Horizon))))
	}
	blind := blindShare
	if m.Covariates {
		blind = blindCovariateShare
	}
	if u := rng.Float64(); u >= blind {
		if e.visible = int32(visible); u < blind+shortShare && m.Sampling.Panel {
			e.reach = int32(math.Pow(shortSteps, (u-blind)/shortShare))
		}
	}
	if u := rng.Float64(); m.clock.Regular() && u < unknownShare {
		e.unknown = 1
	} else if m.clock.Regular() && u < unknownShare+partShare {
		e.unknown = 0.5
	}
	return e
}

// leadAt returns the lead at a level from 0 to 1. The first step has a large
// share, since live rows are scored there. Most of the rest is spread over the
// horizon, and a little reaches beyond it.
func (m *Model) leadAt(level float64) int {
	horizon, far, first := float64(m.Horizon), float64(m.Sampling.Farthest), m.Sampling.First
	switch {
	case !m.clock.Regular():
		return int(math.Pow(far, max(level-first, 0)/(1-first)) + 0.5)
	case level < first:
		return 1
	case level < 1-farShare:
		along := (level - first) / (1 - farShare - first)
		return 1 + int(horizon*along*math.Sqrt(math.Sqrt(along)))
	}
	return int(horizon*math.Pow(max(far/horizon, 1), (level-1+farShare)/farShare) + 0.5)
}

// historyOf identifies the history that an example sees.
func (f *fitter) historyOf(e *example) [3]int32 { return [3]int32{f.Entity[e.row], e.visible, e.reach} }

// eachByHistory visits the examples from several goroutines, those that share a
// history one after another. fresh says that the encoder does not hold it yet.
func (f *fitter) eachByHistory(m *Model, examples []example, visit func(e *Encoder, i int, fresh bool)) error {
	type place struct {
		history [3]int32
		index   int
	}
	order := make([]place, len(examples))
	for i := range order {
		order[i] = place{f.historyOf(&examples[i]), i}
	}
	slices.SortFunc(order, func(a, b place) int { return slices.Compare(a.history[:], b.history[:]) })
	err := f.pool.Chunks(len(order), func(from, to int) {
		e := m.NewEncoder()
		e.training = true
		for k := from; k < to && f.ctx.Err() == nil; k++ {
			visit(e, order[k].index, k == from || order[k].history != order[k-1].history)
		}
	})
	return cmp.Or(err, f.ctx.Err())
}

// Examples is what an estimator learns from.
type Examples struct {
	// X has the model's [Columns].
	X *feature.Matrix
	// Y has a column for each target, in its frame.
	Y [][]float64
	// Rows gives the row of the data behind each example. They never fall, and are
	// negative for rows that were borrowed from the earlier history.
	Rows []int32
	// Times gives each example's time.
	Times []int64

	placements []Placement
}

// encode describes the examples as the rows of a query would be.
func (f *fitter) encode(m *Model, examples []example) (*Examples, error) {
	targets, width := len(m.Targets), len(m.columns.Levels)
	all := &Examples{
		X: &feature.Matrix{Rows: len(examples), Levels: m.columns.Levels, Values: make([]float32, len(examples)*width)},
		Y: make([][]float64, targets), Rows: make([]int32, len(examples)), Times: make([]int64, len(examples)),
		placements: make([]Placement, len(examples)*targets),
	}
	for k := range all.Y {
		all.Y[k] = make([]float64, len(examples))
	}
	return all, f.eachByHistory(m, examples, func(e *Encoder, i int, fresh bool) {
		example, row, x := &examples[i], int(examples[i].row), all.X.Row(i)
		if fresh {
			e.startTargets(f.series[f.Entity[row]], int(example.visible), int(example.reach))
			e.startOthers()
		}
		rng, features := rand.New(rand.NewPCG(example.seed, 0)), x[:copy(x, f.X.Row(row))]
		for _, j := range m.covariates {
			if example.unknown > 0 && rng.Float32() < example.unknown {
				features[j] = missing
			}
		}
		placements := all.placements[i*targets:][:targets]
		e.Encode(x, features, f.Times[row], placements)
		all.Rows[i], all.Times[i] = example.row-int32(f.borrowed), f.Times[row]
		for k := range m.Targets {
			if all.Y[k][i] = f.Y[k][row]; m.Targets[k].Frame != Plain && !math.IsNaN(f.Y[k][row]) {
				mapping := newMapping(&m.Targets[k].Support, &placements[k])
				all.Y[k][i] = mapping.draw(f.Y[k][row], rng)
			}
		}
	})
}
