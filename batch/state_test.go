package batch_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"testing"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/batch/live"
	"github.com/ogive-project/ogive/schemas"
)

func stateBytes(t *testing.T, s *batch.State) []byte {
	t.Helper()
	b, err := s.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// ship brings a replica up to a state, and returns the size of the delta.
func ship(t *testing.T, from, to *batch.State) int {
	t.Helper()
	delta, _, err := from.Delta(to.Revision())
	if err := errors.Join(err, to.Apply(delta), to.Apply(delta)); err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(stateBytes(t, from), stateBytes(t, to)) {
		t.Fatalf("the replica differs at revision %d", from.Revision())
	}
	return len(delta)
}

func TestDeltasKeepAReplicaEqual(t *testing.T) {
	m, rng := shopModel(t), rand.New(rand.NewPCG(3, 3))
	s, often, seldom := m.Adopt(nil, nil), new(batch.State), new(batch.State)
	whole := ship(t, s, often)
	ship(t, s, seldom)
	m.Update(s, shopDaysOf(shopDays, shopDays+1))
	if size := ship(t, s, often); size > 80*shops || whole < 8*shops*shopDays {
		t.Errorf("a row of each shop takes %d bytes, and the whole state %d", size, whole)
	}
	for i := range 900 {
		// Rows come late, twice, after gaps and for new shops, and one shop outgrows its length.
		row := schemas.TableOf(timedRow(dayOf(shopDays+i-rng.IntN(3)*rng.IntN(40)), rng.Float64(), shopField(rng.IntN(9)/8*rng.IntN(70))))
		switch m.Update(s, row); rng.IntN(20) {
		case 0:
			m.Retract(s, row)
		case 1:
			s.SetKeyCorrection(fmt.Sprint(rng.IntN(80)), []live.Margin{{Shift: rng.Float64()}}[:rng.IntN(2)])
		case 2:
			s.SetCorrection(&live.Correction{ID: int64(i), Margins: []live.Margin{{LogScale: 0.1}}})
		case 3, 4:
			ship(t, s, often)
		}
		if i%300 == 299 {
			ship(t, s, seldom)
		}
	}
	delta, _, _ := s.Delta(s.Revision() - 1)
	if err := m.Adopt(nil, nil).Apply(delta); !errors.Is(err, batch.ErrStateBehind) {
		t.Errorf("a delta after a gap: %v", err)
	}
}

func TestEveryRouteGivesOneHistory(t *testing.T) {
	m, later := shopModel(t), shopDaysOf(shopDays, shopDays+10)
	inOrder, shuffled := m.Adopt(nil, nil), m.Adopt(nil, nil)
	m.Observe(inOrder, later, now, func(int, *batch.Prediction) {})
	m.Update(shuffled, later.Take(rand.New(rand.NewPCG(1, 1)).Perm(later.Rows)))
	m.Update(shuffled, later.Slice(0, 100))
	// A wild time is kept, and not believed.
	m.Update(shuffled, schemas.TableOf(timedRow(dayOf(90_000), 1, shopField(2))))
	exported, err := batch.Load(snapshotOf(t, m.WithState(inOrder)))
	if err != nil {
		t.Fatal(err)
	}
	refitted, err := batch.Fit(t.Context(), timed, shopDaysOf(100, shopDays+10), batch.Options{State: m.State()})
	if err != nil {
		t.Fatal(err)
	}
	q := schemas.Query{Row: schemas.Row{shopField(2)}, Horizon: 3, Sum: true}
	want := forecast(t, m, inOrder, q)
	for route, got := range map[string]*schemas.Forecast{
		"late and repeated rows": forecast(t, m, shuffled, q),
		"an export":              forecast(t, exported, nil, q),
		"catching up":            forecast(t, m, m.Adopt(nil, shopDaysOf(0, shopDays+10)), q),
		"a refit's state":        forecast(t, m, refitted.State(), q),
	} {
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %v, beside %v", route, got.Answers[0].Quantiles, want.Answers[0].Quantiles)
		}
	}
}

func TestAKeysCorrectionMovesThatKeyAlone(t *testing.T) {
	m := shopModel(t)
	s := m.Adopt(nil, nil)
	s.SetCorrection(&live.Correction{ID: 7, Margins: make([]live.Margin, 1)})
	s.SetKeyCorrection("2", []live.Margin{{Shift: 2}})
	q := &schemas.Query{Rows: []schemas.Row{{shopField(0)}, {shopField(1)}}}
	plain, corrected := answer(t, m, q), answer(t, m.WithState(s), q)
	moved := (*corrected.Answers[1].Mean - *plain.Answers[1].Mean) / *plain.Answers[1].SD
	if !reflect.DeepEqual(plain.Answers[0], corrected.Answers[0]) || moved < 1.5 || moved > 2.5 || corrected.Correction != 7 {
		t.Errorf("the second shop moved by %.2f deviations, under correction %d", moved, corrected.Correction)
	}
	if q.Corrected = new(false); !reflect.DeepEqual(answer(t, m.WithState(s), q), plain) {
		t.Error("an uncorrected answer differs from the snapshot's")
	}
}

func TestIdleEntitiesAreEvicted(t *testing.T) {
	s, replica, shift := new(batch.State), new(batch.State), []live.Margin{{Shift: 1}}
	for i := range schemas.MaxKeys + 10 {
		if s.SetKeyCorrection(fmt.Sprint(i), shift); i == schemas.MaxKeys/2 {
			s.SetKeyCorrection("0", []live.Margin{{Shift: 2}})
		}
		if i == 5000 {
			ship(t, s, replica)
		}
	}
	delta, _, err := s.Delta(replica.Revision())
	if err := errors.Join(err, replica.Apply(delta)); err != nil {
		t.Fatal(err)
	}
	keys := s.Keys()
	if held, evicted := replica.Size(); held > schemas.MaxKeys || held+int(evicted) != schemas.MaxKeys+10 || !slices.Equal(keys, replica.Keys()) ||
		!slices.Contains(keys, "0") || slices.Contains(keys, "1") {
		t.Errorf("%d keys are held, and %d were evicted", held, evicted)
	}
}

func TestAStateIsReadWhileItIsWritten(t *testing.T) {
	m := shopModel(t)
	s := m.Adopt(nil, nil)
	var writer sync.WaitGroup
	writer.Go(func() { m.Observe(s, shopDaysOf(shopDays, shopDays+14), now, func(int, *batch.Prediction) {}) })
	for last := ""; last != "2020-05-14T00:00:00Z"; {
		first := forecast(t, m, s, schemas.Query{Row: schemas.Row{shopField(5)}, Horizon: 1}).Times[0]
		if first < last {
			t.Fatalf("the next step went back from %s to %s", last, first)
		}
		last = first
	}
	writer.Wait()
}

func TestADeltaHoldsJustTheEntitiesThatChanged(t *testing.T) {
	const keys = 500
	s, replica, rng := new(batch.State), new(batch.State), rand.New(rand.NewPCG(4, 4))
	s.SetCorrection(&live.Correction{Margins: make([]live.Margin, 1)})
	change := func(key int) {
		s.SetKeyCorrection(fmt.Sprint(key), []live.Margin{{Shift: rng.Float64(), LogScale: 0.5}})
	}
	for range 20 * keys {
		change(rng.IntN(keys))
	}
	// A copy, and a state that was loaded, go on as the original would.
	for _, next := range []func() *batch.State{func() *batch.State { return s }, func() *batch.State { return s.Clone() }, func() *batch.State { return replica }} {
		s, replica = next(), new(batch.State)
		ship(t, s, replica)
		empty := ship(t, s, replica)
		for range 10 * keys {
			change(rng.IntN(3))
		}
		if size := ship(t, s, replica) - empty; size > 3*80 || !reflect.DeepEqual(s.Correction("1"), replica.Correction("1")) {
			t.Errorf("changes to three entities take %d bytes, and give %v for %v", size, replica.Correction("1"), s.Correction("1"))
		}
	}
}

// Tables of a single block are read on one core, so they are the reference.
func TestObservingManyEntitiesTogetherChangesNoResult(t *testing.T) {
	const entities, block = 1024, 256
	m := shopModel(t)
	rows := drawn(6*entities, func(i int, rng *rand.Rand) schemas.Row {
		shop := i % entities
		if i/entities == 4 { // on one day, some shops send several rows and others none
			shop = rng.IntN(entities + 10)
		}
		return timedRow(dayOf(shopDays+i/entities), 20+rng.NormFloat64(), shopField(shop))
	})
	observe := func(size int) (medians []float64, state []byte) {
		s := m.Adopt(nil, nil)
		for from := 0; from < rows.Rows; from += size {
			m.Observe(s, rows.Slice(from, from+size), now, func(i int, p *batch.Prediction) {
				// A visit sees the state as it is after the row's block.
				medians = append(medians, float64(from+i), float64(s.Revision()), p.Margin(0).Quantile(0.5))
			})
		}
		return medians, stateBytes(t, s)
	}
	want, wantState := observe(block)
	if got, state := observe(rows.Rows); !slices.Equal(got, want) || len(got) != 3*rows.Rows || !bytes.Equal(state, wantState) {
		t.Error("the predictions or the state differ")
	}
}
