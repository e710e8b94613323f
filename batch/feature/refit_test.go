package feature

import (
	"fmt"
	"slices"
	"testing"

	"github.com/ogive-project/ogive/schemas"
)

func cycle(texts ...string) *schemas.Table {
	return tableWith("c", func(i int) string { return texts[i%len(texts)] })
}

func refit(t *testing.T, previous *Set, spec schemas.Spec, table *schemas.Table) *Set {
	t.Helper()
	s, err := Reinfer(previous, spec, table, nil)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func labels(s *Set, texts ...string) (found []string) {
	f := &s.Fields[s.Index("c")]
	for _, text := range texts {
		if v := schemas.Parse(text); f.IsUnseen(v) {
			found = append(found, "unseen")
		} else {
			found = append(found, f.Label(v))
		}
	}
	return found
}

func TestLevelsKeepTheirSpelling(t *testing.T) {
	table := cycle("1234567890123456789", "1234567890123456790", "01234", "1234", "1.10", "1.1", "1", "1.0", "UA", "ua", "Aa")
	s := refit(t, nil, schemas.Spec{By: schemas.Names{"c"}}, table)
	got := labels(s, "1234567890123456790", "1234567890123456791", "01234", "001234", "1.10", "1.00", "UA", "ua", "AA")
	if want := []string{"1234567890123456790", "unseen", "01234", "unseen", "1.10", "1", "UA", "ua", "Aa"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	for _, codes := range [][]string{{"01234", "1234"}, {"1234567890123456789", "1234567890123456790"}} {
		if s := refit(t, nil, schemas.Spec{}, cycle(codes...)); !slices.Equal(labels(s, codes...), codes) || s.IsNumber("c") {
			t.Errorf("%q are no category", codes)
		}
	}
}

func TestLevelsStoredWithoutSpellingMatchByNumber(t *testing.T) {
	s := &Set{Fields: []Field{{Name: "c", Levels: []string{"1234", "7"}, Scale: 1}}}
	if err := s.Prepare(); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		s = refit(t, s, schemas.Spec{Categorical: schemas.Names{"c"}}, cycle("1234", "01234", "007", "055"))
		if got := labels(s, "01234", "001234", "7", "055", "55"); !slices.Equal(got, []string{"1234", "1234", "7", "055", "unseen"}) {
			t.Errorf("got %q of the levels %q", got, s.Fields[0].Levels)
		}
	}
}

func TestANumberThatTurnsIntoTextKeepsItsType(t *testing.T) {
	s := refit(t, nil, schemas.Spec{}, cycle("5", "6", "7"))
	for _, table := range []*schemas.Table{cycle("5", "6", "5 km", "6 km", "7 km"), cycle("5 km", "6 km"), cycle("5 km", "6 km")} {
		if s = refit(t, s, schemas.Spec{}, table); !s.IsNumber("c") {
			t.Fatalf("it became %+v", s)
		}
	}
	if !slices.Contains(s.Skipped, schemas.SkippedField{Name: "c", Reason: reasonText}) {
		t.Errorf("skipped %v", s.Skipped)
	}
	if s = refit(t, s, schemas.Spec{Categorical: schemas.Names{"c"}}, cycle("5 km", "6 km")); s.IsNumber("c") {
		t.Error("it cannot be made a category")
	}
}

func TestRareFieldsKeepTheMatrixSmall(t *testing.T) {
	const rows, tags = 17_000, 1900
	var sent []schemas.Row
	for i := range rows {
		sent = append(sent, schemas.Row{schemas.NumberField("x", float64(i%13)), schemas.NumberField(fmt.Sprint("tag", i%tags), 1)})
	}
	s := refit(t, nil, schemas.Spec{}, schemas.TableOf(sent...))
	if cells := rows * len(s.Fields); s.Index("x") < 0 || cells > freeCells+cellsPerValue*2*rows || len(s.Fields)+len(s.Skipped) != tags+1 {
		t.Errorf("kept %d fields, and named %d as skipped", len(s.Fields), len(s.Skipped))
	}
}
