package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/pace"
)

// updatePatience bounds the retries of one change. It outlasts an election.
const updatePatience = 10 * time.Second

// rememberedWrites is how many changes may follow one whose fate is unknown.
const rememberedWrites = 16

// DecodeHead reads a message of the bucket of heads. With an error it returns a
// tombstone, which holds the name and revision.
func DecodeHead(m Message) (*Head, error) {
	name := schemas.LastToken(m.Subject)
	tombstone := &Head{Model: name, Deleted: true, Revision: m.Seq}
	if m.Header.Get("KV-Operation") != "" { // deleted by hand
		return tombstone, nil
	}
	head := new(Head)
	err := headFormat.Decode(m.Data, head)
	if err == nil && !head.Deleted && (head.Model != name || len(head.Epoch) != idLength || head.Spec.Validate() != nil) {
		err = fmt.Errorf("its name, epoch or spec is %w", schemas.ErrDamaged)
	}
	if err != nil {
		return tombstone, fmt.Errorf("cannot read the head of %s: %w", name, err)
	}
	head.Revision = m.Seq
	return head, nil
}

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
	ctx, cancel := context.WithTimeout(ctx, updatePatience)
	defer cancel()
	write := NewID()
	var next *Head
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
func (s *Store) UpdateWith(ctx context.Context, of *Head, shelf Shelf, content func() ([]byte, error), change func(h *Head, object string) error) (*Head, error) {
	object, err := s.put(ctx, shelf, of, content)
	if err != nil {
		return nil, err
	}
	stored := time.Now()
	return s.Update(ctx, of.Model, func(h *Head) error {
		if time.Since(stored) > CommitWindow/2 {
			return fmt.Errorf("the process was paused, and %s may have been swept", object)
		}
		return change(h, object)
	})
}

// retire reports the objects that a change has made needless. No head names
// them ever again.
func (s *Store) retire(before, after *Head) {
	needed := after.Objects()
	for object, shelf := range before.Objects() {
		if needed[object] == "" {
			s.Retired(shelf, object)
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
	body, err := headFormat.Seal(head)
	if err != nil {
		return err
	}
	if head.Revision, err = s.setKey(ctx, heads, head.Model, body, head.Revision); err == nil {
		s.Saw(head)
	}
	return err
}

// BuryDamaged replaces a head that is damaged with a tombstone.
func (s *Store) BuryDamaged(ctx context.Context, model string) error {
	head, err := s.Head(ctx, model)
	if errors.Is(err, schemas.ErrDamaged) {
		return s.swap(ctx, head, NewID())
	}
	return err
}

// ForgetDeleted removes a model's status, and its tombstone if that is older
// than grace, by when every living process has seen it.
func (s *Store) ForgetDeleted(ctx context.Context, model string, grace time.Duration) error {
	m, err := s.keyLog(heads).Last(ctx, s.keySubject(heads, model))
	if err != nil {
		return err
	}
	if head, err := DecodeHead(m); err != nil || !head.Deleted || time.Since(m.Time) < grace {
		return err
	}
	if err := s.purge(ctx, s.keyLog(statuses), jetstream.WithPurgeSubject(s.keySubject(statuses, model))); err != nil {
		return err
	}
	// The sequence spares a head that was created in the meantime.
	return s.purge(ctx, s.keyLog(heads), jetstream.WithPurgeSubject(m.Subject), jetstream.WithPurgeSequence(m.Seq+1))
}

// Census is the state of the bucket of heads.
type Census struct {
	// Born is when the bucket was created, or zero if it is gone.
	Born time.Time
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
