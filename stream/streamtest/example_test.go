package streamtest_test

import (
	"fmt"

	"github.com/ogive-project/ogive/stream/streamtest"
)

func ExampleRows() {
	rows := streamtest.Rows(500, 1)
	fmt.Println(rows.Rows, rows.Names())
	// Output: 500 [x kind y y2]
}
