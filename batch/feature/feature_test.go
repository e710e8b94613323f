package feature

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

const rows = 200

// tableWith returns a table with a target, a plain feature and the given one.
func tableWith(name string, text func(i int) string) *schemas.Table {
	rng := rand.New(rand.NewPCG(1, 1))
	t := new(schemas.Table)
	for i := range rows {
		t.Append(schemas.Row{schemas.NumberField("y", rng.Float64()), schemas.NumberField("plain", rng.Float64()), schemas.TextField(name, text(i))})
	}
	return t
}

func infer(t *testing.T, spec schemas.Spec, table *schemas.Table, times []time.Time) *Set {
	t.Helper()
	spec.Target = schemas.Names{"y"}
	s, err := Infer(spec, table.Bind(spec.Named()), times)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestInferTypes(t *testing.T) {
	shuffled := func(i int) string { return fmt.Sprint(i * 7919 % 1009) }
	for _, c := range []struct {
		why, name string
		spec      schemas.Spec
		text      func(i int) string
		want      string // a type, or the reason for skipping
	}{
		{why: "one stray word", name: "x", want: schemas.FieldNumber, text: func(i int) string {
			if i == 5 {
				return "broken"
			}
			return fmt.Sprint(i % 3)
		}},
		{why: "codes with a word", name: "x", want: schemas.FieldCategory, text: func(i int) string { return []string{"1", "2", "3", "4+"}[i%4] }},
		{why: "declared", name: "x.code", spec: schemas.Spec{Categorical: schemas.Names{"X"}}, want: schemas.FieldCategory, text: func(i int) string { return fmt.Sprint(i % 5) }},
		{why: "distinct whole numbers", name: "paid", want: schemas.FieldNumber, text: shuffled},
		{why: "named as an id", name: "orderId", want: reasonID, text: shuffled},
		{why: "an id that repeats", name: "store_id", want: schemas.FieldCategory, text: func(i int) string { return fmt.Sprint(i % 9) }},
		{why: "the ids of two joined files", name: "id", want: reasonID, text: func(i int) string { return fmt.Sprint(i % (rows / 2)) }},
		{why: "a row counter", name: "n", want: reasonID, text: func(i int) string { return fmt.Sprint(1000 + i) }},
		{why: "a chosen counter", name: "n", spec: schemas.Spec{Features: schemas.Names{"n"}}, want: schemas.FieldNumber, text: func(i int) string { return fmt.Sprint(i) }},
		{why: "distinct texts", name: "x", want: reasonID, text: func(i int) string { return fmt.Sprint("req-", i) }},
		{why: "dates", name: "x", want: reasonTime, text: func(i int) string { return fmt.Sprintf("2024-01-%02d", 1+i%20) }},
		{why: "Unix times", name: "x", want: reasonTime, text: func(i int) string { return fmt.Sprint(1719840600 + 37*i) }},
		{why: "constant", name: "x", want: reasonConstant, text: func(int) string { return "3" }},
		{why: "empty", name: "x", want: reasonEmpty, text: func(int) string { return "NA" }},
	} {
		s := infer(t, c.spec, tableWith(c.name, c.text), nil)
		got := "absent"
		if j := s.Index(c.name); j >= 0 {
			got = s.Fields[j].describe().Type
		} else if len(s.Skipped) == 1 {
			got = s.Skipped[0].Reason
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.why, got, c.want)
		}
	}
}

func encode(s *Set, table *schemas.Table) []float32 {
	var m Matrix
	s.Encode(&m, table, nil)
	return m.Values
}

func TestUnitsDoNotChangeTheEncoding(t *testing.T) {
	scaled := func(offset, unit float64) []float32 {
		table := tableWith("x", func(i int) string { return fmt.Sprint(offset + unit*math.Sin(float64(i))) })
		return encode(infer(t, schemas.Spec{}, table, nil), table)
	}
	want := scaled(0, 1)
	for _, got := range [][]float32{scaled(0, 1e-9), scaled(1e15, 1e12)} {
		if !slices.EqualFunc(got, want, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-6 }) {
			t.Errorf("got %v, want %v", got[:6], want[:6])
		}
	}
}

func TestARefitKeepsTheEncoding(t *testing.T) {
	levels := func(names ...string) *Set {
		return infer(t, schemas.Spec{}, tableWith("c", func(i int) string { return names[i%len(names)] }), nil)
	}
	old := levels("a", "b")
	heir, ok := levels("new", "new", "b", "a").Inherit(old)
	if !ok || !slices.Equal(heir.Fields[heir.Index("c")].Levels, []string{"a", "b", "new"}) {
		t.Fatalf("got %v, %v", heir, ok)
	}
	if x, ok := heir.Fields[heir.Index("c")].Encode(schemas.Parse("unseen")); !ok || x != Unseen {
		t.Errorf("an unseen level gave %v, %v", x, ok)
	}
	if _, ok := levels("1", "2").Inherit(old); ok {
		t.Error("a number inherited a category's encoding")
	}
}

func TestOrderComesFromTheValuesOrThePreviousFit(t *testing.T) {
	rising, falling := func(i int) string { return fmt.Sprint(i % 7) }, func(i int) string { return fmt.Sprint(-i % 7) }
	pair := func(a, b func(int) string) *Set {
		table := tableWith("a", a)
		table.Columns = append(table.Columns, *tableWith("b", b).Find("b"))
		return infer(t, schemas.Spec{}, table, nil)
	}
	first, swapped := pair(rising, falling), pair(falling, rising)
	if first.Index("a") != swapped.Index("b") {
		t.Errorf("swapping the names gave %v and %v", first.Names(), swapped.Names())
	}
	if heir, ok := swapped.Inherit(first); !ok || !slices.Equal(heir.Names(), first.Names()) {
		t.Errorf("a refit changed the order: %v", heir)
	}
}

func TestCalendarFeaturesNeedTheirCycle(t *testing.T) {
	spec := schemas.Spec{Time: "at", TimeZone: "Europe/Paris"}
	table := tableWith("at", func(i int) string { return fmt.Sprint(i) })
	start := time.Date(2024, 3, 29, 9, 0, 0, 0, spec.Zone())
	every := func(step time.Duration) *Set {
		times := make([]time.Time, rows)
		for i := range times {
			times[i] = start.Add(time.Duration(i) * step)
		}
		times[rows-1] = start.AddDate(100, 0, 0) // a wild timestamp
		return infer(t, spec, table, times)
	}
	for step, want := range map[time.Duration]int{time.Minute: 1, time.Hour: 4, 5 * time.Hour: 5, 49 * time.Hour: 9} {
		if got := every(step).Names(); len(got) != want || slices.Contains(got, "at") {
			t.Errorf("rows %v apart gave %v", step, got)
		}
	}
	s := every(time.Hour)
	before, after := make([]float32, len(s.Fields)), make([]float32, len(s.Fields))
	s.Blank(before, start)
	s.Blank(after, start.AddDate(0, 0, 7))
	if !slices.Equal(before[1:], after[1:]) {
		t.Errorf("09:00 is %v before daylight saving, and %v after", before, after)
	}
}
