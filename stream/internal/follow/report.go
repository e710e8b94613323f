package follow

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ogive-project/ogive/online"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/store"
)

const (
	// maxFindings is how many events wait in memory before the follower stops
	// reading until some are stored. They take about 20 MB.
	maxFindings = 20_000
	// outboxTimeout is how long the follower then waits for the outbox to empty.
	outboxTimeout = time.Minute
)

// finding is an event, with its place in the stream of rows.
type finding struct {
	mark  store.Mark
	event schemas.Event
}

// noteFindings keeps what a message's outcome has to report, unless that was
// reported before a replay.
func (f *follower) noteFindings(seq uint64, out *online.Outcome) {
	mark := store.Mark{Seq: seq}
	for _, drift := range out.Drifts {
		mark.Index++
		f.find(mark, schemas.Event{Kind: schemas.EventDrift, Message: drift.Message, Key: drift.Key, Drift: &drift})
	}
	for _, alert := range out.Alerts {
		mark.Index++
		f.find(mark, schemas.Event{Kind: schemas.EventAlert, Message: alert.Message, Key: alert.Key, Reason: alert.Reason, Alert: &alert})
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
}

func (f *follower) find(mark store.Mark, event schemas.Event) {
	if mark.After(f.reported.Findings) {
		f.findings = append(f.findings, finding{mark, event})
	}
}

// outboxBytes is the size up to which a commit adds events to the head's outbox. Each
// outbox costs ten fsyncs, so it is as large as leaves a quarter for the rest of the head.
func (f *follower) outboxBytes() int { return f.Store.PartBytes() / 4 * 3 }

// outboxRoom is how many more bytes of events a head may take.
func (f *follower) outboxRoom(h *store.Head) int {
	room := f.outboxBytes()
	for _, pending := range h.Outbox {
		room -= len(pending.Body)
	}
	return room
}

// report commits any revert, and an outbox of events once the last one has been sent.
// The others stay in memory while the follower reads on: if it dies, a replay finds
// them again. While more than leave of them remain, it takes any room, and waits for more.
func (f *follower) report(ctx context.Context, leave int) error {
	for {
		// Each change writes the whole head, so adding to an outbox would write its events again.
		if len(f.head.Outbox) > 0 && len(f.findings) <= leave && f.revert == nil {
			return nil
		}
		if err := f.commitEvents(ctx); err != nil || len(f.findings) <= leave {
			return err
		}
		hasRoom := func(h *store.Head) bool { return !h.Exists() || f.outboxRoom(h) > f.outboxBytes()/2 }
		if !f.Catalog.Await(ctx, f.model, outboxTimeout, hasRoom) {
			return fmt.Errorf("the events of %s are not being stored", f.model)
		}
		if !f.refresh() {
			return store.ErrFenced
		}
	}
}

func (f *follower) commitEvents(ctx context.Context) error {
	hasRoom := f.outboxRoom(f.head) > 0
	var rejected []schemas.Event
	if due := f.rejectionsDue(); !due.IsZero() && !time.Now().Before(due) && hasRoom {
		rejected = append(rejected, rejectedEvent(f.reported.Unsent))
	}
	if (len(f.findings) == 0 || !hasRoom) && rejected == nil && f.revert == nil {
		return nil
	}
	start := time.Now()
	taken := -1 // the first try settles it, since any try may be the one that takes effect
	err := f.update(ctx, func(h *store.Head) {
		if taken >= 0 {
			for _, found := range f.findings[:taken] {
				h.Announce(found.event)
			}
		} else if taken = f.fillOutbox(h); taken < len(f.findings) {
			rejected = nil // it follows the events before it
		} else if rejected != nil {
			f.reported.Unsent, f.reported.RejectedAt = schemas.Rejected{}, time.Now().UTC()
		}
		for _, event := range rejected {
			h.Announce(event)
		}
		h.Reported = f.reported.Clone()
		revert(h, f.revert)
	})
	f.findings = slices.Delete(f.findings, 0, max(taken, 0))
	f.revert, f.reportTook = nil, min(time.Since(start), time.Second)
	return err
}

// fillOutbox announces the findings that a head has room for, and counts them.
func (f *follower) fillOutbox(h *store.Head) (taken int) {
	for room := f.outboxRoom(h); room > 0 && taken < len(f.findings); taken++ {
		h.Announce(f.findings[taken].event)
		room -= len(h.Outbox[len(h.Outbox)-1].Body)
		f.reported.Findings = f.findings[taken].mark
	}
	return taken
}

// reportDue is when to commit again without a new head or new rows, or zero.
func (f *follower) reportDue() time.Time {
	if len(f.head.Outbox) > 0 { // the head without them wakes the follower
		return time.Time{}
	}
	if len(f.findings) > 0 {
		return time.Now()
	}
	return f.rejectionsDue()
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
