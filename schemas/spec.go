package schemas

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/vmihailenco/msgpack/v5"
)

// Auto lets the fit make a choice on held-out scores.
const Auto = "auto"

// The kinds of margin of a model of several targets.
const (
	GPMargins     = "gp"
	SeriesMargins = "series"
)

// None, as the only name in [Spec.By], says that rows belong to no entities.
const None = "none"

// The defaults that [Spec.WithDefaults] and [Spec.WithLiveDefaults] fill in.
const (
	DefaultWindow     = 100_000
	DefaultMinRows    = 200
	DefaultRefitEvery = Duration(5 * time.Minute)
	DefaultFolds      = 5
	DefaultAlertRate  = 0.001
	DefaultAwait      = Duration(7 * 24 * time.Hour)
)

// MinFitRows is the fewest rows that a model can be fitted to.
const MinFitRows = 10

// Spec declares a model. Only Target is required; a zero field means its default.
type Spec struct {
	// Target names the fields to predict: one for a density, or up to
	// [MaxTargets] for a density each and the dependence between them.
	Target Names `json:"target"`
	// Features, when given, are the only fields that the model may use.
	Features    Names `json:"features,omitempty"`
	Ignore      Names `json:"ignore,omitempty"`
	Categorical Names `json:"categorical,omitempty"`
	// Missing lists values that mean "no value" in any field, such as -9999.
	Missing Texts `json:"missing,omitempty"`
	// Time names the field that holds each row's event time, or a date and a
	// clock time as in "Date,Time". TimeZone is an IANA name; it sets the
	// calendar features, and reads times without a zone.
	Time     string `json:"time,omitempty"`
	TimeZone string `json:"time_zone,omitempty"`
	// Weight names a field of relative weights, and Count one that says how
	// many observations each row stands for.
	Weight string `json:"weight,omitempty"`
	Count  string `json:"count,omitempty"`

	// By names the fields that make an entity's key. Empty lets the fit infer
	// them, and the one name [None] means that there are no entities.
	By Names `json:"by,omitempty"`
	// Horizon is how many steps ahead the model learns to forecast. Nil lets
	// the fit choose, and 0 uses no history.
	Horizon *int `json:"horizon,omitempty" msgpack:"horizon,omitempty"`
	// Step is the spacing of a series. The zero Step lets the fit infer it.
	Step Step `json:"step,omitempty"`

	// ID names the fields that identify a row. Rows with one id are one row,
	// which waits for its target for as long as Await.
	ID    Names    `json:"id,omitempty"`
	Await Duration `json:"await,omitempty"`
	// Subject is a subject of the user's own to learn from as well. A token in
	// braces is a wildcard that becomes a field. Stream names the stream that
	// holds the subject.
	Subject string `json:"subject,omitempty"`
	Stream  string `json:"stream,omitempty"`
	// Where holds conditions such as "name=cpu". Other rows are skipped.
	Where Texts `json:"where,omitempty"`

	Window    int      `json:"window,omitempty"`
	WindowAge Duration `json:"window_age,omitempty"`
	MinRows   int      `json:"min_rows,omitempty"`
	// RefitRows is how many new rows bring a refit. Zero means a tenth of the window's rows.
	RefitRows  int      `json:"refit_rows,omitempty"`
	RefitEvery Duration `json:"refit_every,omitempty"`
	// Delay is how many rows later an outcome arrives than the question about
	// it. The live correction is tuned for that lag.
	Delay int `json:"delay,omitempty"`

	Folds int `json:"folds,omitempty"`
	// MaxTerms bounds the series' cutoff. Zero lets the fit choose.
	MaxTerms int    `json:"max_terms,omitempty"`
	Seed     uint64 `json:"seed,omitempty"`
	Basis    string `json:"basis,omitempty"`
	Learner  string `json:"learner,omitempty"`
	Start    string `json:"start,omitempty"`
	// Support is a hard bound on every target. A row outside it is rejected.
	Support *Interval `json:"support,omitempty"`

	Margins     string `json:"margins,omitempty"`
	Family      string `json:"family,omitempty"`
	Calibration string `json:"calibration,omitempty"`

	// AlertTail turns alerts on: "upper", "lower" or "both". AlertRate is the
	// share of ordinary rows that may raise one.
	AlertTail string  `json:"alert_tail,omitempty"`
	AlertRate float64 `json:"alert_rate,omitempty"`
	// AlertFor is how many surprising rows open an incident. AlertSilent, if
	// set, opens one for an entity that sends no row for that long.
	AlertFor    int      `json:"alert_for,omitempty"`
	AlertSilent Duration `json:"alert_silent,omitempty"`
	// Scores publishes the score of every live row.
	Scores bool `json:"scores,omitempty"`
}

// UnmarshalJSON refuses an unknown field, so that a typing mistake shows.
func (s *Spec) UnmarshalJSON(b []byte) error {
	type plain Spec
	d := json.NewDecoder(bytes.NewReader(b))
	d.DisallowUnknownFields()
	if err := d.Decode((*plain)(s)); err != nil {
		return badRequest("spec: %.200s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// DecodeMsgpack refuses an unknown field too.
func (s *Spec) DecodeMsgpack(d *msgpack.Decoder) error {
	type plain Spec
	d.DisallowUnknownFields(true)
	defer d.DisallowUnknownFields(false)
	if err := d.Decode((*plain)(s)); err != nil {
		return badRequest("spec: %.200s", strings.TrimPrefix(err.Error(), "msgpack: "))
	}
	return nil
}

// WithDefaults fills in the defaults of a fit from a file.
func (s Spec) WithDefaults() Spec {
	s.Folds = cmp.Or(s.Folds, DefaultFolds)
	s.Basis, s.Learner, s.Start = cmp.Or(s.Basis, Auto), cmp.Or(s.Learner, Auto), cmp.Or(s.Start, Auto)
	if len(s.Target) > 1 {
		s.Margins, s.Family, s.Calibration = cmp.Or(s.Margins, Auto), cmp.Or(s.Family, Auto), cmp.Or(s.Calibration, Auto)
	}
	if len(s.ID) > 0 {
		s.Await = cmp.Or(s.Await, DefaultAwait)
	}
	if s.Time != "" {
		s.TimeZone = cmp.Or(s.TimeZone, "UTC")
	}
	return s
}

// WithLiveDefaults fills in the defaults of a model that follows a stream.
func (s Spec) WithLiveDefaults() Spec {
	s = s.WithDefaults()
	s.Window = cmp.Or(s.Window, max(DefaultWindow, s.MinRows))
	s.MinRows = cmp.Or(s.MinRows, min(DefaultMinRows, s.Window))
	s.RefitEvery = cmp.Or(s.RefitEvery, DefaultRefitEvery)
	if s.AlertTail != "" || s.AlertRate != 0 || s.AlertFor != 0 {
		s.AlertTail, s.AlertRate = cmp.Or(s.AlertTail, "both"), cmp.Or(s.AlertRate, DefaultAlertRate)
	}
	return s
}

// Equal reports whether two specs declare the same live model.
func (s Spec) Equal(other Spec) bool {
	canonical := func(s Spec) []byte {
		for _, names := range []*Names{&s.Features, &s.Ignore, &s.Categorical} {
			*names = slices.Sorted(slices.Values(*names))
		}
		b, _ := MarshalMsgpack(s.WithLiveDefaults()) // every Spec encodes
		return b
	}
	return bytes.Equal(canonical(s), canonical(other))
}

// Zone is the model's time zone, or UTC if the spec is not valid.
func (s Spec) Zone() *time.Location {
	if zone, err := loadZone(s.TimeZone); err == nil {
		return zone
	}
	return time.UTC
}

// TimeFields returns the field of the event time, or those of its date and its
// clock time. It is empty if the spec has no time.
func (s Spec) TimeFields() Names { return ParseNames(s.Time) }

// KeyFields returns the fields that the spec names as the key, and whether it
// leaves them for the fit to infer.
func (s Spec) KeyFields() (fields Names, infer bool) {
	if len(s.By) == 1 && s.By[0] == None {
		return nil, false
	}
	return s.By, len(s.By) == 0
}
