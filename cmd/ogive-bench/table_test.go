package main

import (
	"math"
	"strings"
	"testing"
)

func TestTablesLeaveOutWhatWasNotMeasured(t *testing.T) {
	values := []float64{8, math.NaN(), 2}
	figures := newTable("median", "geometric mean", "none", "small", "large")
	figures.add(figure(median(values), 2), figure(geometricMean(values), 3), figure(median(nil), 3), figure(0.00123456, 3), figure(22048.4, 3))
	var got strings.Builder
	if err := figures.print(&got); err != nil {
		t.Fatal(err)
	}
	const want = "| median | geometric mean | none | small | large |\n|---|---|---|---|---|\n| 5.0 | 4.00 | – | 0.00123 | 22048 |\n\n"
	if got.String() != want {
		t.Errorf("got\n%s\nwant\n%s", got.String(), want)
	}
}
