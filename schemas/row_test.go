package schemas

import (
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tinylib/msgp/msgp"
	"pgregory.net/rapid"
)

func mustDecode(t *testing.T, e Encoding, body string) *Table {
	t.Helper()
	table, err := e.DecodeRows([]byte(body))
	if err == nil {
		err = table.Validate()
	}
	if err != nil {
		t.Fatalf("%.60q: %v", body, err)
	}
	return table
}

func TestLabelsKeepTheirSpellingOnTheWire(t *testing.T) {
	for written, label := range map[string]string{
		`1`: "1", `1.0`: "1", `"1"`: "1", `"1.00"`: "1", `true`: "1", `1.000000000000000000e+00`: "1", `-0.0`: "0",
		`"01234"`: "01234", `"01234.0"`: "01234", `"1.10"`: "1.10", `1.10`: "1.10", `"12E3"`: "12E3", `"+44"`: "+44",
		`1234567890123456789`: "1234567890123456789", `"1234567890123456790"`: "1234567890123456790",
		`-123456789012345678901234567890`: "-123456789012345678901234567890", `0.10000000000000000555`: "0.1",
	} {
		sent := mustDecode(t, JSON, `{"c":`+written+`}`)
		for _, e := range encodings {
			if v := mustDecode(t, e, string(e.AppendRows(nil, sent))).Column("c").Value(0); v.String() != label || v.Kind != Number {
				t.Errorf("%s came through %s as %#v, want the number %s", written, e, v, label)
			}
		}
	}
}

func TestNestedValuesGetDottedNames(t *testing.T) {
	nested := map[string]any{"tags": map[string]any{"host": "a", "none": map[string]any{}, "disk": map[string]any{"id": 2}}, "list": []int{1}}
	for _, e := range encodings {
		body, _ := e.Marshal(nested)
		var queried Row
		if err := e.Unmarshal(body, &queried); err != nil {
			t.Fatal(err)
		}
		for _, row := range []Row{queried, mustDecode(t, e, string(body)).Row(0, nil)} {
			if len(row) != 3 || row.Get("tags.host").Text != "a" || row.Get("tags.disk.id").Number != 2 || row.Get("list").Kind != Invalid {
				t.Errorf("%s: got %v", e, row)
			}
		}
	}
}

func objectOf(fields int, prefix string) string {
	var b strings.Builder
	for j := range fields {
		fmt.Fprintf(&b, `"%s%d":1,`, prefix, j)
	}
	return `{"y":9,` + b.String() + `"z":1}`
}

func TestOnlyTheBadRowGoes(t *testing.T) {
	deep := func(n int) string {
		return `{"y":9,"meta":` + strings.Repeat(`{"a":`, n) + `"}"` + strings.Repeat("}", n+1)
	}
	bodies := map[string]string{"broken line": "{\"y\":1}\n{\"y\":9,\"x\":nil}\r\n\n{\"y\":2}\n", "cut line": "{\"y\":1}\n{\"y\":9,\"x\":{\n{\"y\":2}"}
	for name, bad := range map[string]string{
		"no object": "[7]", "long name": `{"y":9,"` + strings.Repeat("k", MaxNameBytes+1) + `":1}`,
		"deep": deep(40), "very deep": deep(50_000), "wide": objectOf(MaxFields, "f"),
	} {
		bodies[name] = `[{"y":1},` + bad + `,{"y":2}]`
	}
	check := func(name string, table *Table) {
		want := []Row{{NumberField("y", 1)}, {}, {NumberField("y", 2)}}
		if got := rowsOf(table); !reflect.DeepEqual(got, want) || len(table.Columns) != 1 || len(table.Faults) != 1 || table.Faults[0].Row != 1 {
			t.Errorf("%s: got %.200v, with faults %v", name, fmt.Sprint(got), table.Faults)
		}
	}
	for name, body := range bodies {
		check(name, mustDecode(t, JSON, body))
	}
	check("MessagePack", mustDecode(t, MessagePack, "\x93\x81\xa1y\x01"+strings.Repeat("\x81\xa1a", 1<<20)+"\x01\x81\xa1y\x02"))
}

func TestAMessagePackTimestampMayComeLast(t *testing.T) {
	at := time.Date(2024, 3, 1, 12, 0, 0, 0, time.UTC)
	body := msgp.AppendTimeExt([]byte("\x83\x07\x01\xa1u\xd4\x00\x00\xa2at"), at)
	want := Row{NumberField("7", 1), TextField("at", "2024-03-01T12:00:00Z")}
	if got := mustDecode(t, MessagePack, string(body)).Row(0, nil); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestSparseRowsTakeMemoryByTheirValues(t *testing.T) {
	const rows = MaxMessageFields + 1000
	var body strings.Builder
	for i := range rows {
		fmt.Fprintf(&body, "{\"y\":%d,\"tag%[1]d\":1}\n", i)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	table := mustDecode(t, JSON, body.String())
	runtime.ReadMemStats(&after)
	// Dense columns would take 3.4 GB.
	if mb := (after.TotalAlloc - before.TotalAlloc) >> 20; mb > 100 {
		t.Errorf("decoding allocated %d MB", mb)
	}
	if table.Rows != rows || len(table.Faults) != 1001 || table.Row(700, nil).Get("tag700").Number != 1 {
		t.Errorf("%d rows, %d faults, and the row %v", table.Rows, len(table.Faults), table.Row(700, nil))
	}
}

func TestAWideTableHoldsWhatItsRowsDo(t *testing.T) {
	field := rapid.Custom(func(t *rapid.T) Field {
		return TextField(fmt.Sprint("f", rapid.IntRange(0, 99).Draw(t, "name")), rapid.SampledFrom([]string{"1", "2.5", "007", "a", "", "inf"}).Draw(t, "value"))
	})
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOfN(rapid.Map(rapid.SliceOfN(field, 0, 12), func(fields []Field) Row { return fields }), 60, 120).Draw(t, "rows")
		cut := rapid.IntRange(0, len(rows)).Draw(t, "cut")
		joined := TableOf(rows[:cut]...)
		joined.AppendTable(TableOf(rows...).Slice(cut, len(rows)))
		order := rapid.SliceOf(rapid.IntRange(0, len(rows)-1)).Draw(t, "order")
		taken := joined.Take(order)
		if err := errors.Join(joined.Validate(), taken.Validate()); err != nil {
			t.Fatal(err)
		}
		for k, i := range order {
			want := map[string]Value{}
			for _, f := range rows[i] {
				want[f.Name] = f.Value
			}
			for j := range taken.Columns {
				if c := &taken.Columns[j]; c.Value(k) != want[c.Name] || c.Dense(taken.Rows).Value(k) != want[c.Name] {
					t.Fatalf("row %d has %s = %v, want %v", i, c.Name, c.Value(k), want[c.Name])
				}
			}
		}
	})
}

func TestNamesMatchLooselyAndExactOnesWin(t *testing.T) {
	names := Names{"dep_delay", "user.id", "user_id", "x1_11", "_"}
	for name, want := range map[string]int{"Dep Delay": 0, "DEP-DELAY": 0, "user_id": 2, "UserID": 1, "X1.11": 3, "x11_1": -1, "-": -1} {
		if got := names.Index(name); got != want {
			t.Errorf("%q is at %d, want %d", name, got, want)
		}
	}
	mixed := TableOf(Row{NumberField("y", 1)}, Row{NumberField("Y", 2)}).Bind(Names{"y"})
	if got := fmt.Sprint(rowsOf(mixed)); got != "[[{y 1}] [{y 2}]]" {
		t.Errorf("got %s", got)
	}
}

func TestANameCoversWhatLiesWithinIt(t *testing.T) {
	spec := Spec{Target: Names{"fields.usage"}, Ignore: Names{"user", "fields"}, Features: Names{"user.age", "tags"}, ID: Names{"tags.id"}, By: Names{"host"}}
	for name, want := range map[string][2]bool{ // ignored, offered
		"User.email": {true, false}, "user.age": {false, true}, "user_name": {false, false}, "fields.usage": {false, false},
		"fields.idle": {true, false}, "tags.os.name": {false, true}, "tags.id": {false, false}, "host": {false, true},
	} {
		if got := [2]bool{spec.Ignores(name), spec.Offers(name)}; got != want {
			t.Errorf("%s: ignored and offered are %v, want %v", name, got, want)
		}
	}
}

func TestOneGrammarReadsEveryTime(t *testing.T) {
	parser := TimeParser{Zone: time.UTC}
	const afternoon = "2024-01-31 15:30:00"
	for text, want := range map[string]string{
		"2024-01-31 3:30PM": afternoon, "2024-01-31 3:30pm": afternoon, "1/31/24 3:30 PM": afternoon, "31.01.2024 15:30": afternoon,
		"202401311530": afternoon, "20240131153000": afternoon, "1706715000000": afternoon, "2024-01-31 16:30:00 +0100": afternoon,
		"2024-01-31|3:30 PM": afternoon, "20240131|1530": afternoon, "31 Jan 2024|15.30.00": afternoon, "2024-01-31|153000": afternoon,
		"2024-01-31|9": "2024-01-31 09:00:00", "2024-01-31|24:00": "2024-02-01 00:00:00", "2024Q2": "2024-04-01 00:00:00",
		"1880": "1970-01-01 00:31:20", "01/02/2024": "", "2024-01-31|noon": "", "2024-01-31|": "", "|15:30": "",
	} {
		at, ok := parser.Parse(Parse(text))
		if date, clock, two := strings.Cut(text, "|"); two {
			at, ok = parser.ParseParts(Parse(date), Parse(clock))
		}
		if ok != (want != "") || ok && at.Format(time.DateTime) != want {
			t.Errorf("%s is %v (%v), want %q", text, at, ok, want)
		}
	}
	parser.Near = time.Date(2023, 6, 1, 0, 0, 0, 0, time.UTC)
	for _, x := range []float64{2024, 202401, 2024010100} {
		if at, _ := parser.Parse(NumberValue(x)); at.Format(time.DateTime) != "2024-01-01 00:00:00" {
			t.Errorf("near 2023, %v is %v", x, at)
		}
	}
}
