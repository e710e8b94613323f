package batch_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/copula/copulatest"
	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/schemas"
)

func TestAnswersOfManyTargets(t *testing.T) {
	truth := copulatest.RandomVine(4, false, 5)
	noise := func(_ float64, u family.Prob) float64 { return u.Score() }
	rows, names := copulatest.VineTable(truth, 1000, 1, noise)
	m, err := batch.Fit(t.Context(), schemas.Spec{Target: names, Learner: "lasso"}, rows, batch.Options{})
	if err != nil {
		t.Fatal(err)
	}
	row, weights := rows.Row(0, nil), map[string]float64{"y1": 0.5, "y2": -1, "y4": 2}
	ask := func(q schemas.Query) *schemas.Answer {
		t.Helper()
		q.Row = row
		reply, err := m.Answer(&q, nil, now)
		if err != nil {
			t.Fatal(err)
		}
		return reply.Answer
	}

	t.Run("a portfolio is within its stated error", func(t *testing.T) {
		q := schemas.Query{Portfolio: weights, Quantiles: []float64{0.01, 0.5}, Shortfall: []float64{0.025}}
		rough := ask(q)
		if !reflect.DeepEqual(rough, ask(q)) || len(rough.Pairs) != 6 || rough.Tau != nil || len(rough.Margins) != 4 {
			t.Errorf("the answer changed when it was asked again, or has %d pairs and %d margins", len(rough.Pairs), len(rough.Margins))
		}
		q.Draws, q.Seed = 1<<16, new(int64(1))
		a, fine := rough.Portfolio, ask(q).Portfolio
		for name, c := range map[string][4]float64{
			"mean":      {*a.Mean, *a.Error.Mean, *fine.Mean, *fine.Error.Mean},
			"cdf":       {*a.CDF, *a.Error.CDF, *fine.CDF, *fine.Error.CDF},
			"quantile":  {a.Quantiles[0], a.Error.Quantiles[0], fine.Quantiles[0], fine.Error.Quantiles[0]},
			"shortfall": {a.Shortfall[0], a.Error.Shortfall[0], fine.Shortfall[0], fine.Error.Shortfall[0]},
		} {
			if math.Abs(c[0]-c[2]) > c[1] || c[1] > 0.25**a.SD || c[3] > c[1]/2 {
				t.Errorf("the %s is %v ± %v, and with more draws %v ± %v", name, c[0], c[1], c[2], c[3])
			}
		}
		alone := ask(schemas.Query{Portfolio: map[string]float64{"y3": -2}})
		if got, want := alone.Portfolio.Quantiles[0], -2*alone.Margins["y3"].Quantiles[2]; math.Abs(got-want) > 1e-6 || alone.Portfolio.Error != nil {
			t.Errorf("a short position has the 5%% quantile %v, want exactly %v", got, want)
		}
	})

	t.Run("samples agree with rectangles and conditions", func(t *testing.T) {
		const n = 8000
		low := schemas.Interval{Lo: math.Inf(-1), Hi: 0.3}
		a := ask(schemas.Query{
			Samples: n, Seed: new(int64(1)), Portfolio: weights,
			Rectangle: map[string]schemas.Interval{"y1": low, "y2": low, "y3": low}, Given: &schemas.Given{Target: "y2", Op: "<", Value: 0},
		})
		var inside float64
		var third, sums, given []float64
		for i, y := range a.Samples.Rows {
			if max(y[0], y[1], y[2]) <= low.Hi {
				inside += 1.0 / n
			}
			if given = append(given, a.Conditional.Samples.Rows[i][2]); y[1] < 0 {
				third, sums = append(third, y[2]), append(sums, 0.5*y[0]-y[1]+2*y[3])
			}
		}
		// The tolerances are four standard errors.
		c := a.Conditional
		if math.Abs(inside-*a.Probability) > 0.022+*a.Error.Probability || len(c.Margins) != 3 ||
			math.Abs(stat.Mean(third, nil)-*c.Margins["y3"].Mean) > 0.07 || math.Abs(stat.Mean(given, nil)-*c.Margins["y3"].Mean) > 0.05 ||
			math.Abs(stat.Mean(sums, nil)-*c.Portfolio.Mean) > 0.07**c.Portfolio.SD {
			t.Errorf("the rectangle has %v, and %v of the samples; y3 has the mean %v, and the samples %v and %v; the portfolio %v, and the samples %v",
				*a.Probability, inside, *c.Margins["y3"].Mean, stat.Mean(third, nil), stat.Mean(given, nil), *c.Portfolio.Mean, stat.Mean(sums, nil))
		}
	})

	t.Run("a row can be odd only jointly", func(t *testing.T) {
		const n = 2000
		p, err := m.NewEvaluator().At(row, now)
		if err != nil {
			t.Fatal(err)
		}
		rng, y, rare := rand.New(rand.NewPCG(1, 1)), make([]float64, 4), 0
		for i := range int64(n) {
			if p.Sample(y, rng); i%2 == 0 {
				y[i/2%4] = math.NaN()
			}
			if chance, _ := p.JointSurprise(y, i); chance < 0.05 {
				rare++
			}
		}
		strongest := m.Describe().Vine.Pairs[0]
		for _, pair := range m.Describe().Vine.Pairs {
			if math.Abs(pair.Tau) > math.Abs(strongest.Tau) {
				strongest = pair
			}
		}
		y = []float64{0, 0, 0, 0}
		y[m.Spec().Target.Index(strongest.Targets[0])], y[m.Spec().Target.Index(strongest.Targets[1])] = 2, -math.Copysign(2, strongest.Tau)
		// Of 2,000 rows, 100 ± 10 should be rare.
		if chance, _ := p.JointSurprise(y, 1); chance > 1e-3 || rare < 60 || rare > 140 {
			t.Errorf("%v has the chance %v, and %d ordinary rows had one below 0.05", y, chance, rare)
		}
	})

	t.Run("mistakes are named", func(t *testing.T) {
		for want, q := range map[string]schemas.Query{
			"y1, y2, y3 and y4": {Row: row, Portfolio: map[string]float64{"y9": 1}},
			"ask for samples":   {Row: row, JointGrid: 5},
		} {
			if _, err := m.Answer(&q, nil, now); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q in it", err, want)
			}
		}
	})
}
