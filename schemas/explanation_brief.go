package schemas

import (
	"fmt"
	"slices"
)

// briefEffects is how many fields people are shown of an explanation.
const briefEffects = 10

// Brief returns the explanation as it is shown to people: its largest effects,
// and one more for all the others together. A nil explanation stays nil.
func (e *Explanation) Brief() *Explanation {
	if e == nil || len(e.Effects) <= briefEffects+1 {
		return e
	}
	rest := Effect{Field: fmt.Sprintf("%d other fields", len(e.Effects)-briefEffects), Spread: 1}
	for _, effect := range e.Effects[briefEffects:] {
		rest.Shift, rest.Spread = rest.Shift+effect.Shift, rest.Spread*effect.Spread
	}
	return &Explanation{Base: e.Base, Effects: append(slices.Clip(e.Effects[:briefEffects]), rest)}
}
