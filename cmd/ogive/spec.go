package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
)

// specFlags are the flags that declare a model. They are kept as edits, so that they
// can be laid over a spec file or over a live model's spec.
type specFlags struct {
	file  string
	edits []func(*schemas.Spec)
}

func (f *specFlags) register(cmd *cobra.Command) {
	defer section(cmd, "Model")()
	type spec = schemas.Spec
	text := func(name, kind, usage string, field func(*spec) *string) {
		bind(f, cmd, name, kind, usage, field, func(text string) (string, error) { return text, nil })
	}
	choice := func(name, usage, choices string, field func(*spec) *string) {
		text(name, "NAME", usage+": "+strings.ReplaceAll(choices, " ", ", "), field)
		completeWith(cmd, name, strings.Fields(choices)...)
	}
	count := func(name, kind, usage string, field func(*spec) *int) {
		bind(f, cmd, name, kind, usage, field, parseCount)
	}
	duration := func(name, usage string, field func(*spec) *schemas.Duration) {
		bind(f, cmd, name, "DURATION", usage, field, schemas.ParseDuration)
	}
	names := func(name, usage string, field func(*spec) *schemas.Names) {
		bindList(f, cmd, name, "FIELDS", usage, field, schemas.ParseNames)
	}

	names("target", "the field to predict, or up to 20 for their joint distribution", func(s *spec) *schemas.Names { return &s.Target })
	names("features", "the only fields to use (default: every other field)", func(s *spec) *schemas.Names { return &s.Features })
	names("ignore", "fields to leave out", func(s *spec) *schemas.Names { return &s.Ignore })
	names("categorical", "fields whose numbers are labels", func(s *spec) *schemas.Names { return &s.Categorical })
	bindList(f, cmd, "missing", "VALUES", "values that mean no value, such as --missing=-9999", func(s *spec) *schemas.Texts { return &s.Missing }, schemas.ParseNames)
	bindList(f, cmd, "where", "FIELD=VALUE", "only rows that match; repeatable", func(s *spec) *schemas.Texts { return &s.Where },
		func(text string) []string { return []string{text} })
	text("time", "FIELD", "the field of event times, or a date and a clock time as in Date,Time", func(s *spec) *string { return &s.Time })
	text("time-zone", "ZONE", "zone of the calendar, such as Europe/Paris (default UTC)", func(s *spec) *string { return &s.TimeZone })
	text("weight", "FIELD", "the field of row weights", func(s *spec) *string { return &s.Weight })
	text("count", "FIELD", "the field that says how many observations a row stands for", func(s *spec) *string { return &s.Count })
	names("by", "the fields that name an entity, or none (default: inferred)", func(s *spec) *schemas.Names { return &s.By })
	bind(f, cmd, "horizon", "N", "steps ahead to learn; 0 uses no history (default: chosen by the fit)", func(s *spec) **int { return &s.Horizon }, parseHorizon)
	text("step", "STEP", "spacing of a series, such as 1h, 1mo or 1bd (default: inferred)", func(s *spec) *string { return (*string)(&s.Step) })
	names("id", "fields that identify a row; rows with one id are one row", func(s *spec) *schemas.Names { return &s.ID })
	duration("await", "how long a row with an id waits for its target (default 7d)", func(s *spec) *schemas.Duration { return &s.Await })
	text("subject", "SUBJECT", "also learn from this subject, such as 'telemetry.{host}'", func(s *spec) *string { return &s.Subject })
	text("stream", "NAME", "the stream that holds --subject (default: looked up)", func(s *spec) *string { return &s.Stream })
	count("window", "ROWS", "rows to learn from (default 100000; fit uses all)", func(s *spec) *int { return &s.Window })
	duration("window-age", "oldest rows to learn from, such as 30d", func(s *spec) *schemas.Duration { return &s.WindowAge })
	count("min-rows", "N", "rows before the first fit (default 200)", func(s *spec) *int { return &s.MinRows })
	count("refit-rows", "N", "new rows that bring a refit (default 10%)", func(s *spec) *int { return &s.RefitRows })
	duration("refit-every", "longest wait with any new rows (default 5m)", func(s *spec) *schemas.Duration { return &s.RefitEvery })
	count("delay", "ROWS", "how much later than its question an outcome arrives", func(s *spec) *int { return &s.Delay })
	choice("alert-tail", "alert on surprising rows", "upper lower both off", func(s *spec) *string { return &s.AlertTail })
	bind(f, cmd, "alert-rate", "SHARE", "tolerated share of false alarms (default 0.001)", func(s *spec) *float64 { return &s.AlertRate }, parseShare)
	count("alert-for", "N", "surprising rows that open an incident (default 1)", func(s *spec) *int { return &s.AlertFor })
	duration("alert-silent", "open an incident when an entity sends nothing for this long", func(s *spec) *schemas.Duration { return &s.AlertSilent })
	bind(f, cmd, "scores", "", "publish the score of every live row", func(s *spec) *bool { return &s.Scores }, strconv.ParseBool)
	cmd.Flags().Lookup("scores").NoOptDefVal = "true"
	count("folds", "K", "folds of the cross-validation (default 5)", func(s *spec) *int { return &s.Folds })
	count("max-terms", "P", "most terms of the series", func(s *spec) *int { return &s.MaxTerms })
	bind(f, cmd, "seed", "N", "seed of the fit", func(s *spec) *uint64 { return &s.Seed }, parseSeed)
	choice("basis", "basis", "auto cosine fourier legendre haar", func(s *spec) *string { return &s.Basis })
	choice("learner", "learner", "auto boost forest lasso mlp", func(s *spec) *string { return &s.Learner })
	choice("start", "start", "auto uniform marginal location-scale", func(s *spec) *string { return &s.Start })
	bind(f, cmd, "support", "LO,HI", "hard bounds of the target, such as 0,inf", func(s *spec) **schemas.Interval { return &s.Support }, parseSupport)
	choice("margins", "margins of several targets", "auto gp series", func(s *spec) *string { return &s.Margins })
	choice("family", "copula", "auto gaussian t clayton gumbel frank joe", func(s *spec) *string { return &s.Family })
	choice("calibration", "dependence", "auto index constant", func(s *spec) *string { return &s.Calibration })
	cmd.Flags().StringVar(&f.file, "spec", "", "a JSON `FILE` of these settings; flags override it")
}

// bind adds a flag that sets one field of the spec. An empty value restores its default.
func bind[T any](f *specFlags, cmd *cobra.Command, name, kind, usage string, field func(*schemas.Spec) *T, parse func(string) (T, error)) {
	cmd.Flags().Var(funcFlag{kind, func(text string) (err error) {
		var value T
		if text != "" {
			value, err = parse(text)
		}
		f.edits = append(f.edits, func(s *schemas.Spec) { *field(s) = value })
		return err
	}}, name, usage)
}

// bindList is bind for a list, to which a repeated flag adds.
func bindList[List, Parts ~[]string](f *specFlags, cmd *cobra.Command, name, kind, usage string, field func(*schemas.Spec) *List, split func(string) Parts) {
	var all List
	bind(f, cmd, name, kind, usage, field, func(text string) (List, error) {
		all = append(all, split(text)...)
		return all, nil
	})
}

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(strings.ReplaceAll(text, "_", ""))
	if err != nil || n < 0 {
		return 0, errors.New("write a whole number, such as 1000")
	}
	return n, nil
}

func parseHorizon(text string) (*int, error) {
	n, err := parseCount(text)
	return &n, err
}

func parseSeed(text string) (uint64, error) {
	seed, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, errors.New("write a whole number, 0 or more")
	}
	return seed, nil
}

func parseShare(text string) (float64, error) {
	share, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, errors.New("write a share, such as 0.001")
	}
	return share, nil
}

func parseSupport(text string) (*schemas.Interval, error) {
	support, err := schemas.ParseInterval(text)
	return &support, err
}

// over returns the checked spec that the flags make of base, or of the spec file if one is given.
func (f *specFlags) over(base schemas.Spec) (schemas.Spec, error) {
	if f.file != "" {
		text, err := readFile(f.file)
		if err != nil {
			return base, err
		}
		base = schemas.Spec{}
		if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), &base); err != nil {
			return base, fmt.Errorf(`%s: %w; a spec looks like {"target":"y","window":50000}`, f.file, err)
		}
	}
	before := base
	for _, edit := range f.edits {
		edit(&base)
	}
	// A setting that is switched off takes the one that depends on it along.
	if base.Time == "" && base.TimeZone == before.TimeZone && before.Time != "" {
		base.TimeZone = ""
	}
	if len(base.ID) == 0 && base.Await == before.Await && len(before.ID) > 0 {
		base.Await = 0
	}
	if base.Subject == "" && base.Stream == before.Stream && before.Subject != "" {
		base.Stream = ""
	}
	if base.AlertTail == "off" || base.AlertTail == "" && before.AlertTail != "" {
		base.AlertTail, base.AlertRate, base.AlertFor = "", 0, 0
	}
	return base, batch.CheckSpec(base)
}
