package schemas_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/ogive-project/ogive/schemas"
)

func forecastReply(steps int) *schemas.Reply {
	rng, f := rand.New(rand.NewPCG(1, 2)), new(schemas.Forecast)
	for range steps {
		f.Times = append(f.Times, "2026-01-02T06:00:00Z")
		f.Answers = append(f.Answers, schemas.Answer{Mean: new(100 * rng.Float64()), SD: new(rng.Float64()), Quantiles: []float64{rng.Float64(), 10 * rng.Float64(), 100 * rng.Float64()}})
	}
	return &schemas.Reply{Model: "m", Epoch: "abcdefghijklmnop", Version: 3, Forecast: f}
}

func TestPlainAndOtherAnswersCrossMessagePackUnchanged(t *testing.T) {
	reply := forecastReply(3)
	plain := reply.Forecast.Answers[0]
	scored, gridded := plain, plain
	scored.LogPDF, scored.CDF, scored.SF, scored.Mass = new(-1.5), new(1.0), new(0.0), new(0.25)
	gridded.Grid, gridded.Shortfall = &schemas.Grid{Y: []float64{1, 2}}, []float64{7}
	for _, answers := range []schemas.Answers{
		nil, {}, {plain, gridded, scored, {}, {Tau: new(0.5)}, {Mean: new(1.0), Margins: map[string]*schemas.Answer{"a": &plain}}, plain},
	} {
		reply.Answers = answers
		body, err := schemas.MessagePack.Marshal(reply)
		var back schemas.Reply
		if err != nil || schemas.MessagePack.Unmarshal(body, &back) != nil {
			t.Fatalf("%v does not cross: %v", answers, err)
		}
		want, _ := schemas.JSON.Marshal(reply)
		if got, _ := schemas.JSON.Marshal(back); !bytes.Equal(got, want) {
			t.Errorf("got\n%s, want\n%s", got, want)
		}
		// A reader that knows nothing of the direct path finds the same names.
		var generic any
		if err := schemas.UnmarshalMsgpack(body, &generic); err != nil {
			t.Fatal(err)
		}
		text, _ := schemas.JSON.Marshal(generic)
		if back = (schemas.Reply{}); schemas.JSON.Unmarshal(text, &back) != nil {
			t.Fatalf("%s is no reply", text)
		}
		if got, _ := schemas.JSON.Marshal(back); !bytes.Equal(got, want) {
			t.Errorf("another reader gets\n%s, want\n%s", got, want)
		}
	}
}

func BenchmarkForecastReply(b *testing.B) {
	reply := forecastReply(48)
	for _, e := range []schemas.Encoding{schemas.JSON, schemas.MessagePack} {
		body, _ := e.Marshal(reply)
		b.Run("encode "+e.String(), func(b *testing.B) {
			for b.Loop() {
				e.Marshal(reply)
			}
		})
		b.Run("decode "+e.String(), func(b *testing.B) {
			for b.Loop() {
				e.Unmarshal(body, new(schemas.Reply))
			}
		})
	}
}
