package main

import (
	"github.com/ogive-project/ogive/cmd/internal/datafile"
	"github.com/ogive-project/ogive/schemas"
)

// readTable reads a whole data file, as the ogive command would.
func readTable(path string) (*schemas.Table, error) {
	return datafile.ReadAll(path, datafile.Options{})
}
