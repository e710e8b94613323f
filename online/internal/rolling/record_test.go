package rolling_test

import (
	"encoding/json"
	"fmt"
	"math"
	"testing"

	"github.com/ogive-project/ogive/online/internal/rolling"
)

func TestTheRecordStaysSmallAndForgetsNothing(t *testing.T) {
	const rows = 200_000
	var r rolling.Record
	for row := int64(1); row <= rows; row++ {
		score := rolling.Score{Targets: 1, CRPS: [2]float64{1}, PIT: [2]float64{0.5}}
		if row > rows-1100 {
			score.CRPS[0], score.PIT[0] = 3, 0.999
			r.Skip(3)
		}
		r.Add(rolling.Stamp{Row: row}, &score)
		r.Keep(rolling.Row{Stamp: rolling.Stamp{Row: row}})
	}
	h := r.History([]string{"y"})
	total := int64(0)
	for _, p := range h.Periods {
		total += p.Scores.Rows
	}
	if total != rows || len(h.Periods) > 128 || len(h.Rows) != rolling.KeptRows || h.Rows[rolling.KeptRows-1].Row != rows {
		t.Errorf("%d periods hold %d rows, and %d rows are kept", len(h.Periods), total, len(h.Rows))
	}
	if y := h.Rolling.Targets[0]; h.Rolling.Share != 0.25 || y.CRPS != 3 || y.Coverage["0.99"] != 0 || y.PIT[19] != 1 {
		t.Errorf("the latest scores are %+v", h.Rolling)
	}
}

func TestAnImpossibleRowLeavesScoresThatCanBeSent(t *testing.T) {
	var r rolling.Record
	r.Add(rolling.Stamp{Row: 1}, &rolling.Score{Targets: 2, NLL: [2]float64{math.Inf(1), math.NaN()}, JointNLL: math.NaN(), PIT: [2]float64{1, 0}})
	if _, err := json.Marshal(r.History([]string{"a", "b"})); err != nil {
		t.Error(err)
	}
}

func ExampleRecord() {
	var r rolling.Record
	for row, pit := range []float64{0.4, 0.6, 0.8, 0.97} {
		r.Add(rolling.Stamp{Row: int64(row + 1)}, &rolling.Score{Targets: 1, PIT: [2]float64{pit}})
	}
	fmt.Println(r.Latest([]string{"y"}).Targets[0].Coverage)
	// Output: map[0.5:0.5 0.9:0.75 0.99:1]
}
