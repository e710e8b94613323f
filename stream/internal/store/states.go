package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
)

// A model's [batch.State] goes from its follower to the replicas by way of the
// bucket of statuses. A small state is part of the status. A larger one is a log,
// under the keys MODEL.state.ID.PART: a whole copy, and then deltas. Each part is
// one byte, which is 1 if the record goes on in the next part, and the record's bytes.
//
// Only the status says which log counts, and how many of its parts. So the
// compare-and-set on the status also fences the log, and a reader never sees
// half of a record.

const (
	// maxInlineBytes holds a few entities. A status of that size still costs about
	// as much as its fsync.
	maxInlineBytes = 32 << 10
	// A log starts again from a whole copy once its deltas have maxLogGrowth times
	// the bytes of that copy, or once it has maxLogParts parts. That bounds the disk,
	// the server's index of subjects, and what a new replica must read.
	maxLogGrowth = 2
	maxLogParts  = 4096
	// minLogBytes spares a small log from starting again every few deltas.
	minLogBytes = 1 << 20
)

// StateRef says where a status's state is.
type StateRef struct {
	// ID is new with each whole copy.
	ID string `json:"id"`
	// Inline is the whole state. If it is empty, the state is the first Parts parts
	// of the log ID, which starts at the message First.
	Inline []byte `json:"inline,omitempty"`
	Parts  int    `json:"parts,omitempty"`
	First  uint64 `json:"first,omitempty"`
}

func stateKey(model, rest string) string { return model + ".state." + rest }

// StateWriter stores one follower's state, each time as little of it as it can.
type StateWriter struct {
	store *Store
	model string
	// ref holds state as it was at revision.
	ref      StateRef
	state    *batch.State
	revision uint64
	// room is how many more bytes of deltas the log may take.
	room int
}

// StateWriter returns a writer that starts with a whole copy.
func (s *Store) StateWriter(model string) *StateWriter { return &StateWriter{store: s, model: model} }

// Write stores what has changed in a state, which may be nil, and returns the
// reference for the next status.
func (w *StateWriter) Write(ctx context.Context, state *batch.State) (_ StateRef, err error) {
	switch {
	case state == nil:
		w.ref = StateRef{}
	case state == w.state && state.Revision() == w.revision:
	case state == w.state && w.ref.Parts > 0 && w.ref.Parts < maxLogParts && w.room > 0:
		err = w.writeDelta(ctx)
	default:
		w.state = state
		err = w.writeWhole(ctx)
	}
	if err != nil || state == nil { // a part may or may not be stored, so this log is given up
		w.state = nil
	}
	return w.ref, err
}

func (w *StateWriter) writeDelta(ctx context.Context) (err error) {
	var delta []byte
	if delta, w.revision, err = w.state.Delta(w.revision); err != nil {
		return err
	}
	w.room -= len(delta)
	return w.append(ctx, delta)
}

func (w *StateWriter) writeWhole(ctx context.Context) (err error) {
	var whole []byte
	if whole, w.revision, err = w.state.Delta(0); err != nil {
		return err
	}
	w.ref, w.room = StateRef{ID: NewID()}, max(maxLogGrowth*len(whole), minLogBytes)
	if len(whole) <= maxInlineBytes {
		w.ref.Inline = whole
		return nil
	}
	if err = w.append(ctx, whole); err != nil { // no status will name it, and room may be short
		err = errors.Join(err, w.store.purgeState(ctx, w.model, w.ref.ID+".*", 0))
	}
	return err
}

func (w *StateWriter) append(ctx context.Context, record []byte) error {
	size := w.store.PartBytes()
	for len(record) > 0 {
		n := min(len(record), size)
		part := append([]byte{0}, record[:n]...)
		if record = record[n:]; len(record) > 0 {
			part[0] = 1
		}
		seq, err := w.store.setKey(ctx, statuses, stateKey(w.model, w.ref.ID+"."+strconv.Itoa(w.ref.Parts)), part, 0)
		if err != nil {
			return fmt.Errorf("storing the state of %s: %w", w.model, err)
		}
		if w.ref.Parts++; w.ref.Parts == 1 {
			w.ref.First = seq
		}
	}
	return nil
}

// PartBytes is the size to which something large is cut for storing. It leaves
// room for the base64 in which a stream's leader gives a message.
func (r *Reader) PartBytes() int { return int(min(chunkBytes, r.nc.MaxPayload()/2)) }

// PurgeStates removes the logs that a stored status has replaced.
func (s *Store) PurgeStates(ctx context.Context, status *Status) error {
	before := status.Revision
	if status.State.Parts > 0 {
		before = status.State.First
	}
	return s.purgeState(ctx, status.Model, ">", before)
}

func (s *Store) purgeState(ctx context.Context, model, keys string, before uint64) error {
	return s.purgeBefore(ctx, s.keyLog(statuses), s.keySubject(statuses, stateKey(model, keys)), before)
}

// StateCopy is a reader's copy of a model's state. The zero value is a copy of none.
type StateCopy struct {
	State *batch.State
	id    string
	// parts counts those that were applied, and cursor is the last one's message.
	parts  int
	cursor uint64
}

// stateID changes whenever a copy must be made anew.
func (s *Status) stateID() string {
	if c := s.Correction; s.State.ID == "" && c != nil {
		return fmt.Sprint(c.Version, ".", c.ID)
	}
	return s.State.ID
}

// Has reports whether the copy is up to date with a status.
func (c StateCopy) Has(status *Status) bool {
	return c.id == status.stateID() && c.parts >= status.State.Parts
}

// ReadState brings a copy up to date with a status. It changes the copy's State
// in place if deltas will do, and otherwise returns a copy with another.
func (r *Reader) ReadState(ctx context.Context, status *Status, c StateCopy) (StateCopy, error) {
	ref := status.State
	if id := status.stateID(); id == "" {
		return StateCopy{}, nil
	} else if id != c.id {
		c = StateCopy{State: new(batch.State), id: id, cursor: max(ref.First, 1) - 1}
	}
	switch {
	case ref.ID == "": // the first release had no state but the correction
		c.State.SetCorrection(status.Correction)
		return c, nil
	case ref.Parts == 0:
		return c, c.State.Apply(ref.Inline)
	}
	if err := r.downloads.Take(ctx); err != nil {
		return c, err
	}
	defer r.downloads.Release()
	if err := r.readLog(ctx, status, &c); err != nil {
		return c, fmt.Errorf("reading the state of %s: %w", status.Model, err)
	}
	return c, nil
}

func (r *Reader) readLog(ctx context.Context, status *Status, c *StateCopy) error {
	log, subject := r.keyLog(statuses), r.keySubject(statuses, stateKey(status.Model, c.id+".*"))
	var record []byte
	for c.parts < status.State.Parts {
		parts, _, err := log.Read(ctx, c.cursor, subject)
		if err != nil || len(parts) == 0 { // the replica may merely be behind, or away
			var m Message
			if m, err = log.Next(ctx, c.cursor, subject); err != nil {
				return err
			}
			parts = []Message{m}
		}
		for _, m := range parts[:min(len(parts), status.State.Parts-c.parts)] {
			if schemas.LastToken(m.Subject) != strconv.Itoa(c.parts) || len(m.Data) == 0 {
				return fmt.Errorf("its part %d is %w", c.parts, ErrLost)
			}
			if record = append(record, m.Data[1:]...); m.Data[0] == 0 {
				if err := c.State.Apply(record); err != nil {
					return err
				}
				record = nil
			}
			c.parts, c.cursor = c.parts+1, m.Seq
		}
	}
	return nil
}
