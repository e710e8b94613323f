package monitor_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/online/internal/monitor"
	"github.com/ogive-project/ogive/schemas"
)

// In the one-target world, y is standard normal on every host. In the other, a
// and b are standard normal with a correlation of 0.95.
var (
	oneTarget  = fitOnce(schemas.Spec{Target: schemas.Names{"y"}})
	twoTargets = fitOnce(schemas.Spec{Target: schemas.Names{"a", "b"}, Margins: "series", Family: "gaussian", Calibration: "constant"})
)

func draw(rng *rand.Rand, targets int) []float64 {
	y := []float64{rng.NormFloat64()}
	if targets == 2 {
		y = append(y, 0.95*y[0]+0.31225*rng.NormFloat64())
	}
	return y
}

func fitOnce(spec schemas.Spec) func() (*batch.Model, error) {
	return sync.OnceValues(func() (*batch.Model, error) {
		rng, t := rand.New(rand.NewPCG(1, 2)), new(schemas.Table)
		for range 4000 {
			var row schemas.Row
			for k, y := range draw(rng, len(spec.Target)) {
				row = append(row, schemas.NumberField(spec.Target[k], y))
			}
			t.Append(row)
		}
		spec.Start, spec.Learner = "marginal", "lasso"
		return batch.Fit(context.Background(), spec, t, batch.Options{})
	})
}

// rig feeds a monitor from a fleet of hosts, under a model that is never
// corrected or refitted. A tick is a message with a row of each host.
type rig struct {
	monitor.Monitor
	t     testing.TB
	spec  schemas.Spec
	model *batch.Model
	hosts int
	rng   *rand.Rand
	now   time.Time
	// imported marks the rows as history, and restoring stores and restores the
	// monitor after each tick.
	imported, restoring bool

	rows, held, explained int64
	drifts                []schemas.Drift
	alerts                []schemas.Alert
}

func newRig(t testing.TB, fit func() (*batch.Model, error), hosts int, spec schemas.Spec) *rig {
	model, err := fit()
	if err != nil {
		t.Fatal(err)
	}
	spec.Target = model.Spec().Target
	return &rig{t: t, spec: spec.WithLiveDefaults(), model: model, hosts: hosts, rng: rand.New(rand.NewPCG(3, 4)), now: time.Unix(1_700_000_000, 0).UTC()}
}

// quiet is a spec under which steady rows open next to no incidents.
var quiet = schemas.Spec{AlertTail: "both", AlertRate: 1e-7}

// A fault changes a host's values in place, and returns false to withhold them.
type fault func(host int, y []float64) bool

func steady(int, []float64) bool { return true }

// shift moves the hosts below a number.
func shift(hosts int, by float64) fault {
	return func(host int, y []float64) bool {
		if host < hosts {
			y[0] += by
		}
		return true
	}
}

// mute silences the hosts below a number.
func mute(hosts int) fault { return func(host int, _ []float64) bool { return host >= hosts } }

func (r *rig) run(ticks int, f fault) {
	for range ticks {
		r.now = r.now.Add(time.Second)
		b := monitor.Batch{Spec: &r.spec, Model: r.model, Version: 1, Live: !r.imported, Arrived: r.now, Rows: r.hosts, Describe: r.describe}
		if r.hosts > 1 {
			b.KeyFields = schemas.Names{"host"}
		}
		pass := r.Begin(b)
		r.model.Each(&schemas.Table{Rows: r.hosts}, r.now, func(host int, p *batch.Prediction) {
			if y := draw(r.rng, p.Targets()); f(host, y) {
				r.add(pass, host, y, p)
			}
		})
		drifts, alerts := pass.End()
		r.drifts, r.alerts = append(r.drifts, drifts...), append(r.alerts, alerts...)
		if r.restoring {
			r.restore()
		}
	}
}

func (r *rig) add(pass *monitor.Pass, host int, y []float64, p *batch.Prediction) {
	r.rows++
	row := monitor.Row{Index: host, Number: r.rows, Time: r.now.UnixMilli(), Y: y, Prediction: p}
	if r.hosts > 1 {
		row.Key = fmt.Sprint("h", host)
	}
	for k := range y {
		row.Raw = append(row.Raw, batch.RowPIT(p.Margin(k), y[k], r.rows, k))
	}
	if row.PIT = row.Raw; pass.Add(&row).Hold {
		r.held++
	}
}

func (r *rig) describe(index int, explain bool) (schemas.Row, []*schemas.Explanation) {
	fields := schemas.Row{schemas.NumberField("index", float64(index))}
	if !explain {
		return fields, nil
	}
	r.explained++
	return fields, []*schemas.Explanation{{Base: 1}}
}

func (r *rig) keys(q schemas.KeysQuery, known ...string) schemas.KeysPage {
	return r.Page(q, schemas.Names{"host"}, known)
}

func (r *rig) stored() []byte {
	b, err := schemas.MarshalMsgpack(&r.Monitor)
	if err != nil {
		r.t.Fatal(err)
	}
	return b
}

func (r *rig) restore() {
	b := r.stored()
	r.Monitor = monitor.Monitor{}
	if err := schemas.UnmarshalMsgpack(b, &r.Monitor); err != nil {
		r.t.Fatal(err)
	}
	if err := r.Validate(&r.spec, r.rows); err != nil || !bytes.Equal(b, r.stored()) {
		r.t.Fatalf("at row %d, the monitor changed in storage (%v)", r.rows, err)
	}
}

// want checks the alerts since the last call, each given as "STATE WHAT HOST REASON".
func (r *rig) want(want ...string) []schemas.Alert {
	r.t.Helper()
	alerts, got := r.alerts, []string{}
	for _, a := range alerts {
		got = append(got, string(bytes.Join(bytes.Fields(fmt.Appendln(nil, a.State, a.What, a.Key["host"], a.Reason)), []byte(" "))))
	}
	if r.alerts = nil; fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		r.t.Fatalf("by row %d, the alerts are %q, want %q", r.rows, got, want)
	}
	return alerts
}
