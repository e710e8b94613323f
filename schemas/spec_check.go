package schemas

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// Validate checks the spec. Bases and learners can be registered, so their
// names are checked by the package that fits.
func (s Spec) Validate() error {
	_, zoneErr := loadZone(s.TimeZone)
	return cmp.Or(s.validateFields(), s.validateSizes(), s.validateChoices(), s.validateSeries(), s.validateSource(), zoneErr)
}

func (s Spec) validateFields() error {
	if len(s.Target) == 0 {
		return badRequest("target must name one field or more, as in --target y or --target y1,y2")
	}
	if err := checkCount("the number of targets", len(s.Target), 1, MaxTargets); err != nil {
		return err
	}
	roles := make(map[string]string)
	for _, group := range []struct {
		role  string
		names []string
	}{{"a target", s.Target}, {"the time", s.TimeFields()}, {"the weight", optional(s.Weight)}, {"the count", optional(s.Count)}, {"a feature", s.Features}, {"ignored", s.Ignore}} {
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
	key, _ := s.KeyFields()
	for _, group := range []struct {
		use     string
		names   []string
		allowed []string
	}{
		{"categorical", s.Categorical, []string{"a feature"}},
		{"part of the key", key, []string{"a feature"}},
		{"part of the id", s.ID, []string{"a feature", "the time"}},
	} {
		for j, name := range group.names {
			if role, taken := roles[name]; taken && !slices.Contains(group.allowed, role) {
				return badRequest("the field %q is %s, so it cannot be %s", name, role, group.use)
			}
			if name == "" || slices.Contains(group.names[:j], name) {
				return badRequest("the fields that are %s need distinct names that are not empty", group.use)
			}
			if err := checkField([]byte(name), j); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s Spec) validateSeries() error {
	horizon := 0
	if s.Horizon != nil {
		horizon = *s.Horizon
	}
	switch fields := len(s.TimeFields()); {
	case fields > 2 || fields == 0 && s.Time != "":
		return badRequest("time names one field, or a date and a clock time, as in --time Date,Time")
	case fields == 0 && s.TimeZone != "":
		return badRequest("time_zone needs time, the field that holds each row's time")
	case fields == 0 && (horizon != 0 || s.Step != ""):
		return badRequest("horizon and step need time, the field that holds each row's time")
	}
	_, err := s.Step.Spacing()
	return cmp.Or(err, checkCount("horizon", horizon, 1, MaxHorizon))
}

func (s Spec) validateSource() error {
	if s.Await != 0 && len(s.ID) == 0 {
		return badRequest("await needs id, the fields by which an outcome finds its row")
	}
	if s.Stream != "" && s.Subject == "" {
		return badRequest("stream needs subject, the subject in it to learn from")
	}
	if len(s.Stream) > 255 || strings.ContainsAny(s.Stream, " \t\r\n.*>/\\") {
		return badRequest("%.80q cannot be the name of a stream", s.Stream)
	}
	if s.Subject != "" {
		if _, err := ParseSubjectPattern(s.Subject); err != nil {
			return err
		}
	}
	for _, condition := range s.Where {
		if name, _, found := strings.Cut(condition, "="); !found || strings.TrimSpace(name) == "" {
			return badRequest("where takes FIELD=VALUE, such as name=cpu, not %.80q", condition)
		}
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
	case s.WindowAge < 0 || s.RefitEvery < 0 || s.Await < 0 || s.AlertSilent < 0:
		return badRequest("window_age, refit_every, await and alert_silent must be positive")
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
		checkCount("alert_for", s.AlertFor, 1, MaxAlertFor),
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
			return badRequest("margins, family and calibration need two targets or more, as in --target y1,y2")
		}
	}
	return cmp.Or(
		CheckChoice("start", s.Start, Auto, "uniform", "marginal", "location-scale"),
		CheckChoice("margins", s.Margins, Auto, GPMargins, SeriesMargins),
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
