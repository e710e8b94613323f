package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/cmd/internal/terminal"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/schemas/datafile"
)

func checkModelOut(out string) error {
	if out == "" {
		return errors.New("name the model file to write, as in --out model.ogive")
	}
	if out == "-" && terminal.Is(os.Stdout) {
		return errors.New("a model is binary, and standard output is a terminal; give --out a file, or pipe it")
	}
	return nil
}

func outputName(path string) string {
	if path == "-" {
		return "standard output"
	}
	return path
}

// readFile reads a whole file, or standard input if path is "-".
func readFile(path string) ([]byte, error) {
	if path == "-" {
		return io.ReadAll(os.Stdin)
	}
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no file %s; check the path", path)
	}
	return content, err
}

func loadModel(path string) (*batch.Model, error) {
	snapshot, err := readFile(path)
	if err != nil && schemas.CheckModelName(path) == nil {
		return nil, fmt.Errorf("%w, or save a live model first with \"ogive export %s --out %[2]s.ogive\"", err, path)
	} else if err != nil {
		return nil, err
	}
	model, err := batch.Load(snapshot)
	if err != nil {
		return nil, fmt.Errorf("%s: %w (MODEL is a file that fit or export wrote)", datafile.NameOf(path), err)
	}
	return model, nil
}
