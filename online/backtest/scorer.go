package backtest

import (
	"cmp"
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/schemas"
)

// comparisonDraws is how many points simulate a portfolio for the models that
// are only there to compare with. Their error averages out over the rows.
const comparisonDraws = 256

// scorer scores the answers, and those of the simpler models that they are set beside.
type scorer struct {
	options Options
	// targets names what is scored. It is empty for one target and for a portfolio.
	targets schemas.Names
	// first is the first model to have answered, and keyFields those of the latest.
	first     *batch.Model
	keyFields schemas.Names

	live, frozen, blind, naive batch.Scores
	// exceptions goes by target, and then by level.
	exceptions [][]exceptions
}

func newScorer(spec schemas.Spec, o Options) *scorer {
	quick := batch.Scores{Quick: true}
	s := &scorer{options: o, frozen: quick, blind: quick, naive: quick}
	if len(spec.Target) > 1 && o.Portfolio.Weights == nil {
		s.targets = spec.Target
	}
	for k := range max(len(s.targets), 1) {
		s.exceptions = append(s.exceptions, nil)
		for _, level := range o.Levels {
			s.exceptions[k] = append(s.exceptions[k], exceptions{level: level})
		}
	}
	return s
}

// score answers the rows of in from up to to, as the service now would.
func (s *scorer) score(service *service, in *input, from, to int) (err error) {
	model, state, rows := service.served.Model, service.loop.State(), in.table.Slice(from, to)
	if s.first = cmp.Or(s.first, model); !slices.Equal(s.keyFields, model.KeyFields()) {
		s.keyFields = model.KeyFields()
		s.live.ForgetKeys()
	}
	for i := from; i < to && s.options.Portfolio.Weights != nil; i++ {
		in.scored[i] = in.scored[i] && !s.options.Portfolio.Lacks(in.screened.At(i))
	}
	keys := model.Keys(rows)
	model.Predict(rows, batch.PredictOptions{State: state}, func(k int, p *batch.Prediction) {
		if i := from + k; in.scored[i] && err == nil {
			err = s.addAnswer(in, i, keys[k], p)
			s.addNaive(in, i, func(target int) dist.Distribution { return model.SeasonalNaive(state, keys[k], in.time(i), target) })
		}
	})
	for i := from; i < to; i++ {
		s.compare(&s.blind, service.baseline.prediction, in, i)
	}
	if s.first.UsesHistory() {
		s.scoreFrozen(state, in, from, to)
	}
	return err
}

// finish scores the first model on all of a table's rows, if that needs no history.
// Blocks of rows are several times quicker than single ones.
func (s *scorer) finish(in *input) {
	if from := slices.Index(in.scored, true); from >= 0 && !s.first.UsesHistory() {
		s.scoreFrozen(nil, in, from, in.table.Rows)
	}
}

func (s *scorer) scoreFrozen(state *batch.State, in *input, from, to int) {
	s.first.Predict(in.table.Slice(from, to), batch.PredictOptions{State: state, Uncorrected: true}, func(k int, p *batch.Prediction) {
		s.compare(&s.frozen, p, in, from+k)
	})
}

// compare adds row i, if it is scored, to the scores of a model that is only there to compare with.
func (s *scorer) compare(scores *batch.Scores, p *batch.Prediction, in *input, i int) {
	if in.scored[i] {
		mc := batch.MonteCarlo{Draws: comparisonDraws, Seed: uint64(in.numbers[i])}
		p, y := batch.Portfolio{Weights: s.options.Portfolio.Weights, MonteCarlo: mc}.Of(p, in.screened.At(i))
		scores.Add(p, y, in.weight(i), in.numbers[i])
	}
}

func (s *scorer) addAnswer(in *input, i int, key string, p *batch.Prediction) (err error) {
	p, y := s.options.Portfolio.Of(p, in.screened.At(i))
	row, weight := in.numbers[i], in.weight(i)
	if len(s.keyFields) > 0 {
		s.live.AddKeyed(key, in.time(i), p, y, weight, row)
	} else {
		s.live.Add(p, y, weight, row)
	}
	for k, levels := range s.exceptions {
		if len(levels) == 0 || weight == 0 || math.IsNaN(y[k]) {
			continue
		}
		pit := batch.RowPIT(p.Margin(k), y[k], row, k)
		for l := range levels {
			levels[l].add(key, pit)
		}
	}
	if s.options.Predicted != nil {
		err = s.options.Predicted(row, p, y)
	}
	if s.options.Visit != nil && err == nil {
		var first [2]float64
		copy(first[:], y)
		err = s.options.Visit(row, p, first)
	}
	return err
}

// addNaive scores the seasonal naive forecast of a row, if every target has one.
// It says nothing of how targets move together, and so nothing of a portfolio.
func (s *scorer) addNaive(in *input, i int, forecast func(target int) dist.Distribution) {
	if s.options.Portfolio.Weights != nil {
		return
	}
	margins := make([]dist.Distribution, len(in.screened.Y))
	for k := range margins {
		if margins[k] = forecast(k); margins[k] == nil {
			return
		}
	}
	s.naive.Add(batch.PredictionOf(margins...), in.screened.At(i), in.weight(i), in.numbers[i])
}

// report fills in the scores.
func (s *scorer) report(r *schemas.Backtest) {
	r.Evaluation, r.Frozen, r.Baseline = s.live.Result(), s.frozen.Result(), s.blind.Result()
	r.Keys = s.live.WorstKeys(s.keyFields)
	if naive := s.naive.Result(); naive.Rows > 0 {
		r.SeasonalNaive = &naive
	}
	for k, levels := range s.exceptions {
		for l := range levels {
			test := levels[l].test()
			if s.targets != nil {
				test.Target = s.targets[k]
			}
			r.QuantileTests = append(r.QuantileTests, test)
		}
	}
}
