package store

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/batch/live"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/embedded"
)

func succeeds[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestALogOfStateStaysBoundedAndEveryReaderGetsTheSame(t *testing.T) {
	server := succeeds(embedded.Start(embedded.Config{Dir: t.TempDir(), Listen: "127.0.0.1:0"}))
	defer server.Close()
	nc, ctx := succeeds(server.Dial()), t.Context()
	defer nc.Close()
	s := succeeds(Open(ctx, NewReader(nc, schemas.DefaultPrefix), "process", 1))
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
