// Package evict is the rule by which a model forgets entities, once it has
// [schemas.MaxKeys] of them. Histories, corrections and incidents all follow it.
package evict

import (
	"cmp"
	"slices"

	"github.com/ogive-project/ogive/schemas"
)

// AtOnce is how many keys are forgotten together. Sorting all keys once for so
// many new ones costs less than keeping them in order at every row.
const AtOnce = schemas.MaxKeys / 32

// Idlest returns the keys to forget so that there is room for so many more, the
// one used longest ago first. Their number is a multiple of [AtOnce], so it is the
// same whether new keys are counted one by one or together.
func Idlest[V any, U cmp.Ordered](held map[string]V, more int, lastUse func(V) U) []string {
	excess := len(held) + more - schemas.MaxKeys
	if excess <= 0 {
		return nil
	}
	type use struct {
		at  U
		key string
	}
	uses := make([]use, 0, len(held))
	for key, v := range held {
		uses = append(uses, use{lastUse(v), key})
	}
	slices.SortFunc(uses, func(a, b use) int {
		if a.at != b.at {
			return cmp.Compare(a.at, b.at)
		}
		return cmp.Compare(a.key, b.key)
	})
	keys := make([]string, min((excess+AtOnce-1)/AtOnce*AtOnce, len(uses)))
	for i := range keys {
		keys[i] = uses[i].key
	}
	return keys
}
