package follow

import (
	"fmt"
	"slices"
	"time"

	"github.com/ogive-project/ogive/online"
	"github.com/ogive-project/ogive/schemas"
)

const (
	// rejectionInterval is a little over a second, so that two events that are
	// sent with different delays still arrive a second apart.
	rejectionInterval = 1100 * time.Millisecond
	// slowCommitFactor spaces the summaries out on a slow disk, where they would
	// otherwise starve the head's other writers. They take a twentieth of its time.
	slowCommitFactor = 20
	// maxQuotedFaults is how many faults of one kind, in one field, are listed one
	// by one. One more entry then counts the rest of that kind.
	maxQuotedFaults = 5
	// maxCauses bounds the entries of an event for values, and again those for rows.
	maxCauses = 30
)

// noteRejections adds the faults of the message seq to the next rejected event,
// unless they were counted before a replay. unreadable is why it could not be read.
func (f *follower) noteRejections(seq uint64, out *online.Outcome, unreadable error) {
	if seq <= f.reported.Rejections {
		return
	}
	f.reported.Rejections = seq
	sum := &f.reported.Unsent
	sum.Rows += int64(out.Rejected)
	sum.Values += int64(len(out.Unreadable))
	if unreadable != nil {
		addCause(sum, schemas.Cause{Cause: unreadable.Error(), Count: int64(out.Rejected), Seq: seq})
	}
	for _, r := range out.Rejections {
		addCause(sum, schemas.Cause{Field: r.Field, Cause: r.Cause, Count: 1, Seq: seq, Row: r.Row})
	}
	for _, r := range out.Unreadable {
		addCause(sum, schemas.Cause{Field: r.Field, Cause: r.Cause, Count: 1, Kept: true, Seq: seq, Row: r.Row})
	}
}

// addCause counts a fault under an entry that is true of it. Past maxCauses it is
// only in the event's totals.
func addCause(sum *schemas.Rejected, fault schemas.Cause) {
	listed, alike, rest := 0, 0, -1
	for i, c := range sum.Causes {
		if c.Kept != fault.Kept {
			continue
		}
		switch listed++; {
		case c.Field != fault.Field:
		case c.Cause == fault.Cause:
			sum.Causes[i].Count += fault.Count
			return
		case sameKind(c.Cause, fault.Cause):
			alike, rest = alike+1, i
		}
	}
	if alike > maxQuotedFaults || alike > 0 && listed >= maxCauses {
		sum.Causes[rest].Count += fault.Count
		sum.Causes[rest].Various = true
	} else if listed < maxCauses {
		sum.Causes = append(sum.Causes, fault)
	}
}

// sameKind reports whether two causes differ only in the values that they quote.
func sameKind(a, b string) bool {
	for a, b = skipValues(a), skipValues(b); a != "" && b != ""; a, b = skipValues(a[1:]), skipValues(b[1:]) {
		if a[0] != b[0] {
			return false
		}
	}
	return a == b
}

// skipValues removes the numbers and the quoted texts at the start of s.
func skipValues(s string) string {
	for quoted := false; s != ""; s = s[1:] {
		switch c := s[0]; {
		case c == '"':
			quoted = !quoted
		case quoted:
			if c == '\\' && len(s) > 1 {
				s = s[1:]
			}
		case (c < '0' || c > '9') && c != '+' && c != '-' && c != '.' && c != 'e':
			return s
		}
	}
	return s
}

// rejectionsDue is when the next rejected event may go, or zero if none waits.
func (f *follower) rejectionsDue() time.Time {
	if len(f.reported.Unsent.Causes) == 0 {
		return time.Time{}
	}
	return f.reported.RejectedAt.Add(max(rejectionInterval, slowCommitFactor*f.reportTook))
}

func rejectedEvent(sum schemas.Rejected) schemas.Event {
	first := sum.Causes[max(slices.IndexFunc(sum.Causes, func(c schemas.Cause) bool { return !c.Kept }), 0)]
	where := fmt.Sprintf("the field %q", first.Field)
	if first.Field == "" {
		where = fmt.Sprintf("message %d", first.Seq)
	}
	message := fmt.Sprintf("rejected rows: %d; values taken as missing: %d; first, %s: %s", sum.Rows, sum.Values, where, first.Cause)
	if others := len(sum.Causes) - 1; others > 0 {
		message += fmt.Sprintf("; other causes: %d", others)
	}
	return schemas.Event{Kind: schemas.EventRejected, Message: message, Rejected: &sum}
}
