package density

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ogive-project/ogive/batch/basis"
	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/learn"
	"github.com/ogive-project/ogive/schemas"
)

func TestRefitContinuesAndThenStartsAfresh(t *testing.T) {
	d, fresh := simulate(heteroscedastic, 2200, 1), simulate(heteroscedastic, 3000, 2)
	m := fit(t, slice(d, 0, 1000), schemas.Spec{})
	var refits []int
	for from := 200; from <= 800; from += 200 {
		loaded, err := Load(marshal(t, m), d.X.Levels)
		if err != nil {
			t.Fatal(err)
		}
		m = fitWith(t, slice(d, from, from+1000), Options{Previous: loaded})
		refits = append(refits, m.Describe().Refits)
		s := score(m, fresh)
		within(t, "90% coverage", s.covered90, 0.86, 0.94)
		within(t, "the log score, which is 0.75 at best", s.nll, 0.7, 0.87)
	}
	if want := []int{1, 2, 3, 0}; !slices.Equal(refits, want) {
		t.Errorf("the fits count %v refits since a cold one, not %v", refits, want)
	}
}

func TestRefitStartsAfreshWhenThingsChange(t *testing.T) {
	d := simulate(linear, 1200, 1)
	previous := fit(t, slice(d, 0, 1000), quick)
	changed := func(change func(y float64) float64, from int) Data {
		c := slice(d, 0, 1200)
		c.Y = slices.Clone(c.Y)
		for i := from; i < len(c.Y); i++ {
			c.Y[i] = change(c.Y[i])
		}
		return c
	}
	for name, c := range map[string]struct {
		data   Data
		spec   schemas.Spec
		refits int
	}{
		"nothing":      {d, quick, 1},
		"the spec":     {d, schemas.Spec{Learner: "lasso"}, 0},
		"the relation": {changed(func(y float64) float64 { return -1 - y }, 1000), quick, 0},
		"the lattice":  {changed(math.Round, 0), quick, 0},
	} {
		if got := fitWith(t, c.data, Options{Spec: c.spec, Previous: previous}).Describe().Refits; got != c.refits {
			t.Errorf("after a change of %s, the fit counts %d refits", name, got)
		}
	}
}

func TestFoldModelsContinueOnlyOnTheSameRows(t *testing.T) {
	d := simulate(linear, 600, 1)
	previous := fit(t, slice(d, 0, 500), quick)
	renumbered := slice(d, 50, 600)
	renumbered.Numbers = nil
	for _, c := range []struct {
		data Data
		want bool
	}{{slice(d, 50, 600), true}, {renumbered, false}} {
		f := newFitter(t.Context(), c.data, Options{Spec: quick})
		f.survey()
		if f.inherit(previous); f.previous == nil || f.continues != c.want {
			t.Errorf("with the numbers from %d, continues is %v", f.Numbers[0], f.continues)
		}
	}
}

func TestNumbersWithGapsStillGiveFolds(t *testing.T) {
	d := slice(simulate(linear, 300, 1), 0, 300)
	d.Timed, d.Numbers[299] = true, 1<<40
	checkModel(t, fit(t, d, quick), d)
}

func TestLargeFitIsCompact(t *testing.T) {
	wavy := func(x []float32, rng *rand.Rand) float64 { return bimodal(x, rng) + math.Sin(40*float64(x[1]*x[2])) }
	m := fit(t, simulate(wavy, 77_000, 1), schemas.Spec{})
	within(t, "the snapshot in MB", float64(len(marshal(t, m)))/1e6, 0, 5)
	within(t, "90% coverage", score(m, simulate(wavy, 5000, 2)).covered90, 0.88, 0.92)
}

func TestProgressRisesToOne(t *testing.T) {
	var told []float64
	fitWith(t, simulate(linear, 200, 1), Options{Spec: quick, Progress: func(fraction float64) { told = append(told, fraction) }})
	if len(told) < 10 || !slices.IsSorted(told) || told[len(told)-1] != 1 || told[len(told)-2] == 1 {
		t.Errorf("the progress was %v", told)
	}
}

func TestFitStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	if _, _, err := Fit(ctx, simulate(linear, 200, 1), Options{Progress: func(float64) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
}

// borrowed is a user's learner: it passes on tasks of squared loss, unless it is set to panic.
type borrowed struct {
	learn.Learner
	panics bool
}

func (b borrowed) Fit(ctx context.Context, task learn.Task) (*learn.Result, error) {
	if b.panics {
		panic("out of cheese")
	}
	if task.Loss != learn.Squared {
		return nil, learn.ErrLoss
	}
	return b.Learner.Fit(ctx, task)
}

func init() {
	lasso, _ := learn.Lookup("lasso")
	learn.Register("borrowed", borrowed{lasso, false})
	learn.Register("broken", borrowed{lasso, true})
	basis.Register("backward", func(u float64, phi []float64) { basis.Legendre(1-u, phi) })
}

func TestUsersBasisAndLearner(t *testing.T) {
	d := simulate(bimodal, 300, 1)
	m := fit(t, d, schemas.Spec{Basis: "backward", Learner: "borrowed", Start: uniform})
	checkModel(t, m, d)
	near(t, "the upper mode's probability", at(m, 0.8, 0.5, 0.5).Survival(0), 0.8, 0.12)

	scaled := fit(t, simulate(heteroscedastic, 1000, 1), schemas.Spec{Learner: "borrowed", Start: locationScale})
	for _, b := range []float32{0.2, 0.8} {
		_, sd := dist.Moments(at(scaled, 0.5, b, 0.5))
		near(t, "the deviation", sd, 0.1+float64(b), 0.15)
	}
}

func TestErrorsNameTheirCause(t *testing.T) {
	d := simulate(linear, 100, 1)
	for cause, c := range map[string]struct {
		data Data
		spec schemas.Spec
	}{
		`unknown basis "sine"`:  {d, schemas.Spec{Basis: "sine"}},
		`unknown learner "svm"`: {d, schemas.Spec{Learner: "svm"}},
		"out of cheese":         {d, schemas.Spec{Learner: "broken"}},
		"needs 10 rows":         {slice(d, 0, 9), schemas.Spec{}},
	} {
		if _, _, err := Fit(t.Context(), c.data, Options{Spec: c.spec}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("the error is %v, and should say %q", err, cause)
		}
	}
}
