package store

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

// HeadVersion is the newest format of a head. A process that does not know a head's
// version leaves its model, and all that the model has stored, alone.
//
// A head stays at version 1 for as long as a process that knows no other can follow
// its model: until the spec needs more, or this build takes the lease or stores an object.
const HeadVersion = 2

var headFormat = schemas.Format{Name: "ogive head", Version: HeadVersion}

// DecodeHead reads a message of the bucket of heads. With an error it returns a
// tombstone, which holds the name and revision.
func DecodeHead(m Message) (*Head, error) {
	name := schemas.LastToken(m.Subject)
	tombstone := &Head{Model: name, Deleted: true, Revision: m.Seq}
	if m.Header.Get("KV-Operation") != "" { // deleted by hand
		return tombstone, nil
	}
	head, err := openHead(m.Data)
	if err == nil && !head.Deleted && (head.Model != name || len(head.Epoch) != idLength || head.Spec.Validate() != nil) {
		err = fmt.Errorf("its name, epoch or spec is %w", schemas.ErrDamaged)
	}
	if err != nil {
		return tombstone, fmt.Errorf("cannot read the head of %s: %w", name, err)
	}
	head.Revision = m.Seq
	return head, nil
}

func openHead(data []byte) (*Head, error) {
	stored, err := headFormat.Open(data)
	if err != nil {
		return nil, err
	}
	if stored.Version == 1 {
		var old headV1
		err := stored.Decode(&old)
		return old.migrate(), err
	}
	head := &Head{Format: stored.Version}
	return head, stored.Decode(head)
}

// encodeHead sets the head's Format to the oldest that it can have, and seals it so.
// A reader of version 1 passes over the later fields, which are then all empty.
func encodeHead(h *Head) ([]byte, error) {
	if h.Format < HeadVersion && (h.Deleted || fitsVersion1(h.Spec)) {
		h.Format = 1
	} else {
		h.Format = HeadVersion
	}
	return schemas.Format{Name: headFormat.Name, Version: h.Format}.Seal(h)
}

// fitsVersion1 reports whether a reader of version 1 takes a spec as it is meant.
// It knows two targets at most, one time field, and no nested values.
func fitsVersion1(spec schemas.Spec) bool {
	var old specV1
	encoded, _ := schemas.MarshalMsgpack(spec) // every Spec encodes
	if schemas.UnmarshalMsgpack(encoded, &old) != nil || !old.migrate().Equal(spec) {
		return false
	}
	names := slices.Concat(spec.Target, spec.Features, []string{spec.Time, spec.Weight})
	return len(spec.Target) <= 2 && len(spec.TimeFields()) <= 1 && !slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, ".") })
}

// headV1 is version 1 of the stored head. It never changes.
type headV1 struct {
	Model   string    `json:"model"`
	Epoch   string    `json:"epoch"`
	Created time.Time `json:"created"`
	Deleted bool      `json:"deleted"`
	Spec    specV1    `json:"spec"`
	Updates int       `json:"updates"`
	Earlier []struct {
		Spec    specV1 `json:"spec"`
		Updates int    `json:"updates"`
		Through uint64 `json:"through"`
	} `json:"earlier"`
	Version     uint64            `json:"version"`
	Versions    []schemas.Version `json:"versions"`
	Held        bool              `json:"held"`
	Lease       Lease             `json:"lease"`
	Checkpoints []Checkpoint      `json:"checkpoints"`
	Job         *Job              `json:"job"`
	Request     Request           `json:"request"`
	Failure     string            `json:"failure"`
	Outbox      []PendingEvent    `json:"outbox"`
	Events      uint64            `json:"events"`
	Reported    Reported          `json:"reported"`
	Writes      []string          `json:"writes"`
}

func (old *headV1) migrate() *Head {
	h := &Head{
		Format: 1, Model: old.Model, Epoch: old.Epoch, Created: old.Created, Deleted: old.Deleted,
		Spec: old.Spec.migrate(), Updates: old.Updates, Version: old.Version, Versions: old.Versions, Held: old.Held,
		Lease: old.Lease, Checkpoints: old.Checkpoints, Job: old.Job, Request: old.Request, Failure: old.Failure,
		Outbox: old.Outbox, Events: old.Events, Reported: old.Reported, Writes: old.Writes,
	}
	for _, e := range old.Earlier {
		h.Earlier = append(h.Earlier, EarlierSpec{e.Spec.migrate(), e.Updates, e.Through})
	}
	return h
}

// specV1 has the fields that a spec can have in version 1.
type specV1 struct {
	Target      schemas.Names     `json:"target"`
	Features    schemas.Names     `json:"features"`
	Ignore      schemas.Names     `json:"ignore"`
	Categorical schemas.Names     `json:"categorical"`
	Time        string            `json:"time"`
	TimeZone    string            `json:"time_zone"`
	Weight      string            `json:"weight"`
	Window      int               `json:"window"`
	WindowAge   schemas.Duration  `json:"window_age"`
	MinRows     int               `json:"min_rows"`
	RefitRows   int               `json:"refit_rows"`
	RefitEvery  schemas.Duration  `json:"refit_every"`
	Delay       int               `json:"delay"`
	Folds       int               `json:"folds"`
	MaxTerms    int               `json:"max_terms"`
	Seed        uint64            `json:"seed"`
	Basis       string            `json:"basis"`
	Learner     string            `json:"learner"`
	Start       string            `json:"start"`
	Support     *schemas.Interval `json:"support"`
	Margins     string            `json:"margins"`
	Family      string            `json:"family"`
	Calibration string            `json:"calibration"`
	AlertTail   string            `json:"alert_tail"`
	AlertRate   float64           `json:"alert_rate"`
}

func (old specV1) migrate() schemas.Spec {
	return schemas.Spec{
		Target: old.Target, Features: old.Features, Ignore: old.Ignore, Categorical: old.Categorical,
		Time: old.Time, TimeZone: old.TimeZone, Weight: old.Weight,
		Window: old.Window, WindowAge: old.WindowAge, MinRows: old.MinRows, RefitRows: old.RefitRows, RefitEvery: old.RefitEvery, Delay: old.Delay,
		Folds: old.Folds, MaxTerms: old.MaxTerms, Seed: old.Seed, Basis: old.Basis, Learner: old.Learner, Start: old.Start, Support: old.Support,
		Margins: old.Margins, Family: old.Family, Calibration: old.Calibration, AlertTail: old.AlertTail, AlertRate: old.AlertRate,
	}
}
