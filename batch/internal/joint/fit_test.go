package joint

import (
	"bytes"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/internal/disttest"
	"github.com/ogive-project/ogive/copula"
	"github.com/ogive-project/ogive/copula/copulatest"
	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/schemas"
)

func steady(tau float64) func(float64) float64 { return func(float64) float64 { return tau } }

func rising(index float64) float64 { return 0.45 + 0.35*math.Sin(3*(index-0.5)) }

func draw(n int, kind family.Kind, tau func(float64) float64, first, second copulatest.Margin) (*schemas.Table, []float64) {
	return copulatest.Law{Family: kind, Features: 2, Tau: tau, Margins: [2]copulatest.Margin{first, second}}.Draw(n, 1)
}

// dataOf takes the targets y1 and y2, and any more that are named.
func dataOf(t testing.TB, rows *schemas.Table, more ...string) Data {
	t.Helper()
	d := Data{X: new(feature.Matrix), Targets: append([]string{"y1", "y2"}, more...)}
	var err error
	if d.Set, err = feature.Infer(schemas.Spec{Target: d.Targets}, rows, nil); err != nil {
		t.Fatal(err)
	}
	d.Set.Encode(d.X, rows, nil)
	for _, name := range d.Targets {
		d.Y = append(d.Y, rows.Column(name).Numbers)
	}
	return d
}

func optionsOf(spec schemas.Spec) Options {
	spec.Target = schemas.Names{"y1", "y2"}
	return Options{Spec: spec.WithDefaults()}
}

func mustFit(t testing.TB, d Data, o Options) *Model {
	t.Helper()
	m, err := Fit(context.Background(), d, o)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// each visits the joint distribution, with the model's own margins, at every row of x.
func each(e *Evaluator, x *feature.Matrix, visit func(i int, j *Joint)) {
	e.Each(x, func(i int, margins []dist.Movable, j *Joint) {
		j.Margins = j.Margins[:0]
		for _, d := range margins {
			j.Margins = append(j.Margins, d)
		}
		visit(i, j)
	})
}

// at returns the joint distribution at a row of features that are encoded as in d.
func at(e *Evaluator, d Data, row []float32) (found *Joint) {
	each(e, &feature.Matrix{Rows: 1, Levels: d.X.Levels, Values: row}, func(_ int, j *Joint) { found = j })
	return found
}

func describe(m *Model, d Data) *schemas.Description {
	described := &schemas.Description{Features: d.Set.Names()}
	m.Describe(described)
	return described
}

// tauError is the root mean square error of τ over the rows.
func tauError(m *Model, x *feature.Matrix, truth []float64) float64 {
	got := make([]float64, x.Rows)
	each(m.NewEvaluator(), x, func(i int, j *Joint) { got[i], _, _ = j.Tau(0, 1) })
	return floats.Distance(got, truth, 2) / math.Sqrt(float64(x.Rows))
}

// answers asks one question of each kind.
func answers(j *Joint, y1, y2 float64) []float64 {
	tau, lo, hi := j.Tau(0, 1)
	p, _ := rectangle(j, [2]float64{y1, -inf}, [2]float64{inf, y2})
	mean, sd := dist.Moments(other(j, 1, "=", y2))
	drawn := sample(j, rand.New(rand.NewPCG(1, 1)))
	return []float64{tau, lo, hi, j.Pair(0, 1).TailDependence.Lower, logProb(j, y1, y2), p, mean, sd, other(j, 0, ">", y1).Quantile(0.9), drawn[0], drawn[1]}
}

// fitted is a model that several tests share.
type fitted struct {
	*Model
	data Data
	tau  []float64
}

var shared = map[string]fitted{}

// automatic fits, with every choice left open, data that should get the given
// kind of margin.
func automatic(t testing.TB, margins string) fitted {
	if _, ok := shared[margins]; !ok {
		margin := map[string]copulatest.Margin{schemas.GPMargins: copulatest.Normal, schemas.SeriesMargins: copulatest.Skewed}[margins]
		rows, tau := draw(500, family.Clayton, rising, margin, copulatest.Normal)
		d := dataOf(t, rows)
		shared[margins] = fitted{mustFit(t, d, optionsOf(schemas.Spec{})), d, tau}
	}
	return shared[margins]
}

func eachKind(t *testing.T, test func(t *testing.T, f fitted)) {
	for _, margins := range []string{schemas.GPMargins, schemas.SeriesMargins} {
		t.Run(margins, func(t *testing.T) { test(t, automatic(t, margins)) })
	}
}

func TestDefaultsFindTheModel(t *testing.T) {
	eachKind(t, func(t *testing.T, f fitted) {
		d := describe(f.Model, f.data)
		c, margins := d.Copula, d.Margins
		if !strings.HasSuffix(t.Name(), c.Margins) || c.Calibration != "index" ||
			(margins[0].Density == nil) != (c.Margins == schemas.GPMargins) {
			t.Errorf("margins %s (%s), calibration %s (%s)", c.Margins, c.MarginsReason, c.Calibration, c.Reason)
		}
		// The best constant has an error of 0.18.
		if miss := tauError(f.Model, f.data.X, f.tau); miss > 0.1 || c.Beta["x1"] < 0.7 {
			t.Errorf("τ has an error of %v, along %v", miss, c.Beta)
		}
		if c.StandardBeta[0].Feature != "x1" || !strings.Contains(c.Summary, "move together, most closely when x1 is high") || !strings.Contains(c.Choice, "A varying τ is served") {
			t.Errorf("β is %v; %s %s", c.StandardBeta, c.Summary, c.Choice)
		}
		// The first mean is sin(4·x1 − 2·x2).
		if first := margins[0].Importance[0]; first.Feature != "x1" || first.Location < 0.5 {
			t.Errorf("the first margin's importance is %v", margins[0].Importance)
		}
		disttest.Check(t, other(at(f.NewEvaluator(), f.data, f.data.X.Row(0)), 1, "=", f.data.Y[1][0]))
	})
}

func TestSavedModelAnswersTheSame(t *testing.T) {
	eachKind(t, func(t *testing.T, f fitted) {
		b, err := f.MarshalBinary()
		if err != nil {
			t.Fatal(err)
		}
		loaded, err := Load(b, 2, f.data.X.Levels)
		if err != nil {
			t.Fatal(err)
		}
		if again, err := loaded.MarshalBinary(); err != nil || !bytes.Equal(again, b) {
			t.Errorf("saving again changed the bytes: %v", err)
		}
		x, y, e := *f.data.X, f.data.Y, f.NewEvaluator()
		x.Rows = 20
		each(loaded.NewEvaluator(), &x, func(i int, j *Joint) {
			if got, want := answers(j, y[0][i], y[1][i]), answers(at(e, f.data, x.Row(i)), y[0][i], y[1][i]); !slices.Equal(got, want) {
				t.Fatalf("row %d: %v, but before saving %v", i, got, want)
			}
		})
	})
}

func TestDamagedModelsAreRefused(t *testing.T) {
	f := automatic(t, schemas.GPMargins)
	for name, damage := range map[string]func(r *record){
		"no copula":   func(r *record) { r.Vine = nil },
		"one target":  func(r *record) { r.Targets = r.Targets[:1] },
		"few columns": func(r *record) { r.Design = r.Design[:1] },
		"wild column": func(r *record) { r.Design = design{{Field: 9}, {}} },
		"wild effect": func(r *record) { r.Effects = [][]float64{{1}, {1}} },
		"wild step":   func(r *record) { r.Lattices[0].Step = inf },
	} {
		m := *f.Model
		damage(&m.record)
		b, err := m.MarshalBinary()
		if _, refusal := Load(b, 2, f.data.X.Levels); err != nil || refusal == nil {
			t.Errorf("%s: saving gave %v, and loading %v", name, err, refusal)
		}
	}
}

func TestQueriesDoNotAllocate(t *testing.T) {
	eachKind(t, func(t *testing.T, f fitted) {
		e, x, y := f.NewEvaluator(), *f.data.X, []float64{1, 0}
		x.Rows = 1
		if n := testing.AllocsPerRun(100, func() { each(e, &x, func(_ int, j *Joint) { j.LogCopula(y) }) }); n >= 1 {
			t.Errorf("a joint density takes %v allocations", n)
		}
	})
}

func TestRefitKeepsItsMarginsAndIgnoresCores(t *testing.T) {
	eachKind(t, func(t *testing.T, f fitted) {
		var saved [2][]byte
		for k := range saved {
			o, done := optionsOf(schemas.Spec{}), 0.0
			o.Previous, o.Workers = f.Model, 1+k
			o.Progress = func(fraction float64) {
				if fraction < done || fraction > 1 {
					t.Errorf("progress went from %v to %v", done, fraction)
				}
				done = fraction
			}
			m := mustFit(t, f.data, o)
			if miss := tauError(m, f.data.X, f.tau); m.marginKind() != f.marginKind() || m.Choice.Refits != 1 || miss > 0.1 {
				t.Errorf("the refit has %s margins, %+v, and an error of %v", m.marginKind(), m.Choice, miss)
			}
			saved[k], _ = m.MarshalBinary()
		}
		if saved[0] == nil || !bytes.Equal(saved[0], saved[1]) {
			t.Error("one core and two gave different models")
		}
	})
}

func TestAnOutlierEndsGaussianMargins(t *testing.T) {
	f, o := automatic(t, schemas.GPMargins), optionsOf(schemas.Spec{Family: "clayton", Learner: "lasso"})
	o.Previous, f.data.Y = f.Model, [][]float64{slices.Clone(f.data.Y[0]), f.data.Y[1]}
	f.data.Y[0][7] = 1000
	if m := mustFit(t, f.data, o); m.marginKind() != schemas.SeriesMargins {
		t.Errorf("the refit kept Gaussian margins: %+v", m.Choice)
	}
}

func TestTiesDoNotWeakenTau(t *testing.T) {
	for _, c := range []struct {
		name, margins string
		margin        copulatest.Margin
	}{
		{"rounded", schemas.GPMargins, copulatest.Rounded(3)},
		{"counts", schemas.SeriesMargins, copulatest.Count},
		{"zeros", schemas.Auto, copulatest.ZeroInflated},
	} {
		t.Run(c.name, func(t *testing.T) {
			// Without a signal to learn, errors of the margins do not weaken τ too.
			margin := func(_ float64, u family.Prob) float64 { return c.margin(0, u) }
			rows, tau := draw(600, family.Gumbel, steady(0.7), margin, margin)
			d := dataOf(t, rows)
			m := mustFit(t, d, optionsOf(schemas.Spec{Margins: c.margins, Family: "gumbel", Calibration: "constant", Learner: "lasso"}))
			if miss := tauError(m, d.X, tau); miss > 0.05 {
				t.Errorf("τ has an error of %v", miss)
			}
			if given := other(at(m.NewEvaluator(), d, d.X.Row(0)), 0, "=", 0); !(given.Mass(0) > 0) {
				t.Errorf("given a zero, the other target has no mass at zero")
			}
		})
	}
}

func TestCopiesAddNoCertainty(t *testing.T) {
	rows, _ := draw(100, family.Frank, steady(0.3), copulatest.Normal, copulatest.Normal)
	copied := new(schemas.Table)
	for range 4 {
		copied.AppendTable(rows)
	}
	var widths []float64
	for _, rows := range []*schemas.Table{rows, copied} {
		d := dataOf(t, rows)
		c := describe(mustFit(t, d, optionsOf(schemas.Spec{Margins: schemas.GPMargins, Family: "frank", Calibration: "constant"})), d).Copula
		widths = append(widths, c.Curve[0].Hi-c.Curve[0].Lo)
	}
	if !near(widths[1]/widths[0], 1, 0.25) {
		t.Errorf("four copies of each row changed the width of τ's interval from %v to %v", widths[0], widths[1])
	}
}

// A feature that counts the rows lets a Gaussian process learn slow noise.
func TestSerialNoiseIsNotMistakenForSkill(t *testing.T) {
	const n = 400
	rng, rows, noise := rand.New(rand.NewPCG(1, 2)), new(schemas.Table), [2]float64{}
	for i := range n {
		for k := range noise {
			noise[k] = 0.9*noise[k] + math.Sqrt(1-0.9*0.9)*rng.NormFloat64()
		}
		rows.Append(schemas.Row{schemas.NumberField("y1", noise[0]), schemas.NumberField("y2", noise[1]), schemas.NumberField("day", math.Sqrt(float64(i)))})
	}
	d := dataOf(t, rows)
	m := mustFit(t, d, optionsOf(schemas.Spec{Family: "gaussian", Calibration: "constant", Learner: "lasso"}))
	oneOut, err := copula.FitMargins(context.Background(), copula.Data{Names: d.Set.Names(), X: m.Design.encodeAll(d.X), Y: [2][]float64(d.Y)}, copula.Options{})
	if err != nil {
		t.Fatal(err)
	}
	margins := describe(m, d).Margins
	single := -(floats.Sum(oneOut.HeldOut[0]) + floats.Sum(oneOut.HeldOut[1])) / n
	if blocks := margins[0].HeldOutNLL[schemas.GPMargins] + margins[1].HeldOutNLL[schemas.GPMargins]; blocks < single+0.3 {
		t.Errorf("the Gaussian margins lost %v nats a row, and %v with one row left out", blocks, single)
	}
}

func TestCountsGetNoNegativeQuantiles(t *testing.T) {
	rows, _ := draw(300, family.Gaussian, steady(0.3), copulatest.Count, copulatest.Normal)
	d := dataOf(t, rows)
	m := mustFit(t, d, optionsOf(schemas.Spec{Family: "gaussian", Calibration: "constant", Learner: "lasso"}))
	each(m.NewEvaluator(), d.X, func(i int, j *Joint) {
		if q := other(j, 1, "<", d.Y[1][i]).Quantile(0.01); q < 0 || q != math.Round(q) {
			t.Fatalf("row %d has the quantile %v, with %s margins: %s", i, q, m.marginKind(), m.Choice.Reason)
		}
	})
}

func TestClaytonOnSlightlyNegativeData(t *testing.T) {
	rows, tau := draw(500, family.Gaussian, steady(-0.05), copulatest.Normal, copulatest.Normal)
	d := dataOf(t, rows)
	m := mustFit(t, d, optionsOf(schemas.Spec{Margins: schemas.GPMargins, Family: "clayton"}))
	if c := describe(m, d).Copula; c.Family != "clayton" || tauError(m, d.X, tau) > 0.08 {
		t.Errorf("the fit is %s, with τ along %v", c.Family, c.Curve)
	}
}

func TestPerfectDependenceIsNamed(t *testing.T) {
	d := automatic(t, schemas.GPMargins).data
	for name, f := range map[string]func(float64) float64{
		"equal":   func(y float64) float64 { return y },
		"falling": func(y float64) float64 { return math.Exp(-y) },
	} {
		d.Y = [][]float64{d.Y[0], nil}
		for _, y := range d.Y[0] {
			d.Y[1] = append(d.Y[1], f(y))
		}
		_, err := Fit(context.Background(), d, optionsOf(schemas.Spec{}))
		if !errors.Is(err, schemas.ErrBadRequest) || !strings.Contains(err.Error(), "perfect dependence") {
			t.Errorf("%s targets gave %v", name, err)
		}
	}
}

func TestDependenceThroughAFeatureIsNamed(t *testing.T) {
	rows, _ := draw(60, family.Gaussian, steady(0), copulatest.Normal, copulatest.Normal)
	d := dataOf(t, rows)
	floats.AddScaledTo(d.Y[1], d.Y[0], 0.01, rows.Find("x1").Numbers)
	c := describe(mustFit(t, d, optionsOf(schemas.Spec{Margins: schemas.GPMargins, Family: "gaussian", Calibration: "constant"})), d).Copula
	if !strings.Contains(strings.Join(c.Warnings, " "), "perfect dependence") {
		t.Errorf("τ is %v, with the warnings %q", c.Curve, c.Warnings)
	}
}

func TestNamesAndUnitsChangeNothing(t *testing.T) {
	rows, _ := draw(300, family.Gumbel, rising, copulatest.Normal, copulatest.Normal)
	other := new(schemas.Table)
	for i := range rows.Rows {
		r := rows.Row(i, nil)
		other.Append(schemas.Row{
			schemas.NumberField("y1", 1000*r[0].Value.Number+200000), r[1],
			schemas.NumberField("tau", 1e-9*r[2].Value.Number), schemas.NumberField("z", 1e12*r[3].Value.Number),
		})
	}
	o := optionsOf(schemas.Spec{Margins: schemas.GPMargins, Family: "gumbel", Calibration: "index"})
	plain, scaled := dataOf(t, rows), dataOf(t, other)
	tau, e := make([]float64, rows.Rows), mustFit(t, plain, o).NewEvaluator()
	each(e, plain.X, func(i int, j *Joint) { tau[i], _, _ = j.Tau(0, 1) })
	m := mustFit(t, scaled, o)
	got, want := at(m.NewEvaluator(), scaled, scaled.X.Row(0)).Margins[0].Quantile(0.9), at(e, plain, plain.X.Row(0)).Margins[0].Quantile(0.9)
	// Rounding errors may part the chains, so the fits agree to Monte Carlo error.
	if miss := tauError(m, scaled.X, tau); miss > 0.02 || !near((got-200000)/1000, want, 0.02) {
		t.Errorf("τ moved by %v, and a quantile from %v to %v", miss, want, got)
	}
}

// groups draws rows in two groups, with τ of 0.6 and −0.4, and gives each row
// the fields that extra returns for its group.
func groups(n int, extra func(group, i int) schemas.Row) *schemas.Table {
	all := new(schemas.Table)
	noise := func(_ float64, u family.Prob) float64 { return u.Score() }
	for g, tau := range []float64{0.6, -0.4} {
		rows, _ := draw(2*n, family.Frank, steady(tau), noise, noise)
		for i := range n {
			all.Append(append(rows.Row(g*n+i, nil)[:2], extra(g, i)...))
		}
	}
	return all
}

func TestCategoriesAndGapsEnterTheIndex(t *testing.T) {
	for column, extra := range map[string]func(group, i int) schemas.Row{
		"site=b": func(g, _ int) schemas.Row { return schemas.Row{{Name: "site", Value: schemas.Parse("ab"[g : g+1])}} },
		"load is missing": func(g, i int) schemas.Row {
			return schemas.Row{{Name: "load", Value: schemas.NumberValue(math.Sin(float64(i)))}}[g:]
		},
	} {
		const n = 150
		d := dataOf(t, groups(n, extra))
		m := mustFit(t, d, optionsOf(schemas.Spec{Margins: schemas.GPMargins, Family: "frank"}))
		truth := append(slices.Repeat([]float64{0.6}, n), slices.Repeat([]float64{-0.4}, n)...)
		if c := describe(m, d).Copula; c.Beta[column] < 0.9 || tauError(m, d.X, truth) > 0.1 {
			t.Errorf("%s: β is %v, and τ has an error of %v", column, c.Beta, tauError(m, d.X, truth))
		}
		if a := floats.Sum(answers(at(m.NewEvaluator(), d, []float32{float32(math.NaN())}), 0, 0)); math.IsNaN(a - a) {
			t.Errorf("%s: a missing feature gets no answer", column)
		}
	}
}

func TestWeightsWithoutFeatures(t *testing.T) {
	const n = 200
	d := dataOf(t, groups(n, func(int, int) schemas.Row { return nil }))
	d.Weights = append(slices.Repeat([]float64{0.001}, n), slices.Repeat([]float64{1.999}, n)...)
	for _, margins := range []string{schemas.GPMargins, schemas.SeriesMargins} {
		m := mustFit(t, d, optionsOf(schemas.Spec{Margins: margins}))
		if tau, lo, hi := at(m.NewEvaluator(), d, nil).Tau(0, 1); !near(tau, -0.4, 0.1) || !(lo < tau && tau < hi) {
			t.Errorf("%s margins: τ is %v, from %v to %v", margins, tau, lo, hi)
		}
	}
}

func TestConstantTarget(t *testing.T) {
	rows, _ := draw(100, family.Gaussian, steady(0), copulatest.Normal, func(float64, family.Prob) float64 { return 7 })
	d := dataOf(t, rows)
	j := at(mustFit(t, d, optionsOf(schemas.Spec{})).NewEvaluator(), d, d.X.Row(0))
	if tau, lo, hi := j.Tau(0, 1); lo > 0 || hi < 0 || other(j, 0, ">", 0).Quantile(0.9) != 7 || !near(j.LogCopula([]float64{0, 7}), 0, 1e-3) {
		t.Errorf("τ is %v, from %v to %v, and the log copula %v", tau, lo, hi, j.LogCopula([]float64{0, 7}))
	}
	if _, err := Fit(context.Background(), d, optionsOf(schemas.Spec{Margins: schemas.GPMargins})); !errors.Is(err, schemas.ErrBadRequest) {
		t.Errorf("Gaussian margins gave %v", err)
	}
}

func TestCancelledFitStops(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	if _, err := Fit(ctx, automatic(t, schemas.GPMargins).data, optionsOf(schemas.Spec{})); !errors.Is(err, context.Canceled) {
		t.Errorf("the fit gave %v", err)
	}
}
