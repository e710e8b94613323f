package datafile

import (
	"fmt"
	"io"
	"os"
)

// Spooled is a temporary copy of a stream, for readers that need to go back.
type Spooled struct {
	file *os.File
	size int64
}

func spool(r io.Reader) (*Spooled, error) {
	file, err := os.CreateTemp("", "ogive-*")
	if err != nil {
		return nil, fmt.Errorf("store the input in a temporary file: %w", err)
	}
	s := &Spooled{file: file}
	if s.size, err = io.Copy(file, r); err != nil {
		s.Close()
		return nil, fmt.Errorf("store the input in a temporary file: %w", err)
	}
	return s, nil
}

// Spool copies a pipe, or standard input if path is "-", to a temporary file.
// It returns nil for a regular file, which can be opened again as it is.
func Spool(path string) (*Spooled, error) {
	in, err := openInput(path)
	if err != nil {
		return nil, err
	}
	defer in.close()
	if path != "-" && in.size > 0 {
		return nil, nil
	}
	return spool(in)
}

// Path returns where the copy is.
func (s *Spooled) Path() string { return s.file.Name() }

// Close removes the copy.
func (s *Spooled) Close() {
	s.file.Close()
	os.Remove(s.file.Name())
}
