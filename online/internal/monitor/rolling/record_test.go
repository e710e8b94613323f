package rolling_test

import (
	"encoding/json"
	"fmt"
	"math"
	"testing"

	"github.com/ogive-project/ogive/online/internal/monitor/rolling"
	"github.com/ogive-project/ogive/schemas"
)

func scoreOf(targets ...rolling.TargetScore) *rolling.Score { return &rolling.Score{Targets: targets} }

func noKey(string) schemas.Key { return nil }

func TestTheRecordStaysSmallAndForgetsNothing(t *testing.T) {
	const rows = 200_000
	var r rolling.Record
	for row := int64(1); row <= rows; row++ {
		score := rolling.TargetScore{CRPS: 1, PIT: 0.5}
		if row > rows-1100 {
			score = rolling.TargetScore{CRPS: 3, PIT: 0.999}
			for range 3 {
				r.Skip()
			}
		}
		r.Add(rolling.Stamp{Row: row}, scoreOf(score))
		r.Keep(rolling.Row{Stamp: rolling.Stamp{Row: row}, Alert: row == 7})
	}
	h := r.History([]string{"y"}, noKey)
	total := int64(0)
	for _, p := range h.Periods {
		total += p.Scores.Rows
	}
	if total != rows || len(h.Periods) > 128 || len(h.Rows) != 301 || h.Rows[0].Row != 7 || h.Rows[300].Row != rows {
		t.Errorf("%d periods hold %d rows, and %d rows are kept", len(h.Periods), total, len(h.Rows))
	}
	if y := h.Rolling.Targets[0]; h.Rolling.Share != 0.25 || y.CRPS != 3 || y.Coverage["0.99"] != 0 || y.PIT[19] != 1 {
		t.Errorf("the latest scores are %+v", h.Rolling)
	}
}

func TestImpossibleAndMissingValuesLeaveScoresThatCanBeSent(t *testing.T) {
	var r rolling.Record
	nan := math.NaN()
	r.Add(rolling.Stamp{Row: 1}, &rolling.Score{Targets: []rolling.TargetScore{{NLL: math.Inf(1), PIT: 1}, {NLL: nan, CRPS: 4, PIT: 0.5}}, JointNLL: nan})
	r.Add(rolling.Stamp{Row: 2}, scoreOf(rolling.TargetScore{PIT: 0.5}, rolling.TargetScore{PIT: nan}))
	r.Keep(rolling.Row{Values: []float64{0, 1, 2, 3, 4, 5, nan, 1, 2, 3, 4, 5}})
	h := r.History([]string{"a", "b"}, noKey)
	if _, err := json.Marshal(h); err != nil {
		t.Error(err)
	}
	if b := h.Rolling.Targets[1]; b.CRPS != 4 || b.Coverage["0.9"] != 1 || b.PIT[10] != 1 || !h.Rows[0].Targets[1].Missing {
		t.Errorf("a missing value was counted: %+v", h)
	}
}

func ExampleRecord() {
	var r rolling.Record
	for row, pit := range []float64{0.4, 0.6, 0.8, 0.97} {
		r.Add(rolling.Stamp{Row: int64(row + 1)}, &rolling.Score{Targets: []rolling.TargetScore{{PIT: pit}}})
	}
	fmt.Println(r.Latest([]string{"y"}).Targets[0].Coverage)
	// Output: map[0.5:0.5 0.9:0.75 0.99:1]
}
