package datafile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// bufferBytes is also how much of a text file is seen before its delimiter is chosen.
	bufferBytes = 256 << 10
	// maxRowBytes bounds the memory that one row of a text file can take.
	maxRowBytes = 16 << 20
)

var (
	errLongRow = fmt.Errorf("a row is longer than %d MB; look for a quote that is never closed", maxRowBytes>>20)
	jsonStart  = regexp.MustCompile(`^\s*(\[\s*[{\[\]]|\{\s*["}])`)
)

// input is an open file, and how much of it has been read.
type input struct {
	file interface {
		io.Reader
		io.ReaderAt
	}
	size    int64 // 0 for a pipe
	read    atomic.Int64
	spooled *Spooled
	binary  bool // so it has rows, and no lines
}

func openInput(path string) (*input, error) {
	file := os.Stdin
	if path != "-" {
		var err error
		if file, err = os.Open(path); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("there is no file %s; check the path", path)
		} else if err != nil {
			return nil, err
		}
	}
	in := &input{file: file}
	info, err := file.Stat()
	if err == nil && info.IsDir() {
		err = fmt.Errorf("%s is a folder; name a file in it", path)
	}
	if err != nil {
		in.close()
		return nil, err
	}
	if info.Mode().IsRegular() {
		in.size = info.Size()
	}
	return in, nil
}

func (in *input) Read(p []byte) (int, error) {
	n, err := in.file.Read(p)
	in.read.Add(int64(n))
	return n, err
}

func (in *input) ReadAt(p []byte, offset int64) (int, error) {
	n, err := in.file.ReadAt(p, offset)
	in.read.Add(int64(n))
	return n, err
}

func (in *input) close() {
	if in.spooled != nil {
		in.spooled.Close()
	}
	if file, ok := in.file.(*os.File); ok && file != os.Stdin {
		file.Close()
	}
}

// source returns the decoder that the file's first bytes call for.
func (in *input) source(options *Options, rules *rules, note func(string, ...any)) (source, error) {
	raw := bufio.NewReaderSize(in, bufferBytes)
	zipped := startsWith(raw, "\x1f\x8b")
	if zipped {
		unzipped, err := gzip.NewReader(raw)
		if err != nil {
			return nil, fmt.Errorf("damaged gzip file: %w", err)
		}
		raw = bufio.NewReaderSize(unzipped, bufferBytes)
	}
	isParquet, isWorkbook := startsWith(raw, "PAR1\x15"), startsWith(raw, "PK\x03\x04")
	switch in.binary = isParquet || isWorkbook; {
	case isParquet && in.size > 0 && !zipped:
		return newParquet(in, in.size, options, rules, note)
	case isParquet:
		// Parquet's index is at the end of the file, so a stream must be stored first.
		var err error
		if in.spooled, err = spool(raw); err != nil {
			return nil, err
		}
		return newParquet(in.spooled.file, in.spooled.size, options, rules, note)
	case isWorkbook:
		sheet, err := workbookAsCSV(raw, options.Expect, note)
		if err != nil {
			return nil, err
		}
		options.Delimiter, options.Decimal = ',', '.'
		return newDelimited(&lineReader{text: bufio.NewReader(bytes.NewReader(sheet))}, nil, options, rules, note)
	case startsWith(raw, "\xd0\xcf\x11\xe0"):
		return nil, errors.New("this is an .xls workbook, or one with a password; save the sheet as CSV, or as .xlsx with no password")
	}

	decoder := encoding.UTF8Validator
	if options.Encoding != nil && options.Encoding != unicode.UTF8 {
		decoder = options.Encoding.NewDecoder()
	}
	text := bufio.NewReaderSize(transform.NewReader(raw, unicode.BOMOverride(decoder)), bufferBytes)
	head, err := text.Peek(bufferBytes)
	if err != nil && err != io.EOF {
		return nil, readError(bytes.Count(head, []byte("\n"))+1, err)
	}
	if len(bytes.TrimSpace(head)) == 0 {
		return nil, errors.New("the file is empty; it needs a header and rows")
	}
	if jsonStart.Match(head) || hasJSONExtension(options.Name) {
		return newJSON(&lineReader{text: text}, options, rules, note), nil
	}
	return newDelimited(&lineReader{text: text}, head, options, rules, note)
}

func startsWith(r *bufio.Reader, magic string) bool {
	head, _ := r.Peek(len(magic))
	return string(head) == magic
}

func hasJSONExtension(name string) bool {
	switch filepath.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz")) {
	case ".json", ".jsonl", ".ndjson":
		return true
	}
	return false
}

// readError explains a failure to get text out of a file.
func readError(line int, err error) error {
	switch {
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return fmt.Errorf(`line %d is not UTF-8; name the file's encoding, as in --encoding windows-1252, or save it as "CSV UTF-8"`, line)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("line %d: the file is cut short; copy or export it again", line)
	}
	return fmt.Errorf("line %d: %w", line, err)
}

// lineReader hands out at most one line a call, so that its count is the line a
// decoder has reached. Every line ends in \n, also where the file has a lone \r.
type lineReader struct {
	text     *bufio.Reader
	line     int  // lines begun
	open     bool // the last line has no end yet
	rowBytes int  // read since the decoder last finished a row
}

func (r *lineReader) Read(p []byte) (int, error) {
	if r.rowBytes > maxRowBytes {
		return 0, errLongRow
	}
	if _, err := r.text.Peek(1); err != nil {
		return 0, err
	}
	next, _ := r.text.Peek(min(len(p), r.text.Buffered()))
	if i := bytes.IndexByte(next, '\n'); i >= 0 {
		next = next[:i+1]
	}
	cr := bytes.IndexByte(next, '\r')
	if cr >= 0 {
		next = next[:cr+1]
	}
	n := copy(p, next)
	r.text.Discard(n)
	if cr >= 0 {
		p[cr] = '\n'
		if startsWith(r.text, "\n") {
			r.text.Discard(1)
		}
	}
	if !r.open {
		r.line++
	}
	r.open = p[n-1] != '\n'
	r.rowBytes += n
	return n, nil
}
