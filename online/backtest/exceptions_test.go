package backtest

import (
	"math"
	"slices"
	"testing"
)

// tested returns the exceptions of 1% in so many rows of one entity, at the given rows.
func tested(rows int, at ...int) *exceptions {
	e := &exceptions{level: 0.01}
	for i := range rows {
		pit := 0.5
		if slices.Contains(at, i) {
			pit = 0.001
		}
		e.add("", pit)
	}
	return e
}

func TestExceptionTestsMatchWorkedValues(t *testing.T) {
	// Six exceptions in 250 rows: 2·(6·ln(0.024/0.01) + 244·ln(0.976/0.99)) = 3.5554, and
	// P(χ²₁ > 3.5554) = 0.0594. Two runs of three give the transitions n00 = 241, n01 = 2,
	// n10 = 2 and n11 = 4, whose ratio is 25.7412. P(χ²₂ > x) is exp(−x/2).
	got := tested(250, 10, 11, 12, 100, 101, 102).test()
	for name, c := range map[string][2]float64{
		"Kupiec":         {got.KupiecP, 0.05935},
		"independence":   {got.IndependenceP, math.Erfc(math.Sqrt(25.7412 / 2))},
		"Christoffersen": {got.ChristoffersenP, math.Exp(-(3.5554 + 25.7412) / 2)},
		"expected":       {got.Expected, 2.5},
		// With none, the ratio is −500·ln 0.99 = 5.0252.
		"Kupiec with none": {tested(250).test().KupiecP, 0.02498},
	} {
		if math.Abs(c[0]/c[1]-1) > 1e-3 {
			t.Errorf("%s: %v, want %v", name, c[0], c[1])
		}
	}
	if apart := tested(250, 10, 50, 90, 130, 170, 210).test(); apart.KupiecP != got.KupiecP || apart.IndependenceP < 0.5 {
		t.Errorf("the same exceptions, apart: %+v", apart)
	}
}

func TestBaselZonesAreThoseOfTheCommitteesTable(t *testing.T) {
	for count, want := range map[int]string{0: "green", 4: "green", 5: "yellow", 9: "yellow", 10: "red"} {
		at := []int{1, 2, 3} // these have left the last 250 rows
		for k := range count {
			at = append(at, 60+20*k)
		}
		if got := *tested(300, at...).test().Basel; got.Zone != want || got.Exceptions != count || got.Rows != 250 {
			t.Errorf("%d exceptions: %+v, want %s", count, got, want)
		}
	}
}

func TestRunsOfExceptionsAreCountedWithinEachEntity(t *testing.T) {
	// Both entities are hit on the same days, and neither twice in a row.
	e := &exceptions{level: 0.95}
	for day := range 400 {
		pit := 0.5
		if day%20 == 7 {
			pit = 0.99
		}
		e.add("a", pit)
		e.add("b", pit)
	}
	if got := e.test(); got.Exceptions != 40 || e.transitions[1][1] != 0 || got.KupiecP < 0.999 || got.Basel != nil {
		t.Errorf("got %+v, with the transitions %v", got, e.transitions)
	}
}
