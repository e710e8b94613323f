package monitor_test

import (
	"math"
	"testing"

	"github.com/ogive-project/ogive/schemas"
)

func TestOneHostRaisesItsOwnDrift(t *testing.T) {
	for _, hosts := range []int{2, 5, 20} {
		r := newRig(t, oneTarget, hosts, schemas.Spec{})
		r.run(100, steady)
		r.run(400, shift(1, 8))
		if since, _ := r.Change(); len(r.drifts) != 1 || since != 0 {
			t.Fatalf("%d hosts: the drifts are %+v", hosts, r.drifts)
		}
		if d := r.drifts[0]; d.Key["host"] != "h0" || d.What != "level" || math.Abs(d.Size-8) > 0.8 || d.Row > int64(150*hosts) {
			t.Errorf("%d hosts: the drift is %+v", hosts, d)
		}
		if worst := r.WorstKeys()[0]; worst.Key["host"] != "h0" || worst.Coverage > 0.2 || worst.Rows != 500 || worst.Drift == nil {
			t.Errorf("%d hosts: the worst key is %+v", hosts, worst)
		}
		if marks := r.History(&r.spec).Drifts; len(marks) != 1 || marks[0].Key["host"] != "h0" {
			t.Errorf("%d hosts: the history marks %+v", hosts, marks)
		}
	}
}

func TestAShiftOfAllHostsIsOneDriftOfItsTrueSize(t *testing.T) {
	for _, hosts := range []int{1, 3, 50} {
		for _, size := range []float64{3, 20, -500} {
			r := newRig(t, oneTarget, hosts, schemas.Spec{})
			r.run(100, steady)
			r.run(150, shift(hosts, size))
			// The model's sd comes from 4,000 rows, and so is off by up to 5%.
			if len(r.drifts) != 1 || r.drifts[0].Key != nil || math.Abs(r.drifts[0].Size-size) > 0.5+0.05*math.Abs(size) {
				t.Errorf("%d hosts, %v sd: the drifts are %+v", hosts, size, r.drifts)
			}
		}
	}
}

func TestTheTableOfKeysIsSortedAndPaged(t *testing.T) {
	r := newRig(t, oneTarget, 120, quiet)
	r.run(5, steady)
	r.run(20, func(host int, y []float64) bool {
		if host == 77 {
			y[0] += 500
		}
		return host != 5
	})
	for _, c := range []struct {
		q           schemas.KeysQuery
		total, rows int
		first       string
	}{
		{schemas.KeysQuery{}, 120, 50, "h0"},
		{schemas.KeysQuery{Offset: 119}, 120, 1, "h99"},
		{schemas.KeysQuery{Search: "H11", Limit: 3}, 11, 3, "h11"},
		{schemas.KeysQuery{Sort: schemas.SortByCoverage}, 120, 50, "h77"},
		{schemas.KeysQuery{Sort: schemas.SortByCRPS}, 120, 50, "h77"},
		{schemas.KeysQuery{Sort: schemas.SortByIncident}, 120, 50, "h77"},
		{schemas.KeysQuery{Sort: schemas.SortByRows, Reverse: true}, 120, 50, "h5"},
	} {
		if page := r.keys(c.q); page.Total != c.total || len(page.Keys) != c.rows || page.Keys[0].Key["host"] != c.first {
			t.Errorf("%+v gave %d of %d keys, first %+v", c.q, len(page.Keys), page.Total, page.Keys[0])
		}
	}
	if page := r.keys(schemas.KeysQuery{}, "h1", "a new one"); page.Total != 121 || page.Keys[0].Key["host"] != "a new one" || page.Keys[0].Rows != 0 {
		t.Errorf("with a key that has no scores, got %d keys, first %+v", page.Total, page.Keys[0])
	}
	if page := r.keys(schemas.KeysQuery{Offset: math.MaxInt}); len(page.Keys) != 0 {
		t.Errorf("past the end, got %+v", page)
	}
}
