package copula

import (
	"encoding/json"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/copula/internal/linalg"
)

func TestBadInputIsRefused(t *testing.T) {
	const n = 40
	for name, c := range map[string]struct {
		spoil func(*Data, *Options)
		want  error
	}{
		"ragged":          {func(d *Data, _ *Options) { d.X = d.X[1:] }, ErrInvalid},
		"NaN":             {func(d *Data, _ *Options) { d.X[3] = math.NaN() }, ErrInvalid},
		"infinite":        {func(d *Data, _ *Options) { d.Y[1][0] = math.Inf(1) }, ErrInvalid},
		"overflow":        {func(d *Data, _ *Options) { d.Y[1][0], d.Y[1][1] = math.MaxFloat64, -math.MaxFloat64 }, ErrInvalid},
		"negative weight": {func(d *Data, _ *Options) { d.Weights = slices.Repeat([]float64{1, -1}, n/2) }, ErrInvalid},
		"many columns":    {func(d *Data, _ *Options) { d.Names, d.X = make([]string, 300), make([]float64, 300*n) }, ErrInvalid},
		"one chain":       {func(_ *Data, o *Options) { o.Chains = 1 }, ErrInvalid},
		"family":          {func(_ *Data, o *Options) { o.Families = []family.Kind{99} }, ErrInvalid},
		"calibration":     {func(_ *Data, o *Options) { o.Calibration = "linear" }, ErrInvalid},
		"other margins":   {func(_ *Data, o *Options) { o.Margins = new(MarginFit) }, ErrInvalid},
		"empty":           {func(d *Data, _ *Options) { *d = Data{} }, ErrTooFewRows},
		"no weight":       {func(d *Data, _ *Options) { d.Weights = make([]float64, n) }, ErrTooFewRows},
		"one heavy row":   {func(d *Data, _ *Options) { d.Weights = append(slices.Repeat([]float64{1}, n-1), 1e9) }, ErrTooFewRows},
		"constant":        {func(d *Data, _ *Options) { clear(d.Y[0]) }, ErrConstantTarget},
		"copy":            {func(d *Data, _ *Options) { d.Y[1] = Units{3, -2}.standardize(d.Y[0]) }, ErrPerfectDependence},
	} {
		d, o := law{family.Gaussian, 0, 2, flat(0.3)}.draw(t, n, 1), Options{}
		c.spoil(&d, &o)
		if _, err := Fit(t.Context(), d, o); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestAwkwardDataFit(t *testing.T) {
	const tau = 0.5
	eachRow := func(change func(i int, x []float64, d *Data)) func(*Data) {
		return func(d *Data) {
			for i := range d.Y[0] {
				change(i, d.covariates().Row(i), d)
			}
		}
	}
	for name, c := range map[string]struct {
		rows, columns int
		change        func(*Data)
		lo, hi        float64
	}{
		"fewest rows":         {MinRows, 3, func(*Data) {}, -0.5, 0.95},
		"fewest for the test": {minTestRows, 2, func(*Data) {}, 0.1, 0.8},
		"no covariates":       {150, 0, func(*Data) {}, 0.4, 0.6},
		"many covariates":     {100, MaxColumns, func(*Data) {}, 0.25, 0.7},
		"constant covariates": {150, 2, func(d *Data) { clear(d.X) }, -0.1, 0.6},
		"copied covariate":    {150, 3, eachRow(func(_ int, x []float64, _ *Data) { x[1] = x[0] }), 0.4, 0.6},
		"indicators":          {150, 4, eachRow(func(i int, x []float64, _ *Data) { x[1], x[2] = float64(i%2), float64(i/149) }), 0.4, 0.6},
		"wild covariate":      {150, 2, func(d *Data) { d.X[20] = 1e30 }, 0.35, 0.6},
		"wild target":         {150, 2, func(d *Data) { d.Y[0][20] = 1e12 }, -1, 1},
		"two values":          {150, 2, eachRow(func(i int, _ []float64, d *Data) { d.Y[1][i] = math.Copysign(1, d.Y[1][i]) }), 0, 0.7},
		"no noise":            {150, 2, eachRow(func(i int, x []float64, d *Data) { d.Y[1][i] = 2 * x[1] }), -1, 1},
		"shared noise":        {150, 2, eachRow(func(i int, x []float64, d *Data) { d.Y[1][i] = d.Y[0][i] + x[1] }), 0.9, 1},
		"nearly a copy":       {150, 2, eachRow(func(i int, _ []float64, d *Data) { d.Y[1][i] = 1e-4*d.Y[1][i] - d.Y[0][i] }), -1, -0.95},
	} {
		t.Run(name, func(t *testing.T) {
			d := law{family.Gaussian, 0, c.columns, flat(tau)}.draw(t, c.rows, 2)
			c.change(&d)
			p := mustFit(t, d, Options{ESS: 40})
			if _, err := json.Marshal(p); err != nil { // which refuses NaN and infinities
				t.Error(err)
			}
			e := p.NewEvaluator()
			if got, _, _ := Summarize(e.Taus(d.covariates().Row(0))); !(got > c.lo && got < c.hi) {
				t.Errorf("τ is %.3f; %s", got, p.Report.Reason)
			}
			far := slices.Repeat([]float64{-1e300}, c.columns)
			if mean, sd := e.Margin(0, far); !linalg.Finite(mean, math.Log(sd)) || !linalg.Finite(e.Taus(far)...) {
				t.Errorf("far from the rows, the mean is %v and the sd %v", mean, sd)
			}
		})
	}
}
