package schemas

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/vmihailenco/msgpack/v5"
)

// Auto lets the fit make a choice on held-out scores.
const Auto = "auto"

// The defaults that [Spec.WithDefaults] and [Spec.WithLiveDefaults] fill in.
const (
	DefaultWindow     = 100_000
	DefaultMinRows    = 200
	DefaultRefitEvery = Duration(5 * time.Minute)
	DefaultFolds      = 5
	DefaultAlertRate  = 0.001
)

// MinFitRows is the fewest rows that a model can be fitted to.
const MinFitRows = 10

// Spec declares a model. Only Target is required; a zero field means its default.
type Spec struct {
	// Target names one field, for a density, or two, for two densities and
	// their conditional copula.
	Target Names `json:"target"`
	// Features, when given, are the only fields that the model may use.
	Features    Names `json:"features,omitempty"`
	Ignore      Names `json:"ignore,omitempty"`
	Categorical Names `json:"categorical,omitempty"`
	// Time names the field that holds each row's event time. TimeZone is an
	// IANA name; it sets the calendar features, and reads times without a zone.
	Time     string `json:"time,omitempty"`
	TimeZone string `json:"time_zone,omitempty"`
	Weight   string `json:"weight,omitempty"`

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
	if len(s.Target) == 2 {
		s.Margins, s.Family, s.Calibration = cmp.Or(s.Margins, Auto), cmp.Or(s.Family, Auto), cmp.Or(s.Calibration, Auto)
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
	if s.AlertTail != "" || s.AlertRate != 0 {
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

// Validate checks the spec. Bases and learners can be registered, so their
// names are checked by the package that fits.
func (s Spec) Validate() error {
	_, zoneErr := loadZone(s.TimeZone)
	return cmp.Or(s.validateFields(), s.validateSizes(), s.validateChoices(), zoneErr)
}

func (s Spec) validateFields() error {
	if len(s.Target) < 1 || len(s.Target) > 2 {
		return badRequest("target must name one field or two, as in --target y or --target y1,y2")
	}
	roles := make(map[string]string)
	for _, group := range []struct {
		role  string
		names []string
	}{{"a target", s.Target}, {"the time", optional(s.Time)}, {"the weight", optional(s.Weight)}, {"a feature", s.Features}, {"ignored", s.Ignore}} {
		for _, name := range group.names {
			if name == "" {
				return badRequest("%s has an empty name", group.role)
			}
			if err := checkField([]byte(name), len(roles)); err != nil {
				return err
			}
			if role, taken := roles[name]; taken {
				return badRequest("the field %q is named twice: as %s and as %s", name, role, group.role)
			}
			roles[name] = group.role
		}
	}
	for j, name := range s.Categorical {
		if role, taken := roles[name]; taken && role != "a feature" {
			return badRequest("the field %q is %s, so it cannot be categorical", name, role)
		}
		if err := checkField([]byte(name), j); err != nil {
			return err
		}
	}
	if s.TimeZone != "" && s.Time == "" {
		return badRequest("time_zone needs time, the field that holds each row's time")
	}
	return nil
}

func optional(name string) []string {
	if name == "" {
		return nil
	}
	return []string{name}
}

func (s Spec) validateSizes() error {
	switch {
	case s.WindowAge < 0 || s.RefitEvery < 0:
		return badRequest("window_age and refit_every must be positive")
	case s.Window > 0 && s.MinRows > s.Window:
		return badRequest("min_rows (%d) is more than window (%d), so the model would never be fitted", s.MinRows, s.Window)
	case s.Support != nil && !(s.Support.Lo < s.Support.Hi):
		return badRequest("support must be LO,HI with LO below HI")
	case s.Start == "uniform" && s.Support != nil && math.IsInf(s.Support.Hi-s.Support.Lo, 0):
		return badRequest("the uniform start needs a support with two finite ends, or none")
	case !(s.AlertRate >= 0 && s.AlertRate <= 0.2):
		return badRequest("alert_rate is a share of rows, above 0 and at most 0.2, such as 0.001")
	}
	return cmp.Or(
		checkCount("window", s.Window, MinFitRows, MaxWindow),
		checkCount("min_rows", s.MinRows, MinFitRows, MaxWindow),
		checkCount("refit_rows", s.RefitRows, 1, math.MaxInt32),
		checkCount("delay", s.Delay, 1, MaxDelay),
		checkCount("folds", s.Folds, 2, MaxFolds),
		checkCount("max_terms", s.MaxTerms, 1, MaxTerms),
	)
}

// checkCount accepts zero, which means "not given".
func checkCount(name string, n, least, most int) error {
	if n > most {
		return tooLarge("%s is %d, and the limit is %d", name, n, most)
	}
	if n != 0 && n < least {
		return badRequest("%s is %d, and must be at least %d", name, n, least)
	}
	return nil
}

func (s Spec) validateChoices() error {
	for _, choice := range []string{s.Margins, s.Family, s.Calibration} {
		if len(s.Target) == 1 && choice != "" && choice != Auto {
			return badRequest("margins, family and calibration need two targets, as in --target y1,y2")
		}
	}
	return cmp.Or(
		CheckChoice("start", s.Start, Auto, "uniform", "marginal", "location-scale"),
		CheckChoice("margins", s.Margins, Auto, "gp", "series"),
		CheckChoice("family", s.Family, Auto, "gaussian", "t", "clayton", "gumbel", "frank", "joe"),
		CheckChoice("calibration", s.Calibration, Auto, "index", "constant"),
		CheckChoice("alert_tail", s.AlertTail, "upper", "lower", "both"),
	)
}

// CheckChoice checks that a setting is empty or one of its choices.
func CheckChoice(setting, value string, choices ...string) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	return badRequest("%s %.80q is unknown; choose from %s", setting, value, strings.Join(choices, ", "))
}
