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
	return s.purge(ctx, Log{s.nc, s.eventStream()}, jetstream.WithPurgeSubject(s.Event(model, "*")))
}

// TailEvents follows the events after a cursor, of one model or with "*" of all.
func (r *Reader) TailEvents(model string, cursor uint64) *Tail {
	return Log{r.nc, r.eventStream()}.tail(cursor, r.Event(model, "*"), r.notice("events", model+".*"))
}

// EventCursor returns the cursor that comes just before a model's last n events.
func (r *Reader) EventCursor(ctx context.Context, model string, n int) (uint64, error) {
	log, subject := Log{r.nc, r.eventStream()}, r.Event(model, "*")
	last, err := log.Last(ctx, subject)
	if IsAbsent(err) {
		return 0, nil
	} else if err != nil || n <= 0 {
		return last.Seq, err
	}
	// Streams are read only forwards, so look ever further back.
	for span := uint64(n); ; span *= 8 {
		from := last.Seq - min(span, last.Seq)
		var seqs []uint64
		if _, err := log.Scan(ctx, from, subject, func(m Message) { seqs = append(seqs, m.Seq) }); err != nil {
			return 0, err
		}
		if len(seqs) >= n {
			return seqs[len(seqs)-n] - 1, nil
		}
		if from == 0 {
			return 0, nil
		}
	}
}
