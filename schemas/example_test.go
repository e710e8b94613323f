package schemas_test

import (
	"fmt"

	"github.com/ogive-project/ogive/schemas"
)

func ExampleEncoding_DecodeRows() {
	table, err := schemas.JSON.DecodeRows([]byte(`[{"carrier":"UA","delay":11},{"carrier":"AA","delay":"31"},{"delay":null}]`))
	if err != nil {
		panic(err)
	}
	fmt.Println(table.Rows, table.Find("delay").Numbers)
	// Output: 3 [11 31 NaN]
}
