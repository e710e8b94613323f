package store

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/batch/live"
	"github.com/ogive-project/ogive/schemas"
)

func succeeds[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestALogOfStateStaysBoundedAndEveryReaderGetsTheSame(t *testing.T) {
	s, ctx := openStore(t), t.Context()
	stored := func() int {
		return int(succeeds(s.streamInfo(ctx, s.keyLog(statuses))).State.Bytes)
	}

	// With names this long, a whole copy takes several parts.
	const keys = 4000
	state, writer := new(batch.State), s.StateWriter("m")
	correct := func(from, to, round int) {
		for k := from; k < to; k++ {
			state.SetKeyCorrection(fmt.Sprintf("%0200d", k%keys), []live.Margin{{Shift: float64(round)}})
		}
	}
	correct(0, keys, 1)
	var steady StateCopy
	var status *Status
	logs, whole := make(map[string]bool), len(succeeds(state.MarshalBinary()))
	for round := range 40 {
		correct(400*round, 400*(round+1), round+2)
		status = &Status{Model: "m", State: succeeds(writer.Write(ctx, state))}
		logs[status.State.ID] = true
		if err := s.PurgeStates(ctx, status); err != nil || stored() > (maxLogGrowth+2)*whole {
			t.Fatalf("round %d leaves %d bytes stored for a state of %d: %v", round, stored(), whole, err)
		}
		steady = succeeds(s.ReadState(ctx, status, steady))
	}
	// Each round changes a tenth of the keys, so a log lasts for about twenty.
	if len(logs) < 2 || len(logs) > 4 || whole < s.PartBytes() {
		t.Errorf("there were %d logs of a state of %d bytes", len(logs), whole)
	}
	want := succeeds(state.MarshalBinary())
	correct(0, 10, 99)
	succeeds(writer.Write(ctx, state)) // no status names this delta, so it does not count
	for name, c := range map[string]StateCopy{"steady": steady, "new": succeeds(s.ReadState(ctx, status, StateCopy{}))} {
		if !c.Has(status) || !bytes.Equal(succeeds(c.State.MarshalBinary()), want) {
			t.Errorf("the %s reader's copy differs", name)
		}
	}

	if err := s.purge(ctx, s.keyLog(statuses), jetstream.WithPurgeSequence(status.State.First+1)); err != nil {
		t.Fatal(err)
	}
	if _, err := s.ReadState(ctx, status, StateCopy{}); !errors.Is(err, ErrLost) {
		t.Errorf("a log without its first part gives %v", err)
	}
}

func TestAStatusOfTheFirstReleaseGivesItsCorrection(t *testing.T) {
	status := succeeds(DecodeStatus(Message{Subject: "m", Data: succeeds(os.ReadFile("testdata/status.v1"))}))
	c := succeeds(new(Reader).ReadState(t.Context(), status, StateCopy{}))
	if got := c.State.SharedCorrection(); !c.Has(status) || got.ID != 900 || got.Version != 7 || got.Margins[0].Shift != 0.25 {
		t.Errorf("the correction is %+v", got)
	}
}

func TestAStatusWithEntitiesKeepsItsNamesAndSuitsTheFirstRelease(t *testing.T) {
	status := sampleStatus()
	status.Version, status.State = 7, StateRef{ID: "abcdefghijklmnop", Inline: []byte{1}, Parts: 3, First: 41}
	status.Rows.Skipped, status.Rows.Waiting, status.Rows.Expired, status.Rows.Replaced = 1, 2, 3, 4
	status.Rows.WindowLimit, status.Rows.SetAside, status.Rows.Keys, status.Rows.EvictedKeys = 5, 6, 7, 8
	key := schemas.Key{"host": "a"}
	status.Keys = []schemas.KeyScores{{Key: key, Rows: 40, Last: noon, Coverage: 0.5, CRPS: 2}}
	status.Incidents = schemas.Incidents{Open: 1, List: []schemas.Alert{{Incident: 880, State: schemas.AlertOpen, Key: key, Opened: noon, Observed: noon}}}
	golden(t, "status.v1-entities", statusFormat, status, DecodeStatus)

	// These are the fields by which a process of the first release counts and corrects.
	var old struct {
		Cursor uint64 `json:"cursor"`
		Rows   struct {
			Accepted int64 `json:"accepted"`
		} `json:"rows"`
		Correction struct {
			Version  uint64        `json:"version"`
			HalfLife time.Duration `json:"half_life"`
		} `json:"correction"`
	}
	err := schemas.Format{Name: "ogive status", Version: 1}.Decode(succeeds(statusFormat.Seal(status)), &old)
	if err != nil || old.Cursor != 15 || old.Rows.Accepted != 900 || old.Correction.Version != 7 || old.Correction.HalfLife != 0 {
		t.Errorf("the first release reads %+v, %v", old, err)
	}
}
