//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/schemas"
)

// audit ends the load, and compares what the service holds with what its
// clients were told. service may read the event stream.
func (l *load) audit(ctx context.Context, v *verdict, service *nats.Conn) error {
	l.finish()
	var rows, miscounted, versions atomic.Int64
	err := l.await(ctx, func(ledger *ledger, info *schemas.Info) bool {
		good, bad := ledger.good.Load(), ledger.bad.Load()
		// Copying that has stopped for a moment shows nothing as pending.
		if !settled(info) || l.shape.sourced && info.Rows.Accepted < good {
			return false
		}
		rows.Add(good + bad)
		miscounted.Add(distance(info.Rows.Accepted, good) + distance(info.Rows.Rejected, bad) + info.Rows.Replaced)
		versions.Add(int64(info.Version))
		return true
	})
	if err != nil {
		return fmt.Errorf("the service did not settle: %w", err)
	}
	v.add(miscounted.Load() == 0, "rows lost or counted twice", fmt.Sprintf("%d of %d", miscounted.Load(), rows.Load()), "0")
	v.add(l.backward.Load() == 0, "replies with a version that went back", fmt.Sprint(l.backward.Load()), "0")

	var failures int
	err = eventually(ctx, 30*time.Second, func() (err error) {
		failures, err = l.checkEvents(ctx, service)
		return err
	})
	v.addOutcome(err, "versions with one updated event, in order", fmt.Sprintf("all %d", versions.Load()), "all")
	v.add(failures == 0, "failed events", fmt.Sprint(failures), "0")

	if l.shape.sourced {
		l.auditScores(ctx, v, service)
	}

	asked, unanswered := l.asked.Load(), l.unanswered.Load()
	share := 100 * float64(asked-unanswered) / float64(asked)
	v.add(share >= 99.9, "queries answered, with one retry", fmt.Sprintf("%.3f%% of %d (%d retried)", share, asked, l.retried.Load()), "99.9%")
	return nil
}

func distance(a, b int64) int64 { return max(a-b, b-a) }

// checkEvents replays the stored events. Each model's updated events must be
// its versions from 1 on. It returns the number of failed events.
func (l *load) checkEvents(ctx context.Context, service *nats.Conn) (failures int, err error) {
	latest := make(map[string]uint64)
	err = replay(ctx, service, subjects.Event("*", "*"), func(e schemas.Event) error {
		switch e.Kind {
		case schemas.EventFailed:
			log.Printf("%s: %s", e.Model, e.Message)
			failures++
		case schemas.EventUpdated:
			if latest[e.Model]++; e.Version != latest[e.Model] {
				return fmt.Errorf("%s has an event for version %d where %d was due", e.Model, e.Version, latest[e.Model])
			}
		}
		return nil
	})
	for _, ledger := range l.ledgers {
		if version := ledger.version.Load(); err == nil && latest[ledger.model] < version {
			err = fmt.Errorf("%s is at version %d, and its events end at %d", ledger.model, version, latest[ledger.model])
		}
	}
	return failures, err
}

// auditScores checks that every live row has a score, and that its repeats have its number.
func (l *load) auditScores(ctx context.Context, v *verdict, service *nats.Conn) {
	type scores struct {
		Scores []struct {
			Row int64
			ID  string
		}
	}
	var due int
	err := eventually(ctx, 30*time.Second, func() error {
		numbers := make(map[string]int64)
		err := replay(ctx, service, subjects.Score("*"), func(message scores) error {
			for _, s := range message.Scores {
				if number, seen := numbers[s.ID]; seen && number != s.Row {
					return fmt.Errorf("the row %s was scored as number %d and as %d", s.ID, number, s.Row)
				}
				numbers[s.ID] = s.Row
			}
			return nil
		})
		due = 0
		for _, ledger := range l.ledgers {
			for _, id := range ledger.scored {
				if _, seen := numbers[id]; !seen && err == nil {
					err = fmt.Errorf("the row %s has no score", id)
				}
				due++
			}
		}
		return err
	})
	v.addOutcome(err, "live rows with a score under one number", fmt.Sprintf("all %d", due), "all")
	v.add(due > 0, "rows whose scores were checked", fmt.Sprint(due), "some")
}

func streamOn(ctx context.Context, js jetstream.JetStream, subject string) (jetstream.Stream, error) {
	name, err := js.StreamNameBySubject(ctx, subject)
	if err != nil {
		return nil, err
	}
	return js.Stream(ctx, name)
}

// replay decodes every stored message of the stream that holds a subject.
func replay[Body any](ctx context.Context, nc *nats.Conn, subject string, visit func(Body) error) error {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	js, err := jetstream.New(nc)
	if err != nil {
		return err
	}
	stream, err := streamOn(ctx, js, subject)
	if err != nil {
		return err
	}
	consumer, err := stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{InactiveThreshold: 5 * time.Second})
	if err != nil {
		return err
	}
	messages, err := consumer.Messages()
	if err != nil {
		return err
	}
	defer messages.Stop()
	for {
		m, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return err
		}
		var body Body
		if err := json.Unmarshal(m.Data(), &body); err != nil {
			return err
		}
		if err := visit(body); err != nil {
			return err
		}
		if place, err := m.Metadata(); err != nil || place.NumPending == 0 {
			return err
		}
	}
}
