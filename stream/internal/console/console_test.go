package console_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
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

type fixture struct {
	*streamtest.Env
	browser context.Context
	url     string
}

func TestInBrowser(t *testing.T) {
	f := fixture{browser: startBrowser(t), Env: streamtest.Start(t)}
	f.url = f.Env.HTTP(t, "")
	f.Fit(t, "one", schemas.Spec{Target: schemas.Names{"y"}, Ignore: schemas.Names{"z"}, Learner: "lasso", RefitRows: 10_000, AlertTail: "upper"}, rows(300, 1))
	f.Fit(t, "two", schemas.Spec{Target: schemas.Names{"y", "z"}, Family: "gaussian", Calibration: "index", Margins: "gp", RefitRows: 10_000}, rows(200, 2))
	t.Run("console", f.console)
	t.Run("reports", f.reports)
	t.Run("token", f.token)
	t.Run("another site", f.anotherSite)
}

// namesStayText checks that the page shows the hostile names, and ran neither.
func (p tab) namesStayText() {
	p.Helper()
	p.awaitText(hostileField)
	p.await(`document.body.textContent.includes(%s) && !window.ran && !document.getElementById("injected")`, hostileLevel)
}

// awaitMedianAbove waits until the first median on the page passes y.
func (p tab) awaitMedianAbove(y string) {
	p.Helper()
	p.await(`[...document.querySelectorAll("dt")].find((dt) => dt.textContent === "Median").nextSibling.textContent > Number(%s)`, y)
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
	p.awaitText("version 1")

	more := rows(600, 3)
	must(t, f.Client.ObserveTable(t.Context(), "one", more))
	must(t, f.Client.Observe(t.Context(), "one", schemas.Row{schemas.TextField("y", hostileLevel)}, schemas.Row{schemas.NumberField("y", 1e4)}))
	_, err := f.Client.RefitAndWait(t.Context(), "one", nil)
	must(t, err)
	p.awaitText("version 2")
	p.await(`document.querySelector("[type=number]").value > 0.9`) // the slider has stayed where it was put

	p.follow("#/one/scores")
	p.awaitCharts("Arriving rows of y", "Calibration of y", "coverage over time", "CRPS over time", "log loss over time")
	p.follow("#/one/fit")
	p.awaitCharts("Risk by cutoff", "Importance of the features")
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
	p.awaitCharts("Kendall’s τ along index β·x", "Direction of the index")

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

func (f fixture) openReport(t *testing.T, name string) tab {
	snapshot, err := f.Client.Export(t.Context(), name, 0)
	must(t, err)
	model, err := batch.Load(snapshot.Data)
	must(t, err)
	var page bytes.Buffer
	must(t, console.Report(&page, model, console.ReportOptions{Title: hostileLevel, Rows: rows(300, 4)}))
	path := filepath.Join(t.TempDir(), "report.html")
	must(t, os.WriteFile(path, page.Bytes(), 0o600))
	return openTab(t, f.browser, "file://"+path)
}

func (f fixture) reports(t *testing.T) {
	p := f.openReport(t, "two")
	p.awaitCharts("Joint density of y and z", "Kendall’s τ along index β·x", "Direction of the index", "Calibration of y")
	p.press("x", kb.End, "contours")

	p = f.openReport(t, "one")
	p.awaitCharts("Distribution of y", "y along x", "Arriving rows of y", "Calibration of y", "CRPS over time", "Risk by cutoff")
	p.press("x", kb.End, "density")
	p.awaitMedianAbove("9") // from about 5
	p.namesStayText()
	p.await(`performance.getEntriesByType("resource").every((entry) => entry.name.startsWith("data:"))`)
}

func (f fixture) token(t *testing.T) {
	p := openTab(t, f.browser, f.Env.HTTP(t, "s3cret")+"/#/one/activity")
	p.do(chromedp.SendKeys(chromedp.CSS("[type=password]"), "wrong\n"))
	p.awaitText("That token was refused.")
	p.do(chromedp.SendKeys(chromedp.CSS("[type=password]"), "s3cret\n"))
	p.await(`document.querySelector(".events li") && !(location.href + document.cookie).includes("s3cret")`)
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
