package store

import (
	"fmt"
	"slices"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

// KeptVersions is how many versions a rollback can choose from.
const KeptVersions = 10

// Head is the one record that says what is true of a model. It changes only by
// compare-and-set, and a Head that has been stored is never modified.
//
// Its tags are the stored format, of version [HeadVersion]. A field that an older
// process would lose or misread needs a new version.
type Head struct {
	Model   string    `json:"model"`
	Epoch   string    `json:"epoch"`
	Created time.Time `json:"created"`
	// Deleted makes the head a tombstone.
	Deleted bool         `json:"deleted"`
	Spec    schemas.Spec `json:"spec"`
	// Updates counts the changes of spec. Earlier holds the specs, oldest first,
	// under which some messages after the newest checkpoint were sent.
	Updates int           `json:"updates"`
	Earlier []EarlierSpec `json:"earlier"`
	// Source is where the rows of the spec's subject come from.
	Source Source `json:"source,omitempty"`

	// Version is the newest version, and Versions those kept, the served one first.
	Version  uint64            `json:"version"`
	Versions []schemas.Version `json:"versions"`
	// Held stops refits, after a rollback.
	Held bool `json:"held"`

	Lease Lease `json:"lease"`
	// Checkpoints are the follower's last two, the newer first. Rows are kept from
	// the older, so that a damaged checkpoint loses nothing.
	Checkpoints []Checkpoint `json:"checkpoints"`

	// Job is the refit that is queued or running. The heads are the work queue.
	Job     *Job    `json:"job"`
	Request Request `json:"request"`
	// Failure is why the latest fit failed.
	Failure string `json:"failure"`
	// Overruns are the latest fits that did not end by themselves.
	Overruns Overruns `json:"overruns,omitempty"`

	// Outbox holds the events that the event stream has not yet acknowledged,
	// and Events counts all that there have been.
	Outbox   []PendingEvent `json:"outbox"`
	Events   uint64         `json:"events"`
	Reported Reported       `json:"reported"`

	// Writes identifies the last few changes, so that a writer whose
	// acknowledgement was lost can tell whether its own took effect.
	Writes []string `json:"writes"`
	// Revision is the sequence number under which the head is stored.
	Revision uint64 `json:"-"`
	// Format is the version in which it is stored. It never falls within an epoch.
	Format uint32 `json:"-"`
}

// EarlierSpec is the spec, after so many Updates, of the messages up to Through.
// It lets a replay accept and reject the same rows as the first reading did.
type EarlierSpec struct {
	Spec    schemas.Spec `json:"spec"`
	Updates int          `json:"updates"`
	Through uint64       `json:"through"`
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
	// Counted is where the cursor stood when the stream last went back. A message
	// that is neither further on nor younger than that has been counted.
	Counted Position `json:"counted"`
}

// Position is the message Cursor, which was stored at At.
type Position struct {
	Cursor uint64    `json:"cursor"`
	At     time.Time `json:"at"`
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
	// Bytes estimates the memory that the fit needs at its peak.
	Bytes int64 `json:"bytes,omitempty"`
}

// Overruns counts the fits in which a process died or ran short of memory. The
// last of them was noticed at At.
type Overruns struct {
	Count int       `json:"count"`
	At    time.Time `json:"at"`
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

// PendingEvent is an event that waits to be sent, by the process Sender while it lives.
type PendingEvent struct {
	Number uint64 `json:"number"`
	Kind   string `json:"kind"`
	Body   []byte `json:"body"`
	Sender string `json:"sender"`
}

// Reported marks how far the rows' events are committed, so that a replay raises
// none again.
type Reported struct {
	Findings Mark `json:"findings"`
	// Rejections is the last message whose faults are in an event or in Unsent.
	// Unsent waits until a second has passed since RejectedAt.
	Rejections uint64           `json:"rejections"`
	Unsent     schemas.Rejected `json:"unsent"`
	RejectedAt time.Time        `json:"rejected_at"`
}

// Clone returns a copy that shares no memory with r.
func (r Reported) Clone() Reported {
	r.Unsent.Causes = slices.Clone(r.Unsent.Causes)
	return r
}

// Mark is the Index-th event, from 1, that the message Seq raised.
type Mark struct {
	Seq   uint64 `json:"seq"`
	Index int    `json:"index"`
}

// After reports whether m comes later than other.
func (m Mark) After(other Mark) bool {
	return m.Seq > other.Seq || m.Seq == other.Seq && m.Index > other.Index
}

// Exists reports whether there is such a model. The head may be nil.
func (h *Head) Exists() bool { return h != nil && !h.Deleted }

// Continues reports whether h is of a living model in the same epoch as earlier.
func (h *Head) Continues(earlier *Head) bool { return h.Exists() && h.Epoch == earlier.Epoch }

// SameLease reports whether the lease in earlier still stands.
func (h *Head) SameLease(earlier *Head) bool { return h.Continues(earlier) && h.Lease == earlier.Lease }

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

// SpecOf returns the spec that applies to a message, and how many updates led to it.
func (h *Head) SpecOf(seq uint64) (*schemas.Spec, int) {
	for i := range h.Earlier {
		if e := &h.Earlier[i]; seq <= e.Through {
			return &e.Spec, e.Updates
		}
	}
	return &h.Spec, h.Updates
}

// Amend changes the spec for the messages after through. A fit of the old spec
// is abandoned.
func (h *Head) Amend(spec schemas.Spec, through uint64) {
	if _, updates := h.SpecOf(through); updates == h.Updates && through > h.Checkpoint().Cursor {
		h.Earlier = append(h.Earlier, EarlierSpec{h.Spec, h.Updates, through})
	}
	h.Spec, h.Job, h.Overruns = spec, nil, Overruns{}
	h.Updates++
}

// Save makes c the newest checkpoint.
func (h *Head) Save(c Checkpoint) {
	h.Checkpoints = append([]Checkpoint{c}, h.Checkpoints[:min(len(h.Checkpoints), 1)]...)
	h.Earlier = slices.DeleteFunc(h.Earlier, func(e EarlierSpec) bool { return e.Through <= c.Cursor })
}

// DropCheckpoint forgets a checkpoint that is damaged.
func (h *Head) DropCheckpoint(object string) {
	h.Checkpoints = slices.DeleteFunc(h.Checkpoints, func(c Checkpoint) bool { return c.Object == object })
}

// Queue asks for a fit to a checkpoint. It answers the open request if it has its rows.
func (h *Head) Queue(input Checkpoint) {
	h.Job = &Job{Input: input, Queued: time.Now().UTC()}
	if input.Cursor >= h.Request.Through {
		h.Job.Request = h.Request.Number
	}
}

// Objects returns the objects that the model needs, each with its bucket.
func (h *Head) Objects() map[string]Bucket {
	objects := make(map[string]Bucket)
	if h.Job != nil {
		objects[h.Job.Input.Object] = Checkpoints
	}
	for _, c := range h.Checkpoints {
		objects[c.Object] = Checkpoints
	}
	for _, v := range h.Versions {
		objects[v.Snapshot] = Snapshots
	}
	return objects
}

// Promote serves a model under the next version number, and announces it.
func (h *Head) Promote(v schemas.Version, message string) {
	h.Version++
	v.Version, v.Time = h.Version, time.Now().UTC()
	h.Versions = append([]schemas.Version{v}, h.Versions[:min(len(h.Versions), KeptVersions-1)]...)
	h.Announce(schemas.UpdatedEvent(h.Versions, message))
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
	h.Outbox = append(h.Outbox, PendingEvent{Number: event.Number, Kind: event.Kind, Body: body})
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

// MarkDeleted turns the head into a tombstone.
func (h *Head) MarkDeleted() {
	*h = Head{Model: h.Model, Epoch: h.Epoch, Deleted: true, Writes: h.Writes, Revision: h.Revision}
}

// Unknown is the error for a model that does not exist.
func Unknown(model string) error {
	return schemas.Errorf(schemas.CodeUnknownModel, "there is no model %.80q; declare it with `ogive create`, or see `ogive list`", model)
}

// TooFewRows is the error for a model that cannot be fitted yet.
func TooFewRows(model string, needed int) error {
	return schemas.Errorf(schemas.CodeNotReady, "%s needs %d more rows before it can be fitted; send them, or lower min_rows with `ogive update`", model, needed)
}

// clone returns a head that can be changed without changing h.
func (h *Head) clone() *Head {
	c := *h
	c.Versions, c.Checkpoints, c.Outbox = slices.Clone(h.Versions), slices.Clone(h.Checkpoints), slices.Clone(h.Outbox)
	c.Earlier = slices.Clone(h.Earlier)
	if h.Job != nil {
		c.Job = new(*h.Job)
	}
	return &c
}
