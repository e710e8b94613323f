package web

import (
	"io"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/console"
)

// ReportOptions are the optional parts of a report.
type ReportOptions struct {
	// Title defaults to the names of the targets.
	Title string
	// Rows are held-out rows. They add the plots of bands, calibration and scores.
	Rows *schemas.Table
	// Now stands for the time of rows that have none.
	Now time.Time
	// File names the model's file in the commands that the page shows.
	File string
	// Notes are warnings about the held-out rows, which the page shows at its top.
	Notes []string
}

// Report writes the console's plots of a model as one page that needs no
// server and no network.
func Report(w io.Writer, model *batch.Model, options ReportOptions) error {
	return console.Report(w, model, console.ReportOptions(options))
}
