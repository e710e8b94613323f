package console_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ogive-project/ogive/schemas"
)

// buildCommand returns a folder that holds the ogive command.
func buildCommand(t *testing.T) string {
	dir := t.TempDir()
	if out, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", dir, "github.com/ogive-project/ogive/cmd/ogive").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return dir
}

// run gives a line to the shell, as a user would, and returns its output with single spaces.
func (f fixture) run(t *testing.T, line string) (stdout, stderr string) {
	t.Helper()
	var notes strings.Builder
	cmd := exec.CommandContext(t.Context(), "sh", "-c", line)
	cmd.Dir, cmd.Stderr = f.dir, &notes
	cmd.Env = []string{"PATH=" + f.dir, "HOME=" + f.dir, "NATS_URL=" + f.Env.URL}
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v: %s", line, err, &notes)
	}
	return regexp.MustCompile(` +`).ReplaceAllString(string(out), " "), notes.String()
}

// find returns the groups of a pattern in what a command printed.
func find(t *testing.T, printed, pattern string) []string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(printed)
	if match == nil {
		t.Fatalf("nothing matches %s in:\n%s", pattern, printed)
	}
	return match[1:]
}

// awaitAnswer waits until the page has the figures and the explanations that a query prints.
func (f fixture) awaitAnswer(p tab, command string, targets ...string) {
	p.Helper()
	printed, _ := f.run(p.T, command)
	for _, target := range targets {
		card := "Distribution of " + strings.Replace(target, "portfolio", "the portfolio", 1)
		const quantile = `\n \d+% quantile (\S+)(?: ± \S+)?`
		m := find(p.T, printed, `(?m)^`+target+`.*\n mean (\S+) \(sd (\S+)\)`+quantile+quantile+quantile)
		for label, want := range map[string]string{"Mean": m[0], "SD": m[1], "Central 90%": m[2] + " to " + m[4], "Median": m[3]} {
			p.awaitFigure(card, label, want)
		}
	}
	if len(targets) == 2 {
		m := find(p.T, printed, `Kendall's τ (\S+) \(95% credible: (.+)\)`)
		p.awaitFigure("Joint density of y and z", "Kendall’s τ", m[0])
		p.awaitFigure("Joint density of y and z", "95% credible", m[1])
	} else if targets[0] != "portfolio" {
		for _, line := range p.lines("Why") {
			if !strings.Contains(printed, line) {
				p.Errorf("the explanation has %q, and the command prints:\n%s", line, printed)
			}
		}
	}
}

// drawn returns rows whose targets are functions of x and of two normal scores with the correlation rho.
func drawn(n int, seed uint64, rho float64, targets func(x, a, b float64) []float64) *schemas.Table {
	rng, table := rand.New(rand.NewPCG(seed, 2)), new(schemas.Table)
	for range n {
		x, a := rng.Float64(), rng.NormFloat64()
		row := schemas.Row{schemas.NumberField("x", x), schemas.NumberField("year", float64(1950+rng.IntN(70))), schemas.NumberField("w", math.Exp(2*x))}
		for k, y := range targets(x, a, rho*a+math.Sqrt(1-rho*rho)*rng.NormFloat64()) {
			row = append(row, schemas.NumberField([]string{"y", "z", "u"}[k], y))
		}
		table.Append(row)
	}
	return table
}

// save writes some columns of a table of numbers as CSV.
func (f fixture) save(t *testing.T, name string, table *schemas.Table, columns ...string) {
	lines := []string{strings.Join(columns, ",")}
	for i := range table.Rows {
		var cells []string
		for _, column := range columns {
			cells = append(cells, table.Column(column).Value(i).String())
		}
		lines = append(lines, strings.Join(cells, ","))
	}
	must(t, os.WriteFile(filepath.Join(f.dir, name), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
}

// figures compares the console and the report with the commands, for each kind of target.
func (f fixture) figures(t *testing.T) {
	zeros := func(z, cut float64) float64 { return max(0, math.Expm1(z-cut)) }
	for _, c := range []struct {
		name, weight string
		rho          float64
		targets      func(x, a, b float64) []float64
		// stem is about the label of the stem at zero, if there is one.
		stem string
	}{
		{name: "continuous", targets: func(x, a, _ float64) []float64 { return []float64{100.1 + 0.3*x + 0.02*(1+x)*a} }},
		{name: "count", targets: func(x, a, _ float64) []float64 { return []float64{math.Round(math.Exp(0.5 + x + 0.4*a))} }},
		{name: "zero-heavy", targets: func(x, a, _ float64) []float64 { return []float64{(1 + x) * zeros(a, 1)} }, stem: `^[78]\d\.\d%$`},
		{name: "weighted", weight: "w", targets: func(x, a, _ float64) []float64 { return []float64{4*x + a} }},
		{name: "zero-pair", rho: 0.6, targets: func(x, a, b float64) []float64 { return []float64{zeros(a, 0), (1 + x) * zeros(b, -0.3)} }},
		{name: "skewed-pair", rho: 0.6, targets: func(x, a, b float64) []float64 { return []float64{math.Exp(x + a), math.Exp(b)} }},
		{name: "close-pair", rho: 0.9956, targets: func(x, a, b float64) []float64 { return []float64{a, b} }},
	} {
		t.Run(c.name, func(t *testing.T) {
			targets := schemas.Names{"y", "z"}[:len(c.targets(0, 0, 0))]
			spec := quick(schemas.Spec{Target: targets, Features: schemas.Names{"x", "year"}, Weight: c.weight})
			if len(targets) == 2 {
				spec.Family, spec.Calibration, spec.Margins, spec.Features = "gaussian", "constant", "series", spec.Features[:1]
			}
			f.Fit(t, c.name, spec, drawn(400, 1, c.rho, c.targets))
			p := openTab(t, f.browser, f.url+"/#/"+c.name+"?set.x=0.7")
			asked := p.command("x=0.7", true)
			f.awaitAnswer(p, asked, targets...)
			if len(targets) == 2 {
				f.checkRegions(p, asked)
			}
			if c.stem != "" {
				p.awaitCharts("Distribution of y")
				p.await(`new RegExp(%s).test(document.querySelector("[aria-description=shares]").textContent) && document.querySelector("[aria-description=density] path")`, c.stem)
			}
			if c.rho == 0 || c.name == "zero-pair" {
				// The held-out rows lack a feature, which the page must say.
				f.save(t, "held.csv", drawn(300, 2, c.rho, c.targets), append([]string{"x", "w"}, targets...)...)
				f.checkReport(t, c.name, targets)
			}
		})
	}
}

func (f fixture) checkReport(t *testing.T, model string, targets []string) {
	f.run(t, "ogive export "+model+" --out m.ogive && ogive report m.ogive held.csv --out "+model+".html")
	p := openTab(t, f.browser, "file://"+filepath.Join(f.dir, model+".html"))
	f.awaitAnswer(p, p.command("--model m.ogive x=", true), targets...)
	p.click("Unset x")
	f.awaitAnswer(p, p.command("x=", false), targets...)

	printed, notes := f.run(t, "ogive evaluate m.ogive held.csv")
	if len(targets) == 1 && !strings.Contains(notes, `no column "year"`) {
		t.Errorf("evaluate notes %q", notes)
	}
	for note := range strings.Lines(notes) {
		p.awaitText(strings.TrimSpace(note))
	}
	own, logLoss := ` (\S+)`, "Log loss"
	if len(targets) == 2 {
		own, logLoss = ` \S+ (\S+)`, "Joint log loss" // the first column is of both targets
	}
	for _, level := range []string{"50%", "90%", "99%"} {
		p.awaitFigure("Coverage", level, find(t, printed, "inside the "+level+" interval"+own)[0])
	}
	p.awaitFigure("CRPS", "last 300 rows", find(t, printed, `CRPS \(lower is better\)`+own)[0])
	p.awaitFigure(logLoss, "last 300 rows", find(t, printed, `NLL (\S+)`)[0])

	printed, _ = f.run(t, "ogive describe m.ogive")
	for _, line := range p.lines("Fields") {
		if want := strings.Replace(line, "number", "number mostly", 1); strings.Contains(line, " number ") && !strings.Contains(printed, want) {
			t.Errorf("a field reads %q, and describe prints:\n%s", line, printed)
		}
	}
	if _, table, ok := strings.Cut(printed, "what moves it location spread shape\n"); ok && len(targets) == 1 {
		// The page leaves out an aspect in which no feature has a share.
		nonzero := func(lines []string) string {
			return strings.ReplaceAll(strings.Join(strings.Fields(strings.Join(lines, " ")), " "), " 0.0%", "")
		}
		if got, want := nonzero(p.lines("What moves y")), nonzero([]string{table}); got != want {
			t.Errorf("the importances read %q, and describe prints %q", got, want)
		}
	}
}

// checkRegions counts a query's samples in each region as it is drawn.
func (f fixture) checkRegions(p tab, command string) {
	printed, _ := f.run(p.T, command+" --samples 10000 --seed 7 --json")
	var reply schemas.Reply
	must(p, json.Unmarshal([]byte(printed), &reply))
	samples, _ := json.Marshal(reply.Answer.Samples)
	regions := strings.Fields(p.await(`(samples => [...document.querySelectorAll("[aria-description=contours] path")].map((path) => {
		const [x, y] = ["x", "y"].map((axis) => path.ownerSVGElement.scale(axis).apply);
		const inside = samples.filter(([a, b]) => path.isPointInFill(new DOMPoint(x(a), y(b))));
		return path.textContent + 100 * inside.length / samples.length;
	}).join(" "))(JSON.parse(%s))`, string(samples)))
	p.Log("label%held:", regions)
	if len(regions) != 4 || slices.ContainsFunc(regions, func(region string) bool {
		var label, held float64
		_, err := fmt.Sscanf(region, "%f%%%f", &label, &held)
		return err != nil || math.Abs(label-held) > 3
	}) {
		p.Errorf("the regions' labels, and the percentages that they hold, are %v", regions)
	}
}

// correction sends rows that have moved, and checks that the page follows what clients get.
func (f fixture) correction(t *testing.T) {
	at := func(shift float64) func(x, a, _ float64) []float64 {
		return func(x, a, _ float64) []float64 { return []float64{shift + 4*x + a} }
	}
	f.Fit(t, "moving", quick(schemas.Spec{Target: schemas.Names{"y"}, Features: schemas.Names{"x"}}), drawn(400, 1, 0, at(0)))
	// A rollback holds refits, so that only the correction can follow the rows.
	f.run(t, "ogive refit moving --wait && ogive rollback moving")
	p := openTab(t, f.browser, f.url+"/#/moving?set.x=0.5")
	asked := p.command("x=0.5", true)
	f.awaitAnswer(p, asked, "y")
	version, before := p.await(`document.querySelector(".title .badge").textContent`), p.await(median)

	must(t, f.Client.ObserveTable(t.Context(), "moving", drawn(300, 2, 0, at(2))))
	_, err := f.Client.AwaitRows(t.Context(), "moving", nil)
	must(t, err)
	p.await(median+` !== %s`, before)
	f.awaitAnswer(p, asked, "y")
	printed, _ := f.run(t, asked+" --corrected=false")
	p.awaitText("Without it the median is " + find(t, printed, `50% quantile (\S+)`)[0])
	p.awaitText(version)
	p.follow("#/moving/scores")
	p.await(`document.querySelector("[aria-description=drift] line")`)
}

func (f fixture) manyTargets(t *testing.T) {
	spec := quick(schemas.Spec{Target: schemas.Names{"y", "z", "u"}, Features: schemas.Names{"x"}, Family: "gaussian", Calibration: "constant"})
	f.Fit(t, "three", spec, drawn(300, 1, 0.7, func(x, a, b float64) []float64 { return []float64{x + a, b, math.Sin(1e3*x) - a} }))
	p := openTab(t, f.browser, f.url+"/#/three")
	p.enter(p.control("u"), "-1")
	asked := p.command("u=-1", true)
	f.awaitAnswer(p, asked, "portfolio")
	p.awaitCharts("Distribution of the portfolio", "the portfolio along x")
	printed, _ := f.run(t, asked)
	tau := func(pair string) string { return find(t, printed, pair+` (\S+) \S+ to`)[0] }
	want := []string{"y  " + tau("y and z") + " " + tau("y and u"), "z " + tau("y and z") + "  " + tau("z and u"), "u " + tau("y and u") + " " + tau("z and u") + " "}
	if got := p.lines("Kendall’s τ of each pair"); !slices.Equal(got, want) {
		t.Errorf("the matrix reads %q, want %q", got, want)
	}
	p.follow("#/three/dependence")
	p.awaitText("The vine")
	p = f.openReport(t, "three", nil)
	p.awaitCharts("Distribution of the portfolio")
	p.awaitText("The vine")
}

func number(t *testing.T, text string) float64 {
	x, err := strconv.ParseFloat(text, 64)
	must(t, err)
	return x
}
