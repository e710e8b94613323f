package batch

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/ogive-project/ogive/batch/feature"
)

func TestTheBackgroundIsBalancedAndNamesNobody(t *testing.T) {
	// The columns are a sorted number, a random one, a flag, and a customer with 4 rows.
	const rows = 4000
	rng, x := rand.New(rand.NewPCG(1, 1)), &feature.Matrix{Rows: rows, Levels: []int{0, 0, 2, rows / 4}}
	for i := range rows {
		x.Values = append(x.Values, float32(i)/rows, rng.Float32(), float32(i%2), float32(i/4))
	}
	background := chooseBackground(x)
	for _, first := range []int{8, backgroundRows} {
		for j := range 3 {
			mean := 0.0
			for i := range first {
				mean += float64(background[4*i+j]) / float64(first)
			}
			// One bin of the eight is 0.125 wide. Eight random rows would have a standard error of 0.1 or more.
			if math.Abs(mean-0.5) > 0.07 {
				t.Errorf("column %d has a mean of %v in the first %d rows", j, mean, first)
			}
		}
	}
	for i := range backgroundRows {
		if customer := background[4*i+3]; customer != feature.Unseen {
			t.Errorf("row %d names the customer %v", i, customer)
		}
	}
}
