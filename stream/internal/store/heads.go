package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/pace"
)

// updateTimeout bounds the retries of one change. It outlasts an election.
const updateTimeout = 10 * time.Second

// rememberedWrites is how many changes may follow one whose fate is unknown.
const rememberedWrites = 16

// Head asks the leader for a model's head. A model that never existed has a
// tombstone of revision 0. Errors are those of [DecodeHead], or come with nil.
func (r *Reader) Head(ctx context.Context, model string) (*Head, error) {
	m, err := r.keyLog(heads).Last(ctx, r.keySubject(heads, model))
	if IsAbsent(err) {
		return &Head{Model: model, Deleted: true}, nil
	} else if err != nil {
		return nil, err
	}
	return DecodeHead(m)
}

// TailHeads follows the head of one model, or with "*" of all.
func (r *Reader) TailHeads(model string) *Tail { return r.tailKeys(heads, model) }

// Update changes a model's head by compare-and-set, and returns the head as this
// change left it, never a later one. change gets a copy of the current head, and
// is called again after a conflict. An error from it ends the update, with nothing changed.
func (s *Store) Update(ctx context.Context, model string, change func(*Head) error) (*Head, error) {
	return s.update(ctx, model, NewID(), nil, change)
}

// UpdateFrom is [Store.Update] for a caller that most likely has the current head. It
// reads the head only if that turns out to be stale, or if change refuses it.
func (s *Store) UpdateFrom(ctx context.Context, known *Head, change func(*Head) error) (*Head, error) {
	write, next := NewID(), known.clone()
	if change(next) == nil && s.swap(ctx, next, write) == nil {
		s.retire(known, next)
		return next, nil
	}
	return s.update(ctx, known.Model, write, next, change)
}

// update makes the change with the id write. next is the head that was last tried
// under that id, or nil.
func (s *Store) update(ctx context.Context, model, write string, next *Head, change func(*Head) error) (*Head, error) {
	ctx, cancel := context.WithTimeout(ctx, updateTimeout)
	defer cancel()
	for backoff := new(pace.Backoff); ; {
		current, err := s.Head(ctx, model)
		if current != nil {
			if err != nil {
				return nil, err
			}
			s.Saw(current)
			if slices.Contains(current.Writes, write) { // only its acknowledgement was lost
				return next, nil
			}
			next = current.clone()
			if err := change(next); err != nil {
				return nil, err
			}
			if err = s.swap(ctx, next, write); err == nil {
				s.retire(current, next)
				return next, nil
			} else if IsFull(err) {
				return nil, fmt.Errorf("changing the head of %s: %w", model, err)
			}
		}
		if backoff.Wait(ctx) != nil {
			return nil, fmt.Errorf("changing the head of %s: %w", model, err)
		}
	}
}

// UpdateWith stores an object, and then lets change name it in the head. An object
// that ends up unnamed is left to the sweep, since a change that seems to have
// failed may yet take effect.
func (s *Store) UpdateWith(ctx context.Context, of *Head, bucket Bucket, content func() ([]byte, error), change func(h *Head, object string) error) (*Head, error) {
	object, err := s.put(ctx, bucket, of, content)
	if err != nil {
		return nil, err
	}
	stored := time.Now()
	return s.Update(ctx, of.Model, func(h *Head) error {
		if time.Since(stored) > CommitWindow/2 {
			return fmt.Errorf("the process was paused, and %s may have been swept", object)
		}
		h.Format = HeadVersion // an older process could not read the object
		return change(h, object)
	})
}

// retire reports the objects that a change has made needless. No head names
// them ever again.
func (s *Store) retire(before, after *Head) {
	needed := after.Objects()
	for object, bucket := range before.Objects() {
		if needed[object] == "" {
			s.Retired(bucket, object)
		}
	}
}

// swap stores head in place of the revision that it was copied from.
func (s *Store) swap(ctx context.Context, head *Head, write string) error {
	head.Writes = append([]string{write}, head.Writes[:min(len(head.Writes), rememberedWrites-1)]...)
	for i := range head.Outbox {
		if head.Outbox[i].Sender == "" {
			head.Outbox[i].Sender = s.process
		}
	}
	if head.Lease.Holder == s.process { // and so no older process takes the model back
		head.Format = HeadVersion
	}
	body, err := encodeHead(head)
	if err != nil {
		return err
	}
	if head.Revision, err = s.setKey(ctx, heads, head.Model, body, head.Revision); err == nil {
		s.Saw(head)
	}
	return err
}

// DeleteDamaged replaces a head that is damaged with a tombstone, or with no room
// for one removes it.
func (s *Store) DeleteDamaged(ctx context.Context, model string) error {
	head, err := s.Head(ctx, model)
	if !errors.Is(err, schemas.ErrDamaged) {
		return err
	}
	damaged := *head
	if err = s.swap(ctx, head, NewID()); IsFull(err) {
		return s.purgeHead(ctx, &damaged)
	}
	return err
}

// Erase removes a model's head and leaves no tombstone, for when there is no room to
// write one. Other processes find out at their next census.
func (s *Store) Erase(ctx context.Context, model, epoch string) error {
	for erased := new(Head); ; {
		head, err := s.Head(ctx, model)
		if err != nil {
			return err
		}
		if head.Epoch != epoch { // or else a write came before the purge
			s.retire(erased, head)
			return s.purgeStatus(ctx, model)
		}
		if err := s.purgeHead(ctx, head); err != nil {
			return err
		}
		erased = head
	}
}

func (s *Store) purgeStatus(ctx context.Context, model string) error {
	return s.purge(ctx, s.keyLog(statuses), jetstream.WithPurgeSubject(s.keySubject(statuses, model)))
}

// purgeHead spares a later revision, such as that of a model created in the meantime.
func (s *Store) purgeHead(ctx context.Context, head *Head) error {
	return s.purge(ctx, s.keyLog(heads), jetstream.WithPurgeSubject(s.keySubject(heads, head.Model)), jetstream.WithPurgeSequence(head.Revision+1))
}

// ForgetDeleted removes what is left of a model, once its tombstone is older
// than grace, by when every living process has seen it.
func (s *Store) ForgetDeleted(ctx context.Context, model string, grace time.Duration) error {
	m, err := s.keyLog(heads).Last(ctx, s.keySubject(heads, model))
	if err != nil {
		return err
	}
	head, err := DecodeHead(m)
	if err != nil || !head.Deleted || time.Since(m.Time) < grace {
		return err
	}
	// A follower that was dying may have written after the deletion.
	if err := cmp.Or(s.PurgeModel(ctx, model), s.purgeStatus(ctx, model)); err != nil {
		return err
	}
	return s.purgeHead(ctx, head)
}

// Census is the state of the bucket of heads.
type Census struct {
	// Created is when the bucket was made, or zero if it is gone. A single server
	// of NATS 2.11 gives another time after each restart.
	Created time.Time
	// Revision is that of its latest change.
	Revision uint64
	// Names holds the models that have a head or a tombstone.
	Names map[string]bool
}

// Census asks the leader.
func (s *Store) Census(ctx context.Context) (Census, error) {
	info, err := s.streamInfo(ctx, s.keyLog(heads), jetstream.WithSubjectFilter(">"))
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return Census{}, nil
	} else if err != nil {
		return Census{}, err
	}
	c := Census{info.Created, info.State.LastSeq, make(map[string]bool, len(info.State.Subjects))}
	for subject := range info.State.Subjects {
		c.Names[schemas.LastToken(subject)] = true
	}
	return c, nil
}
