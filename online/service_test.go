package online_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"pgregory.net/rapid"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/online"
	"github.com/ogive-project/ogive/schemas"
)

// quickSpec is a cheap model of y that suits the rows of a world.
func quickSpec() schemas.Spec {
	return schemas.Spec{
		Target: schemas.Names{"y"}, Features: schemas.Names{"x"},
		Folds: 2, MaxTerms: 1, Learner: "lasso", Start: "location-scale", Basis: "cosine",
	}
}

var start = time.Date(2025, 3, 1, 0, 0, 0, 0, time.UTC)

// world makes rows an hour apart, with y = Shift + Slope·x + Spread·noise, and
// a second target whose noise has the correlation Rho with the first's.
type world struct {
	Shift, Slope, Spread, Rho float64
	// X is the mean of x.
	X float64
	// Ahead is added to the rows' times, in hours. Such rows take up no time.
	Ahead float64
}

var ordinary = world{Slope: 1, Spread: 1, Rho: 0.7}

// source draws rows.
type source struct {
	rng  *rand.Rand
	hour float64
}

func newSource(seed uint64) *source { return &source{rng: rand.New(rand.NewPCG(seed, 1))} }

func (s *source) draw(w world, rows int) *schemas.Table {
	t := new(schemas.Table)
	for range rows {
		if w.Ahead == 0 {
			s.hour++
		}
		x, noise := w.X+s.rng.NormFloat64(), s.rng.NormFloat64()
		t.Append(schemas.Row{
			schemas.NumberField("at", float64(start.Unix())+3600*(s.hour+w.Ahead)),
			schemas.NumberField("x", x),
			schemas.NumberField("y", w.Shift+w.Slope*x+w.Spread*noise),
			schemas.NumberField("y2", w.Rho*noise+math.Sqrt(1-w.Rho*w.Rho)*s.rng.NormFloat64()),
		})
	}
	return t
}

func newLoop(t rapid.TB, spec schemas.Spec) *online.Loop {
	t.Helper()
	loop, err := online.New(spec)
	if err != nil {
		t.Fatal(err)
	}
	return loop
}

func fit(t rapid.TB, loop *online.Loop) online.Fitted {
	t.Helper()
	f, err := loop.Fit(context.Background(), online.FitOptions{Workers: 1})
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// modelOf fits a model to 1,000 rows of a world.
func modelOf(t rapid.TB, spec schemas.Spec, w world) *batch.Model {
	t.Helper()
	loop := newLoop(t, spec)
	loop.Observe(online.Message{Rows: newSource(99).draw(w, 1000)})
	return fit(t, loop).Model
}

// service does as a loop asks, and notes the events.
type service struct {
	t        rapid.TB
	loop     *online.Loop
	now      time.Time
	versions []online.Fitted
	// held stops refits.
	held   bool
	events []string
}

func (s *service) serve(f online.Fitted, onTrial bool) {
	s.versions = append(s.versions, f)
	s.loop.Serve(uint64(len(s.versions)), f, onTrial)
}

func (s *service) served() online.Fitted { return s.versions[len(s.versions)-1] }

func (s *service) observe(m online.Message) {
	s.now = s.now.Add(time.Second)
	m.At = s.now
	out := s.loop.Observe(m)
	for _, a := range out.Alerts {
		s.events = append(s.events, fmt.Sprintf("alert: %s, %s tail of %s", a.State, a.Tail, a.Target))
	}
	for _, d := range out.Drifts {
		s.events = append(s.events, "drift: "+d.What)
	}
	if r := out.Revert; r != nil {
		s.events = append(s.events, fmt.Sprintf("revert: from version %d to %d", r.From, r.To))
		s.serve(s.versions[r.To-1], false)
	}
	s.refitIfDue()
}

func (s *service) refitIfDue() {
	if due, _ := s.loop.Due(s.now); due && !s.held {
		s.refit()
	}
}

func (s *service) refit() {
	s.loop.Cut(s.now)
	s.serve(fit(s.t, s.loop), true)
}
