package window_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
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
		return schemas.Parse([]string{"red", "grün", "7", "inf", ""}[rng.IntN(5)])
	},
}

func stored(t rapid.TB, b *window.Buffer) *window.Buffer {
	data, err := schemas.MarshalMsgpack(b)
	if err != nil {
		t.Fatal(err)
	}
	b = new(window.Buffer)
	if err := schemas.UnmarshalMsgpack(data, b); err != nil {
		t.Fatal(err)
	}
	if err := b.Reopen(); err != nil {
		t.Fatal(err)
	}
	return b
}

func TestTheBufferGivesBackItsLatestRowsExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 1))
		b := new(window.Buffer)
		b.Resize(rapid.IntRange(1, 2500).Draw(t, "limit"))
		var all []schemas.Row
		for range rapid.IntRange(1, 6).Draw(t, "messages") {
			rows, fields := make([]schemas.Row, 1+rng.IntN(1200)), rng.Perm(len(kinds))[:1+rng.IntN(3)]
			times := make([]float64, len(rows))
			for i := range rows {
				times[i] = float64(len(all) + i)
				for _, k := range fields {
					if rng.IntN(10) > 0 {
						rows[i] = append(rows[i], schemas.Field{Name: string(rune('a' + k)), Value: kinds[k](rng)})
					}
				}
			}
			b.Append(schemas.TableOf(rows...), times)
			if all = append(all, rows...); rng.IntN(2) == 0 {
				b = stored(t, b)
			}
		}
		first := max(len(all)-b.Limit, 0)
		table, times := b.Table(b.Limit, nil), b.Times()
		if table.Rows != len(all)-first || b.First() != int64(first+1) {
			t.Fatalf("it holds %d rows from %d, of %d", table.Rows, b.First(), len(all))
		}
		for i, want := range all[first:] {
			got := table.Row(i, nil)
			for k := range kinds {
				if name := string(rune('a' + k)); got.Get(name) != want.Get(name) || times[i] != float64(first+i) {
					t.Fatalf("row %d is %v at %v, want %v", first+i, got, times[i], want)
				}
			}
		}
	})
}

func TestEverNewFieldsTakeBoundedMemory(t *testing.T) {
	var b window.Buffer
	b.Resize(3000)
	var early int
	for i := range 12_000 {
		row := schemas.Row{schemas.NumberField("y", 1), schemas.NumberField(fmt.Sprint("f", i), 1)}
		if b.Append(schemas.TableOf(row), []float64{0}); i < 5000 {
			early = max(early, b.Bytes())
		}
	}
	if b.Bytes() > early*11/10 {
		t.Errorf("%d bytes grew to %d", early, b.Bytes())
	}
	if table := b.Table(3000, schemas.Names{"f11000"}); len(table.Columns) > schemas.MaxFields || table.Find("y") == nil || table.Find("f11000") == nil {
		t.Errorf("the table has %d columns, or lacks one that it must keep", len(table.Columns))
	}
}

func TestReopenRefusesRowsThatAreNotThere(t *testing.T) {
	var b window.Buffer
	b.Resize(5000)
	b.Append(schemas.TableOf(slices.Repeat([]schemas.Row{{schemas.NumberField("y", 1)}}, 2000)...), make([]float64, 2000))
	for name, damage := range map[string]func(b *window.Buffer){
		"held":   func(b *window.Buffer) { b.Held, b.Last = 4000, 4000 },
		"rows":   func(b *window.Buffer) { b.Chunks[0].Rows = 1 << 30 },
		"values": func(b *window.Buffer) { b.Chunks[0].Columns[0].Numbers.Data = nil },
		"open":   func(b *window.Buffer) { b.Open.Columns[0].Numbers = nil },
	} {
		damaged := stored(t, &b)
		if damage(damaged); damaged.Reopen() == nil {
			t.Errorf("damage to %s was accepted", name)
		}
	}
}

func ExampleBuffer() {
	var b window.Buffer
	b.Resize(2)
	for y := range 3 {
		b.Append(schemas.TableOf(schemas.Row{schemas.NumberField("y", float64(10*y))}), []float64{0})
	}
	fmt.Println("from row", b.First(), b.Table(b.Held, nil).Find("y").Numbers)
	// Output: from row 2 [10 20]
}
