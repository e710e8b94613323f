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
