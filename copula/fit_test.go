package copula

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/copula/family"
)

func TestFitFindsFamilyDirectionAndCovariates(t *testing.T) {
	l := law{family.Gumbel, 0, 4, wave}
	d := l.draw(t, 500, 1)
	var progress []float64
	p := mustFit(t, d, Options{Progress: func(f float64) { progress = append(progress, f) }})
	r := p.Report
	if p.Family != l.kind || r.Calibration != Index || !slices.Equal(r.Candidates[0].Columns, []int{0, 1}) {
		t.Fatalf("chose %+v", r.Candidates[0])
	}
	for j, want := range []float64{2 / math.Sqrt(5), -1 / math.Sqrt(5), 0, 0} {
		if want < r.BetaLo[j] || want > r.BetaHi[j] || math.Abs(r.Beta[j]-want) > 0.1 {
			t.Errorf("β is %.2f, from %.2f to %.2f", r.Beta, r.BetaLo, r.BetaHi)
		}
	}
	if miss := l.miss(t, p); miss > 0.06 { // a constant misses by 0.2
		t.Errorf("τ(x) is off by %.3f", miss)
	}
	for _, point := range r.Curve[10:50] {
		if want := wave([]float64{point.Index * math.Sqrt(5) / 2, 0}); math.Abs(point.Tau-want) > 0.15 {
			t.Errorf("the curve has %+v, want %.2f", point, want)
		}
	}
	if !r.Simplifying.Rejected || r.Simplifying.EvidenceCCVML > 0.05 || r.ESS < 200 || r.RHat > 1.02 || r.Chains != 2 || r.Warnings != nil {
		t.Errorf("test %+v, ESS %.0f, R̂ %.2f, warnings %q", r.Simplifying, r.ESS, r.RHat, r.Warnings)
	}
	for _, kind := range family.Kinds {
		if !slices.ContainsFunc(r.Candidates, func(c Candidate) bool { return c.Family == kind }) {
			t.Errorf("%v is not among the candidates", kind)
		}
	}
	if !slices.IsSorted(progress) || progress[len(progress)-1] != 1 {
		t.Errorf("progress was %v", progress)
	}
	x := []float64{0.3, 0.5, 0.7, 0.6}
	for k := range 2 {
		if mean, sd := p.NewEvaluator().Margin(k, x); math.Abs(mean-lawMean(k, x)) > 0.08 || math.Abs(sd/lawNoise-1) > 0.1 {
			t.Errorf("margin %d has mean %.2f and sd %.2f", k, mean, sd)
		}
	}
}

func TestTauChangesSign(t *testing.T) {
	for _, l := range []law{{kind: family.Gaussian}, {kind: family.Clayton, rotation: 270}} {
		l.columns, l.tau = 2, func(x []float64) float64 { return 0.7 * math.Tanh(3*(x[0]-x[1])) }
		p := mustFit(t, l.draw(t, 400, 2), l.quick())
		if miss := l.miss(t, p); miss > 0.08 || p.Rotation != l.rotation {
			t.Errorf("%v: τ(x) is off by %.3f, with rotation %d", l.kind, miss, p.Rotation)
		}
	}
}

func TestConstantIsServedUnlessAnIndexIsAskedFor(t *testing.T) {
	l := law{family.Frank, 0, 3, flat(-0.4)}
	d := l.draw(t, 400, 3)
	p := mustFit(t, d, Options{})
	if r := p.Report; r.Calibration != Constant || r.Simplifying.Rejected || r.Beta != nil || p.Family != l.kind || l.miss(t, p) > 0.05 {
		t.Errorf("%v, %s: %+v", p.Family, r.Reason, r.Curve)
	}
	o := l.quick()
	o.Calibration = Index
	if p := mustFit(t, d, o); p.Report.Calibration != Index || l.miss(t, p) > 0.07 {
		t.Errorf("asked for an index, got %v, off by %.3f", p.Report.Calibration, l.miss(t, p))
	}
}

func TestConstantOnRequestIsStillTested(t *testing.T) {
	r := mustFit(t, law{family.Frank, 0, 2, wave}.scores(t, 400, 4), Options{Calibration: Constant}).Report
	if r.Calibration != Constant || !r.Simplifying.Rejected {
		t.Errorf("got %v with test %+v", r.Calibration, r.Simplifying)
	}
}

func TestClaytonOnSlightlyNegativeDependence(t *testing.T) {
	l := law{family.Gaussian, 0, 1, flat(-0.05)}
	p := mustFit(t, l.draw(t, 500, 5), Options{Families: []family.Kind{family.Clayton}})
	if miss := l.miss(t, p); p.Family != family.Clayton || miss > 0.06 {
		t.Errorf("%v is off by %.3f", p.Family, miss)
	}
}

func TestUnrotatedTwinIsPreferred(t *testing.T) {
	for _, kind := range []family.Kind{family.Clayton, family.Joe} {
		for seed := range uint64(4) {
			p := mustFit(t, law{kind, 0, 0, flat(0.7)}.scores(t, 300, seed), Options{ESS: 50})
			if p.Family != kind || p.Rotation != 0 {
				t.Errorf("%v was taken for %v rotated by %d°", kind, p.Family, p.Rotation)
			}
		}
	}
}

func TestEvidenceCountsTies(t *testing.T) {
	for _, c := range []struct {
		statistics []float64
		p          float64
		high       bool
	}{
		{[]float64{1, 1, 1, 1, 1}, 1, false},
		{[]float64{9, 1, 2, 3, 4}, 0.4, true},
		{[]float64{0, 1, 2, 3, 4}, 0.4, false},
		{[]float64{4, 1, 2, 3, 4}, 0.8, true},
	} {
		if p, high := evidence(c.statistics); p != c.p || high != c.high {
			t.Errorf("evidence(%v) = %v, %v", c.statistics, p, high)
		}
	}
}

func TestWorkersAndNamesChangeNothing(t *testing.T) {
	d := law{family.Clayton, 0, 3, wave}.draw(t, 200, 6)
	one := mustFit(t, d, Options{Workers: 1, Chains: 3})
	d.Names = []string{"z", "tau", "mean"}
	many := mustFit(t, d, Options{Workers: 4, Chains: 3})
	if many.Names = one.Names; !reflect.DeepEqual(one, many) {
		t.Error("the posteriors differ")
	}
}

func TestUnitsChangeOnlyBetaAndScores(t *testing.T) {
	const n = 300
	l := law{family.Gaussian, 0, 2, wave}
	d := l.draw(t, n, 7)
	plain := mustFit(t, d, l.quick()).Report
	for i := range n {
		d.X[2*i+1] = 1e6 + d.X[2*i+1]/1000
		d.Y[0][i] *= 1e200
	}
	scaled := mustFit(t, d, l.quick()).Report
	if ratio := scaled.Beta[1] / scaled.Beta[0] / (plain.Beta[1] / plain.Beta[0]); math.Abs(ratio/1000-1) > 0.1 || scaled.Beta[1] < 0 {
		t.Errorf("β went from %.4f to %.4f", plain.Beta, scaled.Beta)
	}
	shift := n * math.Log(1e200)
	if math.Abs(scaled.CVML+shift-plain.CVML) > 2 || math.Abs(scaled.CCVML+shift/2-plain.CCVML) > 2 {
		t.Errorf("CVML went from %.1f to %.1f, and CCVML from %.1f to %.1f", plain.CVML, scaled.CVML+shift, plain.CCVML, scaled.CCVML+shift/2)
	}
}

func TestWeightsAreRelative(t *testing.T) {
	wanted := law{family.Gaussian, 0, 1, flat(0.6)}
	d, other := wanted.draw(t, 300, 8), law{family.Gaussian, 0, 1, flat(-0.6)}.draw(t, 300, 9)
	alone := mustFit(t, d, wanted.quick()).Report.Curve[0]
	d.X, d.Y = append(d.X, other.X...), [2][]float64{append(d.Y[0], other.Y[0]...), append(d.Y[1], other.Y[1]...)}
	d.Weights = slices.Concat(slices.Repeat([]float64{1e300}, 300), slices.Repeat([]float64{1e294, 0}, 150))
	got := mustFit(t, d, wanted.quick()).Report.Curve[0]
	if math.Abs(got.Tau-alone.Tau) > 0.015 || math.Abs(math.Log((got.Hi-got.Lo)/(alone.Hi-alone.Lo))) > 0.4 {
		t.Errorf("weighted %+v, and the heavy rows alone %+v", got, alone)
	}
}

// A slow covariate and slow residuals go together by chance, far more than
// independent rows would.
func TestRowsInTimeAreDiscounted(t *testing.T) {
	const n, persistence, rho = 1500, 0.95, 0.5
	for seed := range uint64(3) {
		rng := rand.New(rand.NewPCG(seed, 10))
		d := Data{Names: []string{"x"}, Scores: true, Timed: true}
		var state [3]float64
		for range n {
			for j := range state {
				state[j] = persistence*state[j] + math.Sqrt(1-persistence*persistence)*rng.NormFloat64()
			}
			d.X, d.Y[0], d.Y[1] = append(d.X, state[0]), append(d.Y[0], state[1]), append(d.Y[1], rho*state[1]+math.Sqrt(1-rho*rho)*state[2])
		}
		r := mustFit(t, d, Options{Families: []family.Kind{family.Gaussian}, ESS: 100}).Report
		// Independent rows would give an interval 0.05 wide.
		if point := r.Curve[0]; r.Calibration != Constant || point.Hi-point.Lo < 0.1 || !strings.Contains(strings.Join(r.Warnings, ""), "neighbouring") {
			t.Errorf("%s; %+v; %q", r.Reason, point, r.Warnings)
		}
	}
	d := law{family.Gaussian, 0, 2, wave}.scores(t, 400, 11)
	d.Timed = true
	if r := mustFit(t, d, Options{SkipTest: true}).Report; r.Warnings != nil {
		t.Errorf("independent rows in time: %q", r.Warnings)
	}
}

func TestManyRows(t *testing.T) {
	l := law{family.Gumbel, 180, 2, wave}
	p := mustFit(t, l.scores(t, 2*manyRows+500, 12), Options{ESS: 50, SkipTest: true})
	if miss := l.miss(t, p); p.Family != l.kind || p.Rotation != l.rotation || miss > 0.025 {
		t.Errorf("%v rotated by %d° is off by %.3f", p.Family, p.Rotation, miss)
	}
}

func TestRefitStartsFromTheLastPosterior(t *testing.T) {
	l := law{family.Frank, 0, 2, wave}
	o := l.quick()
	o.Previous = mustFit(t, l.draw(t, 400, 13), o)
	d := l.draw(t, 420, 14)
	if p := mustFit(t, d, o); l.miss(t, p) > 0.07 || p.Margins[0].ChosenRows != 400 && p.Margins[1].ChosenRows != 400 {
		t.Errorf("off by %.3f, with kernels chosen on %d and %d rows", l.miss(t, p), p.Margins[0].ChosenRows, p.Margins[1].ChosenRows)
	}

	// The covariates change places and units.
	moved := d
	moved.Names, moved.X = []string{"x1", "x0"}, slices.Clone(d.X)
	for i := 0; i < len(d.X); i += 2 {
		moved.X[i], moved.X[i+1] = d.X[i+1], d.X[i]+5
	}
	f, err := newFitter(moved, o)
	if err != nil {
		t.Fatal(err)
	}
	if s, _ := f.previousState().over([]int{1, 0}); math.Abs(cosine(s.Direction, []float64{2, -1})) < 0.97 {
		t.Errorf("the previous direction became %.2f", s.Direction)
	}

	other := law{family.Frank, 0, 2, func(x []float64) float64 { return wave([]float64{x[1], -x[0]}) - 0.5 }}
	if miss := other.miss(t, mustFit(t, other.draw(t, 400, 15), o)); miss > 0.1 {
		t.Errorf("after the dependence changed, a refit is off by %.3f", miss)
	}
}

func TestRefitSearchesOnlyWhenItMust(t *testing.T) {
	steady, varying := law{family.Frank, 0, 2, flat(0.4)}, law{family.Frank, 0, 2, wave}
	o := Options{ESS: 50, Families: []family.Kind{family.Frank, family.Clayton}}
	before := map[Calibration]*Posterior{Constant: mustFit(t, steady.scores(t, 500, 1), o), Index: mustFit(t, varying.scores(t, 500, 1), o)}
	for name, c := range map[string]struct {
		was     Calibration
		now     law
		rows    int
		resumed int
		want    Calibration
	}{
		"steady":         {Constant, steady, 550, 1, Constant},
		"varying":        {Index, varying, 550, 1, Index},
		"grown":          {Index, varying, 800, 0, Index},
		"begins to vary": {Constant, varying, 550, 0, Index},
		"stops varying":  {Index, steady, 550, 0, Constant},
		"new family":     {Index, law{family.Clayton, 0, 2, wave}, 550, 0, Index},
	} {
		o.Previous = before[c.was]
		p := mustFit(t, c.now.scores(t, c.rows, 1), o)
		if p.Search.Resumed != c.resumed || p.Report.Calibration != c.want || p.Family != c.now.kind || p.Report.Simplifying == nil || c.now.miss(t, p) > 0.07 {
			t.Errorf("%s: %+v, %v %v, off by %.3f", name, p.Search, p.Family, p.Report.Calibration, c.now.miss(t, p))
		}
	}
}

// The slope is so slight that about half the fits serve a constant. Its own
// interval, of about ±0.05, could hold τ in only half the rows.
func TestIntervalAllowsForATauThatMayVary(t *testing.T) {
	l := law{family.Gaussian, 0, 1, func(x []float64) float64 { return 0.32 + 0.2*x[0] }}
	var covered, asked float64
	for seed := range uint64(10) {
		p := mustFit(t, l.scores(t, 400, seed), l.quick())
		for x := 0.05; x < 1 && p.Report.Calibration == Constant; x += 0.1 {
			tau, lo, hi := p.NewEvaluator().Tau([]float64{x})
			if asked++; lo <= l.tau([]float64{x}) && l.tau([]float64{x}) <= hi {
				covered++
			}
			if !(math.Abs(tau-p.Report.Curve[0].Tau) < 1e-12) {
				t.Fatalf("a constant τ of %v is %v at %v", p.Report.Curve[0].Tau, tau, x)
			}
		}
	}
	if asked < 30 || covered < 0.8*asked {
		t.Errorf("where a constant was served, %v of %v intervals held τ", covered, asked)
	}
}

func TestPoorChainsAreReported(t *testing.T) {
	l := law{family.Gaussian, 0, 2, wave}
	f, err := newFitter(l.scores(t, 100, 16), l.quick())
	if err != nil {
		t.Fatal(err)
	}
	s, err := f.search(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	c, err := f.selectModel(t.Context(), s, nil)
	if err != nil {
		t.Fatal(err)
	}
	served := c.sampled[0]
	floats.AddConst(0.5, served.chains[0].traces[0])
	served.diagnose()
	if warnings := strings.Join(f.caveats(c), "\n"); !strings.Contains(warnings, "R-hat") || !strings.Contains(warnings, "effective sample size") {
		t.Errorf("with one chain astray, the warnings are %q", warnings)
	}
}

func TestFitMargins(t *testing.T) {
	const n = 300
	l := law{family.Gaussian, 0, 2, flat(0.3)}
	d := l.draw(t, n, 17)
	d.Weights = slices.Repeat([]float64{1, 1, 0}, n/3)
	fit, err := FitMargins(t.Context(), d, Options{})
	if err != nil {
		t.Fatal(err)
	}
	best := -math.Log(lawNoise * math.Sqrt(2*math.Pi*math.E))
	for k, scores := range fit.HeldOut {
		if score := stat.Mean(scores, nil); len(scores) != n || math.Abs(score-best) > 0.12 { // three standard errors
			t.Errorf("margin %d scores %.3f over %d rows, and the truth %.3f", k, score, len(scores), best)
		}
	}
	o := l.quick()
	cold := mustFit(t, d, o)
	if o.Margins = fit; !reflect.DeepEqual(cold, mustFit(t, d, o)) {
		t.Error("passing the margins on changed the posterior")
	}
}

func TestCancelledFitStops(t *testing.T) {
	d := law{family.Gaussian, 0, 2, wave}.draw(t, 100, 18)
	for _, after := range []float64{0.1, 0.3, 0.5} {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := Fit(ctx, d, Options{Progress: func(fraction float64) {
			if fraction > after {
				cancel()
			}
		}})
		if cancel(); !errors.Is(err, context.Canceled) {
			t.Errorf("cancelled after %v: %v", after, err)
		}
	}
}

func TestPanicInATaskIsAnError(t *testing.T) {
	err := pool(2).each(t.Context(), 3, func(i int) error {
		floats.Dot(make([]float64, i), nil)
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), "panicked") {
		t.Errorf("got %v", err)
	}
}
