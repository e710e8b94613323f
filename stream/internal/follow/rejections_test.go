package follow

import (
	"fmt"
	"testing"

	"github.com/ogive-project/ogive/schemas"
)

func TestEachCauseIsTrueOfAllThatItCounts(t *testing.T) {
	var sum schemas.Rejected
	add := func(field, cause string) { addCause(&sum, schemas.Cause{Field: field, Cause: cause, Count: 1}) }
	for i := range 100 {
		add("y", fmt.Sprintf("%q is not a number", fmt.Sprint(`a"`, i)))
		add("y", fmt.Sprintf("%v is outside the support", -1.5e-30*float64(i+1)))
	}
	// These come after the flood, and are still told apart from it and from each other.
	add("y", "it is missing")
	add("y", "it is missing")
	add("y", "it is infinite")
	add("t", "it is missing")

	var total int64
	exact := make(map[string]int64)
	for _, c := range sum.Causes {
		if total += c.Count; !c.Various {
			exact[c.Field+": "+c.Cause] = c.Count
		}
	}
	if total != 204 || len(sum.Causes) != 2*(maxQuotedFaults+1)+3 || len(exact) != 2*maxQuotedFaults+3 ||
		exact["y: it is missing"] != 2 || exact["y: it is infinite"] != 1 || exact[`y: "a\"0" is not a number`] != 1 {
		t.Errorf("the causes are %+v", sum.Causes)
	}
}

func TestUnreadableValuesLeaveRoomForRejectedRows(t *testing.T) {
	var sum schemas.Rejected
	for i := range 1000 {
		addCause(&sum, schemas.Cause{Field: fmt.Sprint("x", i), Cause: "it is a list", Count: 1, Kept: true})
	}
	addCause(&sum, schemas.Cause{Field: "y", Cause: "it is missing", Count: 1})
	if n := len(sum.Causes); n != maxCauses+1 || sum.Causes[n-1].Field != "y" {
		t.Errorf("there are %d causes, the last %+v", n, sum.Causes[n-1])
	}
}
