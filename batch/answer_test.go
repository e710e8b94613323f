package batch_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/ogive-project/ogive/schemas"
)

func parseQuery(t testing.TB, text string) *schemas.Query {
	t.Helper()
	q := new(schemas.Query)
	if err := schemas.JSON.Unmarshal([]byte(text), q); err != nil {
		t.Fatal(err)
	}
	return q
}

func TestAnswerHoldsWhatWasAskedFor(t *testing.T) {
	m := kindNamed(t, "continuous").fitted(t)
	bare := answer(t, m, parseQuery(t, `{"row":{"x":0.5,"siet":"s1"}}`))
	if a := bare.Answer; len(a.Quantiles) != 3 || a.LogPDF != nil || a.Grid != nil || a.Samples != nil || !slices.Equal(bare.Ignored, []string{"siet"}) {
		t.Errorf("a bare query gave %+v, ignoring %q", a, bare.Ignored)
	}
	a := answer(t, m, parseQuery(t, `{"row":{"x":0.5,"y":1},"quantiles":[0.9,0.1],"grid":50,"samples":7}`)).Answer
	if a.Quantiles[0] <= a.Quantiles[1] || len(a.Grid.PDF) != 50 || len(a.Samples.Values) != 7 || math.Abs(*a.CDF+*a.SF-1) > 1e-9 || a.Mass != nil {
		t.Errorf("a full query gave %+v", a)
	}
	if a := answer(t, kindNamed(t, "counts").fitted(t), parseQuery(t, `{"row":{"y":1}}`)).Answer; math.Abs(math.Log(*a.Mass)-*a.LogPDF) > 1e-9 {
		t.Errorf("a count has mass %v and logpdf %v", *a.Mass, *a.LogPDF)
	}
}

func TestSamplesFollowTheSeed(t *testing.T) {
	m := kindNamed(t, "continuous").fitted(t)
	draw := func(seed string) []schemas.Answer {
		return answer(t, m, parseQuery(t, `{"rows":[{},{}],"samples":4,"seed":`+seed+`}`)).Answers
	}
	first, again, other := draw("1"), draw("1"), draw("2")
	if !slices.Equal(first[0].Samples.Values, again[0].Samples.Values) {
		t.Error("one seed gave two sets of samples")
	}
	if slices.Equal(first[0].Samples.Values, other[0].Samples.Values) || slices.Equal(first[0].Samples.Values, first[1].Samples.Values) {
		t.Error("another seed or row gave the same samples")
	}
}

func TestRowWithoutATimeMeansNow(t *testing.T) {
	k := kindNamed(t, "timed")
	spec := k.spec
	spec.Horizon = new(0) // with history it would mean the next step
	m := fit(t, spec, k.table(k.rows, 1).Slice(0, k.rows-5))
	implied := answer(t, m, parseQuery(t, `{"row":{"x":0.5}}`)).Answer
	stated := answer(t, m, parseQuery(t, `{"row":{"x":0.5,"at":"2024-03-01 07:00"}}`)).Answer // now, in New York
	if !slices.Equal(implied.Quantiles, stated.Quantiles) {
		t.Errorf("without a time the quantiles are %v, and with it %v", implied.Quantiles, stated.Quantiles)
	}
}

func TestPairAnswersAgreeWithEachOther(t *testing.T) {
	m := kindNamed(t, "pair-gp").fitted(t)
	a := answer(t, m, parseQuery(t, `{"row":{"x":0.5,"y":0.5,"z":0},"given":{"target":"z","op":"<","value":0},"rectangle":{"y":[null,0.5],"z":[null,0]}}`)).Answer
	y, z := a.Margins["y"], a.Margins["z"]
	for name, pair := range map[string][2]float64{
		"the joint log density":   {*a.LogPDF, *y.LogPDF + *z.LogPDF + *a.LogCopula},
		"independent probability": {*a.ProbabilityIndependent, *y.CDF * *z.CDF},
		"joint probability":       {*a.Probability, *a.Conditional.CDF * *z.CDF},
	} {
		if math.Abs(pair[0]-pair[1]) > 1e-4 {
			t.Errorf("%s is %v, and its parts give %v", name, pair[0], pair[1])
		}
	}
	if !(*a.TauLo < *a.Tau && *a.Tau < *a.TauHi && *a.Probability > *a.ProbabilityIndependent) {
		t.Errorf("τ is %v in (%v, %v), and the corner has probability %v against %v", *a.Tau, *a.TauLo, *a.TauHi, *a.Probability, *a.ProbabilityIndependent)
	}
}

func TestBadQueryNamesItsFault(t *testing.T) {
	for _, c := range []struct{ kind, query, want string }{
		{"continuous", `{"row":{"x":"far"}}`, `field "x"`},
		{"continuous", `{"row":{"y":"late"}}`, `field "y"`},
		{"continuous", `{"rows":[{},{"x":[1]}]}`, `rows[1]`},
		{"continuous", `{"row":{},"rectangle":{"y":[0,1]}}`, "two targets"},
		{"timed", `{"row":{"at":"noon"}}`, `field "at"`},
		{"pair-gp", `{"row":{},"given":{"target":"w","op":"=","value":1}}`, "y and z"},
		{"pair-gp", `{"row":{},"rectangle":{"w":[0,1]}}`, "y and z"},
	} {
		_, err := kindNamed(t, c.kind).fitted(t).Answer(parseQuery(t, c.query), nil, now)
		if !errors.Is(err, schemas.ErrBadRequest) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s gave %v, which should name %s", c.query, err, c.want)
		}
	}
}

func TestEvaluatorDoesNotAllocate(t *testing.T) {
	k := kindNamed(t, "continuous")
	e, row := k.fitted(t).NewEvaluator(), k.probes()[2]
	allocations := testing.AllocsPerRun(20, func() {
		p, _ := e.At(row, now)
		p.Margin(0).Quantile(0.9)
		p.Margin(0).LogProb(1)
	})
	if allocations > 0 {
		t.Errorf("an answer makes %v allocations", allocations)
	}
}
