package datafile_test

import (
	"fmt"
	"log"

	"github.com/ogive-project/ogive/schemas/datafile"
)

// The file has a title, semicolons, decimal commas and dates with the day first.
func ExampleReadAll() {
	table, err := datafile.ReadAll("testdata/sales.csv", datafile.Options{Time: "day"})
	if err != nil {
		log.Fatal(err)
	}
	for i := range table.Rows {
		fmt.Println(table.Row(i, nil))
	}
	// Output:
	// [{day 2024-01-02T00:00:00} {postcode 01234} {sales 1234.5}]
	// [{day 2024-01-31T00:00:00} {postcode 80331} {sales 87.25}]
}
