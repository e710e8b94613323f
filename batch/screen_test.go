package batch_test

import (
	"fmt"
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
)

func decoded(t *testing.T, body string) *schemas.Table {
	t.Helper()
	table, err := schemas.JSON.DecodeRows([]byte(body))
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestScreenPutsEveryRowInOneList(t *testing.T) {
	spec := schemas.Spec{
		Target: schemas.Names{"a", "b"}, Time: "Date,Time", Count: "n", ID: schemas.Names{"id"},
		Ignore: schemas.Names{"user", "name"}, Where: schemas.Texts{"name=cpu", "name=gpu"}, Missing: schemas.Texts{"-200"},
	}
	const at = `"date":"2024-01-31","Time":"9:30","n":2`
	s := batch.Screen(spec, decoded(t, `[
		{"name":"cpu","a":1,"b":2,"user":{"email":"x"},`+at+`},
		{"name":"gpu","A":1,"b":-200.0,"id":"007",`+at+`},
		{"name":"mem","a":1,`+at+`},
		{"id":1234567890123456789,"a":1},
		{"name":"cpu",`+at+`},
		{"name":"cpu","id":1,"a":"soon"},
		{"name":"cpu","a":1,"date":"2024-01-31","Time":"late","n":1},
		7]`))
	lists := func(s *batch.Screened) string { return fmt.Sprint(s.Usable, s.Partial, s.Skipped, s.Rejected) }
	want := `[0 1] [3] [2] [{4 a it is missing} {5 a "soon" is not a number} {6 Time "late" is not a clock time, such as 09:30} {7  a row must be an object, such as {"distance":1400}}]`
	if got := lists(s); got != want {
		t.Errorf("got %s", got)
	}
	if got := lists(batch.Screen(spec, s.Table)); got != want {
		t.Errorf("screened again, got %s", got)
	}
	got := fmt.Sprint(s.At(1), s.Times[1].Format(time.DateTime), s.Count(1), s.IDs[:4], s.Table.Names())
	if want := "[1 NaN]2024-01-31 09:30:002 [ 007  1234567890123456789] [name a b Date Time n id]"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestKeysAndIDsTellTheirPartsApart(t *testing.T) {
	fields := schemas.Names{"store", "day"}
	table := decoded(t, `[{"store":"a,b","day":"c%2C"},{"store":"a","day":"b,c%2C"},{"store":1,"day":"2024-01-31"},{"store":"1.0","day":"31.01.2024 00:00"}]`)
	keys := batch.RowKeys(table, fields, nil)
	if got := batch.KeyOf(fields, keys[0]); keys[0] == keys[1] || !reflect.DeepEqual(got, schemas.Key{"store": "a,b", "day": "c%2C"}) {
		t.Errorf("the keys are %q, and the first is %v", keys, got)
	}
	if ids := batch.Screen(schemas.Spec{ID: fields, Time: "day"}, table).IDs; ids[2] != ids[3] {
		t.Errorf("one store and day has the ids %q", ids[2:])
	}
}

func TestEveryRouteBindsNamesAlike(t *testing.T) {
	train := new(schemas.Table)
	for i := range 200 {
		x := float64(i % 10)
		train.Append(schemas.Row{schemas.NumberField("y", 10*x+float64(i%7)), schemas.NumberField("dep_delay", x),
			schemas.NumberField("Y", float64(i%7)), schemas.TextField("site", []string{"Oslo", "Rome", "Bern"}[i%3])})
	}
	model := fit(t, schemas.Spec{Target: schemas.Names{"y"}, Learner: "lasso", Missing: schemas.Texts{"-9"}}, train)
	medians := func(body string) (byRow, byTable float64, reply *schemas.Reply) {
		table := decoded(t, body)
		reply, err := model.Answer(&schemas.Query{Row: table.Row(0, nil)}, nil, time.Time{})
		if err != nil {
			t.Fatal(err)
		}
		model.Predict(table, batch.PredictOptions{}, func(_ int, p *batch.Prediction) { byTable = p.Margin(0).Quantile(0.5) })
		return reply.Answer.Quantiles[1], byTable, reply
	}
	want, _, _ := medians(`{"dep_delay":8,"site":"Rome"}`)
	for _, body := range []string{`{"Dep Delay":8,"SITE":"ROME"}`, `{"dep":{"delay":8},"site":"Rome","y":6}`, `{"dep_delay":8,"DepDelay":1,"site":"Rome","Y":-9}`} {
		if byRow, byTable, _ := medians(body); math.Abs(byRow-want) > 1e-6 || math.Abs(byTable-want) > 1e-6 {
			t.Errorf("%s has the medians %v and %v, want %v", body, byRow, byTable, want)
		}
	}
	_, _, reply := medians(`{"Dep Delay":80,"site":"Lima","Y":3,"other":1}`)
	if got := fmt.Sprint(reply.Ignored, reply.Unseen, reply.Outside, reply.Answer.CDF); got != "[other] [site] [dep_delay] <nil>" {
		t.Errorf("got %s", got)
	}
}
