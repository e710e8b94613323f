package schemas

import (
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
)

func TestShortDecimalsReadAsAnyOtherText(t *testing.T) {
	const characters = "00000123456789123456789..-e"
	rng := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		written := make([]byte, rng.IntN(exactDigits+4))
		for i := range written {
			written[i] = characters[rng.IntN(len(characters))]
		}
		text := string(written)
		if got, want := Parse(text), parseText(text); got != want || math.Signbit(got.Number) != math.Signbit(want.Number) {
			t.Fatalf("%q is %+v, want %+v", text, got, want)
		}
	}
}

func TestCopiesOfATableKeepItsTextsAndOnlyThose(t *testing.T) {
	table := new(Table)
	for i := range 100 {
		for _, text := range []string{"1.50", "Inf", "", "2", string(rune('ぁ' + i))} {
			table.Append(Row{{"v", Parse(text)}})
		}
	}
	// Two rows are too few to remember the codes by, and eleven are enough.
	for _, rows := range [][]int{{9, 1}, {3, 2, 0, 1, 4, 5, 6, 9, 4, 499, 0}} {
		want, appended := new(Table), new(Table)
		for _, i := range rows {
			want.Append(Row{{"v", table.Columns[0].Value(i)}})
			appended.AppendTable(table.Slice(i, i+1))
		}
		for _, got := range []*Table{table.Take(rows), appended} {
			if got, want := got.Columns[0], want.Columns[0]; !reflect.DeepEqual(got.Codes, want.Codes) || !reflect.DeepEqual(got.Texts, want.Texts) {
				t.Errorf("rows %v have the codes %v of %q, want %v of %q", rows, got.Codes, got.Texts, want.Codes, want.Texts)
			}
		}
	}
}
