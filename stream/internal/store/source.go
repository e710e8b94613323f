package store

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/schemas"
)

// sourceHeader is on each message that JetStream has copied from another stream. It
// starts with that stream's name and the message's sequence number there.
const sourceHeader = "Nats-Stream-Source"

// Source is the stream from which JetStream copies a subject's messages into a
// model's own stream. Its sequence numbers are those of Stream, but for Cursor.
type Source struct {
	Stream string `json:"stream"`
	// Filter is empty once the spec has lost its subject. Stream is then kept, so
	// that its history is not read a second time.
	Filter string `json:"filter"`
	// Start is the first message to copy, and History the last that is older than the model.
	Start   uint64 `json:"start"`
	History uint64 `json:"history"`
	// Checked is the last message that is known to be copied, of another subject, or
	// reported as lost. Cursor is the last copy that this covers, in the model's stream.
	Checked uint64 `json:"checked"`
	Cursor  uint64 `json:"cursor"`
	// Fault is why nothing is being copied, once that has been reported.
	Fault string `json:"fault"`
}

// Same reports whether both are the same messages of the same stream.
func (s Source) Same(other Source) bool { return s.Stream == other.Stream && s.Filter == other.Filter }

// Copy places a message that came from a source: Of is its sequence number there,
// At its number in the model's stream, and Time when it was copied.
type Copy struct {
	Of, At uint64
	Time   time.Time
}

// copyOf returns a zero Copy for a message that did not come from the stream.
func copyOf(m Message, stream string) Copy {
	name, rest, _ := strings.Cut(serverHeader(m.Header, sourceHeader), " ")
	number, _, _ := strings.Cut(rest, " ")
	seq, err := strconv.ParseUint(number, 10, 64)
	if err != nil || name != stream {
		return Copy{}
	}
	return Copy{Of: seq, At: m.Seq, Time: m.Time}
}

// Origin reports whether a message came from a user's subject. If so, it gives the
// fields that the subject fills, and whether the message is older than the model.
func (r Rows) Origin(head *Head, m Message) (fields schemas.Row, history, ok bool) {
	if m.Subject == r.store.Observe(r.Model) {
		return nil, false, false
	}
	spec, _ := head.SpecOf(m.Seq)
	if strings.Contains(spec.Subject, "{") {
		pattern, _ := schemas.ParseSubjectPattern(spec.Subject) // a head's spec is valid
		fields = pattern.Row(m.Subject)
	}
	copied := copyOf(m, head.Source.Stream)
	return fields, copied.Of > 0 && copied.Of <= head.Source.History, true
}

// LastCopied returns the newest message from the source that the stream holds, or a
// zero Copy. A replica that lags gives an older one.
func (r Rows) LastCopied(ctx context.Context, source Source) (Copy, error) {
	if source.Filter == "" {
		return Copy{}, nil
	}
	m, err := r.askReplica(ctx, position{LastFor: source.Filter})
	if err != nil {
		m, err = r.Last(ctx, source.Filter)
	}
	if IsAbsent(err) {
		err = nil
	}
	return copyOf(m, source.Stream), err
}

// copyDelay is longer than JetStream takes to copy the next message while it is copying.
const copyDelay = 5 * time.Second

// Backlog is [Rows.Usage], with an Unsourced that is 0 only if nothing is on its way from
// the source. JetStream's own figure leaves out what it has read and not yet stored.
func (r Rows) Backlog(ctx context.Context, source Source) (Usage, error) {
	usage, err := r.Usage(ctx)
	if err != nil || source.Filter == "" || source.Fault != "" || usage.Unsourced > 0 {
		return usage, err
	}
	last, err := r.LastCopied(ctx, source)
	usage.Last = max(usage.Last, last.At)
	// A message that is long overdue was dropped as a duplicate. A source that cannot be
	// read is for its watcher to report.
	next, nextErr := r.store.NextOf(ctx, source, max(last.Of, source.Checked))
	if nextErr == nil && min(usage.Now.Sub(next.Time), usage.Now.Sub(last.Time)) < copyDelay {
		usage.Unsourced = 1
	}
	return usage, err
}

// ScanCopies visits the messages from the source that come after its Cursor.
func (r Rows) ScanCopies(ctx context.Context, source Source, visit func(Copy)) error {
	_, err := r.Scan(ctx, source.Cursor, source.Filter, func(m Message) {
		if c := copyOf(m, source.Stream); c.Of > 0 {
			visit(c)
		}
	})
	return err
}

// Attached returns the stream and filter that JetStream was copying from, if any.
func (u Usage) Attached() Source {
	if len(u.sources) == 0 {
		return Source{}
	}
	return Source{Stream: u.sources[0].Name, Filter: u.sources[0].FilterSubject}
}

// Attach has JetStream copy a source, from the message after the last one that the
// stream holds of it, or else from its Start. A zero Source stops the copying.
func (r Rows) Attach(ctx context.Context, source Source) error {
	info, err := r.store.streamInfo(ctx, r.Log)
	if err != nil {
		return err
	}
	config := info.Config
	config.Sources = nil
	if source.Filter != "" {
		config.Sources = []*jetstream.StreamSource{{Name: source.Stream, FilterSubject: source.Filter}}
		// Unless it is told a start, a stream that was ever trimmed copies only what is
		// newer than its own last message. That suits one that someone has purged.
		if source.Start > 1 || info.State.FirstSeq > 1 {
			config.Sources[0].OptStartSeq = max(source.Start, 1)
		}
		config.RePublish = r.store.notices(">", "rows", r.Model+".>")
	}
	return r.store.updateStream(ctx, config)
}

// DropsCopiesWhenFull reports whether a full stream loses what JetStream copies into
// it, instead of making the source wait. A cluster of NATS 2.11 finds that a stream is
// full only after it has gone on to the next message.
func (s *Store) DropsCopiesWhenFull() bool {
	return s.replicas > 1 && !atLeast(s.nc.ConnectedServerVersion(), 12)
}

// HoldsForCopies reports whether a stream with interest retention keeps each message
// until it has been copied. Before NATS 2.14 it can drop one on the way.
func (s *Store) HoldsForCopies() bool { return atLeast(s.nc.ConnectedServerVersion(), 14) }

// StreamsOn lists the users' streams that take in some of a filter's subjects.
func (s *Store) StreamsOn(ctx context.Context, filter string) ([]string, error) {
	names, err := s.streamsOn(ctx, filter)
	return slices.DeleteFunc(names, s.Owns), err
}

func (s *Store) streamsOn(ctx context.Context, filter string) (names []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*Timeout)
	defer cancel()
	lister := s.js.StreamNames(ctx, jetstream.WithStreamListSubject(filter))
	for name := range lister.Name() {
		names = append(names, name)
	}
	return names, lister.Err()
}

// Describe asks a stream's leader for its settings and state.
func (s *Store) Describe(ctx context.Context, stream string) (*jetstream.StreamInfo, error) {
	return s.streamInfo(ctx, s.log(stream))
}

// NextOf returns the source's first message after cursor, and takes nothing from it.
// The error is [jetstream.ErrMsgNotFound] if there is none.
func (s *Store) NextOf(ctx context.Context, source Source, cursor uint64) (Message, error) {
	return s.log(source.Stream).Next(ctx, cursor, source.Filter)
}
