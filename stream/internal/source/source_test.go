package source

import (
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"pgregory.net/rapid"

	"github.com/ogive-project/ogive/schemas"
)

var anyFilter = rapid.Custom(func(t *rapid.T) string {
	tokens := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "*"}), 1, 3).Draw(t, "tokens")
	if rapid.Bool().Draw(t, "open") {
		tokens[len(tokens)-1] = ">"
	}
	return strings.Join(tokens, ".")
})

// allSubjects has a token that no filter names, and one more token than any filter.
func allSubjects() (all []string) {
	for all = []string{"a", "b", "c"}; strings.Count(all[len(all)-1], ".") < 3; {
		for _, subject := range all {
			all = append(all, subject+".a", subject+".b", subject+".c")
		}
	}
	return all
}

func TestFiltersAreComparedAsTheServerMatchesThem(t *testing.T) {
	subjects := allSubjects()
	rapid.Check(t, func(t *rapid.T) {
		one, other := anyFilter.Draw(t, "one"), anyFilter.Draw(t, "other")
		covers, overlaps := true, false
		for _, subject := range subjects {
			if server.SubjectMatchesFilter(subject, other) {
				both := server.SubjectMatchesFilter(subject, one)
				covers, overlaps = covers && both, overlaps || both
			}
		}
		if schemas.SubjectCovers(one, other) != covers || schemas.SubjectsOverlap(one, other) != overlaps {
			t.Fatalf("want covers %v and overlaps %v", covers, overlaps)
		}
	})
}

func TestCapturedFiltersCoverEveryModelsAndNeverOverlap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		wanted := rapid.SliceOfN(anyFilter, 1, 6).Draw(t, "filters")
		var held []string
		for _, filter := range wanted {
			held = addFilter(held, filter)
		}
		for _, filter := range wanted {
			if !slices.ContainsFunc(held, func(h string) bool { return schemas.SubjectCovers(h, filter) }) {
				t.Fatalf("%q do not cover %s", held, filter)
			}
		}
		for i, filter := range held {
			if slices.ContainsFunc(held[:i], func(h string) bool { return server.SubjectsCollide(h, filter) }) {
				t.Fatalf("%q overlap", held)
			}
		}
	})
}
