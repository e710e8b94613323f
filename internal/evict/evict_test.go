package evict_test

import (
	"maps"
	"strconv"
	"testing"

	"github.com/ogive-project/ogive/internal/evict"
	"github.com/ogive-project/ogive/schemas"
)

func TestTheSameKeysGoWhetherNewOnesComeSinglyOrTogether(t *testing.T) {
	const keys = schemas.MaxKeys + evict.AtOnce + 1
	singly, together := make(map[string]int), make(map[string]int)
	makeRoom := func(held map[string]int, more int) {
		for _, key := range evict.Idlest(held, more, func(used int) int { return used }) {
			delete(held, key)
		}
	}
	for i := range keys {
		makeRoom(singly, 1)
		singly[strconv.Itoa(i)], together[strconv.Itoa(i)] = i, i
	}
	makeRoom(together, 0)
	_, oldestKept := singly[strconv.Itoa(2*evict.AtOnce)]
	if !maps.Equal(singly, together) || len(singly) != keys-2*evict.AtOnce || !oldestKept {
		t.Errorf("%d keys are left of those that came singly, and %d of the others", len(singly), len(together))
	}
}
