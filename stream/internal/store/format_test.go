package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ogive-project/ogive/batch/live"
	"github.com/ogive-project/ogive/schemas"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// The samples set every field, so that a change to any shows in the golden files.

var (
	noon = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
	rows = schemas.RowCounts{Accepted: 900, Rejected: 3, Window: 500, Fitted: 400}
)

// sampleHeadV1 sets the fields that version 1 has.
func sampleHeadV1() *Head {
	spec := schemas.Spec{
		Target: schemas.Names{"y"}, Window: 100_000, MinRows: 200, RefitEvery: schemas.Duration(5 * time.Minute),
		Folds: 5, Basis: schemas.Auto, Learner: schemas.Auto, Start: schemas.Auto,
	}
	checkpoint := Checkpoint{Object: "m/e/c", Cursor: 12, At: noon, Rows: rows, Counted: Position{14, noon}}
	return &Head{
		Model: "m", Epoch: "abcdefghijklmnop", Created: noon, Spec: spec, Updates: 2, Earlier: []EarlierSpec{{spec, 1, 13}},
		Version: 7, Held: true, Lease: Lease{"process", 3}, Checkpoints: []Checkpoint{checkpoint},
		Versions: []schemas.Version{{
			Version: 7, Time: noon, Reason: schemas.ReasonRollback, Restores: 5, Snapshot: "m/e/s", Bytes: 4096,
			Rows: 400, Fitted: 400, Recency: schemas.Recency{From: 101, HalfLife: 250}, Seconds: 0.5,
		}},
		Job:     &Job{Input: checkpoint, Queued: noon, Request: 2, Worker: "worker", Attempt: 1},
		Request: Request{Number: 2, Through: 12, Settled: 1, Error: schemas.ErrNotReady}, Failure: "too few rows",
		Outbox: []PendingEvent{{9, schemas.EventUpdated, []byte(`{}`), "process"}}, Events: 9,
		Reported: Reported{
			Findings: Mark{11, 2}, Rejections: 12, RejectedAt: noon,
			Unsent: schemas.Rejected{Rows: 1, Causes: []schemas.Cause{{Field: "y", Cause: "missing", Count: 1, Seq: 12}}},
		},
		Writes: []string{"write"},
	}
}

func sampleHead() *Head {
	h := sampleHeadV1()
	s := &h.Spec
	s.Missing, s.Time, s.Count, s.By, s.Horizon, s.Step = schemas.Texts{"-200"}, "day,clock", "n", schemas.Names{"host"}, new(0), "1h"
	s.ID, s.Await, s.Subject, s.Stream, s.Where = schemas.Names{"id"}, schemas.Duration(time.Hour), "t.{host}", "T", schemas.Texts{"name=cpu"}
	s.AlertFor, s.AlertSilent, s.Scores = 3, schemas.Duration(time.Minute), true
	h.Source = Source{Stream: "T", Filter: "t.*", Start: 2, History: 30, Checked: 40, Cursor: 11, Fault: "the stream T is gone"}
	h.Overruns, h.Job.Bytes, h.Versions[0].SetAside, h.Versions[0].By = Overruns{1, noon}, 1<<30, 4, s.By
	return h
}

func sampleStatus() *Status {
	return &Status{
		Model: "m", Epoch: "abcdefghijklmnop", Term: 3, Cursor: 15, Updates: 2, Rows: rows, Needed: 1, Switches: []Switch{{13, 7}},
		Scores:     &schemas.Rolling{Rows: 500, Share: 1, NLL: 1.5, Targets: []schemas.RollingTarget{{Target: "y", CRPS: 0.5, Coverage: map[string]float64{"0.9": 0.875}}}},
		Correction: &live.Correction{ID: 900, Version: 7, Margins: []live.Margin{{Shift: 0.25, LogScale: -0.5}}},
	}
}

func golden[T any](t *testing.T, name string, format schemas.Format, want *T, decode func(Message) (*T, error)) {
	path := filepath.Join("testdata", name)
	if *update && !strings.HasSuffix(name, ".v1") { // a released version's file never changes
		sealed, err := format.Seal(want)
		if err := errors.Join(err, os.WriteFile(path, sealed, 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	time.Local = time.UTC // the decoder gives local times
	got, err := decode(Message{Subject: "$KV.bucket.m", Data: data})
	gotJSON, _ := json.Marshal(got)
	wantJSON, _ := json.Marshal(want)
	if err != nil || !bytes.Equal(gotJSON, wantJSON) {
		t.Errorf("%s reads as\n%s, %v\nwant\n%s", name, gotJSON, err, wantJSON)
	}
	for i := range data {
		damaged := bytes.Clone(data)
		damaged[i] ^= 0x10
		if _, err := decode(Message{Subject: "$KV.bucket.m", Data: damaged}); !errors.Is(err, schemas.ErrDamaged) {
			t.Fatalf("with byte %d of %s changed, the error is %v", i, name, err)
		}
	}
}

func TestGoldenFilesStayReadableAndDamageShows(t *testing.T) {
	golden(t, "head.v1", headFormat, sampleHeadV1(), DecodeHead)
	golden(t, "head.v2", headFormat, sampleHead(), DecodeHead)
	golden(t, "status.v1", statusFormat, sampleStatus(), DecodeStatus)
}

func TestAHeadHasVersion1OnlyIfItsReadersTakeItAsMeant(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Head)
		want   uint32
	}{
		"as it was":       {func(*Head) {}, 1},
		"two targets":     {func(h *Head) { h.Spec.Target = schemas.Names{"a", "b"} }, 1},
		"a tombstone":     {func(h *Head) { h.Format = 2; h.MarkDeleted() }, 1},
		"once at 2":       {func(h *Head) { h.Format = 2 }, 2},
		"a new field":     {func(h *Head) { h.Spec.Scores = true }, 2},
		"a horizon of 0":  {func(h *Head) { h.Spec.Horizon = new(0) }, 2},
		"three targets":   {func(h *Head) { h.Spec.Target = schemas.Names{"a", "b", "c"} }, 2},
		"two time fields": {func(h *Head) { h.Spec.Time = "day,clock" }, 2},
		"a nested target": {func(h *Head) { h.Spec.Target = schemas.Names{"fields.usage"} }, 2},
	} {
		head := sampleHeadV1()
		c.change(head)
		data, err := encodeHead(head)
		if err != nil {
			t.Fatal(err)
		}
		got, err := DecodeHead(Message{Subject: "m", Data: data})
		if err != nil || got.Format != c.want || !got.Spec.Equal(head.Spec) {
			t.Errorf("%s: it is read back at version %d, want %d, with %+v and %v", name, got.Format, c.want, got.Spec, err)
		}
	}
}

func TestALaterHeadIsNotTakenForDamage(t *testing.T) {
	data, _ := schemas.Format{Name: headFormat.Name, Version: HeadVersion + 1}.Seal(sampleHead())
	if _, err := DecodeHead(Message{Subject: "m", Data: data}); err == nil || errors.Is(err, schemas.ErrDamaged) {
		t.Errorf("the error is %v", err)
	}
}

// raw is content that is sealed as it is, so that the fuzzer gets past the checksum.
type raw []byte

func (r raw) MarshalMsgpack() ([]byte, error) { return r, nil }

func FuzzStoredRecords(f *testing.F) {
	for _, sample := range []any{sampleHead(), sampleStatus()} {
		content, err := schemas.MarshalMsgpack(sample)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(content)
	}
	f.Add([]byte("\x81\xa8versions\xdd\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, content []byte) {
		sealed, _ := headFormat.Seal(raw(content))
		head, err := DecodeHead(Message{Seq: 5, Subject: "m", Data: sealed})
		if head.Revision != 5 || err != nil && head.Exists() || head.Exists() && head.Spec.Validate() != nil {
			t.Fatalf("got the head %+v with %v", head, err)
		}
		sealed, _ = statusFormat.Seal(raw(content))
		status, _ := DecodeStatus(Message{Subject: "m", Data: sealed})
		if status = status.Of(head.clone()); status.Epoch != head.Epoch || status.Correction != nil && status.Correction.Validate() != nil {
			t.Fatalf("got the status %+v", status)
		}
	})
}

func TestOldServersAreRefused(t *testing.T) {
	for version, ok := range map[string]bool{"2.9.10": false, "2.10.29": false, "": false, "2.11.0-RC.1": true, "2.15.3": true, "3.0.0": true} {
		if atLeast(version, 11) != ok {
			t.Errorf("version %q passes: %v", version, !ok)
		}
	}
}
