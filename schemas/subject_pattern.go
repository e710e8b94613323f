package schemas

import (
	"slices"
	"strings"
	"unicode"
)

// SubjectPattern is a [Spec.Subject] that has been read.
type SubjectPattern struct {
	// Filter is the NATS subject, with * for each token in braces.
	Filter string
	// Fields has an entry for each token: the field that it fills, or "".
	Fields []string
}

// ParseSubjectPattern reads a subject such as "telemetry.{region}.{host}".
func ParseSubjectPattern(subject string) (SubjectPattern, error) {
	tokens := strings.Split(subject, ".")
	fields := make([]string, len(tokens))
	for i, token := range tokens {
		if len(token) > 2 && token[0] == '{' && token[len(token)-1] == '}' && !slices.Contains(fields, token[1:len(token)-1]) {
			token, tokens[i] = token[1:len(token)-1], "*"
			fields[i] = token
		} else if token == "*" || token == ">" && i == len(tokens)-1 {
			continue
		}
		if token == "" || len(subject) > MaxNameBytes || strings.ContainsAny(token, "{}*>") || strings.ContainsFunc(token, unicode.IsSpace) {
			return SubjectPattern{}, badRequest("%.80q is not a subject; write one such as telemetry.{region}.{host}, with a different name in each pair of braces", subject)
		}
	}
	return SubjectPattern{Filter: strings.Join(tokens, "."), Fields: fields}, nil
}

// Row returns the fields that a message's subject fills. It is nil for a subject
// that the pattern does not match.
func (p SubjectPattern) Row(subject string) (row Row) {
	if !SubjectCovers(p.Filter, subject) {
		return nil
	}
	for _, field := range p.Fields {
		var token string
		if token, subject, _ = strings.Cut(subject, "."); field != "" {
			row = append(row, TextField(field, token))
		}
	}
	return row
}

// SubjectCovers reports whether every subject that matches inner also matches outer.
func SubjectCovers(outer, inner string) bool {
	return matchTokens(outer, inner, func(a, b string) (match, rest bool) { return a == b || a == "*" && b != ">", a == ">" })
}

// SubjectsOverlap reports whether some subject matches both filters.
func SubjectsOverlap(one, other string) bool {
	return matchTokens(one, other, func(a, b string) (match, rest bool) { return a == b || a == "*" || b == "*", a == ">" || b == ">" })
}

// matchTokens compares two filters token by token. compare says whether a pair
// matches, or whether all the rest does.
func matchTokens(one, other string, compare func(a, b string) (match, rest bool)) bool {
	for one != "" && other != "" {
		var a, b string
		a, one, _ = strings.Cut(one, ".")
		b, other, _ = strings.Cut(other, ".")
		if match, rest := compare(a, b); rest || !match {
			return rest
		}
	}
	return one == other
}

// FailedSource is the reason of a failed event which says that no rows can come from
// the model's subject, for now.
const FailedSource = "source"
