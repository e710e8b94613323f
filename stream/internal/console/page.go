// Package console is ogive's user interface: the live console, and the report
// that shows a saved model's plots as one offline page.
//
// Both run the same JavaScript modules, which are embedded and need no build
// step. The console asks a server for what it draws, and the report carries
// answers that were recorded when it was written; [Explorer] gives both.
package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io/fs"
	"net/http"
	"time"
)

//go:embed assets
var embedded embed.FS

var assets, _ = fs.Sub(embedded, "assets") // the name is valid

//go:embed page.html
var pageSource string

var pageTemplate = template.Must(template.New("page").Parse(pageSource))

// libraries are classic scripts, in the order in which they must run.
var libraries = []string{"lib/d3.min.js", "lib/plot.umd.min.js"}

// page fills page.html. Modules import each other as "ogive/NAME", and
// ImportMap says where those are.
type page struct {
	Title     string
	Policy    string
	Icon      template.URL
	Style     template.URL
	Libraries []template.URL
	ImportMap template.HTML
	Main      template.URL
	// Recording is a report's data, as JSON in which every < is escaped.
	Recording template.JS
}

// newPage lays out a page that starts at the module main. locate gives the
// address of an asset.
func newPage(title, main, importMap string, locate func(name string) template.URL) *page {
	p := &page{Title: title, Icon: locate("logo.svg"), Style: locate("console.css"), Main: locate(main)}
	// Package template would escape the map as text. It holds only our own addresses.
	p.ImportMap = template.HTML(`<script type="importmap">` + importMap + `</script>`)
	for _, name := range libraries {
		p.Libraries = append(p.Libraries, locate(name))
	}
	return p
}

// policy is a content security policy that admits assets from one source, and
// no inline code but the import map.
func policy(source, importMap string) string {
	digest := sha256.Sum256([]byte(importMap))
	return "default-src 'none'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'" +
		"; img-src " + source + "; style-src " + source +
		"; script-src " + source + " 'sha256-" + base64.StdEncoding.EncodeToString(digest[:]) + "'"
}

// Handler serves the console's page at / and its files under /assets/. They
// hold no data. Addresses are relative, so a proxy may mount them anywhere.
func Handler() http.Handler {
	const importMap = `{"imports":{"ogive/":"./assets/js/"}}`
	p := newPage("ogive", "js/console.js", importMap, func(name string) template.URL { return template.URL("assets/" + name) })
	var index bytes.Buffer
	if err := pageTemplate.Execute(&index, p); err != nil {
		panic(err) // the template and its data are fixed
	}
	mux := http.NewServeMux()
	mux.Handle("GET /assets/", http.FileServerFS(embedded))
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy("'self'", importMap)+"; connect-src 'self'; frame-ancestors 'none'")
		http.ServeContent(w, r, "index.html", time.Time{}, bytes.NewReader(index.Bytes()))
	})
	return mux
}
