package density

import (
	"math"
	"testing"

	"github.com/ogive-project/ogive/schemas"
)

func idleFolds(m *Model) (idle int) {
	for _, r := range m.regressions() {
		for _, member := range r.Members {
			idle += member.Idle
		}
	}
	return idle
}

func TestFoldsThatAgreeAreIdleAtNextToNoCost(t *testing.T) {
	train, test := simulate(heteroscedastic, 6000, 1), simulate(heteroscedastic, 3000, 2)
	m := fit(t, train, schemas.Spec{})
	if idleFolds(m) == 0 {
		t.Fatal("every fold answers")
	}
	checkModel(t, m, train)
	score := func() (mean float64) {
		e := m.NewEvaluator()
		for i, y := range test.Y {
			mean += e.At(test.X.Row(i)).LogProb(y) / float64(len(test.Y))
		}
		return mean
	}
	fewer, members := score(), 0.0
	for _, r := range m.regressions() {
		for _, member := range r.Members {
			member.answerWith(len(member.Folds.models))
			members++
		}
	}
	// A divergence of D nats changes a mean of n log scores by D, with a deviation of √(2D/n).
	most := members * costlyFactor * foldAllowance
	if lost := score() - fewer; lost > most+3*math.Sqrt(2*most/float64(len(test.Y))) {
		t.Errorf("the idle folds cost %v nats", lost)
	}
}

func TestEveryFoldAnswersForRowsInTime(t *testing.T) {
	d := simulate(heteroscedastic, 6000, 1)
	if d.Timed = true; idleFolds(fit(t, d, schemas.Spec{Learner: "boost"})) > 0 {
		t.Error("some folds are idle")
	}
	if d.Timed = false; idleFolds(fit(t, d, schemas.Spec{Learner: "boost"})) == 0 {
		t.Error("no fold is idle without times either")
	}
}
