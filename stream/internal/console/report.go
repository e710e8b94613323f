package console

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"html/template"
	"io"
	"io/fs"
	"mime"
	"path"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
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
	r, err := record(model, options)
	if err != nil {
		return err
	}
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	imports := make(map[string]template.URL)
	err = fs.WalkDir(assets, "js", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			imports["ogive"+strings.TrimPrefix(name, "js")] = inline(name)
		}
		return err
	})
	if err != nil {
		return err
	}
	importMap, err := json.Marshal(map[string]map[string]template.URL{"imports": imports})
	if err != nil {
		return err
	}
	title := cmp.Or(options.Title, titleOf(r.Description.Targets))
	p := newPage(title, "js/report.js", string(importMap), inline)
	p.Policy, p.Recording = policy("data:", string(importMap)), template.JS(data)
	return pageTemplate.Execute(w, p)
}

// titleOf names the targets, or counts them if they are too many for a line.
func titleOf(targets []string) string {
	const mostNamed = 6
	if len(targets) > mostNamed {
		return english.Plural(len(targets), "target", "")
	}
	return english.WordSeries(targets, "and")
}

// inline returns an asset as a data: address.
func inline(name string) template.URL {
	media := strings.ReplaceAll(mime.TypeByExtension(path.Ext(name)), " ", "")
	return template.URL("data:" + media + ";base64," + base64.StdEncoding.EncodeToString(asset(name)))
}

func asset(name string) []byte {
	b, err := fs.ReadFile(assets, name)
	if err != nil {
		panic(err) // the names are ours, and the files are embedded
	}
	return b
}
