package batch_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
)

var now = time.Date(2024, 3, 1, 12, 0, 0, 0, time.UTC)

// kind is a sort of model, with the data that call for it.
type kind struct {
	name string
	spec schemas.Spec
	rows int
	// target turns a signal, which depends on the features, into y.
	target func(signal float64) float64

	once  sync.Once
	model *batch.Model
	err   error
}

var (
	one = schemas.Names{"y"}
	two = schemas.Names{"y", "z"}
)

func same(x float64) float64 { return x }

var kinds = []*kind{
	{name: "continuous", spec: schemas.Spec{Target: one}, rows: 500, target: same},
	{name: "positive", spec: schemas.Spec{Target: one, Learner: "lasso"}, rows: 300, target: math.Exp},
	{name: "counts", spec: schemas.Spec{Target: one, Learner: "boost"}, rows: 300, target: func(x float64) float64 { return math.Floor(math.Exp(x / 2)) }},
	{name: "zeros-and-cap", spec: schemas.Spec{Target: one, Folds: 3}, rows: 300, target: func(x float64) float64 { return min(max(x, 0), 3) }},
	{name: "thirty-rows", spec: schemas.Spec{Target: one}, rows: 30, target: same},
	{name: "no-features", spec: schemas.Spec{Target: one, Ignore: schemas.Names{"x", "site"}}, rows: 200, target: same},
	{name: "timed", spec: schemas.Spec{Target: one, Time: "at", TimeZone: "America/New_York", Learner: "lasso"}, rows: 300, target: same},
	{name: "uniform-haar-forest", spec: schemas.Spec{Target: one, Start: "uniform", Basis: "haar", Learner: "forest"}, rows: 300, target: same},
	{name: "marginal-fourier-boost", spec: schemas.Spec{Target: one, Start: "marginal", Basis: "fourier", Learner: "boost"}, rows: 300, target: same},
	{name: "scaled-legendre-mlp", spec: schemas.Spec{Target: one, Start: "location-scale", Basis: "legendre", Learner: "mlp", Folds: 2}, rows: 300, target: same},
	{name: "supported-lasso", spec: schemas.Spec{Target: one, Learner: "lasso", Support: &schemas.Interval{Lo: 0, Hi: 1}}, rows: 300,
		target: func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }},
	{name: "pair-gp", spec: schemas.Spec{Target: two, Margins: "gp", Family: "clayton", Calibration: "index"}, rows: 150, target: same},
	{name: "pair-series", spec: schemas.Spec{Target: two, Margins: "series", Family: "gaussian", Learner: "lasso"}, rows: 200, target: math.Round},
}

// table draws rows of the kind. A tenth of them lack x.
func (k *kind) table(rows int, seed uint64) *schemas.Table {
	rng, t := rand.New(rand.NewPCG(seed, 7)), new(schemas.Table)
	for i := range rows {
		x, site, noise := rng.Float64(), rng.IntN(3), rng.NormFloat64()
		row := schemas.Row{
			schemas.NumberField("y", k.target(3*x+float64(site)/2-1+(0.4+x/2)*noise)),
			schemas.TextField("site", fmt.Sprint("s", site)),
		}
		if i%10 != 9 {
			row = append(row, schemas.NumberField("x", x))
		}
		if len(k.spec.Target) == 2 {
			row = append(row, schemas.NumberField("z", x+noise+rng.NormFloat64()))
		}
		if k.spec.Time != "" {
			row = append(row, schemas.TextField("at", now.Add(time.Duration(i-rows)*time.Hour).Format(time.RFC3339)))
		}
		t.Append(row)
	}
	return t
}

// fitted fits the kind once for all tests, on two cores.
func (k *kind) fitted(t testing.TB) *batch.Model {
	t.Helper()
	k.once.Do(func() {
		k.model, k.err = batch.Fit(context.Background(), k.spec, k.table(k.rows, 1), batch.Options{Workers: 2})
	})
	if k.err != nil {
		t.Fatal(k.err)
	}
	return k.model
}

func kindNamed(t testing.TB, name string) *kind {
	t.Helper()
	for _, k := range kinds {
		if k.name == name {
			return k
		}
	}
	t.Fatalf("no kind is named %q", name)
	return nil
}

// probes returns fresh rows, a row with nothing in it, and one with a new
// category and a feature far out of range.
func (k *kind) probes() []schemas.Row {
	rows := []schemas.Row{{}, {schemas.NumberField("x", 1e6), schemas.TextField("site", "new")}}
	t := k.table(3, 2)
	for i := range t.Rows {
		rows = append(rows, t.Row(i, nil))
	}
	return rows
}

// fullQuery asks the probes for everything that the kind can answer.
func (k *kind) fullQuery() *schemas.Query {
	q := &schemas.Query{Rows: k.probes(), Quantiles: []float64{0.01, 0.5, 0.99}, Grid: 5, Samples: 3, Seed: new(int64(4))}
	if len(k.spec.Target) == 2 {
		q.Given, q.JointGrid = &schemas.Given{Target: "z", Op: ">", Value: 1}, 2
		q.Rectangle = map[string]schemas.Interval{"y": {Lo: math.Inf(-1), Hi: 1}, "z": {Lo: 0, Hi: 2}}
	}
	return q
}

func eachKind(t *testing.T, check func(t *testing.T, k *kind, m *batch.Model)) {
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) {
			t.Parallel()
			check(t, k, k.fitted(t))
		})
	}
}

func answer(t testing.TB, m *batch.Model, q *schemas.Query) *schemas.Reply {
	t.Helper()
	reply, err := m.Answer(q, nil, now)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func snapshotOf(t testing.TB, m *batch.Model) []byte {
	t.Helper()
	b, err := m.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	return b
}
