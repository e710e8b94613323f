package schemas

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tinylib/msgp/msgp"
	"pgregory.net/rapid"
)

var encodings = []Encoding{JSON, MessagePack}

func rowsOf(t *Table) []Row {
	rows := make([]Row, t.Rows)
	for i := range rows {
		rows[i] = t.Row(i, Row{})
	}
	return rows
}

func TestParse(t *testing.T) {
	for text, want := range map[string]Value{
		" 1.5 ": NumberValue(1.5), "-2e3": NumberValue(-2000), "007": {Number, 7, "007"}, "TRUE": NumberValue(1),
		"": {}, "NA": {}, "nan": {}, "null": {},
		"UA": {Kind: Text, Text: "UA"}, "0x10": {Kind: Text, Text: "0x10"}, "1_000": {Kind: Text, Text: "1_000"},
		"e": {Kind: Text, Text: "e"}, "2024-01-31": {Kind: Text, Text: "2024-01-31"},
	} {
		if got := Parse(text); got != want {
			t.Errorf("Parse(%q) = %+v, want %+v", text, got, want)
		}
	}
	for _, text := range []string{"-inf", "\xff", strings.Repeat("a", MaxTextBytes+1)} {
		if got := Parse(text); got.Kind != Invalid {
			t.Errorf("Parse(%.10q) = %+v, want an invalid value", text, got)
		}
	}
}

func TestABadValueCostsItsBatchNothing(t *testing.T) {
	table, err := JSON.DecodeRows([]byte(`[{"y":1,"x":"2"}, {"x":[{"a":1}],"y":2}, 7, {"y":1e999,"c":"UA"}, {"y":3,"y":4,"x":null}]`))
	if err != nil {
		t.Fatal(err)
	}
	kinds := func(name string) (kinds []Kind) {
		for i := range table.Rows {
			kinds = append(kinds, table.Find(name).Value(i).Kind)
		}
		return kinds
	}
	for name, want := range map[string][]Kind{
		"y": {Number, Number, Missing, Invalid, Number},
		"X": {Number, Invalid, Missing, Missing, Missing},
		"c": {Missing, Missing, Missing, Text, Missing},
	} {
		if got := kinds(name); !reflect.DeepEqual(got, want) {
			t.Errorf("%s has kinds %v, want %v", name, got, want)
		}
	}
	if y := table.Find("y").Numbers[4]; y != 4 {
		t.Errorf("of a repeated field, %v counts, not the later", y)
	}
}

func TestMessagePackNumbersKeepTheirValues(t *testing.T) {
	b := msgp.AppendMapHeader(nil, 4)
	b = msgp.AppendUint64(msgp.AppendString(b, "large"), math.MaxUint64)
	b = msgp.AppendNil(msgp.AppendString(b, "nil"))
	b = msgp.AppendFloat64(msgp.AppendString(b, "nan"), math.NaN())
	b = msgp.AppendInt(msgp.AppendString(b, "small"), -3)
	table, err := MessagePack.DecodeRows(b)
	if err != nil {
		t.Fatal(err)
	}
	want := []Row{{TextField("large", "18446744073709551615"), NumberField("small", -3)}}
	if got := rowsOf(table); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestJSONNumbersKeepTheirLastDigit(t *testing.T) {
	table, err := JSON.DecodeRows([]byte(`{"x":900719925474099.5,"huge":-1e999}`))
	if err != nil {
		t.Fatal(err)
	}
	if row := table.Row(0, nil); row.Get("x").Number != 900719925474099.5 || row.Get("huge").Kind == Number {
		t.Errorf("got %v", row)
	}
}

func TestPythonsBareWordsCostABatchNoRow(t *testing.T) {
	table, err := JSON.DecodeRows([]byte(`[{"x": NaN, "y": -1e-3}, {"x": -Infinity, "y": 2, "note": "a \" NaN"}, {"x": Infinity}]`))
	if err != nil {
		t.Fatal(err)
	}
	infinite := Field{"x", NumberValue(math.Inf(1))}
	want := []Row{{NumberField("y", -1e-3)}, {infinite, NumberField("y", 2), TextField("note", `a " NaN`)}, {infinite}}
	if got := rowsOf(table); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	q, err := JSON.DecodeQuery([]byte(`{"row": {"x": NaN}, "rectangle": {"a": [-Infinity, 1], "b": [-2, Infinity]}}`))
	if want := (map[string]Interval{"a": {math.Inf(-1), 1}, "b": {-2, math.Inf(1)}}); err != nil || !reflect.DeepEqual(q.Rectangle, want) {
		t.Errorf("got %+v, %v", q, err)
	}
}

func TestSpellingsOfAFieldMergeUnlessTheyAreTwoFields(t *testing.T) {
	table := TableOf(
		Row{TextField("Host", "a"), NumberField("t", 1), NumberField("T", 2), NumberField("y", 3)},
		Row{TextField("host", "b"), NumberField("Y", 4)},
		Row{NumberField("HOST", 5)},
	)
	want := []Row{
		{TextField("Host", "a"), NumberField("t", 1), NumberField("T", 2), NumberField("y", 3)},
		{TextField("Host", "b"), NumberField("Y", 4)},
		{NumberField("Host", 5)},
	}
	if got := rowsOf(table.Bind(Names{"y", "Y"})); !reflect.DeepEqual(got, want) || len(table.Columns) != 7 {
		t.Errorf("got %v, and the table has the columns %q", got, table.Names())
	}
}

func TestRowsSurviveTheWireAndStorage(t *testing.T) {
	value := rapid.OneOf(rapid.Map(rapid.Float64(), NumberValue), rapid.Map(rapid.StringN(0, 8, -1), Parse)).
		Filter(func(v Value) bool { return v.Kind != Invalid })
	field := rapid.Custom(func(t *rapid.T) Field {
		return Field{rapid.SampledFrom([]string{"a", "b", "é\"", "d"}).Draw(t, "name"), value.Draw(t, "value")}
	})
	rapid.Check(t, func(t *rapid.T) {
		sent := new(Table)
		for _, row := range rapid.SliceOf(rapid.SliceOfN(field, 0, 5)).Draw(t, "rows") {
			sent.AppendTable(TableOf(row))
		}
		same := func(how string, got *Table) {
			if got.Rows != sent.Rows {
				t.Fatalf("%s: %d rows of %d", how, got.Rows, sent.Rows)
			}
			for _, c := range sent.Columns {
				for i := range sent.Rows {
					if v := got.Row(i, nil).Get(c.Name); v != c.Value(i) {
						t.Fatalf("%s: row %d has %s = %v, want %v", how, i, c.Name, v, c.Value(i))
					}
				}
			}
		}
		for _, e := range encodings {
			got, err := e.DecodeRows(e.AppendRows(nil, sent))
			if err != nil {
				t.Fatal(err)
			}
			same(e.String(), got)
		}
		format, stored := Format{"ogive test", 1}, new(Table)
		b, err := format.Seal(sent)
		if err := errors.Join(err, format.Decode(b, stored), stored.Validate()); err != nil {
			t.Fatal(err)
		}
		same("storage", stored)
	})
}

func TestQueriesAndRepliesSurviveTheWire(t *testing.T) {
	queries := []*Query{
		{Row: Row{}},
		{Rows: []Row{{NumberField("x", 1)}, {TextField("c", "UA")}}, Quantiles: []float64{0.1}, Grid: 5, Samples: 2, Seed: new(int64(0)), MinVersion: 7},
		{Row: Row{NumberField("x", 0.1)}, Corrected: new(false), Given: &Given{"y2", "<", 0}, JointGrid: 3,
			Rectangle: map[string]Interval{"y1": {math.Inf(-1), 0}, "y2": {1, 2}}},
	}
	replies := []*Reply{
		{Model: "m", Answer: &Answer{Mean: new(0.0), SD: new(0.0), Samples: &Samples{Values: []float64{1}}}},
		{Answers: []Answer{{Samples: &Samples{Rows: [][]float64{{1, 2}}}, Margins: map[string]*Answer{"y": {Mean: new(1.0)}}}}},
	}
	for _, e := range encodings {
		for _, q := range queries {
			b, err := e.Marshal(q)
			got, decodeErr := e.DecodeQuery(b)
			if err != nil || decodeErr != nil || !reflect.DeepEqual(got, q) {
				t.Errorf("%s: sent %+v, got %+v (%v, %v)", e, q, got, err, decodeErr)
			}
		}
		for _, reply := range replies {
			got := new(Reply)
			b, err := e.Marshal(reply)
			if err := errors.Join(err, e.Unmarshal(b, got)); err != nil || !reflect.DeepEqual(got, reply) {
				t.Errorf("%s: sent %+v, got %+v (%v)", e, reply, got, err)
			}
		}
	}
}

func TestBadQueriesNameTheirFault(t *testing.T) {
	for _, c := range []struct {
		body string
		code *Error
		says string
	}{
		{``, ErrBadRequest, "empty"},
		{`{"row":{}} {}`, ErrBadRequest, "more follows"},
		{`{"row":{"x":nil}}`, ErrBadRequest, "not valid JSON"},
		{`{"row":{},"quantiles":[NaN]}`, ErrBadRequest, "number"},
		{`{"row":{"x":NaN}}-`, ErrBadRequest, "more follows"},
		{`{}`, ErrBadRequest, `"row"`},
		{`{"distance":1}`, ErrBadRequest, "inside"},
		{`{"row":[1]}`, ErrBadRequest, "must be an object"},
		{`{"row":{},"quantiles":[95]}`, ErrBadRequest, "between 0 and 1"},
		{`{"row":{},"quantiles":[null]}`, ErrBadRequest, "number"},
		{`{"row":{},"grid":2.5}`, ErrBadRequest, "whole"},
		{`{"row":{},"grid":1e300}`, ErrTooLarge, "limit"},
		{`{"row":{},"samples":100001}`, ErrTooLarge, "limit"},
		{`{"rows":[{},{},{},{}],"samples":100000}`, ErrTooLarge, "fewer"},
		{`{"row":{},"given":{"target":"y","op":"=","value":1}}`, ErrBadRequest, "two targets"},
		{`{"row":{},"rectangle":{"y":[1]}}`, ErrBadRequest, "[lo, hi]"},
	} {
		q, err := JSON.DecodeQuery([]byte(c.body))
		if err == nil {
			err = q.Validate(1)
		}
		if !errors.Is(err, c.code) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: got %v, want %s and %q", c.body, err, c.code.Code, c.says)
		}
	}
}

func TestMessagesPastALimitAreRefused(t *testing.T) {
	for body, rows := range map[string]int{
		strings.Repeat(" ", MaxMessageBytes) + "[{},{}]":    2,
		"[" + strings.Repeat("{},", MaxMessageRows) + "{}]": MaxMessageRows + 1,
		strings.Repeat("{}\n", MaxMessageRows+5):            MaxMessageRows + 5,
		`{"x":` + strings.Repeat("[", 1<<20):                1,
	} {
		if _, err := JSON.DecodeRows([]byte(body)); !errors.Is(err, ErrTooLarge) || RowsLost(err) != rows {
			t.Errorf("%.20q: got %v, for %d rows of %d", body, err, RowsLost(err), rows)
		}
	}
}

func TestADeclaredLengthDecidesNoAllocation(t *testing.T) {
	for _, marker := range []byte{0xdd, 0xdf, 0xdb, 0xc6, 0xc9} { // array, map, string, binary, extension
		body := []byte{marker, 0x7f, 0xff, 0xff, 0xff, 1}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, rowsErr := MessagePack.DecodeRows(body)
		_, queryErr := MessagePack.DecodeQuery(append([]byte("\x81\xa4rows"), body...))
		valueErr := UnmarshalMsgpack(body, new([][]float64))
		runtime.ReadMemStats(&after)
		if rowsErr == nil || queryErr == nil || valueErr == nil || after.TotalAlloc-before.TotalAlloc > 1<<20 {
			t.Errorf("%#x: %v, %v, %v after %d bytes", marker, rowsErr, queryErr, valueErr, after.TotalAlloc-before.TotalAlloc)
		}
	}
	if err := UnmarshalMsgpack(bytes.Repeat([]byte{0x91}, 8<<20), new([]int)); !errors.Is(err, ErrTooLarge) {
		t.Errorf("deep nesting: %v", err)
	}
}

func TestStoredValuesShowAnyDamage(t *testing.T) {
	format := Format{"ogive test", 1}
	b, err := format.Seal(Packed[float32]{1, 2, 3})
	if err != nil {
		t.Fatal(err)
	}
	var got Packed[float32]
	for i := range b {
		flipped := bytes.Clone(b)
		flipped[i] ^= 4
		if !errors.Is(format.Decode(flipped, &got), ErrDamaged) || !errors.Is(format.Decode(b[:i], &got), ErrDamaged) {
			t.Errorf("damage at byte %d was not seen", i)
		}
	}
	newer, _ := Format{format.Name, 2}.Seal(got)
	if err := format.Decode(newer, &got); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a newer version gave %v", err)
	}
}

// FuzzDecoders checks that no bytes panic a decoder, and that what it accepts
// is well formed.
func FuzzDecoders(f *testing.F) {
	query := &Query{Rows: []Row{{NumberField("x", 1), TextField("c", "a")}}, Given: &Given{"y", "=", 1}, Rectangle: map[string]Interval{"y": {0, 1}}}
	for _, e := range encodings {
		for _, v := range []any{query, query.Rows, Spec{Target: Names{"y"}, Support: &Interval{0, 1}, WindowAge: 1}} {
			b, _ := e.Marshal(v)
			f.Add(b)
		}
	}
	f.Add([]byte("{\"y\":1.10,\"a\":{\"b\":\"007\",\"c\":[1]}}\n{\"Y\":nil}\n{\"t\":\"1/31/24 3:30PM\"}"))
	f.Add([]byte("\x82\xa1a\x81\x01\xcf\xff\xff\xff\xff\xff\xff\xff\xfe\xa1t\xd6\xff\x65\xe1\xc3\x40"))
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, e := range encodings {
			table, err := e.DecodeRows(body)
			if err == nil {
				if err := errors.Join(table.Validate(), table.Bind(Names{"y"}).Validate()); err != nil {
					t.Error(err)
				}
				parser := TimeParser{Zone: time.UTC}
				for _, f := range slices.Concat(rowsOf(table)...) {
					if at, ok := parser.ParseParts(NumberValue(20240131), f.Value); ok && at.Year() != 2024 {
						t.Errorf("the clock time %v gave %v", f.Value, at)
					}
					parser.Parse(f.Value)
					if again := Parse(f.Value.String()); f.Value.Kind == Number && again != f.Value {
						t.Errorf("%#v reads back as %#v", f.Value, again)
					}
				}
			} else if AsError(err).Code == CodeInternal {
				t.Errorf("an error without a code: %v", err)
			}
			if q, err := e.DecodeQuery(body); err == nil && q.Validate(2) == nil {
				if _, err := e.Marshal(q); err != nil {
					t.Error(err)
				}
			}
			if spec := new(Spec); e.Unmarshal(body, spec) == nil && spec.Validate() == nil && !spec.Equal(spec.WithLiveDefaults()) {
				t.Errorf("defaults changed the meaning of %+v", spec)
			}
		}
	})
}

func BenchmarkDecodeRows(b *testing.B) {
	table := new(Table)
	for i := range 1000 {
		var row Row
		for j := range 11 {
			row = append(row, NumberField(fmt.Sprint("x", j), math.Sin(float64(i*11+j))))
		}
		table.Append(row)
	}
	for _, e := range encodings {
		body := e.AppendRows(nil, table)
		b.Run(e.String(), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := e.DecodeRows(body); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestNoRowsGetAnEmptyListOfAnswers(t *testing.T) {
	for _, e := range []Encoding{JSON, MessagePack} {
		empty, _ := e.Marshal(&Reply{Answers: Answers{}})
		single, _ := e.Marshal(&Reply{Answer: new(Answer)})
		if !strings.Contains(string(empty), "answers") || strings.Contains(string(single), "answers") {
			t.Errorf("%s gave %q and %q", e, empty, single)
		}
	}
}
