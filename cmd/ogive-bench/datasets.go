package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/ogive-project/ogive/schemas"
)

// truthColumn, where a data set has it, holds the true density at each row's target.
const truthColumn = "true_pdf"

const dataSetsHelp = `

FOLDER holds NAME.train.csv and NAME.test.csv for each set, with the target in
the first column. A column ` + truthColumn + ` is the true density, and no feature.`

// dataSets names some one-target data sets in a folder.
type dataSets struct {
	folder string
	sets   []string
}

// list chooses all the folder's sets, unless some are chosen already.
func (d *dataSets) list() error {
	if len(d.sets) > 0 {
		return nil
	}
	paths, _ := filepath.Glob(d.path("*", "train"))
	if len(paths) == 0 {
		return fmt.Errorf("%s holds no file named NAME.train.csv", d.folder)
	}
	for _, path := range paths {
		d.sets = append(d.sets, strings.TrimSuffix(filepath.Base(path), ".train.csv"))
	}
	return nil
}

func (d *dataSets) path(set, part string) string {
	return filepath.Join(d.folder, set+"."+part+".csv")
}

// read returns a set's rows, and gives spec their target.
func (d *dataSets) read(set string, spec *schemas.Spec) (train, test *schemas.Table, err error) {
	if train, err = readTable(d.path(set, "train")); err != nil {
		return nil, nil, err
	}
	spec.Target = schemas.Names{train.Columns[0].Name}
	if train.Find(truthColumn) != nil {
		spec.Ignore = schemas.Names{truthColumn}
	}
	test, err = readTable(d.path(set, "test"))
	return train, test, err
}

// peerArguments is what a peer's script takes to run on a set.
func (d *dataSets) peerArguments(peer, set string) []string {
	return []string{peer, d.path(set, "train"), d.path(set, "test"), truthColumn}
}
