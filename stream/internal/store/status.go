package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/batch/live"
	"github.com/ogive-project/ogive/schemas"
)

// A status has only gained fields since the first release, and a reader passes
// over those that it does not know. So its version stands, and processes of both
// releases can read each other's statuses during an upgrade.
var statusFormat = schemas.Format{Name: "ogive status", Version: 1}

// ErrFenced says that a later lease or claim has replaced the writer's.
var ErrFenced = errors.New("another process has taken over")

// Status is what a follower knows after the message Cursor. It changes too often
// to be part of the head, and can always be rebuilt from a checkpoint and the
// rows. A Status that has been stored is never modified.
//
// It is a stored type: its tags name the fields in the bucket, and never change.
type Status struct {
	Model  string `json:"model"`
	Epoch  string `json:"epoch"`
	Term   uint64 `json:"term"`
	Cursor uint64 `json:"cursor"`
	// Updates counts the changes of spec that the follower has taken in.
	Updates int `json:"updates"`
	// Version is the version that it scores rows under.
	Version uint64 `json:"version,omitempty"`

	Rows      schemas.RowCounts   `json:"rows"`
	Needed    int                 `json:"needed"`
	Scores    *schemas.Rolling    `json:"scores"`
	Keys      []schemas.KeyScores `json:"keys,omitempty"`
	Incidents schemas.Incidents   `json:"incidents,omitzero" msgpack:"incidents"`
	// Correction is the one that all entities share. State holds it too, with each
	// entity's history and own correction.
	Correction *live.Correction `json:"correction"`
	State      StateRef         `json:"state,omitzero" msgpack:"state"`
	// Switches lists where the latest versions came into use, so that a replay
	// scores each row under the same model and ends with the same correction.
	Switches []Switch `json:"switches"`

	// Revision is the sequence number under which the status is stored.
	Revision uint64 `json:"-"`
}

// Switch says that a version was served from the message after Cursor.
type Switch struct {
	Cursor  uint64 `json:"cursor"`
	Version uint64 `json:"version"`
}

// Of returns a copy that agrees with a head: it has the head's epoch, and counts
// no older than its checkpoint's. The status may be nil.
func (s *Status) Of(head *Head) *Status {
	of := Status{Model: head.Model, Epoch: head.Epoch, Needed: head.Spec.MinRows}
	if s != nil && s.Epoch == head.Epoch {
		of = *s
	} else if s != nil {
		of.Revision = s.Revision
	}
	if c := head.Checkpoint(); c.Cursor > of.Cursor {
		of.Cursor, of.Rows, of.Needed = c.Cursor, c.Rows, max(head.Spec.MinRows-c.Rows.Window, 0)
	}
	served, _ := head.Served()
	of.Rows.Fitted = served.Fitted
	return &of
}

// DecodeStatus reads a message of the bucket of statuses. With an error it
// returns a status of no epoch, which holds the name and revision.
func DecodeStatus(m Message) (*Status, error) {
	status := new(Status)
	err := statusFormat.Decode(m.Data, status)
	if err == nil && status.Correction != nil {
		err = status.Correction.Validate()
	}
	if err != nil {
		status = new(Status)
	}
	status.Model, status.Revision = schemas.LastToken(m.Subject), m.Seq
	return status, err
}

// TailStatuses follows the status of one model, or with "*" of all.
func (r *Reader) TailStatuses(model string) *Tail { return r.tailKeys(statuses, model) }

// Status asks the leader for a model's status. One that is absent or unreadable
// has no epoch, and its follower will replace it.
func (r *Reader) Status(ctx context.Context, model string) (*Status, error) {
	m, err := r.keyLog(statuses).Last(ctx, r.keySubject(statuses, model))
	if IsAbsent(err) {
		return &Status{Model: model}, nil
	} else if err != nil {
		return nil, err
	}
	status, _ := DecodeStatus(m)
	return status, nil
}

// ClaimStatus stamps a model's status with the term of the head's lease, after
// which no earlier follower can write it.
func (s *Store) ClaimStatus(ctx context.Context, head *Head) (*Status, error) {
	status, err := s.Status(ctx, head.Model)
	if err != nil {
		return nil, err
	}
	// Read in this order, the status cannot be a successor's if the lease stands.
	current, err := s.Head(ctx, head.Model)
	if err != nil {
		return nil, err
	}
	if s.Saw(current); !current.SameLease(head) {
		return nil, ErrFenced
	}
	status = status.Of(head)
	status.Term = head.Lease.Term
	return status, s.PutStatus(ctx, status)
}

// PutStatus stores status in place of its Revision, and sets that to the new one.
// After any error the status must be claimed again.
func (s *Store) PutStatus(ctx context.Context, status *Status) error {
	body, err := statusFormat.Seal(status)
	if err == nil {
		status.Revision, err = s.setKey(ctx, statuses, status.Model, body, status.Revision)
	}
	if errors.Is(err, jetstream.ErrKeyRevisionMismatch) {
		return fmt.Errorf("the status of %s was changed by another write: %w", status.Model, err)
	}
	return err
}
