package store

import (
	"fmt"
	"slices"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

var headFormat = schemas.Format{Name: "ogive head", Version: 1}

// KeptVersions is how many versions a rollback can choose from.
const KeptVersions = 10

// Head is the one record that says what is true of a model. It changes only by
// compare-and-set, and a Head that has been stored is never modified.
type Head struct {
	Model   string    `json:"model"`
	Epoch   string    `json:"epoch"`
	Created time.Time `json:"created"`
	// Deleted makes the head a tombstone.
	Deleted bool         `json:"deleted"`
	Spec    schemas.Spec `json:"spec"`

	// Version is the newest version, and Versions those kept, the served one first.
	Version  uint64            `json:"version"`
	Versions []schemas.Version `json:"versions"`
	// Held stops refits, after a rollback.
	Held bool `json:"held"`

	Lease Lease `json:"lease"`
	// Capacity is the disk that the stream of rows reserves, in bytes.
	Capacity int64 `json:"capacity"`
	// Checkpoints are the follower's last two, the newer first. Rows are kept from
	// the older, so that a damaged checkpoint loses nothing.
	Checkpoints []Checkpoint `json:"checkpoints"`

	// Job is the refit that is queued or running. The heads are the work queue.
	Job     *Job    `json:"job"`
	Request Request `json:"request"`
	// Failure is why the latest fit failed.
	Failure string `json:"failure"`

	// Outbox holds the events that the event stream has not yet acknowledged,
	// and Events counts all that there have been.
	Outbox   []Letter `json:"outbox"`
	Events   uint64   `json:"events"`
	Reported Reported `json:"reported"`

	// Writes identifies the last few changes, so that a writer whose
	// acknowledgement was lost can tell whether its own took effect.
	Writes []string `json:"writes"`
	// Revision is the sequence number under which the head is stored.
	Revision uint64 `json:"-"`
}

// Lease names the process that follows a model. Its term rises with each new
// holder, and fences all that a follower writes.
type Lease struct {
	Holder string `json:"holder"`
	Term   uint64 `json:"term"`
}

// Checkpoint is a follower's state after the message Cursor, stored at At.
type Checkpoint struct {
	Object string            `json:"object"`
	Cursor uint64            `json:"cursor"`
	At     time.Time         `json:"at"`
	Rows   schemas.RowCounts `json:"rows"`
}

// Job asks for a fit to a checkpoint.
type Job struct {
	Input  Checkpoint `json:"input"`
	Queued time.Time  `json:"queued"`
	// Request is the number of the last request that this job answers.
	Request uint64 `json:"request"`
	// Worker has claimed the job, as its Attempt-th claimant. Only it may commit.
	Worker  string `json:"worker"`
	Attempt int    `json:"attempt"`
}

// Request tracks the refits that were asked for. The latest, Number, must take
// in every message up to Through. Error is the outcome of number Settled.
type Request struct {
	Number  uint64         `json:"number"`
	Through uint64         `json:"through"`
	Settled uint64         `json:"settled"`
	Error   *schemas.Error `json:"error"`
}

// Open reports whether a request still awaits its outcome.
func (r Request) Open() bool { return r.Number > r.Settled }

// Letter is an event that waits to be sent, by the process Sender while it lives.
type Letter struct {
	Number uint64 `json:"number"`
	Kind   string `json:"kind"`
	Body   []byte `json:"body"`
	Sender string `json:"sender"`
}

// Reported marks the messages whose events are committed, so that replaying
// them raises none again. Rejections are summed up, and so have their own mark.
type Reported struct {
	Findings   uint64    `json:"findings"`
	Rejections uint64    `json:"rejections"`
	RejectedAt time.Time `json:"rejected_at"`
}

// Exists reports whether there is such a model. The head may be nil.
func (h *Head) Exists() bool { return h != nil && !h.Deleted }

// Served returns the version that answers queries, if there is one.
func (h *Head) Served() (schemas.Version, bool) {
	if len(h.Versions) == 0 {
		return schemas.Version{}, false
	}
	return h.Versions[0], true
}

// Kept returns the version with this number, if it is still kept.
func (h *Head) Kept(number uint64) (schemas.Version, bool) {
	i := slices.IndexFunc(h.Versions, func(v schemas.Version) bool { return v.Version == number })
	if i < 0 {
		return schemas.Version{}, false
	}
	return h.Versions[i], true
}

// Checkpoint returns the newest checkpoint, or a zero one.
func (h *Head) Checkpoint() Checkpoint {
	if len(h.Checkpoints) == 0 {
		return Checkpoint{}
	}
	return h.Checkpoints[0]
}

// Names reports whether the model still needs an object.
func (h *Head) Names(object string) bool {
	return h.Exists() && (h.Job != nil && h.Job.Input.Object == object ||
		slices.ContainsFunc(h.Checkpoints, func(c Checkpoint) bool { return c.Object == object }) ||
		slices.ContainsFunc(h.Versions, func(v schemas.Version) bool { return v.Snapshot == object }))
}

// Promote serves a model under the next version number, and announces it.
func (h *Head) Promote(v schemas.Version, message string) {
	h.Version++
	v.Version, v.Time = h.Version, time.Now().UTC()
	h.Versions = append([]schemas.Version{v}, h.Versions[:min(len(h.Versions), KeptVersions-1)]...)
	h.Announce(schemas.Event{
		Kind: schemas.EventUpdated, Message: fmt.Sprintf("version %d %s", v.Version, message), Reason: v.Reason,
		Rows: v.Rows, Fitted: v.Fitted, Snapshot: v.Snapshot, Restores: v.Restores, Seconds: v.Seconds,
	})
}

// Restore serves a kept model again, under the next version number.
func (h *Head) Restore(v schemas.Version, reason, why string) {
	v.Reason, v.Restores = reason, v.Version
	h.Promote(v, fmt.Sprintf("serves the model of version %d again: %s", v.Restores, why))
}

// Fail announces a failure.
func (h *Head) Fail(reason, message string) {
	h.Announce(schemas.Event{Kind: schemas.EventFailed, Reason: reason, Message: fmt.Sprintf("%.1000s", message)})
}

// Announce commits an event together with the change that it tells of.
func (h *Head) Announce(event schemas.Event) {
	h.Events++
	event.Model, event.Epoch, event.Number = h.Model, h.Epoch, h.Events
	event.Version, event.Time = h.Version, time.Now().UTC()
	body, err := schemas.JSON.Marshal(event)
	if err != nil { // a figure that JSON cannot carry; the message has it in words
		event.Drift, event.Alert = nil, nil
		body, _ = schemas.JSON.Marshal(event)
	}
	h.Outbox = append(h.Outbox, Letter{Number: event.Number, Kind: event.Kind, Body: body})
}

// Ask requests a refit that takes in every message up to through.
func (h *Head) Ask(through uint64) {
	h.Request.Number++
	h.Request.Through = max(h.Request.Through, through)
	if h.Job != nil && h.Job.Input.Cursor >= h.Request.Through {
		h.Job.Request = h.Request.Number
	}
}

// Settle ends the requests up to number, with the reason that they gave no model.
func (h *Head) Settle(number uint64, err error) {
	if number > h.Request.Settled {
		h.Request.Settled, h.Request.Error = number, nil
		if err != nil {
			h.Request.Error = schemas.AsError(err)
		}
	}
}

// HeldError explains why a held model is not refitted.
func (h *Head) HeldError() error {
	return schemas.Errorf(schemas.CodeBadRequest, "%s is held at version %d by a rollback, so it is not refitted; release it with `ogive rollback %[1]s --release`", h.Model, h.Version)
}

// clone returns a head that can be changed without changing h.
func (h *Head) clone() *Head {
	c := *h
	c.Versions, c.Checkpoints, c.Outbox = slices.Clone(h.Versions), slices.Clone(h.Checkpoints), slices.Clone(h.Outbox)
	if h.Job != nil {
		c.Job = new(*h.Job)
	}
	return &c
}
