package schemas

import (
	"time"

	"github.com/go-faster/jx"
)

// Scores is a message of the score subject: the scores of some live rows, in
// order. It is always JSON. A score may come twice after a fault, with the same
// Epoch and [Score.Row].
type Scores struct {
	Model string `json:"model"`
	Epoch string `json:"epoch"`
	// Version is the version that the rows were scored under.
	Version uint64  `json:"version"`
	Scores  []Score `json:"scores"`
}

// AppendJSON appends a message with the first n of the scores: at least one, and
// otherwise as many as begin within limit bytes. It writes what encoding/json
// would, several times as fast, since a model may score 100,000 rows a second.
func (s *Scores) AppendJSON(b []byte, limit int) (_ []byte, n int) {
	w := jx.Writer{Buf: b}
	w.RawStr(`{"model":`)
	w.Str(s.Model)
	w.RawStr(`,"epoch":`)
	w.Str(s.Epoch)
	w.RawStr(`,"version":`)
	w.UInt64(s.Version)
	w.RawStr(`,"scores":[`)
	for ; n < len(s.Scores) && (n == 0 || len(w.Buf) < limit); n++ {
		if n > 0 {
			w.Comma()
		}
		s.Scores[n].writeJSON(&w)
	}
	w.RawStr(`]}`)
	return w.Buf, n
}

func (s *Score) writeJSON(w *jx.Writer) {
	w.RawStr(`{"row":`)
	w.Int64(s.Row)
	if s.ID != "" {
		w.RawStr(`,"id":`)
		w.Str(s.ID)
	}
	if len(s.Key) > 0 {
		w.RawStr(`,"key":{`)
		for field, value := range s.Key {
			w.FieldStart(field)
			w.Str(value)
			w.Comma()
		}
		w.Buf[len(w.Buf)-1] = '}'
	}
	if !s.Time.IsZero() {
		w.RawStr(`,"time":"`)
		w.Buf = append(s.Time.AppendFormat(w.Buf, time.RFC3339Nano), '"')
	}
	if s.TargetScore != nil {
		w.Comma()
		s.TargetScore.writeFields(w)
	}
	if len(s.Targets) > 0 {
		w.RawStr(`,"targets":[`)
		for k := range s.Targets {
			w.ObjStart()
			s.Targets[k].writeFields(w)
			w.RawStr(`},`)
		}
		w.Buf[len(w.Buf)-1] = ']'
	}
	w.RawStr(`,"alert":`)
	w.Bool(s.Alert)
	w.ObjEnd()
}

func (s *TargetScore) writeFields(w *jx.Writer) {
	if s.Target != "" {
		w.RawStr(`"target":`)
		w.Str(s.Target)
		w.Comma()
	}
	w.RawStr(`"value":`)
	w.Float64(s.Value)
	w.RawStr(`,"quantiles":[`)
	for _, q := range s.Quantiles {
		w.Float64(q)
		w.Comma()
	}
	w.Buf[len(w.Buf)-1] = ']'
	w.RawStr(`,"cdf":`)
	w.Float64(s.CDF)
	w.RawStr(`,"sf":`)
	w.Float64(s.SF)
}
