package window_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ogive-project/ogive/online/internal/window"
	"github.com/ogive-project/ogive/schemas"
)

// kinds make values that are packed in each of the buffer's ways.
var kinds = []func(rng *rand.Rand) schemas.Value{
	func(rng *rand.Rand) schemas.Value { return schemas.NumberValue(float64(rng.IntN(256))) },
	func(rng *rand.Rand) schemas.Value { return schemas.NumberValue(float64(rng.IntN(60000)-30000) / 100) },
	func(rng *rand.Rand) schemas.Value { return schemas.NumberValue(1.7e12 + float64(rng.IntN(1e9))) },
	func(rng *rand.Rand) schemas.Value { return schemas.NumberValue(float64(rng.Float32())) },
	func(rng *rand.Rand) schemas.Value { return schemas.NumberValue(math.Float64frombits(rng.Uint64())) },
	func(rng *rand.Rand) schemas.Value {
		return schemas.Parse([]string{"red", "grün", "7", "007", "1.10", "inf", ""}[rng.IntN(7)])
	},
}

func encoded(t rapid.TB, b *window.Buffer, scrub bool) []byte {
	data, err := schemas.MarshalMsgpack(b.Stored(scrub))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func decoded(t rapid.TB, data []byte) (s window.Stored) {
	if err := schemas.UnmarshalMsgpack(data, &s); err != nil {
		t.Fatal(err)
	}
	return s
}

func rowsOnly(n int) window.Limits { return window.Limits{Rows: n, From: math.Inf(-1)} }

// add appends rows whose numbers and times count on from the buffer's length.
func add(b *window.Buffer, rows ...schemas.Row) {
	stamps := make([]window.Stamp, len(rows))
	for i := range stamps {
		stamps[i] = window.Stamp{Number: int64(b.Len() + i + 1), Time: float64(b.Len() + i)}
	}
	b.Append(schemas.TableOf(rows...), stamps, 0)
}

type stamped struct {
	window.Stamp
	row schemas.Row
}

func sameRow(a, b schemas.Row) bool {
	sorted := func(row schemas.Row) schemas.Row {
		row = slices.DeleteFunc(slices.Clone(row), func(f schemas.Field) bool { return f.Value.Kind == schemas.Missing })
		slices.SortFunc(row, func(a, b schemas.Field) int { return cmp.Compare(a.Name, b.Name) })
		return row
	}
	return slices.Equal(sorted(a), sorted(b))
}

func TestTheBufferHoldsTheLatestRowsExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 1))
		limit, scrub := rapid.IntRange(1, 1500).Draw(t, "limit"), rapid.Bool().Draw(t, "scrub")
		unbroken, broken := new(window.Buffer), new(window.Buffer)
		var (
			want   []stamped
			number int64
		)
		for range rapid.IntRange(1, 6).Draw(t, "messages") {
			rows, fields := make([]schemas.Row, 1+rng.IntN(700)), rng.Perm(len(kinds))[:1+rng.IntN(3)]
			stamps, lag, jitter, tags := make([]window.Stamp, len(rows)), rng.IntN(2)*rng.IntN(1000), 1+rng.IntN(2)*500, rng.IntN(2)*60
			for i := range rows {
				number++
				stamps[i] = window.Stamp{Number: number, Time: float64(int(number) - lag - rng.IntN(jitter)), ID: uint64(number)}
				for _, k := range fields {
					if rng.IntN(10) > 0 {
						rows[i] = append(rows[i], schemas.Field{Name: string(rune('a' + k)), Value: kinds[k](rng)})
					}
				}
				if tags > 0 {
					rows[i] = append(rows[i], schemas.Field{Name: fmt.Sprint("tag", rng.IntN(tags)), Value: kinds[rng.IntN(len(kinds))](rng)})
				}
				want = append(want, stamped{stamps[i], rows[i]})
			}
			var gone []uint64
			share := []float64{0, 0.1, 0.9}[rng.IntN(3)]
			want = slices.DeleteFunc(want, func(s stamped) bool {
				leaves := rng.Float64() < share
				if leaves {
					gone = append(gone, s.ID)
				}
				return leaves
			})
			for _, b := range []*window.Buffer{unbroken, broken} {
				b.Append(schemas.TableOf(rows...), stamps, 0)
				for _, id := range gone {
					b.Remove(id)
				}
				b.Trim(rowsOnly(limit))
			}
			slices.SortFunc(want, func(a, b stamped) int { return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Number, b.Number)) })
			want = want[max(len(want)-limit, 0):]
			var err error
			if broken, err = decoded(t, encoded(t, broken, scrub)).Buffer(); err != nil {
				t.Fatal(err)
			}
		}
		if !bytes.Equal(encoded(t, unbroken, scrub), encoded(t, broken, scrub)) {
			t.Fatal("storing the buffer has changed it")
		}
		slices.SortFunc(want, func(a, b stamped) int { return cmp.Compare(a.Number, b.Number) })
		table, stamps := broken.Table(nil, nil)
		if table.Rows != len(want) || broken.Len() != len(want) {
			t.Fatalf("it holds %d rows and counts %d, want %d", table.Rows, broken.Len(), len(want))
		}
		for i, w := range want {
			byID, _, _ := unbroken.Get(w.ID)
			if got := table.Row(i, nil); stamps[i] != w.Stamp || !sameRow(got, w.row) || !sameRow(byID, w.row) {
				t.Fatalf("row %v is %v, and by its id %v; want %v", stamps[i], got, byID, w)
			}
		}
	})
}

func TestSparseRowsStaySmall(t *testing.T) {
	var b window.Buffer
	for first := 0; first < 20_000; first += 1000 {
		rows := make([]schemas.Row, 1000)
		for i := range rows {
			rows[i] = schemas.Row{schemas.NumberField("y", 1), schemas.NumberField(fmt.Sprint("tag", (first+i)*7%1900), 1)}
		}
		add(&b, rows...)
	}
	table, _ := b.Table(nil, nil)
	entries := 0
	for _, c := range table.Columns {
		entries += len(c.Numbers)
	}
	if b.Bytes() > 30*b.Len() || len(table.Columns) != 1901 || entries > 3*b.Len() {
		t.Errorf("%d rows take %d bytes, and unpack to %d entries in %d columns", b.Len(), b.Bytes(), entries, len(table.Columns))
	}
}

func TestUnusedFieldsAreKeptOnlyWhileTheyAreCheap(t *testing.T) {
	uses := map[string]window.Use{
		"y": window.Needed, "long label": window.Needed, "prose": window.Offered, "repeated": window.Offered,
		"uuid": window.Declined, "url": window.Declined, "small": window.Unused, "large": window.Unused,
	}
	b := window.Buffer{Uses: func(name string) window.Use { return uses[name] }}
	rows := make([]schemas.Row, 512)
	for i := range rows {
		text := func(name string, length, n int) schemas.Field {
			return schemas.TextField(name, fmt.Sprintf("t%0*d", length-1, n))
		}
		rows[i] = schemas.Row{
			schemas.NumberField("y", 1), text("long label", 200, i), text("prose", 1000, i), text("repeated", 1000, i%5),
			text("uuid", 36, i), text("url", 100, i), schemas.NumberField("small", 1), text("large", 100, i),
		}
	}
	add(&b, rows...)
	table, _ := b.Table(nil, nil)
	if got, want := strings.Join(table.Names(), ", "), "long label, repeated, small, uuid, y"; got != want || b.Values() != 3*len(rows) {
		t.Errorf("it keeps %s, and counts %d values; want %s", got, b.Values(), want)
	}
}

func TestWideRowsShortenTheWindowButNeverBelowItsLeast(t *testing.T) {
	const fields, part = 2000, 512
	wide := &schemas.Table{Rows: part}
	for j := range fields {
		wide.Columns = append(wide.Columns, schemas.Column{Name: fmt.Sprint("f", j), Numbers: make([]float64, part)})
	}
	var b window.Buffer
	for b.Len() < 17_000 {
		b.Append(wide, make([]window.Stamp, part), 0)
	}
	for _, c := range []struct{ least, want int }{{17_000, 17_000}, {100, 32 << 20 / fields}} {
		_, shortened := b.Trim(window.Limits{Rows: 100_000, MinRows: c.least})
		if b.Len() != c.want || !shortened {
			t.Errorf("with at least %d rows it holds %d, want %d; shortened is %v", c.least, b.Len(), c.want, shortened)
		}
	}
}

func TestRowsWithWildTimesDoNotStayForEver(t *testing.T) {
	var b window.Buffer
	rows := schemas.TableOf(make([]schemas.Row, 512)...)
	for k, at := range []float64{1e15, 2000, 3000} {
		b.Append(rows, slices.Repeat([]window.Stamp{{Time: at}}, 512), float64(1000*(k+1)))
		b.Trim(rowsOnly(1024))
	}
	if wild := b.After(3000); wild != 0 {
		t.Errorf("%d wild rows have displaced real ones", wild)
	}
}

func TestAScrubbedBufferHoldsNothingOfRowsThatLeft(t *testing.T) {
	var b window.Buffer
	rows := slices.Repeat([]schemas.Row{{schemas.TextField("name", "new")}}, 600)
	rows[0] = schemas.Row{schemas.TextField("name", "long gone")}
	add(&b, rows...)
	if b.Trim(window.Limits{Rows: 1000, From: 1}); bytes.Contains(encoded(t, &b, true), []byte("long gone")) || b.Len() != 599 {
		t.Errorf("%d rows are left, or the first is still stored", b.Len())
	}
}

func TestRowsThatAreNotThereAreRefused(t *testing.T) {
	var b window.Buffer
	add(&b, slices.Repeat([]schemas.Row{{schemas.TextField("y", "a")}}, 600)...)
	for name, damage := range map[string]func(s *window.Stored){
		"rows":   func(s *window.Stored) { s.Chunks[0].Rows = 1 << 30 },
		"values": func(s *window.Stored) { s.Chunks[0].Columns[0].Codes.Data = nil },
		"texts":  func(s *window.Stored) { s.Open.Columns[0].Text = "" },
		"chunk":  func(s *window.Stored) { s.Chunks[0] = nil },
	} {
		damaged := decoded(t, encoded(t, &b, false))
		damage(&damaged)
		if _, err := damaged.Buffer(); err == nil {
			t.Errorf("damage to %s was accepted", name)
		}
	}
}
