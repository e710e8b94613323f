package store

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

func (s *Store) eventStreamConfig() jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:     s.eventStream(),
		Subjects: []string{s.Event("*", "*")},
		Replicas: s.replicas,
		MaxBytes: 256 << 20,
		MaxAge:   30 * 24 * time.Hour,
		// One model's rejections cannot push out another's alerts.
		MaxMsgsPerSubject: 5000,
		Duplicates:        10 * time.Minute,
		AllowDirect:       true,
		RePublish:         s.notices(s.Prefix+".event.>", "events", ">"),
	}
}

// Send publishes an event from a head's outbox, and waits until it is stored.
func (s *Store) Send(ctx context.Context, head *Head, letter Letter) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	id := fmt.Sprintf("%s.%s.%d", head.Model, head.Epoch, letter.Number)
	_, err := s.js.Publish(ctx, s.Event(head.Model, letter.Kind), letter.Body, jetstream.WithMsgID(id))
	return err
}

// PurgeEvents removes a model's events, which quote its rows.
func (s *Store) PurgeEvents(ctx context.Context, model string) error {
	return s.purge(ctx, s.eventLog(), jetstream.WithPurgeSubject(s.Event(model, "*")))
}

func (r *Reader) eventLog() Log { return Log{r.nc, r.eventStream()} }

// TailEvents follows the events after a position, of one model or with "*" of all.
func (r *Reader) TailEvents(model string, after Position) *Tail {
	t := r.eventLog().tail(after.Cursor, r.Event(model, "*"), r.notice("events", model+".*"))
	t.at = after.At
	return t
}

// BeforeEvents returns the position that comes just before a model's last n events.
func (r *Reader) BeforeEvents(ctx context.Context, model string, n int) (Position, error) {
	log, subject := r.eventLog(), r.Event(model, "*")
	last, err := log.Last(ctx, subject)
	if IsAbsent(err) {
		return Position{}, nil
	} else if err != nil || n <= 0 {
		return Position{last.Seq, last.Time}, err
	}
	// Streams are read only forwards, so look ever further back.
	for span := uint64(n); ; span *= 8 {
		from := last.Seq - min(span, last.Seq)
		var before []Position
		if _, err := log.Scan(ctx, from, subject, func(m Message) { before = append(before, Position{m.Seq - 1, m.Time.Add(-1)}) }); err != nil {
			return Position{}, err
		}
		if len(before) >= n {
			return before[len(before)-n], nil
		}
		if from == 0 {
			return Position{}, nil
		}
	}
}

// ResumeEvents finds an earlier position again. If the server has since lost its
// data or been restored, sequence numbers are used twice, and the time decides.
func (r *Reader) ResumeEvents(ctx context.Context, model string, after Position) (Position, error) {
	last, err := r.BeforeEvents(ctx, model, 0)
	if after.Cursor = min(after.Cursor, last.Cursor); err != nil || after.Cursor == 0 {
		return Position{}, err
	}
	newer, err := r.eventLog().askLeader(ctx, position{Since: new(after.At.Add(1)), NextFor: ">"})
	if IsAbsent(err) {
		return after, nil
	}
	return Position{min(after.Cursor, newer.Seq-1), after.At}, err
}
