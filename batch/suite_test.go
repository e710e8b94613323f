package batch_test

import (
	"bytes"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/batch/internal/disttest"
	"github.com/ogive-project/ogive/schemas"
)

func TestEveryAnswerIsADistribution(t *testing.T) {
	eachKind(t, func(t *testing.T, k *kind, m *batch.Model) {
		e := m.NewEvaluator()
		for _, row := range k.probes() {
			p, err := e.At(row, now)
			if err != nil {
				t.Fatal(err)
			}
			for target := range p.Targets() {
				disttest.Check(t, p.Margin(target))
			}
		}
	})
}

func TestSavedModelAnswersTheSame(t *testing.T) {
	eachKind(t, func(t *testing.T, k *kind, m *batch.Model) {
		saved := snapshotOf(t, m)
		loaded, err := batch.Load(saved)
		if err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(answer(t, m, k.fullQuery()), answer(t, loaded, k.fullQuery())) {
			t.Error("the loaded model answers differently")
		}
		if !bytes.Equal(saved, snapshotOf(t, loaded)) {
			t.Error("the loaded model saves different bytes")
		}
		before, err := schemas.JSON.Marshal(new(m.Describe()))
		if err != nil {
			t.Fatal(err)
		}
		if after, _ := schemas.JSON.Marshal(new(loaded.Describe())); !bytes.Equal(before, after) {
			t.Errorf("the description changed from %s to %s", before, after)
		}
	})
}

func TestOneCoreGivesTheSameModelAndLeavesTheRowsAlone(t *testing.T) {
	eachKind(t, func(t *testing.T, k *kind, m *batch.Model) {
		table := k.table(k.rows, 1)
		before, _ := schemas.MarshalMsgpack(table)
		alone, err := batch.Fit(t.Context(), k.spec, table, batch.Options{Workers: 1})
		if err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(snapshotOf(t, m), snapshotOf(t, alone)) {
			t.Error("one core gave a different model from two")
		}
		if after, _ := schemas.MarshalMsgpack(table); !bytes.Equal(before, after) {
			t.Error("the fit changed its table")
		}
	})
}

func TestOneRowIsAnsweredAsInABlock(t *testing.T) {
	eachKind(t, func(t *testing.T, k *kind, m *batch.Model) {
		table, e := k.table(300, 3), m.NewEvaluator()
		columns := batch.Columns{Targets: len(k.spec.Target), Levels: []float64{0.1, 0.9}, Scored: true}
		screened := batch.Screen(k.spec, table)
		m.Each(table, now, func(i int, inBlock *batch.Prediction) {
			if i%37 != 0 {
				return
			}
			row := table.Row(i, nil)
			slices.Reverse(row)
			alone, err := e.At(row, now)
			if err != nil {
				t.Fatal(err)
			}
			if a, b := columns.Append(nil, alone, screened.At(i)), columns.Append(nil, inBlock, screened.At(i)); !slices.Equal(a, b) {
				t.Errorf("row %d alone gives %v, and in a block %v", i, a, b)
			}
		})
	})
}

func TestIntervalsCoverFreshRows(t *testing.T) {
	eachKind(t, func(t *testing.T, k *kind, m *batch.Model) {
		var scores batch.Scores
		if rejected := m.Evaluate(&scores, k.table(1000, 4), 0, now); len(rejected) > 0 {
			t.Fatal(rejected[0])
		}
		// A fit to n rows misses by about √(0.09/n), and 1,000 fresh ones add 0.01.
		tolerance := 0.03 + 3*math.Sqrt(0.09/float64(k.rows))
		if e := scores.Result(); e.Rows != 1000 || math.Abs(e.Coverage["0.9"]-0.9) > tolerance {
			t.Errorf("the 90%% intervals cover %v of %d rows", e.Coverage["0.9"], e.Rows)
		}
	})
}

func TestRefitIsNoWorseThanItsPredecessor(t *testing.T) {
	eachKind(t, func(t *testing.T, k *kind, m *batch.Model) {
		refitted, err := batch.Fit(t.Context(), k.spec, k.table(2*k.rows, 1), batch.Options{Previous: m})
		if err != nil {
			t.Fatal(err)
		}
		var before, after batch.Scores
		fresh := k.table(500, 5)
		m.Evaluate(&before, fresh, 0, now)
		refitted.Evaluate(&after, fresh, 0, now)
		if a, b := before.Result().CRPS, after.Result().CRPS; !(b < 1.05*a) {
			t.Errorf("with twice the rows the CRPS went from %v to %v", a, b)
		}
	})
}
