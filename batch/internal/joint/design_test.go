package joint

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ogive-project/ogive/copula"
	"github.com/ogive-project/ogive/schemas"
)

func TestTooManyColumnsKeepTheRelevantOnes(t *testing.T) {
	rng, rows := rand.New(rand.NewPCG(1, 2)), new(schemas.Table)
	for range 400 {
		var row schemas.Row
		for j := range copula.MaxColumns + 20 {
			row = append(row, schemas.NumberField(fmt.Sprint("noise", j), rng.NormFloat64()))
		}
		// Only the product of the targets shows that "turn" matters.
		shift, turn, shared := rng.NormFloat64(), rng.NormFloat64(), rng.NormFloat64()
		rows.Append(append(row, schemas.NumberField("shift", shift), schemas.NumberField("turn", turn),
			schemas.NumberField("y1", shared+shift), schemas.NumberField("y2", shared*turn)))
	}
	d := dataOf(t, rows)
	names := newDesign(d.X, d.Set).narrowed(d.X, d.Y, copula.MaxColumns).names(d.Set)
	if len(names) != copula.MaxColumns || !slices.Equal(slices.Sorted(slices.Values(names[:2])), []string{"shift", "turn"}) {
		t.Errorf("kept %d columns, led by %v", len(names), names[:3])
	}
}

func TestRareLevelsJoinTheCommonest(t *testing.T) {
	if got := commonLevels([]int{7, 2, 90, 30}); !slices.Equal(got, []int{3, 0}) {
		t.Errorf("the levels with an indicator are %v", got)
	}
}
