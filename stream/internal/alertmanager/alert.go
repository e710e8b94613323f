package alertmanager

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

// alertName is the alertname label of every incident.
const alertName = "OgiveIncident"

// alert is a postableAlert of Alertmanager's API, version 2. Its times are this
// process's, since a row's own may lie anywhere.
type alert struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	StartsAt    time.Time         `json:"startsAt"`
	EndsAt      time.Time         `json:"endsAt"`
}

// alertOf describes an incident. Its labels are the same in both of its events,
// and for a later incident of the same kind, so that one silence covers them all.
func alertOf(model string, incident *schemas.Alert) alert {
	a := alert{
		Labels: map[string]string{"alertname": alertName, "model": model, "what": incident.What, "target": incident.Target},
		Annotations: map[string]string{
			"summary": incident.Message, "incident": strconv.FormatInt(incident.Incident, 10), "reason": incident.Reason,
			"opened": incident.Opened.UTC().Format(time.RFC3339), "description": description(incident),
		},
	}
	for _, field := range slices.Sorted(maps.Keys(incident.Key)) {
		name := labelName(field)
		for _, taken := a.Labels[name]; taken; _, taken = a.Labels[name] {
			name = "key_" + name
		}
		a.Labels[name] = incident.Key[field]
	}
	for _, texts := range []map[string]string{a.Labels, a.Annotations} {
		maps.DeleteFunc(texts, func(_, text string) bool { return text == "" })
	}
	return a
}

// identity is the same for two alerts if their labels are.
func (a alert) identity() string {
	b, _ := json.Marshal(a.Labels) // strings always encode, and in the order of their keys
	return string(b)
}

var notInName = regexp.MustCompile(`[^a-zA-Z0-9_]`)

// labelName turns a field's name into one that every version of Alertmanager
// takes. A field cannot pose as a label that is reserved, or that routes a page.
func labelName(field string) string {
	name := notInName.ReplaceAllString(field, "_")
	if name == "" || name[0] == '_' || name[0] <= '9' || name == "severity" {
		return "key_" + name
	}
	return name
}

// describedEffects is how many fields of an explanation a description names.
const describedEffects = 3

// description gives the incident's row, and the fields that most moved its prediction.
func description(incident *schemas.Alert) string {
	var lines []string
	if len(incident.Fields) > 0 {
		row, _ := json.Marshal(incident.Fields) // a row always encodes
		lines = append(lines, "Row: "+string(row))
	}
	if e := incident.Explanation; e != nil {
		for _, effect := range e.Effects[:min(len(e.Effects), describedEffects)] {
			lines = append(lines, fmt.Sprintf("%s moved the expected value by %+.4g.", effect.Field, effect.Shift))
		}
	}
	return strings.Join(lines, "\n")
}
