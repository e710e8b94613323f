package schemas

import "time"

// The kinds of event. Each is the last token of its subject.
const (
	EventUpdated  = "updated"
	EventFailed   = "failed"
	EventRejected = "rejected"
	EventDrift    = "drift"
	EventAlert    = "alert"
)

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

	// Reason comes with updated (see [Version]) and with failed.
	Reason string `json:"reason,omitempty"`
	// Rows, Fitted, Snapshot, Restores and Seconds come with updated, and are
	// those of the new [Version].
	Rows     int     `json:"rows,omitempty"`
	Fitted   int64   `json:"fitted,omitempty"`
	Snapshot string  `json:"snapshot,omitempty"`
	Restores uint64  `json:"restores,omitempty"`
	Seconds  float64 `json:"seconds,omitempty"`

	Rejected *Rejected `json:"rejected,omitempty"`
	Drift    *Drift    `json:"drift,omitempty"`
	Alert    *Alert    `json:"alert,omitempty"`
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
	// Rows were not learned from. An unreadable message counts as one.
	Rows int64 `json:"rows"`
	// Values were features that could not be read. Their rows were kept.
	Values int64 `json:"values,omitempty"`
	// Causes has an entry for each of the first few fields at fault.
	Causes []Cause `json:"causes"`
}

// Cause is the first fault found in a field, with how many it had in all.
type Cause struct {
	// Field is empty for a message that could not be read.
	Field string `json:"field"`
	Cause string `json:"cause"`
	Count int64  `json:"count"`
	// Kept says that the value was taken as missing, and its row learned from.
	Kept bool `json:"kept,omitempty"`
	// Seq is the message's sequence number, as acknowledged to its producer, and
	// Row the row's place in it, from 0.
	Seq uint64 `json:"seq"`
	Row int    `json:"row"`
}
