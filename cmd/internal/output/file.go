// Package output writes results: files that appear whole or not at all, and CSV
// that a spreadsheet will not run.
package output

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write calls fill with a writer for path, or for stdout if path is "" or "-". A file
// is replaced only once fill has succeeded, and never if it is one of inputs. A path
// that cannot be written fails before fill is called.
func Write(path string, stdout *os.File, inputs []string, fill func(io.Writer) error) error {
	if path == "" || path == "-" {
		return buffered(stdout, fill)
	}
	old, err := os.Stat(path)
	if err != nil {
		return replace(path, nil, fill)
	}
	if info, err := stdout.Stat(); err == nil && os.SameFile(old, info) { // such as /dev/stdout, which may be appending
		return buffered(stdout, fill)
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0) // a rename would pass over a file's own permissions
	if err != nil {
		return cannotWrite(path, err)
	}
	if !old.Mode().IsRegular() { // a pipe or a device must stay what it is
		return cmp.Or(buffered(file, fill), file.Close())
	}
	file.Close()
	for _, input := range inputs {
		info, err := os.Stat(input)
		if input == "-" {
			info, err = os.Stdin.Stat()
		}
		if err == nil && os.SameFile(old, info) {
			return fmt.Errorf("%s is an input too, and would be lost; give --out another name", path)
		}
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return cannotWrite(path, err)
	}
	return replace(target, old, fill)
}

// replace fills a hidden file beside path, and renames it. It keeps old's permissions.
func replace(path string, old fs.FileInfo, fill func(io.Writer) error) error {
	mode := fs.FileMode(0o666)
	if old != nil {
		mode = old.Mode().Perm()
	}
	file, err := os.OpenFile(filepath.Join(filepath.Dir(path), ".ogive-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return cannotWrite(path, err)
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if old != nil {
		file.Chmod(mode) // undoes the umask, where the file system has permissions
	}
	if err := buffered(file, fill); err != nil {
		return err
	}
	if err = cmp.Or(file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return cannotWrite(path, err)
	}
	return nil
}

func buffered(w io.Writer, fill func(io.Writer) error) error {
	b := bufio.NewWriterSize(w, 64<<10)
	// Flushing after a failure too leaves a stream with whole lines.
	return cmp.Or(fill(b), b.Flush())
}

func cannotWrite(path string, err error) error {
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = withPath.Err
	}
	return fmt.Errorf("cannot write %s: %w; give --out a path that you can write to", path, err)
}
