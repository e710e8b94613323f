package schemas

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxListed is how many names a hint spells out.
const maxListed = 12

// Nearest returns the name closest to word, if one is close enough to be a typing mistake.
func Nearest(word string, names []string) (string, bool) {
	word = strings.ToLower(word)
	best, least := "", len(word)/3+2
	for _, name := range names {
		d := levenshtein.ComputeDistance(word, strings.ToLower(name))
		if d < least && d < max(len(word), len(name)) {
			best, least = name, d
		}
	}
	return best, best != ""
}

// Hint returns the clause that ends a message about an unknown word: the
// nearest name, or else the names that exist. plural says what they name.
func Hint(word string, names []string, plural string) string {
	if match, ok := Nearest(word, names); ok {
		return fmt.Sprintf("did you mean %q?", match)
	}
	if len(names) == 0 {
		return "there are no " + plural
	}
	quoted := make([]string, min(len(names), maxListed))
	for i := range quoted {
		quoted[i] = fmt.Sprintf("%.60q", names[i])
	}
	hint := fmt.Sprintf("the %s are %s", plural, strings.Join(quoted, ", "))
	if more := len(names) - len(quoted); more > 0 {
		hint += fmt.Sprintf(" and %d more", more)
	}
	return hint
}
