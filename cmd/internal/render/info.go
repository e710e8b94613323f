package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/ogive-project/ogive/schemas"
)

// Listing shows one line a model.
func Listing(w io.Writer, listing schemas.Listing) {
	if len(listing.Models) == 0 {
		return
	}
	t := newTable(w, "")
	t.row("MODEL", "TARGET", "VERSION", "ACCEPTED", "REJECTED", "UPDATED")
	for _, m := range listing.Models {
		updated := "not fitted yet"
		if m.Version > 0 {
			updated = humanize.Time(m.Updated)
		}
		if m.Held {
			updated += ", held"
		}
		if m.Incidents > 0 {
			updated += ", " + Count(m.Incidents, "open incident")
		}
		t.row(m.Model, strings.Join(m.Target, ","), fmt.Sprint(m.Version), whole(m.Rows.Accepted), whole(m.Rows.Rejected), updated)
	}
	t.end()
}

// Info shows the state of a live model.
func Info(w io.Writer, info *schemas.Info) {
	fmt.Fprintf(w, "%s: %s\n", info.Model, State(info))
	t := newTable(w, "  ")
	rows := info.Rows
	t.fact("rows", "%s accepted, %s rejected, %s in the window, %s fitted", whole(rows.Accepted), whole(rows.Rejected), whole(rows.Window), whole(rows.Fitted))
	rowFacts(t, info)
	if info.Pending > 0 {
		t.fact("pending", "%s stored and not yet counted", Count(info.Pending, "message"))
	}
	if info.Lacks != "" {
		t.fact("warning", "no process has the %s role; start \"ogive serve --roles %[1]s\"", info.Lacks)
	}
	if info.Refits.Running {
		t.row("refit", "under way")
	}
	if info.Refits.Failure != "" {
		t.row("last fit failed", info.Refits.Failure)
	}
	t.end()

	fmt.Fprintln(w, "\nSpec")
	spec := settings(info.Spec)
	for _, flag := range slices.Sorted(maps.Keys(spec)) {
		if spec[flag] != schemas.Auto {
			t.row(flag, spec[flag])
		}
	}
	t.end()
	if info.Scores != nil {
		rolling(w, info.Scores)
	}
	worstKeys(w, info.Keys)
	if info.Incidents != nil {
		incidents(w, info.Incidents)
	}
	if len(info.Versions) > 0 {
		versions(w, info.Versions)
	}
}

// rowFacts adds the counts that most models have no need of.
func rowFacts(t table, info *schemas.Info) {
	rows := info.Rows
	if rows.Skipped > 0 {
		t.fact("skipped", "%s that did not match --where, or had been imported before", Count(rows.Skipped, "row"))
	}
	if len(info.Spec.ID) > 0 {
		t.fact("by id", "%s waiting, %s expired, %s replaced", whole(rows.Waiting), whole(rows.Expired), whole(rows.Replaced))
	}
	if rows.WindowLimit > 0 {
		t.fact("window", "shortened to %s, so that every feature fits in memory; --features or --ignore leaves room for more", Count(rows.WindowLimit, "row"))
	}
	if rows.SetAside > 0 {
		t.fact("set aside", "%s of incidents, which refits leave out", Count(rows.SetAside, "row"))
	}
	if rows.Keys > 1 || rows.EvictedKeys > 0 {
		t.fact("keys", "%s remembered, %s evicted", whole(rows.Keys), whole(rows.EvictedKeys))
	}
}

// State says in a few words what a live model is serving.
func State(info *schemas.Info) string {
	switch {
	case info.Held:
		return fmt.Sprintf("version %d, held until \"ogive rollback %s --release\"", info.Version, info.Model)
	case len(info.Versions) > 0:
		return fmt.Sprintf("version %d, fitted to %s", info.Version, Count(info.Versions[0].Rows, "row"))
	case info.Needed > 0:
		return fmt.Sprintf("the first fit comes after %s", Count(info.Needed, "more row"))
	}
	return "not fitted yet"
}

// Progress sums up, in a line, a fitted model and how it has been doing.
func Progress(info *schemas.Info) string {
	line := fmt.Sprintf("%-36s in %.1fs", State(info), info.Versions[0].Seconds)
	if s := info.Scores; s != nil && len(s.Targets) > 0 {
		line += fmt.Sprintf("; the 90%% interval held %s of the latest rows", percent(s.Targets[0].Coverage["0.9"]))
	}
	return line
}

func rolling(w io.Writer, scores *schemas.Rolling) {
	fmt.Fprintf(w, "\nScores of the last %s, each taken before the row was learned\n", Count(scores.Rows, "row"))
	t := newTable(w, "  ")
	t.row("target", "CRPS", "NLL", "in 50%", "in 90%", "in 99%")
	for _, s := range scores.Targets {
		cells := []string{s.Target, number(s.CRPS), number(s.NLL)}
		for _, level := range coverageLevels {
			cells = append(cells, percent(s.Coverage[level.key]))
		}
		t.row(cells...)
	}
	if len(scores.Targets) > 1 {
		t.row("joint", "", number(scores.NLL))
	}
	t.end()
	if scores.Share < 1 {
		fmt.Fprintf(w, "  %s of the arriving rows were scored.\n", percent(scores.Share))
	}
}

// shownIncidents is how many open incidents info lists.
const shownIncidents = 20

func incidents(w io.Writer, open *schemas.Incidents) {
	fmt.Fprintf(w, "\n%s\n", Count(open.Open, "open incident"))
	t := newTable(w, "  ")
	for _, a := range open.List[:min(len(open.List), shownIncidents)] {
		t.row(a.Opened.Local().Format(time.DateTime), a.What, a.Message)
	}
	t.end()
}

func versions(w io.Writer, kept []schemas.Version) {
	fmt.Fprintln(w, "\nVersions")
	t := newTable(w, "  ")
	for _, v := range kept {
		how := fmt.Sprintf("%s in %.1fs", v.Reason, v.Seconds)
		if v.Restores > 0 {
			how = fmt.Sprintf("%s to %d", v.Reason, v.Restores)
		}
		t.row(fmt.Sprint(v.Version), v.Time.Local().Format(time.DateTime), Count(v.Rows, "row"), humanize.Bytes(uint64(v.Bytes)), how)
	}
	t.end()
}

// Changes lists the settings in which two specs differ, as "window 100000 → 5000".
func Changes(before, after schemas.Spec) (changes []string) {
	old, next := settings(before.WithLiveDefaults()), settings(after.WithLiveDefaults())
	both := maps.Clone(old)
	maps.Copy(both, next)
	for _, flag := range slices.Sorted(maps.Keys(both)) {
		if old[flag] != next[flag] {
			changes = append(changes, fmt.Sprintf("%s %s → %s", flag, cmp.Or(old[flag], "none"), cmp.Or(next[flag], "none")))
		}
	}
	return changes
}

// settings returns a spec's values by the names of their flags.
func settings(spec schemas.Spec) map[string]string {
	var fields map[string]json.RawMessage
	encoded, _ := json.Marshal(spec) // every Spec encodes
	json.Unmarshal(encoded, &fields)
	values := make(map[string]string, len(fields))
	for name, raw := range fields {
		var names schemas.Names
		text := string(raw)
		if json.Unmarshal(raw, &names) == nil {
			text = strings.Join(names, ",")
		}
		values[strings.ReplaceAll(name, "_", "-")] = text
	}
	for flag, d := range map[string]schemas.Duration{"window-age": spec.WindowAge, "refit-every": spec.RefitEvery, "await": spec.Await, "alert-silent": spec.AlertSilent} {
		if d > 0 {
			values[flag] = duration(time.Duration(d))
		}
	}
	return values
}

// duration writes "30d" or "5m", as a user would, where Go writes "720h0m0s" and "5m0s".
func duration(d time.Duration) string {
	for i, unit := range []time.Duration{24 * time.Hour, time.Hour, time.Minute} {
		if d%unit == 0 {
			return fmt.Sprintf("%d%c", d/unit, "dhm"[i])
		}
	}
	return d.String()
}
