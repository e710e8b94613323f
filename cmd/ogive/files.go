package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/cmd/internal/render"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/schemas/datafile"
)

// fileFlags settle what a data file leaves in doubt.
type fileFlags struct{ options datafile.Options }

func (f *fileFlags) register(cmd *cobra.Command) {
	defer section(cmd, "Data file")()
	f.options.Note = func(message string) { status.Notef("%s", message) }
	cmd.Flags().Var(funcFlag{"CHAR", f.setDelimiter}, "delimiter", "separator of cells, or tab (default: found in the file)")
	cmd.Flags().Var(funcFlag{"MARK", f.setDecimal}, "decimal", "point or comma, for a file where 1.234 is ambiguous")
	cmd.Flags().Var(funcFlag{"ORDER", f.setDates}, "dates", "dmy, mdy, serial or unix, for ambiguous times")
	cmd.Flags().Var(funcFlag{"NAME", f.setEncoding}, "encoding", "of a text file, such as windows-1252 or shift_jis (default: utf-8)")
	completeWith(cmd, "decimal", "point", "comma")
	completeWith(cmd, "dates", dateForms...)
}

var dateForms = []string{datafile.DayFirst, datafile.MonthFirst, datafile.Serial, datafile.Unix}

func (f *fileFlags) setDates(text string) error {
	f.options.Dates = text
	return schemas.CheckChoice("the form", text, dateForms...)
}

func (f *fileFlags) setEncoding(name string) (err error) {
	if f.options.Encoding, err = htmlindex.Get(name); err != nil {
		return errors.New("write a name that web browsers know, such as windows-1252, latin1, shift_jis, gbk or utf-16le")
	}
	return nil
}

func (f *fileFlags) setDecimal(text string) error {
	f.options.Decimal = map[string]rune{"point": '.', ".": '.', "comma": ',', ",": ','}[text]
	if f.options.Decimal == 0 {
		return errors.New("write point or comma")
	}
	return nil
}

func (f *fileFlags) setDelimiter(text string) error {
	if text == "tab" || text == `\t` {
		text = "\t"
	}
	if utf8.RuneCountInString(text) != 1 || text == `"` {
		return errors.New("write one character other than a quote, or tab")
	}
	f.options.Delimiter, _ = utf8.DecodeRuneInString(text)
	return nil
}

// openFor opens a file of rows to learn from, which must have every field that spec names.
func (f *fileFlags) openFor(path string, spec schemas.Spec) (*datafile.Reader, error) {
	return openToLearn(path, f.options.For(spec), spec, slices.Concat(spec.Required(), spec.Features, spec.Categorical))
}

func openToLearn(path string, options datafile.Options, spec schemas.Spec, required []string) (*datafile.Reader, error) {
	r, err := openRequiring(path, options, required)
	if err != nil {
		return nil, err
	}
	// A mistyped --ignore would let a field that gives the answer away into the model.
	others := slices.DeleteFunc(r.Names(), spec.Named().Has)
	for _, name := range spec.Ignore {
		if r.Has(name) {
			continue
		}
		if match, ok := schemas.Nearest(name, others); ok && len(name) > 3 {
			r.Close()
			return nil, fmt.Errorf("%s has no column %q to ignore; did you mean %q?", r.Name(), name, match)
		}
		status.Notef("%s has no column %q to ignore", r.Name(), name)
	}
	return r, nil
}

// openAbout opens a file of rows to ask a model about, which must have the required columns.
func (f *fileFlags) openAbout(path string, model *batch.Model, required []string) (*datafile.Reader, error) {
	description := model.Describe()
	options, features := f.optionsKnowing(model.Spec(), description.Fields)
	options.Expect = append(options.Expect, required...)
	options.Checked = append(options.Checked, features...)
	options.Only = slices.Concat(model.Spec().Required(), features)
	r, err := openRequiring(path, options, required)
	if err != nil {
		return nil, err
	}
	noTime := "now"
	if description.History != nil {
		noTime = "the next step"
	}
	if len(features) < len(description.Fields) || description.History != nil {
		features = append(features, model.Spec().TimeFields()...)
	}
	have := schemas.Names(r.Names())
	absent := slices.DeleteFunc(slices.Clone(features), have.Has)
	if len(absent) > 0 && len(absent) == len(features) && len(have) > 0 {
		r.Close()
		return nil, fmt.Errorf("%w (it has none of the model's features)", r.Require(absent[0]))
	}
	noteAbsent(r, absent, model.Spec(), noTime, model.Knows)
	return r, nil
}

// noteAbsent points out fields that a file lacks, and any unknown column that may be one of them.
// noTime says what a row without a time means.
func noteAbsent(r *datafile.Reader, absent []string, spec schemas.Spec, noTime string, known func(string) bool) {
	unknown := slices.DeleteFunc(r.Names(), known)
	for _, name := range absent {
		meaning := "missing"
		if slices.Index(spec.TimeFields(), name) == 0 {
			meaning = noTime
		}
		if match, ok := schemas.Nearest(name, unknown); ok {
			meaning += fmt.Sprintf("; is it the column %q?", match)
		}
		status.Notef("%s has no column %q, so that is taken as %s", r.Name(), name, meaning)
	}
}

// optionsKnowing returns the options for a model with these fields, and the names of
// those that come straight from a file.
func (f *fileFlags) optionsKnowing(spec schemas.Spec, fields []schemas.FieldDescription) (options datafile.Options, features []string) {
	options = f.options.For(spec)
	for _, field := range fields {
		if field.Calendar {
			continue
		}
		features, options.Levels = append(features, field.Name), append(options.Levels, field.Levels...)
		// Codes that are numbers are read as numbers, as they were for the fit.
		words := slices.DeleteFunc(slices.Clone(field.Levels), func(level string) bool { return schemas.Parse(level).Kind == schemas.Number })
		if 2*len(words) > len(field.Levels) {
			options.Labels = append(options.Labels, field.Name)
		} else if field.Type == schemas.FieldNumber {
			options.Numbers = append(options.Numbers, field.Name)
		}
	}
	options.Expect = append(options.Expect, features...)
	return options, features
}

func openRequiring(path string, options datafile.Options, required []string) (*datafile.Reader, error) {
	r, err := datafile.Open(path, options)
	if err != nil {
		return nil, err
	}
	if err := r.Require(required...); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// eachChunk visits a file's chunks under a progress bar, until ctx ends.
func eachChunk(ctx context.Context, r *datafile.Reader, doing string, visit func(*datafile.Chunk) error) error {
	defer status.Progress(doing, r.Progress())()
	return r.Each(func(chunk *datafile.Chunk) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return visit(chunk)
	})
}

// readUsable reads a whole file, and tells the user of the rows that spec cannot use.
// It also returns what messages call the file.
func (f *fileFlags) readUsable(ctx context.Context, path string, spec schemas.Spec) (_ *schemas.Table, name string, _ error) {
	r, err := f.openFor(path, spec)
	if err != nil {
		return nil, "", err
	}
	defer r.Close()
	table, err := readRows(ctx, r, spec, nil)
	return table, r.Name(), err
}

// readRows reads the rest of a file, and tells the user of the rows that spec cannot
// use. visit, unless it is nil, sees every chunk.
func readRows(ctx context.Context, r *datafile.Reader, spec schemas.Spec, visit func(*datafile.Chunk)) (*schemas.Table, error) {
	table := new(schemas.Table)
	var rejected faults
	skipped := 0
	if err := eachChunk(ctx, r, "reading", func(chunk *datafile.Chunk) error {
		if table.AppendTable(chunk.Table); visit != nil {
			visit(chunk)
		}
		screened := batch.Screen(spec, chunk.Table)
		rejected.add(screened.Rejected, chunk.Lines)
		skipped += len(screened.Skipped)
		return nil
	}); err != nil {
		return nil, err
	}
	switch {
	case skipped > 0 && skipped == table.Rows:
		return nil, fmt.Errorf("%s has no row that matches --where %s", r.Name(), strings.Join(spec.Where, " --where "))
	case rejected.rows()+skipped == table.Rows:
		return nil, rejected.noRows(r)
	case skipped > 0:
		status.Notef("%s: skipped %s that --where does not match", r.Name(), render.Count(skipped, "row"))
	}
	rejected.note(r, "left out")
	noteSentinels(r, spec, table)
	return table, nil
}
