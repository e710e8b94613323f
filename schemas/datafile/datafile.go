// Package datafile reads tables as people save them: CSV and its relatives, JSON,
// JSON Lines, Parquet and .xlsx, plain or gzipped. [ReadAll] reads a whole file in one
// call, and [Open] reads one as a stream of chunks, in constant memory.
//
// What a spelling leaves in doubt is an error that names the line, the column and the
// remedy.
package datafile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/unicode/norm"

	"github.com/ogive-project/ogive/schemas"
)

const (
	// A chunk ends at whichever of these it reaches first. A column's spelling is
	// settled on the first chunk in which it has values.
	chunkRows  = 4096
	chunkCells = 256 << 10
	chunkBytes = 8 << 20

	maxColumns = schemas.MaxFields
	maxNotes   = 20
)

var errWide = fmt.Errorf("there are more than %d columns, the limit", maxColumns)

// source decodes one format.
type source interface {
	// names returns the columns so far. More may be added at the end.
	names() []string
	// next appends a row's cells, one for each name, and gives its line; or returns io.EOF.
	// A [rowFault] stands for a row that could not be read.
	next(cells []cell) (_ []cell, line int, err error)
	// decimalMarks returns the marks that the format's users write, or 0 if
	// nearly all write points but its commas could be either.
	decimalMarks() marks
}

// rowFault is a source's error for one row, after which it can go on.
type rowFault struct{ error }

// Reader reads one file. Its methods are for one goroutine.
type Reader struct {
	path    string
	options Options
	input   *input
	source  source
	columns []*column
	marks   marks // proved by any column
	first   *Chunk
	notes   atomic.Int64
	rules   rules

	// These belong to the goroutine that reads cells.
	rows  int
	ended bool
}

// Open opens a file, or standard input if path is "-", and reads its first chunk.
func Open(path string, options Options) (*Reader, error) {
	r, err := openSource(path, options)
	if err != nil {
		return nil, err
	}
	return r, r.readFirst()
}

// NameOf returns what messages call the file at path.
func NameOf(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

func openSource(path string, options Options) (*Reader, error) {
	in, err := openInput(path)
	if err != nil {
		return nil, err
	}
	options.Name = cmp.Or(options.Name, NameOf(path))
	r := &Reader{path: path, options: options, input: in}
	return r, r.findSource()
}

func (r *Reader) findSource() (err error) {
	r.rules.first = r.options.FirstRules
	r.options.Expect = slices.Concat(r.options.Expect, schemas.ParseNames(r.options.Time))
	r.source, err = r.input.source(&r.options, &r.rules, r.note)
	return r.closeIf(err)
}

func (r *Reader) readFirst() (err error) {
	if r.first, err = r.readCells(); err == nil {
		err = r.convert(r.first)
	}
	return r.closeIf(err)
}

func (r *Reader) closeIf(err error) error {
	if err == nil {
		return nil
	}
	r.Close()
	return r.wrap(err)
}

// ReadAll reads a whole file into one table.
func ReadAll(path string, options Options) (*schemas.Table, error) {
	r, err := Open(path, options)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return r.all()
}

// Parse is [ReadAll] for a file that is in memory.
func Parse(name string, content []byte, options Options) (*schemas.Table, error) {
	options.Name = name
	r := &Reader{options: options, input: &input{file: bytes.NewReader(content), size: int64(len(content))}}
	if err := r.findSource(); err != nil {
		return nil, err
	}
	if err := r.readFirst(); err != nil {
		return nil, err
	}
	return r.all()
}

func (r *Reader) all() (*schemas.Table, error) {
	table := new(schemas.Table)
	return table, r.Each(func(chunk *Chunk) error {
		table.AppendTable(chunk.Table)
		return nil
	})
}

// Close releases the file.
func (r *Reader) Close() { r.input.close() }

// Name returns what messages call the file.
func (r *Reader) Name() string { return r.options.Name }

// Names returns the columns met so far. Only JSON can add more later.
func (r *Reader) Names() []string {
	names := make([]string, len(r.columns))
	for j, c := range r.columns {
		names[j] = c.name
	}
	return names
}

// Has reports whether one of the columns met so far has the name, or lies within it as
// "user.age" does within "user".
func (r *Reader) Has(name string) bool { return has(r.Names(), name) }

func has(columns schemas.Names, name string) bool {
	return columns.Has(name) || slices.ContainsFunc(columns, schemas.Names{name}.Covers)
}

// Require checks that the file has each of the named columns.
func (r *Reader) Require(names ...string) error {
	have := r.Names()
	_, growing := r.source.(*jsonRows)
	for _, name := range names {
		if growing && !has(have, name) {
			r.lookAhead(func(chunk *Chunk) bool { have = chunk.names; return has(have, name) })
		}
		if !has(have, name) {
			return fmt.Errorf("%s has no column %q; %s", r.Name(), name, schemas.Hint(name, have, "columns"))
		}
	}
	return nil
}

// lookAhead reads a regular file's cells again from the start, until found says so.
func (r *Reader) lookAhead(found func(*Chunk) bool) {
	if r.path == "-" || r.path == "" || r.input.size == 0 {
		return
	}
	options := r.options
	options.Note = nil
	ahead, err := openSource(r.path, options)
	if err != nil {
		return
	}
	defer ahead.Close()
	for !ahead.ended {
		if chunk, err := ahead.readCells(); err != nil || found(chunk) {
			return
		}
	}
}

// Progress returns a function that gives the share of the file that has been read, and
// that may be called while another goroutine reads. It is nil for a pipe.
func (r *Reader) Progress() func() float64 {
	if r.input.size == 0 {
		return nil
	}
	return func() float64 { return min(1, float64(r.input.read.Load())/float64(r.input.size)) }
}

// Unfinished reports whether a file that has been read to its end stops in the middle
// of a line, as one that is still being written may.
func (r *Reader) Unfinished() bool {
	d, ok := r.source.(*delimited)
	return ok && d.lines.open
}

// Locate names a place in the file: "line 7", or "row 7" in a format without lines.
func (r *Reader) Locate(line int) string {
	if r.input.binary {
		return fmt.Sprintf("row %d", line)
	}
	return fmt.Sprintf("line %d", line)
}

// Each calls visit with every chunk, in order, until one of them fails. The chunks are
// visit's to keep. Meanwhile another goroutine splits the next chunk into cells.
func (r *Reader) Each(visit func(*Chunk) error) error {
	type cells struct {
		chunk *Chunk
		err   error
	}
	ahead, done := make(chan cells), make(chan struct{})
	defer close(done)
	go func() {
		defer close(ahead)
		for !r.ended {
			chunk, err := r.readCells()
			select {
			case ahead <- cells{chunk, err}:
			case <-done:
				return
			}
		}
	}()
	chunk := r.first
	r.first = nil
	for {
		if chunk.Table.Rows > 0 {
			if err := visit(chunk); err != nil {
				return err
			}
		}
		next, more := <-ahead
		if !more {
			return nil
		}
		if chunk = next.chunk; next.err == nil {
			next.err = r.convert(chunk)
		}
		if next.err != nil {
			return r.wrap(next.err)
		}
	}
}

// convert fills the chunk's table from its cells, a column to a goroutine.
func (r *Reader) convert(chunk *Chunk) error {
	if err := r.addColumns(chunk.names); err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	eachColumn := func(do func(j int, c *column)) {
		for j, c := range r.columns {
			group.Go(func() error { do(j, c); return nil })
		}
		group.Wait()
	}
	eachColumn(func(j int, c *column) { r.survey(c, chunk, j) })
	for j, c := range r.columns {
		r.settleOrder(chunk, j)
		r.marks |= c.marks
	}
	chunk.Table.Columns = make([]schemas.Column, len(r.columns))
	errs := make([]error, len(r.columns))
	eachColumn(func(j int, _ *column) { errs[j] = r.convertColumn(chunk, j) })
	for _, c := range r.columns {
		if c.remark != "" {
			r.note("%s", c.remark)
			c.remark = ""
		}
	}
	return cmp.Or(errs...)
}

// readCells returns the next chunk with its cells as they are written.
func (r *Reader) readCells() (*Chunk, error) {
	chunk := &Chunk{Table: new(schemas.Table), Before: r.rows, starts: []int32{0}}
	if !r.ended {
		chunk.cells = make([]cell, 0, min(chunkRows*len(r.source.names()), chunkCells+maxColumns))
	}
	for size := 0; !r.ended && len(chunk.Lines) < chunkRows && len(chunk.cells) < chunkCells && size < chunkBytes; {
		cells, line, err := r.source.next(chunk.cells)
		if fault, ok := errors.AsType[rowFault](err); ok {
			chunk.Table.Faults = append(chunk.Table.Faults, schemas.Fault{Row: len(chunk.Lines), Cause: fault.Error()})
		} else if err != nil {
			if r.ended = true; err != io.EOF {
				return nil, err
			}
			break
		}
		for _, c := range cells[len(chunk.cells):] {
			size += len(c.text)
		}
		chunk.cells, chunk.starts, chunk.Lines = cells, append(chunk.starts, int32(len(cells))), append(chunk.Lines, line)
	}
	chunk.Table.Rows, chunk.names, chunk.last = len(chunk.Lines), r.source.names(), r.ended
	r.rows += chunk.Table.Rows
	return chunk, nil
}

// addColumns names the columns that the source has met since the last call.
func (r *Reader) addColumns(written []string) error {
	if len(written) > maxColumns {
		return errWide
	}
	for _, name := range written[len(r.columns):] {
		if len(name) > schemas.MaxNameBytes {
			return fmt.Errorf("the column name %.40q… is longer than the limit of %d bytes; is the header missing?", name, schemas.MaxNameBytes)
		}
		o := &r.options
		if k := o.Expect.Index(norm.NFC.String(name)); k >= 0 && !slices.Contains(written, o.Expect[k]) && !slices.Contains(r.Names(), o.Expect[k]) {
			name = o.Expect[k]
		}
		timePart := slices.Index(schemas.ParseNames(o.Time), name)
		r.columns = append(r.columns, &column{
			name:    name,
			isTime:  timePart == 0,
			isClock: timePart == 1,
			label:   timePart == 1 || timePart < 0 && o.Labels.Covers(name),
			order:   o.Dates,
			unused:  o.unused(name),
			noted:   o.unused(name) || slices.Contains(o.Checked, name),
		})
	}
	return nil
}

func (r *Reader) wrap(err error) error { return fmt.Errorf("%s: %w", r.Name(), err) }

func (r *Reader) note(format string, args ...any) {
	if r.options.Note != nil && r.notes.Add(1) <= maxNotes {
		r.options.Note(r.Name() + ": " + fmt.Sprintf(format, args...))
	}
}
