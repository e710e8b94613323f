package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

// Feed is what a watch reads of a stream that all models share: the events or
// the scores, of one model or of all.
type Feed struct {
	log Log
	// subject matches every message of the feed, and notices their announcements.
	subject, notices string
	// only, unless empty, narrows the feed to these subjects.
	only []string
}

// modelToken checks a model's name, and takes "" for every model.
func modelToken(model string) (string, error) {
	if model == "" {
		return "*", nil
	}
	return model, schemas.CheckModelName(model)
}

// Has reports whether a message of the stream belongs to the feed.
func (f Feed) Has(m Message) bool {
	return subjectMatches(f.subject, m.Subject) &&
		(len(f.only) == 0 || slices.ContainsFunc(f.only, func(only string) bool { return subjectMatches(only, m.Subject) }))
}

// subjectMatches knows the wildcard * alone, which is all that a feed uses.
func subjectMatches(pattern, subject string) bool {
	for pattern != "" {
		var want, token string
		want, pattern, _ = strings.Cut(pattern, ".")
		if token, subject, _ = strings.Cut(subject, "."); want != "*" && want != token {
			return false
		}
	}
	return subject == ""
}

// Open returns a tail that starts after a cursor that [Position.String] wrote, or
// if that is empty with the feed's last n messages. The tail also gives messages
// that [Feed.Has] rules out.
func (f Feed) Open(ctx context.Context, cursor string, n int) (*Tail, error) {
	end, err := f.end(ctx)
	start := end
	switch {
	case err != nil:
	case cursor != "":
		start, err = f.resume(ctx, cursor, end)
	case n > 0:
		start, err = f.beforeLast(ctx, n, end)
	}
	if err != nil {
		return nil, err
	}
	t := f.Tail(start)
	t.notifier.Announce(end.Cursor) // so that a lagging replica cannot pass for the end
	return t, nil
}

// Tail follows the feed after a position.
func (f Feed) Tail(after Position) *Tail {
	t := f.log.tail(after.Cursor, f.subject, f.notices)
	t.at = after.At
	return t
}

// end asks the leader for the position of the newest message.
func (f Feed) end(ctx context.Context) (Position, error) {
	last, err := f.log.Last(ctx, f.subject)
	if IsAbsent(err) {
		return Position{}, nil
	}
	return last.Position(), err
}

// beforeLast returns the position just before the last n messages up to end.
func (f Feed) beforeLast(ctx context.Context, n int, end Position) (Position, error) {
	if uint64(n) >= end.Cursor {
		return Position{}, nil
	}
	last, err := f.last(ctx, n, end.Cursor, func(m Message) Message { return Message{Seq: m.Seq, Time: m.Time} })
	if err != nil || len(last) < n {
		return Position{}, err
	}
	return last[0].Before(), nil
}

// resume finds an earlier position again. If the server has since lost its data
// or been restored, sequence numbers are used twice, and the time decides.
func (f Feed) resume(ctx context.Context, cursor string, end Position) (Position, error) {
	after, err := parsePosition(cursor)
	if after.Cursor = min(after.Cursor, end.Cursor); err != nil || after.Cursor == 0 {
		return Position{}, err
	}
	newer, err := f.log.askLeader(ctx, position{Since: new(after.At.Add(1)), NextFor: ">"})
	if IsAbsent(err) {
		return after, nil
	}
	return Position{min(after.Cursor, newer.Seq-1), after.At}, err
}

// Page is a run of a feed's messages, oldest first.
type Page struct {
	Messages []Message
	// Start is just before the first message, and End at or after the last.
	Start, End Position
}

// PageBack returns the last n messages up to a cursor, or if that is empty the newest.
func (f Feed) PageBack(ctx context.Context, cursor string, n int) (p Page, err error) {
	if cursor == "" {
		p.End, err = f.end(ctx)
	} else {
		p.End, err = parsePosition(cursor)
	}
	if err == nil {
		p.Messages, err = f.last(ctx, n+1, p.End.Cursor, func(m Message) Message { return m })
	}
	if len(p.Messages) > n { // the one more shows that there is an earlier page
		p.Messages = p.Messages[1:]
		p.Start = p.Messages[0].Before()
	}
	return p, err
}

// PageForward returns at most n of the messages after a cursor, and waits for none.
func (f Feed) PageForward(ctx context.Context, cursor string, n int) (Page, error) {
	t, err := f.Open(ctx, cursor, 0)
	if err != nil {
		return Page{}, err
	}
	defer t.Close()
	p := Page{Start: t.Position(), End: t.Position()}
	for m, err := range t.Stored(ctx) {
		if err != nil {
			return Page{}, err
		}
		if p.End = m.Position(); f.Has(m) {
			p.Messages = append(p.Messages, m)
		}
		if len(p.Messages) == n {
			break
		}
	}
	return p, nil
}

// lookBackFactor is how much further back each round of a search for the last
// messages starts. The server does the filtering, so a wide range costs little.
const lookBackFactor = 8

// last returns what keep makes of the last n messages up to through, oldest first.
// Streams are read only forwards, so it starts ever further back.
func (f Feed) last(ctx context.Context, n int, through uint64, keep func(Message) Message) (found []Message, err error) {
	subjects := f.only
	if len(subjects) == 0 {
		subjects = []string{f.subject}
	}
	for span := uint64(n); len(found) < n && through > 0; span *= lookBackFactor {
		from := through - min(span, through)
		for _, subject := range subjects {
			for cursor, more := from, true; more && cursor < through; {
				var batch []Message
				if batch, more, err = f.log.Read(ctx, cursor, subject); err != nil {
					return nil, err
				}
				for _, m := range batch {
					if cursor = m.Seq; cursor <= through {
						found = append(found, keep(m))
					}
				}
				slices.SortFunc(found, func(a, b Message) int { return cmp.Compare(a.Seq, b.Seq) })
				found = found[max(len(found)-n, 0):]
			}
		}
		through = from
	}
	return found, nil
}

// Position is the place of a message in its stream.
func (m Message) Position() Position { return Position{m.Seq, m.Time} }

// Before is the place from which m is the next message.
func (m Message) Before() Position { return Position{m.Seq - 1, m.Time.Add(-1)} }

// Precedes reports whether a message comes after p: further on, or else stored
// later, as it is when the stream has gone back and numbers its messages afresh.
func (p Position) Precedes(m Message) bool { return m.Seq > p.Cursor || m.Time.After(p.At) }

// String gives the position as a cursor for clients.
func (p Position) String() string {
	return fmt.Sprint(p.Cursor, "@", p.At.UTC().Format(time.RFC3339Nano))
}

func parsePosition(cursor string) (p Position, err error) {
	seq, at, _ := strings.Cut(cursor, "@")
	if p.Cursor, err = strconv.ParseUint(seq, 10, 62); err != nil || p.At.UnmarshalText([]byte(at)) != nil {
		return Position{}, schemas.Errorf(schemas.CodeBadRequest, "cannot resume from %.80q: it is not a cursor that ogive gave", cursor)
	}
	return p, nil
}
