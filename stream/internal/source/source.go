// Package source connects a model to a subject of the user's own.
//
// JetStream itself copies the subject's messages into the model's stream, from the
// user's stream that holds them, or else from one that the service keeps for the
// purpose. So rows are copied while no process runs, and all that follows from the
// model's stream, from counting once to replay, holds for them too. A user's stream
// is only ever read.
package source

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/node"
	"github.com/ogive-project/ogive/stream/internal/store"
)

func refuse(format string, args ...any) error {
	return schemas.Errorf(schemas.CodeBadRequest, format, args...)
}

// Resolve finds the source of a spec's subject, given the model's source so far. It
// changes nothing.
func Resolve(ctx context.Context, s *store.Store, spec schemas.Spec, before store.Source) (store.Source, error) {
	if spec.Subject == "" {
		return store.Source{Stream: before.Stream}, nil
	}
	pattern, err := schemas.ParseSubjectPattern(spec.Subject)
	if err == nil {
		err = checkOpen(s, pattern.Filter)
	}
	if err != nil {
		return store.Source{}, err
	}
	source := store.Source{Filter: pattern.Filter}
	if source.Stream, err = findStream(ctx, s, pattern.Filter, spec.Stream); err != nil || source.Same(before) {
		return before, err
	}
	captured := source.Stream == s.CaptureStream()
	info, err := s.Describe(ctx, source.Stream)
	switch missing := errors.Is(err, jetstream.ErrStreamNotFound); {
	case missing && captured:
		return source, nil
	case missing:
		return before, refuse("there is no stream %q; see `nats stream ls`, or leave out --stream", source.Stream)
	case err != nil:
		return before, err
	case !captured && spec.Stream == "" && info.Config.SubjectTransform != nil:
		return before, refuse("the stream %s stores %s under other subjects; name it with --stream, and give --subject as it is stored", source.Stream, source.Filter)
	case !captured:
		if err := checkReadable(s, info.Config, source.Filter); err != nil {
			return before, err
		}
	}
	// A model reads a stream's history once, and the capture stream's is not its own.
	if state := info.State; captured || source.Stream == before.Stream {
		source.Start, source.Checked = state.LastSeq+1, state.LastSeq
	} else {
		source.History, source.Checked = state.LastSeq, max(state.FirstSeq, 1)-1
	}
	return source, nil
}

// checkOpen refuses a subject that whoever manages models may not read through them.
func checkOpen(s *store.Store, filter string) error {
	first, _, _ := strings.Cut(filter, ".")
	switch {
	case first == "*" || first == ">":
		return refuse("the subject %s starts with a wildcard, so it takes in those of NATS and of ogive; spell out its first token", filter)
	case first == s.Prefix || strings.ContainsAny(first[:1], "$_") || schemas.SubjectsOverlap(filter, s.Inboxes()):
		return refuse("the subject %s belongs to NATS or to ogive, and no model may read it", filter)
	case !slices.ContainsFunc(s.OpenSubjects, func(open string) bool { return schemas.SubjectCovers(open, filter) }):
		return refuse("the subject %s is not open to ogive; its operator can open it with `ogive serve --open-subject '%[1]s'`", filter)
	}
	return nil
}

func findStream(ctx context.Context, s *store.Store, filter, named string) (string, error) {
	if s.Owns(named) {
		return "", refuse("the stream %s is ogive's own; leave out --stream", named)
	} else if named != "" {
		return named, nil
	}
	switch names, err := s.StreamsOn(ctx, filter); {
	case err != nil:
		return "", err
	case len(names) == 0:
		return s.CaptureStream(), nil
	case len(names) > 1:
		return "", refuse("the streams %.200s each hold a part of %s, and a model reads one; name it with --stream", strings.Join(names, ", "), filter)
	default:
		return names[0], nil
	}
}

// checkReadable refuses a stream that cannot give the rows, or not without harm.
func checkReadable(s *store.Store, config jetstream.StreamConfig, filter string) error {
	const remedy = "give it a republish subject, and learn from that"
	ownSubjects := config.Mirror == nil && len(config.Sources) == 0 && config.SubjectTransform == nil
	switch {
	case config.Retention == jetstream.WorkQueuePolicy:
		return refuse("the stream %s is a work queue, so reading it would take messages from its workers; %s", config.Name, remedy)
	case config.Retention == jetstream.InterestPolicy && !s.HoldsForCopies():
		return refuse("the stream %s has interest retention, which NATS copies without loss only from version 2.14; %s", config.Name, remedy)
	case ownSubjects && !slices.ContainsFunc(config.Subjects, func(held string) bool { return schemas.SubjectsOverlap(held, filter) }):
		return refuse("the stream %s holds %.200s, and nothing on %s", config.Name, strings.Join(config.Subjects, ", "), filter)
	}
	return nil
}

// Capture has the service's own stream take in a source's subject, if it is that
// stream's and not yet taken in.
func Capture(ctx context.Context, s *store.Store, source store.Source) error {
	if source.Stream != s.CaptureStream() || source.Filter == "" {
		return nil
	}
	return s.SetCaptured(ctx, func(subjects []string) ([]string, error) {
		if slices.ContainsFunc(subjects, func(held string) bool { return schemas.SubjectCovers(held, source.Filter) }) {
			return subjects, nil
		}
		subjects = addFilter(subjects, source.Filter)
		return subjects, checkOpen(s, subjects[len(subjects)-1])
	})
}

// Release stops the capture of the subjects that no model reads any more.
func Release(ctx context.Context, n *node.Node) error {
	s := n.Store
	return s.SetCaptured(ctx, func(subjects []string) (needed []string, err error) {
		if len(subjects) == 0 {
			return nil, nil
		}
		// A head is written before its subject is captured, so in this order none is missed.
		if err := n.Catalog.Refresh(ctx); err != nil {
			return nil, err
		}
		for _, head := range n.Catalog.Heads() {
			if source := head.Source; source.Stream == s.CaptureStream() && source.Filter != "" {
				needed = addFilter(needed, source.Filter)
			}
		}
		if slices.Equal(slices.Sorted(slices.Values(needed)), slices.Sorted(slices.Values(subjects))) {
			return subjects, nil
		}
		return needed, nil
	})
}

// addFilter appends a filter to some that do not overlap, and keeps them so, as a
// stream's subjects must be: it is widened to cover each one that it overlaps.
func addFilter(filters []string, filter string) []string {
	for {
		i := slices.IndexFunc(filters, func(other string) bool { return schemas.SubjectsOverlap(other, filter) })
		if i < 0 {
			return append(filters, filter)
		}
		filter = widen(filter, filters[i])
		filters = slices.Delete(filters, i, i+1)
	}
}

// widen returns the narrowest filter that covers two which overlap.
func widen(one, other string) string {
	tokens, others := strings.Split(one, "."), strings.Split(other, ".")
	for i, token := range tokens {
		if token == ">" || others[i] == ">" {
			return strings.Join(append(tokens[:i], ">"), ".")
		}
		if token != others[i] {
			tokens[i] = "*"
		}
	}
	return strings.Join(tokens, ".")
}
