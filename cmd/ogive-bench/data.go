package main

import (
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/schemas/datafile"
)

// readTable reads a whole data file, as the ogive command would.
func readTable(path string) (*schemas.Table, error) {
	return datafile.ReadAll(path, datafile.Options{})
}
