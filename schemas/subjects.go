package schemas

import (
	"regexp"
	"strings"
)

// DefaultPrefix starts every subject unless another prefix is chosen.
const DefaultPrefix = "ogive"

// Subjects builds the subjects under one prefix. A model or kind of "*" gives
// the wildcard.
type Subjects struct{ Prefix string }

// Observe is where a model's observations are published.
func (s Subjects) Observe(model string) string { return s.Prefix + ".observe." + model }

// Query is where a model's questions are asked.
func (s Subjects) Query(model string) string { return s.Prefix + ".query." + model }

// Event is where a model's events of one kind are published.
func (s Subjects) Event(model, kind string) string { return s.Prefix + ".event." + model + "." + kind }

// Score is where the scores of a model's live rows are published.
func (s Subjects) Score(model string) string { return s.Prefix + ".score." + model }

// Admin is where a managing request is sent.
func (s Subjects) Admin(verb string) string { return s.Prefix + ".admin." + verb }

// LastToken returns the model of an observe or query subject, or the verb of
// an admin subject.
func LastToken(subject string) string { return subject[strings.LastIndexByte(subject, '.')+1:] }

// A name of this form is safe in a subject, a stream name, a key and a path.
var namePattern = regexp.MustCompile(`^[a-z0-9_-]{1,64}$`)

// CheckModelName checks that name can be a model's.
func CheckModelName(name string) error { return checkName("model name", name) }

// CheckPrefix checks that prefix can start the subjects.
func CheckPrefix(prefix string) error { return checkName("prefix", prefix) }

func checkName(what, name string) error {
	if !namePattern.MatchString(name) {
		return badRequest("the %s %.80q must be 1 to 64 of a-z, 0-9, _ and -", what, name)
	}
	return nil
}
