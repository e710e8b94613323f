package schemas_test

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

func TestScoresEncodeAsEncodingJSONWould(t *testing.T) {
	one := schemas.TargetScore{Value: -1e-9, Quantiles: [3]float64{0, 1.0 / 3, 1e21}, CDF: 1, SF: 5e-324}
	named := one
	named.Target = `a"b`
	all := schemas.Scores{Model: "m", Epoch: "e", Version: 7, Scores: []schemas.Score{
		{Row: 1, TargetScore: &one},
		{Row: 2, ID: "\\\n\x00é", Key: schemas.Key{"host": `"`, "<b>": ""}, Time: time.Unix(1e9, 5).UTC(), TargetScore: &one, Alert: true},
		{Row: 1 << 60, Targets: []schemas.TargetScore{named, named}},
	}}
	for limit, want := range map[int]int{0: 1, 1 << 20: 3} {
		body, n := all.AppendJSON(nil, limit)
		first := all
		first.Scores = all.Scores[:want]
		reference, _ := json.Marshal(first)
		var got, wanted any
		if err := json.Unmarshal(body, &got); err != nil || json.Unmarshal(reference, &wanted) != nil || n != want || !reflect.DeepEqual(got, wanted) {
			t.Errorf("with a limit of %d got %d scores in\n%s, %v\nwant\n%s", limit, n, body, err, reference)
		}
	}
}
