package deploy

import (
	"encoding/json"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/ogive-project/ogive/stream/streamtest"
)

func TestEveryNamedMetricExists(t *testing.T) {
	env := streamtest.Start(t)
	env.Fit(t, "m", streamtest.Spec(), streamtest.Rows(300, 1))
	text := string(read(t, "prometheus/alerts.yml")) + string(read(t, "grafana/dashboard.json"))
	missing := make(map[string]bool)
	for _, name := range regexp.MustCompile(`\bogive_\w+`).FindAllString(text, -1) {
		missing[name] = true
	}
	if len(missing) < 10 {
		t.Fatalf("the rules and the dashboard name only %v", missing)
	}
	// The scores appear once the new model has met some rows.
	for seed, deadline := uint64(2), time.Now().Add(30*time.Second); len(missing) > 0; seed++ {
		if time.Now().After(deadline) {
			t.Fatalf("the service has no metrics named %v", missing)
		}
		check(t, env.Client.ObserveTable(t.Context(), "m", streamtest.Rows(20, seed)))
		families, err := env.Registry.Gather()
		check(t, err)
		for _, family := range families {
			delete(missing, family.GetName())
			if family.GetMetric()[0].Histogram != nil {
				for _, series := range []string{"_bucket", "_sum", "_count"} {
					delete(missing, family.GetName()+series)
				}
			}
		}
	}
}

// run runs a checker, or skips the test if it is not installed.
func run(t *testing.T, dir, stdin, program string, args ...string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Skipf("%s is not installed", program)
	}
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(stdin)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%s %s: %v\n%s", program, args, err, out)
	}
}

func TestPromtoolAcceptsTheConfigurationAndTheAlertsFire(t *testing.T) {
	run(t, "prometheus", "", "promtool", "check", "config", "--syntax-only", "prometheus.yml")
	run(t, "prometheus", "", "promtool", "test", "rules", "alerts_test.yml")
}

func TestPromtoolAcceptsTheDashboardsQueries(t *testing.T) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	check(t, json.Unmarshal(read(t, "grafana/dashboard.json"), &dashboard))
	type rule struct{ Record, Expr string }
	type group struct {
		Name  string
		Rules []rule
	}
	queries := group{Name: "dashboard"}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries.Rules = append(queries.Rules, rule{"panel", strings.ReplaceAll(target.Expr, "$__rate_interval", "1m")})
		}
	}
	if len(queries.Rules) == 0 {
		t.Fatal("the dashboard has no queries")
	}
	rules, err := yaml.Marshal(map[string][]group{"groups": {queries}})
	check(t, err)
	run(t, ".", string(rules), "promtool", "check", "rules", "--lint=none", "/dev/stdin")
}
