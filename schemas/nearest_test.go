package schemas

import "testing"

func TestHint(t *testing.T) {
	names := []string{"arr_delay", "dep_delay", "x"}
	for word, want := range map[string]string{
		"Dep_Dealy": `did you mean "dep_delay"?`,
		"y":         `the columns are "arr_delay", "dep_delay", "x"`,
		"distance":  `the columns are "arr_delay", "dep_delay", "x"`,
	} {
		if got := Hint(word, names, "columns"); got != want {
			t.Errorf("%s: got %s, want %s", word, got, want)
		}
	}
}
