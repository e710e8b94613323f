package join

import (
	"slices"

	"github.com/ogive-project/ogive/schemas"
)

const (
	// A stream is taken to always have features once leastWhole rows have had
	// them, and no more than one for every wholePerBare has not.
	leastWhole   = 50
	wholePerBare = 20
)

// shapes counts rows by what they brought. It tells whether a bare row, which
// has a target and no feature, is an outcome that has come early or is all that
// there is to know. Some streams have no features at all.
type shapes struct {
	// Whole rows had a target and a feature, and Halves only a feature.
	Whole  int64 `json:"whole"`
	Halves int64 `json:"halves"`
	Bare   int64 `json:"bare"`
	// LearnedBare counts the bare rows that went into the window.
	LearnedBare int64 `json:"learned_bare"`
}

func (s *shapes) count(hasTarget, hasFeature bool) {
	switch {
	case hasTarget && hasFeature:
		s.Whole++
	case hasTarget:
		s.Bare++
	case hasFeature:
		s.Halves++
	}
}

// bareRowsWait reports whether features are to be expected: because they have
// come by themselves for half of the outcomes, or, for live rows, because nearly
// every row has had them. A row whose id holds its time or its key has something
// to teach as it is, and never waits for features.
func (s *shapes) bareRowsWait(spec *schemas.Spec, live bool) bool {
	key, _ := spec.KeyFields()
	if slices.ContainsFunc(slices.Concat(spec.TimeFields(), key), spec.ID.Has) {
		return false
	}
	return s.Halves > 0 && 2*s.Halves >= s.Bare || live && s.Whole >= leastWhole && s.Whole >= wholePerBare*s.LearnedBare
}

func isFeature(spec *schemas.Spec, name string) bool {
	return spec.Offers(name) && !slices.Contains(spec.ID, name)
}

// featuredRows says of each row of t whether it has a feature.
func featuredRows(spec *schemas.Spec, t *schemas.Table) []bool {
	featured := make([]bool, t.Rows)
	for j := range t.Columns {
		if c := &t.Columns[j]; isFeature(spec, c.Name) {
			for i := range c.All() {
				featured[i] = true
			}
		}
	}
	return featured
}
