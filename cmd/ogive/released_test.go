package main

import (
	"bytes"
	"context"
	"encoding/json"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/embedded"
)

// releasedArchive never changes. It holds what ogive wrote with version 1 of its
// stored formats: a data folder whose server was killed, the file that had been
// imported, two exports, and the output of info, query and watch.
var releasedArchive, _ = filepath.Abs("testdata/released-v1.tar.gz")

// unpackReleased is "released". Events expire after 30 days, so the archive's event
// stream has no such limit; this stores the events again as of today, with the limit.
func unpackReleased(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(ts.Exec("tar", "-xzf", releasedArchive))
	server, err := embedded.Start(embedded.Config{Dir: ts.MkAbs("ogive-data"), Listen: "127.0.0.1:0"})
	ts.Check(err)
	defer server.Close()
	nc, err := server.Dial()
	ts.Check(err)
	defer nc.Close()
	js, err := jetstream.New(nc)
	ts.Check(err)

	ctx, cancel := context.WithTimeout(context.Background(), waitLimit)
	defer cancel()
	stream, err := js.Stream(ctx, "ogive_events")
	ts.Check(err)
	info := stream.CachedInfo()
	var events []*jetstream.RawStreamMsg
	for seq := range info.State.LastSeq {
		event, err := stream.GetMsg(ctx, seq+1)
		ts.Check(err)
		events = append(events, event)
	}
	ts.Check(js.DeleteStream(ctx, info.Config.Name))
	info.Config.MaxAge = 30 * 24 * time.Hour
	_, err = js.CreateStream(ctx, info.Config)
	ts.Check(err)
	for _, event := range events {
		_, err := js.Publish(ctx, event.Subject, event.Data, jetstream.WithMsgID(event.Header.Get(jetstream.MsgIDHeader)))
		ts.Check(err)
	}
}

// sameAs is "same KIND FILE": the last command printed the same info, reply or
// events as FILE records, apart from what later releases have added.
func sameAs(ts *testscript.TestScript, _ bool, args []string) {
	got, want := ts.ReadFile("stdout"), ts.ReadFile(args[1])
	var same bool
	switch args[0] {
	case "info":
		a, b := decodeAll[schemas.Info](ts, got)[0], decodeAll[schemas.Info](ts, want)[0]
		same = a.Epoch == b.Epoch && a.Spec.Equal(b.Spec) && slices.EqualFunc(a.Versions, b.Versions, func(a, b schemas.Version) bool {
			return a.Version == b.Version && a.Snapshot == b.Snapshot && a.Rows == b.Rows && a.Time.Equal(b.Time)
		})
	case "events":
		same = slices.EqualFunc(decodeAll[schemas.Event](ts, got), decodeAll[schemas.Event](ts, want), func(a, b schemas.Event) bool {
			return a.Model == b.Model && a.Kind == b.Kind && a.Number == b.Number && a.Message == b.Message
		})
	case "reply":
		a, b := decodeAll[schemas.Reply](ts, got)[0], decodeAll[schemas.Reply](ts, want)[0]
		// Processors round the learners' float32 sums differently.
		near := func(a, b float64) bool { return math.Abs(a-b) <= 1e-4*math.Abs(b) }
		numbers := quantilesAndDensities(b.Answer)
		same = len(numbers) > 0 && slices.EqualFunc(quantilesAndDensities(a.Answer), numbers, near)
	}
	if !same {
		ts.Fatalf("the output is not that of %s:\n%s", args[1], want)
	}
}

func quantilesAndDensities(a *schemas.Answer) []float64 {
	if a.Margins != nil {
		return slices.Concat([]float64{*a.Tau}, quantilesAndDensities(a.Margins["y"]), quantilesAndDensities(a.Margins["z"]))
	}
	return slices.Concat(a.Quantiles, a.Grid.Y, a.Grid.PDF, a.Grid.CDF)
}

func decodeAll[T schemas.Info | schemas.Event | schemas.Reply](ts *testscript.TestScript, text string) (all []T) {
	for d := json.NewDecoder(bytes.NewBufferString(text)); d.More(); {
		var one T
		ts.Check(d.Decode(&one))
		all = append(all, one)
	}
	return all
}
