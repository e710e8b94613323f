package console_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/ogive-project/ogive/schemas"
)

// hosts is how many entities there are: more than a page of them.
const hosts = 60

// load gives every host a row for each of some hours. Host h-07 is raised by jump.
func load(from, to int, jump float64) *schemas.Table {
	rng, table := rand.New(rand.NewPCG(uint64(from), 3)), new(schemas.Table)
	for hour := from; hour < to; hour++ {
		for host := range hosts {
			y := 50 + float64(host) + rng.NormFloat64()
			if host == 7 {
				y += jump
			}
			at := time.Date(2025, 3, 1, hour, 0, 0, 0, time.UTC).Format(time.RFC3339)
			table.Append(schemas.Row{schemas.TextField("ts", at), schemas.TextField("host", fmt.Sprintf("h-%02d", host)), schemas.NumberField("y", y)})
		}
	}
	return table
}

// entities goes from the forecasts to an incident, and from the table of entities back to it.
func (f fixture) entities(t *testing.T) {
	spec := schemas.Spec{Target: schemas.Names{"y"}, Time: "ts", By: schemas.Names{"host"}, Horizon: new(3), AlertTail: "upper"}
	f.Fit(t, "fleet", quick(spec), load(0, 30, 0))
	p := openTab(t, f.browser, f.url+"/#/fleet/forecast")
	p.enter(`[aria-label="Find a key"]`, "H-5")
	p.await(`document.querySelectorAll(".keys li").length === 10`)
	p.click("h-55")
	f.checkForecast(p, "h-55")
	p.follow("#/fleet/explore")
	f.awaitAnswer(p, p.command("ogive query", true), "y")
	p.awaitText("2025-03-02 06:00, UTC: the step after the latest row")

	must(t, f.Client.ObserveTable(t.Context(), "fleet", load(30, 36, 0)))
	must(t, f.Client.ObserveTable(t.Context(), "fleet", load(36, 37, 40)))
	_, err := f.Client.AwaitRows(t.Context(), "fleet", nil)
	must(t, err)
	p.await(`[".title", ".models [aria-current]"].every((part) => /\d+ (open )?incident/.test(document.querySelector(part).textContent))`)
	p.follow("#/fleet/entities")
	p.awaitText("1 to 50 of 60 entities")
	p.click("Next")
	p.awaitText("51 to 60 of 60 entities")
	p.click("CRPS")
	p.awaitText("1 to 50 of 60 entities")
	p.await(`document.activeElement.textContent === "CRPS"`)
	page, err := f.Client.Keys(t.Context(), "fleet", schemas.KeysQuery{Search: "h-07"})
	must(t, err)
	worst := page.Keys[0]
	if got, want := p.lines("Entities")[0], fmt.Sprintf(`^host=h-07 outlier %.1f%% .+ %.4g %d `, 100*worst.Coverage, worst.CRPS, worst.Rows); !regexp.MustCompile(want).MatchString(got) {
		t.Errorf("the worst entity reads %q, want %s", got, want)
	}
	p.follow("#/fleet/incidents?key.host=h-07")
	p.awaitFigure("Open for host=h-07", "Value", fmt.Sprintf("%.4g", worst.Incident.Value))
	p.awaitFigure("Open for host=h-07", "host", "h-07")
	p.awaitCharts("The row’s y and its band")
	p.awaitText("A typical row has a median of")
	// The alerted row came early in its message, and more rows have followed than the chart has room for.
	must(t, f.Client.ObserveTable(t.Context(), "fleet", load(37, 41, 0)))
	_, err = f.Client.AwaitRows(t.Context(), "fleet", nil)
	must(t, err)
	p.follow("#/fleet/scores")
	p.await(`document.querySelector("[aria-description=rows] circle[fill*=bad]")`)

	p = f.openReport(t, "fleet", load(41, 44, 9))
	p.awaitCharts("Forecast of y", "Error by step")
	if worst := p.lines("Entities that were covered worst"); !slices.ContainsFunc(worst, func(line string) bool { return strings.HasPrefix(line, "host=h-07 3 0.0%") }) {
		t.Errorf("the worst entities are %q", worst)
	}
}

// checkForecast compares each step with what the page's command writes.
func (f fixture) checkForecast(p tab, host string) {
	printed, _ := f.run(p.T, p.command(host, true))
	p.awaitCharts("Forecast of y", "Error by step")
	p.await(`document.querySelector("[aria-description=past] path") && (document.querySelector("details").open = true)`)
	got, want := p.lines("Forecast of y for host="+host), strings.Fields(printed)[1:]
	if len(got) != 3 || len(want) != 3 {
		p.Fatalf("the page has the steps %q, and the command %q", got, want)
	}
	for step := range got {
		// Both lines end with the mean, the SD and the quantiles, of which the page has two more.
		shown, written := strings.Fields(got[step])[3:], strings.Split(want[step], ",")[3:]
		for k, column := range []int{0, 1, 2, 4, 6} {
			if math.Abs(number(p.T, shown[column])/number(p.T, written[k])-1) > 5e-4 { // four digits
				p.Errorf("a step reads %q, and the command writes %q", got[step], want[step])
			}
		}
	}
}

// activity buries an alert under more than a page of other events.
func (f fixture) activity(t *testing.T) {
	info, err := f.Client.Info(t.Context(), "two")
	must(t, err)
	publish := func(number uint64, kind, message string) {
		body, err := schemas.JSON.Marshal(schemas.Event{Model: "two", Epoch: info.Epoch, Number: 1000 + number, Kind: kind, Time: time.Now(), Message: message})
		must(t, err)
		_, err = f.Conn.Request("ogive.event.two."+kind, body, time.Minute)
		must(t, err)
	}
	publish(0, schemas.EventAlert, "the buried alert")
	for n := range uint64(150) {
		publish(1+n, schemas.EventRejected, "noise")
	}
	p := openTab(t, f.browser, f.url+"/#/two/activity")
	p.await(`document.querySelectorAll(".events li").length === 100`)
	p.await(`document.querySelector(".events").scrollTop = 500`)
	p.await(`(document.querySelector(".more").focus({preventScroll: true}), true)`)
	publish(151, schemas.EventFailed, "the latest")
	p.awaitText("the latest")
	p.await(`document.querySelector(".events").scrollTop >= 500 && document.activeElement.matches(".more")`)
	p.click("Older events")
	p.awaitText("the buried alert")
	p.click("Alerts")
	p.await(`document.querySelectorAll(".events li").length === 1`)
	p.awaitText("the buried alert")

	var faulty []schemas.Row
	for _, word := range []string{"tall", "short", "wide", "thin", "odd"} {
		faulty = append(faulty, schemas.Row{schemas.TextField("y", word)})
	}
	must(t, f.Client.Observe(t.Context(), "one", faulty...))
	p = openTab(t, f.browser, f.url+"/#/one/activity?kind=rejected")
	p.await(`["tall", "short", "wide", "thin", "odd"].every((word) => new RegExp(word + ".*\\(1 time,").test(document.body.innerText))`)
}

// longNames checks a phone's screen, and then paper.
func (f fixture) longNames(t *testing.T) {
	const (
		family   = "👨‍👩‍👧‍👦"
		japanese = "顧客の購入履歴における直近三十日間の平均購入金額と配送料の合計"
		fields   = 30
	)
	levels := []string{japanese, strings.Repeat(family, 20)}
	for k := range 3 {
		levels = append(levels, fmt.Sprintf("production.eu-west-1.checkout.instance-%d.internal.example.org", k))
	}
	rng, table := rand.New(rand.NewPCG(1, 4)), new(schemas.Table)
	for range 300 {
		k := rng.IntN(len(levels))
		row := schemas.Row{schemas.TextField(levels[2], levels[k]), schemas.NumberField(japanese, float64(3*k)+rng.NormFloat64())}
		for j := range fields - 1 {
			row = append(row, schemas.NumberField(fmt.Sprint(japanese, j), rng.Float64()))
		}
		table.Append(row)
	}
	f.Fit(t, "names", quick(schemas.Spec{Target: schemas.Names{japanese}}), table)
	p := openTab(t, f.browser, f.url+"/#/names")
	p.do(chromedp.EmulateViewport(390, 800))
	const fits = `innerWidth === 390 && document.documentElement.scrollWidth <= innerWidth`
	p.await(`(ticks => ticks.length === 5 && new Set(ticks.map((tick) => tick.firstChild.data)).size === 5 &&
		ticks.every((tick) => tick.querySelector("title") && /^[^\p{Emoji_Presentation}\u200d]*$/u.test(tick.firstChild.data.replaceAll(%s, ""))))(
		[...document.querySelectorAll('svg[aria-label*=" along "] [aria-label="x-axis tick label"] text')]) && `+fits, family)
	p.follow("#/names/fit")
	if got := len(p.lines("Fields")); got != fields {
		t.Errorf("%d fields are listed", got)
	}
	p.await(fits)
	const clipped = `[...document.querySelectorAll(".scroll")].some((list) => list.scrollHeight > list.clientHeight + 1)`
	p.await(clipped)
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: "print"})
	must(t, err)
	p.await(`!` + clipped)
}
