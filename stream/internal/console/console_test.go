package console_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/console"
	"github.com/ogive-project/ogive/stream/streamtest"
)

// These names would run, or add an element, if they were ever taken for markup.
const (
	hostileLevel = `</script><script>window.ran = true</script>`
	hostileField = `<img id=injected src=x onerror="window.ran = true">`
)

// rows has y rise by 10 along x from 0 to 1. The correlation of y and z goes
// from −0.8 to 0.8.
func rows(n int, seed uint64) *schemas.Table {
	rng := rand.New(rand.NewPCG(seed, 1))
	table := new(schemas.Table)
	for range n {
		x, level, noise := rng.Float64(), rng.IntN(3)/2, rng.NormFloat64()
		table.Append(schemas.Row{
			schemas.NumberField("x", x),
			schemas.TextField(hostileField, []string{"=cmd()", hostileLevel}[level]),
			schemas.NumberField("y", 10*x+3*float64(level)+noise),
			schemas.NumberField("z", (2.6*x-1.3)*noise+rng.NormFloat64()),
		})
	}
	return table
}

// quick makes a spec quick to fit, and refits it only on request or after drift.
func quick(spec schemas.Spec) schemas.Spec {
	fast := streamtest.Spec()
	spec.Learner, spec.Start, spec.Folds, spec.MaxTerms, spec.RefitRows = fast.Learner, fast.Start, fast.Folds, fast.MaxTerms, fast.RefitRows
	return spec
}

type fixture struct {
	*streamtest.Env
	browser context.Context
	url     string
	// dir holds the ogive command, and is where it runs.
	dir string
}

func TestInBrowser(t *testing.T) {
	f := fixture{browser: startBrowser(t), Env: streamtest.Start(t), dir: buildCommand(t)}
	f.url = f.Env.HTTP(t, "")
	f.Fit(t, "one", quick(schemas.Spec{Target: schemas.Names{"y"}, Ignore: schemas.Names{"z"}, By: schemas.Names{schemas.None}, AlertTail: "upper"}), rows(300, 1))
	f.Fit(t, "two", schemas.Spec{Target: schemas.Names{"y", "z"}, Family: "gaussian", Calibration: "index", Margins: "gp", RefitRows: 10_000}, rows(200, 2))
	t.Run("console", f.console)
	t.Run("settings", f.settings)
	t.Run("reports", f.reports)
	t.Run("figures", f.figures)
	t.Run("correction", f.correction)
	t.Run("entities", f.entities)
	t.Run("many targets", f.manyTargets)
	t.Run("activity", f.activity)
	t.Run("long names", f.longNames)
	t.Run("outages", f.outages)
	t.Run("many pages", f.manyPages)
	t.Run("TLS proxy and token", f.tlsProxy)
	t.Run("cluster", f.cluster)
	t.Run("another site", f.anotherSite)
}

// namesStayText checks that the page shows the hostile names, and ran neither.
func (p tab) namesStayText() {
	p.Helper()
	p.awaitText(hostileField)
	p.await(`document.body.textContent.includes(%s) && !window.ran && !document.getElementById("injected")`, hostileLevel)
}

// median is the first one on the page.
const median = `[...document.querySelectorAll("dt")].find((dt) => dt.textContent === "Median").nextSibling.textContent`

// awaitMedianAbove waits until it passes y.
func (p tab) awaitMedianAbove(y string) {
	p.Helper()
	p.await(median+` > Number(%s)`, y)
}

func (f fixture) console(t *testing.T) {
	p := openTab(t, f.browser, f.url)
	p.await(`window.loadedOnce = true`)
	p.follow("#/one")
	p.awaitCharts("Distribution of y", "y along x")
	p.press("x", kb.End, "density")
	p.awaitMedianAbove("9") // from about 5
	p.press(hostileField, kb.ArrowUp, "density")
	p.awaitMedianAbove("12")
	p.namesStayText()
	p.awaitText("its name holds an equals sign")
	p.awaitText("version 1")

	more := rows(600, 3)
	must(t, f.Client.ObserveTable(t.Context(), "one", more))
	must(t, f.Client.Observe(t.Context(), "one", schemas.Row{schemas.TextField("y", hostileLevel)}, schemas.Row{schemas.NumberField("y", 1e4)}))
	_, err := f.Client.RefitAndWait(t.Context(), "one", nil)
	must(t, err)
	p.awaitText("version 2")
	p.await(`document.querySelector("[type=number]").value > 0.9 && document.activeElement.matches("select")`) // all is as it was left

	p.follow("#/one/scores")
	p.awaitCharts("Arriving rows of y", "Calibration of y", "coverage over time", "CRPS over time", "log loss over time")
	p.follow("#/one/fit")
	p.awaitCharts("Risk by cutoff")
	p.lines("What moves y")
	p.namesStayText()
	p.follow("#/one/activity")
	for _, kind := range []string{"updated", "rejected", "alert"} {
		p.await(`[...document.querySelectorAll(".events .badge")].some((badge) => badge.textContent === %s)`, kind)
	}
	p.awaitText("</script><script>")

	p.follow("#/two")
	p.awaitCharts("Joint density of y and z", "Distribution of y", "Distribution of z")
	p.press("x", kb.End, "contours")
	p.follow("#/two/dependence")
	p.awaitCharts("Kendall’s τ along index β·x")
	d, err := f.Client.Describe(t.Context(), "two")
	must(t, err)
	p.awaitText(d.Copula.Summary)
	p.awaitText(d.Copula.Choice)
	if got, want := p.lines("What drives τ")[0], fmt.Sprintf("x %.3f ", d.Copula.StandardBeta[0].Beta); !strings.HasPrefix(got, want) {
		t.Errorf("the main driver of τ reads %q, want %q", got, want)
	}
	p.follow("#/two/fit")
	p.lines("What moves y") // a Gaussian margin

	_, err = f.Client.Create(t.Context(), "new", streamtest.Spec())
	must(t, err)
	p.follow("#/new")
	p.awaitText("Waiting for rows")
	p.await(`window.loadedOnce && !window.ran`)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// writeReport returns the path of a live model's report.
func (f fixture) writeReport(t *testing.T, name string, heldOut *schemas.Table) string {
	snapshot, err := f.Client.Export(t.Context(), name, 0)
	must(t, err)
	model, err := batch.Load(snapshot.Data)
	must(t, err)
	var page bytes.Buffer
	must(t, console.Report(&page, model, console.ReportOptions{Title: hostileLevel, Rows: heldOut}))
	path := filepath.Join(t.TempDir(), "report.html")
	must(t, os.WriteFile(path, page.Bytes(), 0o600))
	return path
}

func (f fixture) openReport(t *testing.T, name string, heldOut *schemas.Table) tab {
	return openTab(t, f.browser, "file://"+f.writeReport(t, name, heldOut))
}

func (f fixture) reports(t *testing.T) {
	p := f.openReport(t, "two", rows(300, 4))
	p.awaitCharts("Joint density of y and z", "Kendall’s τ along index β·x", "Calibration of y")
	p.press("x", kb.End, "contours")

	p = f.openReport(t, "one", rows(300, 4))
	p.awaitCharts("Distribution of y", "y along x", "Arriving rows of y", "Calibration of y", "CRPS over time", "Risk by cutoff")
	p.press("x", kb.End, "density")
	p.awaitMedianAbove("9") // from about 5
	p.namesStayText()
	p.await(`performance.getEntriesByType("resource").every((entry) => entry.name.startsWith("data:"))`)
}

// settings checks that the address, the controls and the command hold one question.
func (f fixture) settings(t *testing.T) {
	// The shell would change these, if they were not quoted, and a command would take the first for a flag.
	const field, level, box = "-it's $HOME", `a "b" & c's`, `[aria-label="x, exactly"]`
	table, base := new(schemas.Table), rows(300, 1)
	for i := range base.Rows {
		table.Append(schemas.Row{
			schemas.TextField(field, []string{"plain", "plain", level}[i%3]),
			schemas.NumberField("x", base.Column("x").Value(i).Number),
			schemas.NumberField("y", base.Column("y").Value(i).Number+float64(5*(i%3/2))),
		})
	}
	f.Fit(t, "odd", quick(schemas.Spec{Target: schemas.Names{"y"}}), table)
	p := openTab(t, f.browser, f.url+"/#/odd")
	p.enter(box, "")
	p.do(chromedp.SendKeys(chromedp.CSS(box), "0.125")) // the page is redrawn after each key
	p.click("Unset " + field)
	asked := p.command("ogive query odd x=0.125 --explain", true)
	link := p.await(`location.hash.includes("0.125") && !location.hash.includes("HOME") && location.href`)
	if p = openTab(t, f.browser, link); p.command("ogive", true) != asked {
		t.Errorf("the link %s asks %q, not %q", link, p.command("ogive", true), asked)
	}
	p.enter(box, "")
	f.awaitAnswer(p, p.command("x=", false), "y")
	p.enter(p.control(field), level)
	f.awaitAnswer(p, p.command("HOME", true), "y")

	p = openTab(t, f.browser, f.url+"/#/odd?along=x&"+url.Values{"set." + field: {"gone"}}.Encode())
	p.awaitText("does not know it")
	p.command("gone", false)
}

// anotherSite has a page on another port send what a browser sends without asking first.
func (f fixture) anotherSite(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><script>
			Promise.allSettled([
				fetch(%[1]q + "/v1/models/two/observe", {method: "POST", mode: "no-cors", body: '{"y":1,"z":1}'}),
				fetch(%[1]q + "/v1/models"),
			]).then(([, read]) => (window.read = read.status))</script>`, f.url)
	}))
	defer other.Close()
	if read := openTab(t, f.browser, other.URL).await(`window.read`); read != "rejected" {
		t.Errorf("its read was %s", read)
	}
	info, err := f.Client.AwaitRows(t.Context(), "two", nil)
	if must(t, err); info.Rows.Accepted != 200 {
		t.Errorf("the model has %d rows, and was given 200", info.Rows.Accepted)
	}
}
