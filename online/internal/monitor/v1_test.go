package monitor_test

import (
	"os"
	"testing"

	"github.com/ogive-project/ogive/online/internal/monitor"
	"github.com/ogive-project/ogive/schemas"
)

// The checkpoint was written by commit 9bb9dbe, and is frozen. Its 367 rows end
// with a burst of 10, 30 ordinary rows, and the first 7 of another burst.
func TestAnOpenIncidentOfVersion1GoesOn(t *testing.T) {
	b, err := os.ReadFile("testdata/incident-v1.bin")
	if err != nil {
		t.Fatal(err)
	}
	var stored struct {
		Spec schemas.Spec
		monitor.V1
	}
	if err := (schemas.Format{Name: "ogive checkpoint", Version: 1}).Decode(b, &stored); err != nil {
		t.Fatal(err)
	}
	r := newRig(t, oneTarget, 1, stored.Spec)
	r.Monitor, r.rows = stored.Migrate(&r.spec), 367
	r.restore()

	h := r.History(&r.spec)
	if y := h.Rolling.Targets[0]; len(h.Rows) != 67 || h.Rolling.Rows != 67 || y.CRPS != 12.898448728604201 || y.Coverage["0.9"] != 46.0/67 || y.PIT[19] != 17.0/67 {
		t.Errorf("%d rows are kept, and the scores are %+v", len(h.Rows), h.Rolling)
	}
	if open := r.Incidents(); open.Open != 1 || open.List[0].Incident != 361 || open.List[0].Surprises != 7 || r.setAside() != 17 {
		t.Errorf("%d rows are set aside, with %+v", r.setAside(), open)
	}
	r.run(3, shift(1, 50))
	r.run(30, steady)
	if a := r.want("resolved outlier recovered")[0]; a.Incident != 361 || a.Surprises != 10 || a.SetAside != 10 {
		t.Errorf("the alert is %+v", a)
	}
}
