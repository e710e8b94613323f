// Package terminal writes for people: progress bars, and text that cannot steer the terminal.
package terminal

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"sync"
	"time"
	"unicode"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// Is reports whether w is a terminal.
func Is(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// Plain returns a writer that replaces control characters, but for tabs and line
// ends, so that an escape sequence in a category's name stays text.
func Plain(w io.Writer) io.Writer { return plain{w} }

type plain struct{ w io.Writer }

func (p plain) Write(b []byte) (int, error) {
	var out bytes.Buffer
	for rest := b; len(rest) > 0; {
		// Bytes pass as they are, since a caller may split a character between writes.
		i := bytes.IndexFunc(rest, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' })
		if i < 0 {
			out.Write(rest)
			break
		}
		out.Write(rest[:i])
		out.WriteByte('?')
		if rest[i] == 0xc2 { // the first of a C1 control's two bytes
			i++
		}
		rest = rest[i+1:]
	}
	_, err := p.w.Write(out.Bytes())
	return len(b), err
}

// Status is the standard error of a command: notes, and on a terminal one progress
// bar below them. It is safe for concurrent use.
type Status struct {
	w   io.Writer
	mu  sync.Mutex
	bar *progressbar.ProgressBar
	// kept receives a copy of each note, unless it is nil.
	kept *[]string
}

// NewStatus returns a Status that writes to w.
func NewStatus(w io.Writer) *Status { return &Status{w: w} }

// Notef writes one line.
func (s *Status) Notef(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bar != nil {
		s.bar.Clear()
	}
	fmt.Fprintf(Plain(s.w), format+"\n", args...)
	if s.kept != nil {
		*s.kept = append(*s.kept, fmt.Sprintf(format, args...))
	}
}

// Keep also appends each later note to notes. A nil notes ends that.
func (s *Status) Keep(notes *[]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kept = notes
}

// Progress shows a bar, polling fraction for the share of the work that is done,
// until stop is called. A nil fraction shows a spinner. Quick work shows nothing.
func (s *Status) Progress(what string, fraction func() float64) (stop func()) {
	if !Is(s.w) {
		return func() {}
	}
	const steps = 1000
	total := steps
	if fraction == nil {
		total, fraction = -1, func() float64 { return 0 }
	}
	bar := progressbar.NewOptions(total, progressbar.OptionSetWriter(s.w), progressbar.OptionSetDescription(what),
		progressbar.OptionSetWidth(30), progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(true),
		progressbar.OptionSpinnerType(14), progressbar.OptionSetSpinnerChangeInterval(0))
	done := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for tick := time.Tick(150 * time.Millisecond); ; {
			select {
			case <-done:
				return
			case <-tick:
				s.mu.Lock()
				s.bar = bar
				bar.Set(min(int(steps*fraction()), steps-1))
				s.mu.Unlock()
			}
		}
	})
	return sync.OnceFunc(func() {
		close(done)
		drawing.Wait()
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.bar != nil {
			s.bar.Clear()
			s.bar = nil
		}
	})
}
