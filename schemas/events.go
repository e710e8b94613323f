package schemas

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// The kinds of event. Each is the last token of its subject.
const (
	EventUpdated  = "updated"
	EventFailed   = "failed"
	EventRejected = "rejected"
	EventDrift    = "drift"
	EventAlert    = "alert"
)

// EventKinds lists them all.
var EventKinds = []string{EventUpdated, EventFailed, EventRejected, EventDrift, EventAlert}

// CheckEventKind checks that kind is one of [EventKinds].
func CheckEventKind(kind string) error {
	if kind == "" {
		return badRequest("a kind of event cannot be empty")
	}
	return CheckChoice("the kind", kind, EventKinds...)
}

// Event tells subscribers what happened to a model. It is always JSON.
type Event struct {
	Model string `json:"model"`
	Kind  string `json:"kind"`
	Epoch string `json:"epoch"`
	// Number counts the model's events from 1, with no gaps. A subscriber may
	// get an event twice after a fault; the event stream holds it once.
	Number uint64    `json:"number"`
	Time   time.Time `json:"time"`
	// Version is the version being served: for an updated event, the new one.
	Version uint64 `json:"version"`
	// Message says the same as the other fields, in words.
	Message string `json:"message"`

	// Key comes with a drift or an alert that concerns one entity.
	Key Key `json:"key,omitempty"`
	// Reason comes with updated (see [Version]), with failed, and with an alert
	// that resolves (see [Alert]).
	Reason string `json:"reason,omitempty"`
	// The fields from Rows to Seconds come with updated, and are those of the new
	// [Version]. KeyChanged says that its By is not that of the version before.
	Rows       int     `json:"rows,omitempty"`
	SetAside   int     `json:"set_aside,omitempty"`
	By         Names   `json:"by,omitempty"`
	KeyChanged bool    `json:"key_changed,omitempty"`
	Fitted     int64   `json:"fitted,omitempty"`
	Snapshot   string  `json:"snapshot,omitempty"`
	Restores   uint64  `json:"restores,omitempty"`
	Seconds    float64 `json:"seconds,omitempty"`

	Rejected *Rejected `json:"rejected,omitempty"`
	Drift    *Drift    `json:"drift,omitempty"`
	Alert    *Alert    `json:"alert,omitempty"`
}

// UpdatedEvent announces the first of a model's versions, which are in the order
// of [Info.Versions]. The message says how it came about.
func UpdatedEvent(versions []Version, message string) Event {
	v := versions[0]
	e := Event{
		Kind: EventUpdated, Message: fmt.Sprintf("version %d %s", v.Version, message), Reason: v.Reason,
		Rows: v.Rows, SetAside: v.SetAside, By: v.By, Fitted: v.Fitted, Snapshot: v.Snapshot, Restores: v.Restores, Seconds: v.Seconds,
	}
	if v.SetAside > 0 && v.Reason == ReasonRefit {
		e.Message += fmt.Sprintf("; rows of incidents that were set aside: %d", v.SetAside)
	}
	if e.KeyChanged = len(versions) > 1 && !slices.Equal(v.By, versions[1].By); e.KeyChanged {
		key := func(by Names) string { return cmp.Or(strings.Join(by, ","), None) }
		e.Message += fmt.Sprintf("; the key has changed from %s to %s", key(versions[1].By), key(v.By))
	}
	return e
}

// The size of an [EventPage], by default and at most.
const (
	DefaultEventPage = 100
	MaxEventPage     = 1000
)

// EventPage is a run of the events that are kept, oldest first.
type EventPage struct {
	Events []Event `json:"events"`
	// Before, unless empty, asks for the page before this one. After asks for the
	// events that follow it, and also resumes a stream of events.
	Before string `json:"before,omitempty"`
	After  string `json:"after"`
}

// The reasons of a failed event.
const (
	// FailedFit: a refit gave no model. The last one is still served.
	FailedFit = "fit"
	// FailedScoring: the served model panicked at a row. The rows are kept.
	FailedScoring = "scoring"
	// FailedGap: stored rows vanished from their stream.
	FailedGap = "gap"
	// FailedCheckpoint and FailedSnapshot: an object was lost or damaged.
	FailedCheckpoint = "checkpoint"
	FailedSnapshot   = "snapshot"
)

// Rejected sums up the faults in a model's rows since its last rejected event.
type Rejected struct {
	// Rows were not learned from. A message that cannot be read counts by its rows,
	// or as one if they cannot be counted.
	Rows int64 `json:"rows"`
	// Values were features that could not be read. Their rows were kept.
	Values int64 `json:"values,omitempty"`
	// Causes has an entry for each of the first few dozen different faults.
	Causes []Cause `json:"causes"`
}

// Cause is a fault of a field, with how many rows had it.
type Cause struct {
	// Field is empty for a message that could not be read.
	Field string `json:"field"`
	Cause string `json:"cause"`
	Count int64  `json:"count"`
	// Various says that Count also has faults that quote other values than Cause does.
	Various bool `json:"various,omitempty"`
	// Kept says that the value was taken as missing, and its row learned from.
	Kept bool `json:"kept,omitempty"`
	// Seq is the sequence number of the first message with the fault, as acknowledged
	// to its producer, and Row the row's place in it, from 0.
	Seq uint64 `json:"seq"`
	Row int    `json:"row"`
}
