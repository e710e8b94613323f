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

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
)

// maxMovable bounds the controls whose densities a report records, and so its
// size. A pair's slices are larger, so it has half as many.
const maxMovable = 24

// ReportOptions are the optional parts of a report.
type ReportOptions struct {
	// Title defaults to the names of the targets.
	Title string
	// Rows are held-out rows. They add the plots of bands, calibration and scores.
	Rows *schemas.Table
	// Now stands for the time of rows that have none.
	Now time.Time
}

// recording is all that a report's page can show.
type recording struct {
	*Explorer
	// Typical has every control at its typical stop, and Sweeps moves each in
	// turn. The first Movable sweeps have densities.
	Typical *Slice           `json:"typical"`
	Sweeps  []*Sweep         `json:"sweeps"`
	Movable int              `json:"movable"`
	History *schemas.History `json:"history,omitempty"`
	// Unscored counts the held-out rows that could not be used.
	Unscored int64 `json:"unscored"`
	// Notices holds the licences of the libraries in the page.
	Notices []string `json:"notices"`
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
	title := cmp.Or(options.Title, strings.Join(r.Description.Targets, " and "))
	p := newPage(title, "js/report.js", string(importMap), inline)
	p.Policy, p.Recording = policy("data:", string(importMap)), template.JS(data)
	return pageTemplate.Execute(w, p)
}

func record(model *batch.Model, options ReportOptions) (r *recording, err error) {
	r = &recording{
		Explorer: NewExplorer(new(model.Describe()), func(q *schemas.Query) (*schemas.Reply, error) {
			return model.Answer(q, nil, options.Now)
		}),
		Sweeps:  []*Sweep{},
		Movable: maxMovable / len(model.Spec().Target),
		Notices: []string{string(asset("lib/d3.LICENSE")), string(asset("lib/plot.LICENSE"))},
	}
	if options.Rows != nil {
		if r.History, err = heldOut(model, options.Rows, options.Now); err != nil {
			return nil, err
		}
		r.Unscored = int64(options.Rows.Rows) - r.History.Rolling.Rows
	}
	typical := schemas.Row{}
	for _, c := range r.Controls {
		typical = append(typical, c.field(c.Typical))
	}
	for k, c := range r.Controls {
		sweep, err := r.sweep(c, typical, k < r.Movable)
		if err != nil {
			return nil, err
		}
		r.Sweeps = append(r.Sweeps, sweep)
	}
	r.Typical, err = r.At(typical)
	return r, err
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
