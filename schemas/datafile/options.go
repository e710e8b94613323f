package datafile

import (
	"slices"
	"sync/atomic"

	"golang.org/x/text/encoding"

	"github.com/ogive-project/ogive/schemas"
)

// Options tell a [Reader] what the file cannot. The zero value suits most files, and
// [Options.For] adds what a spec knows.
type Options struct {
	// Name stands for the file in messages. The default is its path.
	Name string
	// Delimiter separates cells, and Decimal is '.' or ','. Zero finds them in the file.
	Delimiter, Decimal rune
	// Encoding is that of a text file with no byte-order mark. Nil means UTF-8.
	Encoding encoding.Encoding
	// Dates is [DayFirst], [MonthFirst], [Serial] or [Unix], for a Time column that is ambiguous.
	Dates string
	// Note, if set, is told of whatever is left out or looks mistaken. It may be
	// called from several goroutines at once.
	Note func(message string)

	// Time names the column of event times, or those of a date and a clock time.
	Time string
	// Expect lists names that the file may have. They help to find the header, and
	// a column that is one of them in another spelling takes its name.
	Expect schemas.Names
	// Labels lists columns of categories, whose text is never read as a date or
	// stripped of a unit. Numbers lists columns that are known to hold numbers.
	Labels, Numbers schemas.Names
	// Missing lists values that say nothing of what a column holds.
	Missing schemas.Values
	// Levels lists known categories, so that a last row of the kind "sum" is not taken for a total.
	Levels []string
	// Ignore lists columns that will not be used, so that a doubt about one is no error.
	// If Only is set, every column that is not in it is such a column too.
	Ignore, Only schemas.Names
	// Checked lists columns that are used, and whose stray words the caller reports.
	Checked schemas.Names
	// EveryRow keeps the rows of empty cells that lie among the data, for output that
	// must line up with the file.
	EveryRow bool
	// FirstRules reads values as version 1 of the stored formats did, so that the
	// digests of its imports can be found again. See [Reader.Revised].
	FirstRules bool
}

// For returns the options for a file of rows for spec.
func (o Options) For(spec schemas.Spec) Options {
	key, _ := spec.KeyFields()
	o.Time, o.Missing = spec.Time, spec.MissingValues()
	o.Expect = slices.Concat(o.Expect, spec.Named())
	o.Labels = slices.Concat(o.Labels, spec.Categorical, key, spec.ID)
	o.Numbers = slices.Concat(o.Numbers, spec.Target)
	o.Ignore = slices.Concat(o.Ignore, spec.Ignore)
	if len(spec.Features) > 0 {
		o.Only = slices.Concat(spec.Required(), spec.Features, spec.Categorical)
	}
	o.Checked = slices.Concat(o.Checked, spec.Required())
	return o
}

// unused reports whether nothing will be done with the named column.
func (o *Options) unused(name string) bool {
	switch {
	case slices.Contains(o.Checked, name), o.Only.Has(name):
		return false
	case o.Ignore.Covers(name):
		return true
	}
	return o.Only != nil && !o.Only.Covers(name)
}

// rules says which version of the rules for reading values is in force.
type rules struct {
	first  bool
	differ atomic.Bool
}

// revised reports whether to read the value at hand by a rule that version 1 lacked.
func (r *rules) revised() bool {
	r.differ.Store(true)
	return !r.first
}

// Revised reports whether [Options.FirstRules] makes a difference to the rows read so far.
func (r *Reader) Revised() bool { return r.rules.differ.Load() }
