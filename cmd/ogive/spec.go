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
		var all schemas.Names // a repeated flag adds to the list
		bind(f, cmd, name, "FIELDS", usage, field, func(text string) (schemas.Names, error) {
			all = append(all, schemas.ParseNames(text)...)
			return all, nil
		})
	}

	names("target", "the field to predict, or two for a copula", func(s *spec) *schemas.Names { return &s.Target })
	names("features", "the only fields to use (default: every other field)", func(s *spec) *schemas.Names { return &s.Features })
	names("ignore", "fields to leave out", func(s *spec) *schemas.Names { return &s.Ignore })
	names("categorical", "fields whose numbers are labels", func(s *spec) *schemas.Names { return &s.Categorical })
	text("time", "FIELD", "the field of event times", func(s *spec) *string { return &s.Time })
	text("time-zone", "ZONE", "zone of the calendar, such as Europe/Paris (default UTC)", func(s *spec) *string { return &s.TimeZone })
	text("weight", "FIELD", "the field of row weights", func(s *spec) *string { return &s.Weight })
	count("window", "ROWS", "rows to learn from (default 100000; fit uses all)", func(s *spec) *int { return &s.Window })
	duration("window-age", "oldest rows to learn from, such as 30d", func(s *spec) *schemas.Duration { return &s.WindowAge })
	count("min-rows", "N", "rows before the first fit (default 200)", func(s *spec) *int { return &s.MinRows })
	count("refit-rows", "N", "new rows that bring a refit (default 10%)", func(s *spec) *int { return &s.RefitRows })
	duration("refit-every", "longest wait with any new rows (default 5m)", func(s *spec) *schemas.Duration { return &s.RefitEvery })
	count("delay", "ROWS", "how much later than its question an outcome arrives", func(s *spec) *int { return &s.Delay })
	choice("alert-tail", "alert on surprising rows", "upper lower both off", func(s *spec) *string { return &s.AlertTail })
	bind(f, cmd, "alert-rate", "SHARE", "tolerated share of false alarms (default 0.001)", func(s *spec) *float64 { return &s.AlertRate }, parseShare)
	count("folds", "K", "folds of the cross-validation (default 5)", func(s *spec) *int { return &s.Folds })
	count("max-terms", "P", "most terms of the series", func(s *spec) *int { return &s.MaxTerms })
	bind(f, cmd, "seed", "N", "seed of the fit", func(s *spec) *uint64 { return &s.Seed }, parseSeed)
	choice("basis", "basis", "auto cosine fourier legendre haar", func(s *spec) *string { return &s.Basis })
	choice("learner", "learner", "auto boost forest lasso mlp", func(s *spec) *string { return &s.Learner })
	choice("start", "start", "auto uniform marginal location-scale", func(s *spec) *string { return &s.Start })
	bind(f, cmd, "support", "LO,HI", "hard bounds of the target, such as 0,inf", func(s *spec) **schemas.Interval { return &s.Support }, parseSupport)
	choice("margins", "margins of two targets", "auto gp series", func(s *spec) *string { return &s.Margins })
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

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(strings.ReplaceAll(text, "_", ""))
	if err != nil || n < 0 {
		return 0, errors.New("write a whole number, such as 1000")
	}
	return n, nil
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
	if base.AlertTail == "off" || base.AlertTail == "" && before.AlertTail != "" {
		base.AlertTail, base.AlertRate = "", 0
	}
	return base, batch.CheckSpec(base)
}
