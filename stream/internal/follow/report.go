package follow

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/online"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/store"
)

const (
	// rejectionInterval is a little over a second, so that two events that are
	// sent with different delays still arrive a second apart.
	rejectionInterval = 1100 * time.Millisecond
	maxCauses         = 10
)

// finding is an event, with its place in the stream of rows.
type finding struct {
	mark  store.Mark
	event schemas.Event
}

// note keeps what a message's outcome has to report, unless that was reported
// before a replay.
func (f *follower) note(seq uint64, out online.Outcome, unreadable error) {
	mark := store.Mark{Seq: seq}
	for _, drift := range out.Drifts {
		mark.Index++
		f.find(mark, schemas.Event{Kind: schemas.EventDrift, Message: drift.Message, Drift: &drift})
	}
	for _, alert := range out.Alerts {
		mark.Index++
		f.find(mark, schemas.Event{Kind: schemas.EventAlert, Message: alert.Message, Alert: &alert})
	}
	if serving, _ := f.loop.Versions(); out.Panic != nil && f.panicked != serving {
		f.panicked = serving
		f.Log.Error("scoring panicked", "model", f.model, "error", out.Panic)
		mark.Index++
		message := fmt.Sprintf("scoring panicked under version %d; the rows are kept, and the log has the cause", serving)
		f.find(mark, schemas.Event{Kind: schemas.EventFailed, Reason: schemas.FailedScoring, Message: message})
	}
	if out.Revert != nil {
		f.revert = out.Revert
	}
	if seq <= f.reported.Rejections {
		return
	}
	f.reported.Rejections = seq
	sum := &f.reported.Unsent
	sum.Rows += int64(out.Rejected)
	sum.Values += int64(len(out.Unreadable))
	if unreadable != nil {
		addCause(sum, seq, batch.Rejection{Cause: unreadable.Error()}, false)
	}
	for _, r := range out.Rejections {
		addCause(sum, seq, r, false)
	}
	for _, r := range out.Unreadable {
		addCause(sum, seq, r, true)
	}
}

func (f *follower) find(mark store.Mark, event schemas.Event) {
	if mark.After(f.reported.Findings) {
		f.findings = append(f.findings, finding{mark, event})
	}
}

func addCause(sum *schemas.Rejected, seq uint64, r batch.Rejection, kept bool) {
	if i := slices.IndexFunc(sum.Causes, func(c schemas.Cause) bool { return c.Field == r.Field && c.Kept == kept }); i >= 0 {
		sum.Causes[i].Count++
	} else if len(sum.Causes) < maxCauses || !kept { // few fields can cost a row its place
		sum.Causes = append(sum.Causes, schemas.Cause{Field: r.Field, Cause: r.Cause, Count: 1, Kept: kept, Seq: seq, Row: r.Row})
	}
}

// rejectionsDue is when the next rejected event may go, or zero if none waits.
func (f *follower) rejectionsDue() time.Time {
	if len(f.reported.Unsent.Causes) == 0 {
		return time.Time{}
	}
	// A slow disk spaces the summaries out, or they would starve the head's other writers.
	return f.reported.RejectedAt.Add(max(rejectionInterval, 20*f.reportTook))
}

func rejectedEvent(sum schemas.Rejected) schemas.Event {
	first := sum.Causes[max(slices.IndexFunc(sum.Causes, func(c schemas.Cause) bool { return !c.Kept }), 0)]
	where := fmt.Sprintf("the field %q", first.Field)
	if first.Field == "" {
		where = "a whole message"
	}
	message := fmt.Sprintf("rejected rows: %d; values taken as missing: %d; first, %s: %s", sum.Rows, sum.Values, where, first.Cause)
	return schemas.Event{Kind: schemas.EventRejected, Message: message, Rejected: &sum}
}

// report commits the events that are due, and any revert.
func (f *follower) report(ctx context.Context) error {
	for {
		var events []schemas.Event
		for _, found := range f.findings[:min(len(f.findings), eventsPerCommit)] {
			events, f.reported.Findings = append(events, found.event), found.mark
		}
		f.findings = slices.Delete(f.findings, 0, len(events))
		if due := f.rejectionsDue(); !due.IsZero() && !time.Now().Before(due) {
			events = append(events, rejectedEvent(f.reported.Unsent))
			f.reported.Unsent, f.reported.RejectedAt = schemas.Rejected{}, time.Now().UTC()
		}
		if len(events) == 0 && f.revert == nil {
			return nil
		}
		if !f.Catalog.Await(ctx, f.model, time.Minute, func(h *store.Head) bool { return !h.Exists() || len(h.Outbox) <= eventsPerCommit }) {
			return fmt.Errorf("the events of %s are not being stored", f.model)
		}
		start := time.Now()
		err := f.update(ctx, func(h *store.Head) {
			h.Reported = f.reported.Clone()
			for _, event := range events {
				h.Announce(event)
			}
			revert(h, f.revert)
		})
		if f.revert, f.reportTook = nil, min(time.Since(start), time.Second); err != nil {
			return err
		}
	}
}

// revert does nothing if the model has moved on since the verdict.
func revert(h *store.Head, verdict *schemas.Revert) {
	if verdict == nil || verdict.From != h.Version || h.Held {
		return
	}
	if better, kept := h.Kept(verdict.To); kept {
		h.Restore(better, schemas.ReasonRevert, verdict.Reason)
	}
}
