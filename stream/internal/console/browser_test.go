package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// startBrowser starts headless Chromium, or skips the test.
func startBrowser(t *testing.T) context.Context {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"} {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		allocator, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
			chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1200, 800),
			chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
			chromedp.IgnoreCertErrors)...)
		t.Cleanup(stop)
		browser, stop := chromedp.NewContext(allocator)
		t.Cleanup(stop)
		if err := chromedp.Do(browser); err != nil {
			t.Fatal(err)
		}
		return browser
	}
	t.Skip("no Chromium or Chrome is on PATH; install one to test the console in a browser")
	return nil
}

// tab is a browser tab that fails its test on any fault of a script.
type tab struct {
	*testing.T
	ctx context.Context
}

func openTab(t *testing.T, browser context.Context, url string) tab {
	ctx, closeTab := chromedp.NewContext(browser)
	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for m, err := range messages {
			// The browser also logs each refused call, which is for the page to handle.
			refusal := m.Source == "network" || strings.Contains(m.Text, "CORS")
			if err == nil && !refusal && (m.IsException() || m.Type == chromedp.ConsoleError) {
				t.Errorf("the page logged: %v", m)
			}
		}
	}()
	t.Cleanup(func() { closeTab(); <-done })
	p := tab{t, ctx}
	p.do(chromedp.Navigate(url))
	return p
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, time.Minute)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		p.Fatal(err)
	}
}

// await waits for a JavaScript expression to be truthy, and returns it as text.
// Each %s in it is replaced by a string literal.
func (p tab) await(expression string, texts ...string) string {
	p.Helper()
	literals := make([]any, len(texts))
	for i, text := range texts {
		literals[i], _ = json.Marshal(text)
	}
	expression = fmt.Sprintf(expression, literals...)
	var value string
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline) && !p.Failed(); time.Sleep(50 * time.Millisecond) {
		// An error means that the page is between two documents.
		if value, _ = chromedp.Run(p.ctx, chromedp.Evaluate[string](`String((`+expression+`) || "")`)); value != "" {
			return value
		}
	}
	page, _ := chromedp.Run(p.ctx, chromedp.Evaluate[string]("document.body.innerText"))
	p.Fatalf("never true: %s\nThe page says: %s", expression, page)
	return ""
}

func (p tab) awaitText(text string) {
	p.Helper()
	p.await(`document.body.innerText.includes(%s)`, text)
}

// awaitCharts waits until each named chart has been drawn, from real numbers.
func (p tab) awaitCharts(labels ...string) {
	p.Helper()
	for _, label := range labels {
		p.await(`[...document.querySelectorAll("svg")].some((svg) => svg.ariaLabel === %s &&
			svg.querySelector("[aria-label=area] path, [aria-label=line] path, [aria-label=geo] path, rect, circle") && !svg.outerHTML.includes("NaN"))`, label)
	}
}

func (p tab) follow(href string) {
	p.Helper()
	p.await(`(link => link && (link.click(), true))([...document.links].find((a) => a.hash === %s))`, href)
}

// click presses the button with a text or a label.
func (p tab) click(name string) {
	p.Helper()
	p.await(`(b => b && (b.focus(), b.click(), true))([...document.querySelectorAll("button")].find((b) => [b.textContent, b.ariaLabel].includes(%s)))`, name)
}

// enter puts a value into the input that a selector finds, as typing or choosing would.
func (p tab) enter(selector, value string) {
	p.Helper()
	p.await(`(input => input && (input.value = %s, ["input", "change"].every((type) => input.dispatchEvent(new Event(type)))))(document.querySelector(%s))`, value, selector)
}

// control returns the selector of a feature's control.
func (p tab) control(feature string) string {
	p.Helper()
	return "#" + p.await(`[...document.querySelectorAll("label")].find((label) => label.textContent === %s)?.htmlFor`, feature)
}

// press sends keys to the control of a feature, and waits until the outline of a mark has changed.
func (p tab) press(feature, keys, mark string) {
	p.Helper()
	const outline = `document.querySelector("[aria-description=" + %s + "] path")?.getAttribute("d")`
	before := p.await(outline, mark)
	p.do(chromedp.SendKeys(chromedp.CSS(p.control(feature)), keys))
	p.await(outline+` !== %s`, mark, before)
}

// inCard is the card with the title %s.
const inCard = `[...document.querySelectorAll(".card")].find((card) => card.querySelector("h2").textContent === %s)`

// awaitFigure waits until a card has a figure that reads as a command prints it.
func (p tab) awaitFigure(card, label, want string) {
	p.Helper()
	p.await(`[...(`+inCard+`?.querySelectorAll("dt") ?? [])].find((dt) => dt.textContent === %s)?.nextSibling.textContent.replaceAll("−", "-") === %s`, card, label, want)
}

// lines returns the text of a card's table, with a space between cells.
func (p tab) lines(card string) []string {
	p.Helper()
	return strings.Split(p.await(`[...(`+inCard+`?.querySelectorAll("tbody tr") ?? [])]
		.map((tr) => [...tr.cells].map((cell) => cell.textContent).join(" ").replaceAll("−", "-")).join("\n")`, card), "\n")
}

// command waits until the first command on the page does, or does not, hold a text, and returns it.
func (p tab) command(text string, holds bool) string {
	p.Helper()
	return p.await(`(shown => String(shown?.includes(%s)) === %s && shown)(document.querySelector(".command")?.textContent)`, text, fmt.Sprint(holds))
}
