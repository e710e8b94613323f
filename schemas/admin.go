package schemas

import "time"

// The verbs of the admin subjects. Each takes an [AdminRequest]; the comments
// give the fields that it reads, and its reply.
const (
	VerbCreate    = "create"    // model, spec: Info
	VerbUpdate    = "update"    // model, spec, force: Info
	VerbList      = "list"      // after: Listing
	VerbInfo      = "info"      // model: Info
	VerbDescribe  = "describe"  // model: Description
	VerbHistory   = "history"   // model: History
	VerbKeys      = "keys"      // model, page: KeysPage
	VerbPast      = "past"      // model, key, limit: Past
	VerbIncidents = "incidents" // model: Incidents
	VerbSources   = "sources"   // model: Sources
	VerbDelete    = "delete"    // model: Deleted
	VerbRefit     = "refit"     // model: Info
	VerbRollback  = "rollback"  // model, version: Info
	VerbRelease   = "release"   // model: Info
	VerbExport    = "export"    // model, version, offset: SnapshotPart
)

// The roles that a process of the service can have.
const (
	// RoleIngest follows models: it reads, scores and counts their rows.
	RoleIngest = "ingest"
	RoleRefit  = "refit"
	RoleQuery  = "query"
)

// The headers that mark an observation message as part of an import. Its rows
// are history, and those below the source's next offset are skipped.
const (
	// HeaderSource identifies the file, in at most [MaxSourceBytes].
	HeaderSource = "Ogive-Source"
	// HeaderOffset is the index in that file of the message's first row.
	HeaderOffset = "Ogive-Offset"
)

// MaxSourceBytes bounds the id of an import's source, and of a message.
const MaxSourceBytes = 256

// MaxSpecBytes bounds an encoded spec, and MaxAdminBytes a request to an admin subject.
const (
	MaxSpecBytes  = 64 << 10
	MaxAdminBytes = 2 * MaxSpecBytes
)

// MaxModels bounds the models under one prefix.
const MaxModels = 10_000

// AdminRequest is the body of a request to an admin subject.
type AdminRequest struct {
	Model string `json:"model,omitempty"`
	Spec  *Spec  `json:"spec,omitempty"`
	// Force lets an update name a target, time or weight that no row of the window has.
	Force bool `json:"force,omitempty"`
	// Version, if zero, means the previous model for a rollback and the served
	// one for an export.
	Version uint64 `json:"version,omitempty"`
	// Offset is the first byte wanted of a snapshot.
	Offset int `json:"offset,omitempty"`
	// After continues a list from [Listing.Next].
	After string `json:"after,omitempty"`
	// Page picks a page of the model's entities.
	Page KeysQuery `json:"page,omitzero" msgpack:"page"`
	// Key names an entity, and Limit how many of its latest rows are wanted.
	Key   Key `json:"key,omitempty"`
	Limit int `json:"limit,omitempty"`
}

// Ack says that an observation message is stored. Its rows are checked later.
type Ack struct {
	Model string `json:"model"`
	Seq   uint64 `json:"seq"`
	// Duplicate says that a message with the same id was already stored.
	Duplicate bool `json:"duplicate,omitempty"`
}

// Summary is a model's line in a list.
type Summary struct {
	Model  string `json:"model"`
	Target Names  `json:"target"`
	// Version is the newest version, and 0 before the first fit.
	Version uint64    `json:"version"`
	Rows    RowCounts `json:"rows"`
	// Updated is when the served version began.
	Updated time.Time `json:"updated,omitzero"`
	// Held says that a rollback keeps refits from being made.
	Held bool `json:"held,omitempty"`
	// Incidents counts the open incidents.
	Incidents int `json:"incidents,omitempty"`
}

// Listing is a page of models, in order of name.
type Listing struct {
	Models []Summary `json:"models"`
	// Next, unless empty, is the After that gives the next page.
	Next string `json:"next,omitempty"`
}

// Info is the state of a model.
type Info struct {
	Model string `json:"model"`
	// Epoch changes when a model is deleted and created again.
	Epoch   string    `json:"epoch"`
	Created time.Time `json:"created"`
	Spec    Spec      `json:"spec"`
	// Version is the newest version, and 0 before the first fit.
	Version uint64    `json:"version"`
	Rows    RowCounts `json:"rows"`
	// Pending counts the stored messages that are not yet in Rows, and those that
	// are yet to be looked at in the stream of the spec's subject.
	Pending uint64 `json:"pending"`
	// Cursor is the sequence number of the last message that is in Rows.
	Cursor uint64 `json:"cursor"`
	// Needed is how many more rows a fit needs.
	Needed int `json:"needed,omitempty"`
	// Held says that a rollback keeps refits from being made.
	Held   bool   `json:"held"`
	Refits Refits `json:"refits"`
	// Follower is the id of the process that reads the rows, as `nats service`
	// shows it. It is empty while none does.
	Follower string `json:"follower"`
	// Lacks names a role, "ingest" or "refit", that the model is waiting for and
	// no living process has.
	Lacks string `json:"lacks,omitempty"`
	// Correction identifies the live correction, as in a [Reply].
	Correction uint64   `json:"correction"`
	Scores     *Rolling `json:"scores,omitempty"`
	// Keys holds the entities that the model covers worst.
	Keys []KeyScores `json:"keys,omitempty"`
	// Incidents comes while any is open.
	Incidents *Incidents `json:"incidents,omitempty"`
	// Dropped comes in the reply to an update. It counts the rows that the new
	// spec's window has no room for.
	Dropped int `json:"dropped,omitempty"`
	// Versions are those that are kept, the served one first.
	Versions []Version `json:"versions"`
}

// Refits is the state of a model's refits.
type Refits struct {
	// Running says that one is queued or under way.
	Running bool `json:"running"`
	// Requested counts those asked for by refit and update. Settled is the last
	// of them to have ended, and Error is why that one gave no model.
	Requested uint64 `json:"requested"`
	Settled   uint64 `json:"settled"`
	Error     *Error `json:"error,omitempty"`
	// Failure is why the latest fit failed, whatever began it.
	Failure string `json:"failure,omitempty"`
}

// The reasons for a version.
const (
	ReasonRefit = "refit"
	// ReasonRevert: a refit did clearly worse than its predecessor.
	ReasonRevert = "revert"
	// ReasonRollback: an operator asked.
	ReasonRollback = "rollback"
	// ReasonRecovery: the served snapshot was lost or damaged.
	ReasonRecovery = "recovery"
)

// Version is a model that is or was served.
type Version struct {
	Version uint64    `json:"version"`
	Time    time.Time `json:"time"`
	Reason  string    `json:"reason"`
	// Restores is the earlier version whose model this one serves again.
	Restores uint64 `json:"restores,omitempty"`
	// Snapshot names the model's object, of Bytes bytes.
	Snapshot string `json:"snapshot"`
	Bytes    int    `json:"bytes"`
	// Rows is how many rows it was fitted to, and Fitted how many had been
	// accepted by then.
	Rows    int     `json:"rows"`
	Fitted  int64   `json:"fitted"`
	Recency Recency `json:"recency,omitzero"`
	// SetAside counts the rows of incidents that the fit left out.
	SetAside int `json:"set_aside,omitempty"`
	// By names the fields of its entities' key, whether given or inferred.
	By Names `json:"by,omitempty"`
	// Seconds is how long the fit took.
	Seconds float64 `json:"seconds"`
}

// Sources gives, for each imported source, the offset of its next new row.
type Sources struct {
	Next map[string]int64 `json:"next"`
}

// The rows of a [Past], by default and at most.
const (
	DefaultPastRows = 200
	MaxPastRows     = 2000
)

// Past holds the latest rows of an entity's history, oldest first.
type Past struct {
	Key     Key          `json:"key,omitempty"`
	Times   []time.Time  `json:"times"`
	Targets []PastTarget `json:"targets"`
}

// PastTarget has a target's value at each time of a [Past], which may be missing.
type PastTarget struct {
	Target string  `json:"target"`
	Values []Value `json:"values"`
}

// Deleted confirms that a model and its rows are gone.
type Deleted struct {
	Model string `json:"model"`
	Epoch string `json:"epoch"`
}

// SnapshotPart is a run of the bytes of a model file. The whole has Bytes bytes.
type SnapshotPart struct {
	Epoch   string `json:"epoch"`
	Version uint64 `json:"version"`
	Bytes   int    `json:"bytes"`
	// Checksum is the CRC-32 of the whole. If it differs between two parts, the
	// export must start again.
	Checksum uint32 `json:"checksum"`
	Data     []byte `json:"data"`
}
