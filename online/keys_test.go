package online_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/online"
	"github.com/ogive-project/ogive/schemas"
)

// run is how an entity's rows were answered.
type run struct{ rows, covered, width float64 }

func TestOneEntitysTroubleLeavesTheOthersAlone(t *testing.T) {
	for _, c := range []struct {
		hosts, size   int
		shift, spread float64
	}{{20, 1, 8, 1}, {20, 100, -500, 1}, {3, 1, 3, 1}, {20, 20, 0, 5}, {20, 20, 0, 0.1}} {
		spec := quickSpec()
		spec.By, spec.Features, spec.MinRows = schemas.Names{"host"}, nil, 200*c.hosts
		s, rng := service{t: t, loop: newLoop(t, spec), now: start}, rand.New(rand.NewPCG(1, 1))
		var troubled, others run
		// The first host changes after 200 rows of its own, and is judged from 30 rows later.
		for first := 0; first < 330*c.hosts; first += c.size {
			rows := new(schemas.Table)
			for i := first; i < first+c.size; i++ {
				y := rng.NormFloat64()
				if i%c.hosts == 0 && i >= 200*c.hosts {
					y = c.shift + c.spread*y
				}
				rows.Append(schemas.Row{schemas.TextField("host", fmt.Sprint("h", i%c.hosts)), schemas.NumberField("y", float64(i%c.hosts)+y)})
			}
			s.observe(online.Message{Rows: rows, Visit: func(i int, p *batch.Prediction, _ bool) {
				r, d := &others, p.Margin(0)
				if (first+i)%c.hosts == 0 {
					r = &troubled
				}
				if first >= 230*c.hosts {
					r.rows, r.width = r.rows+1, r.width+d.Quantile(0.95)-d.Quantile(0.05)
					if batch.Covers(0.9, d.CDF(rows.Find("y").Numbers[i])) {
						r.covered++
					}
				}
			}})
		}
		// Coverage over 100 rows has a standard error of 0.03. A standard normal's interval is 3.29 wide.
		if troubled.covered < 0.8*troubled.rows || others.covered < 0.86*others.rows || math.Abs(others.width/others.rows-3.29) > 0.35 {
			t.Errorf("%+v: the first host had %+v, and the others %+v", c, troubled, others)
		}
	}
}

func TestAFileAndItsImportReachOneState(t *testing.T) {
	spec := quickSpec()
	spec.Time, spec.Horizon = "at", new(0)
	rows := newSource(1)
	file := rows.draw(ordinary, 2000)
	file.AppendTable(rows.draw(world{Slope: 1, Spread: 4}, 60))

	fitted, err := online.Fit(t.Context(), spec, file, batch.Options{})
	if err != nil {
		t.Fatal(err)
	}
	lowest := func(m *batch.Model, s *batch.State) float64 {
		row := schemas.Row{schemas.NumberField("x", 0), schemas.NumberField("at", float64(start.Unix()+2061*3600))}
		reply, err := m.Answer(&schemas.Query{Row: row, Quantiles: []float64{0.05}}, s, start)
		if err != nil {
			t.Fatal(err)
		}
		return reply.Answer.Quantiles[0]
	}
	want := lowest(fitted, nil)
	if want > -4 {
		t.Errorf("the fit's 5%% quantile is %.2f, and the latest rows have −6.6", want)
	}
	for name, c := range map[string]struct {
		size   int
		source string
	}{"imported at once": {file.Rows, "file"}, "imported in parts": {515, "file"}, "live": {1, ""}} {
		spec := spec
		spec.MinRows, spec.RefitRows = 1500, 10_000
		s := service{t: t, loop: newLoop(t, spec), now: start.AddDate(5, 0, 0)}
		for from := 0; from < file.Rows; from += c.size {
			s.observe(online.Message{Rows: file.Slice(from, from+c.size), Source: c.source, Offset: int64(from)})
		}
		if got := lowest(s.served().Model, s.loop.State()); math.Abs(math.Log(got/want)) > math.Log(1.25) {
			t.Errorf("%s: the 5%% quantile is %.2f, and by a fit %.2f", name, got, want)
		}
	}
}

func TestEveryLiveRowGetsAScore(t *testing.T) {
	spec := quickSpec()
	spec.Target, spec.Scores, spec.Margins, spec.Family, spec.Calibration = schemas.Names{"y", "y2"}, true, "series", "gaussian", "constant"
	loop, _ := serving(t, spec)
	rows := newSource(1).draw(ordinary, 3)
	rows.Find("y").Numbers[1], rows.Find("y2").Numbers[2] = math.NaN(), 50
	if out := loop.Observe(online.Message{Rows: rows, History: true}); out.Scores != nil || out.Accepted != 3 || out.Panic != nil {
		t.Errorf("history gave %+v", out)
	}
	scores := loop.Observe(online.Message{Rows: rows, At: start}).Scores
	if len(scores) != 3 || scores[0].Row != 4 || len(scores[1].Targets) != 1 || scores[1].Targets[0].Target != "y2" || scores[2].Targets[1].SF > 1e-3 {
		t.Errorf("the scores are %+v", scores)
	}
}
