package monitor

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ogive-project/ogive/online/internal/monitor/incident"
	"github.com/ogive-project/ogive/schemas"
)

// A fault of a whole fleet must not flood anyone. While freeIncidents announced
// incidents are open, another is announced only if a token bucket allows it, and
// is otherwise folded into one fleet incident.
const (
	freeIncidents = 10
	// floodBurst is the size of the bucket, in incidents.
	floodBurst = 15
	// floodRate is what a row earns, as a multiple of the tolerated rate. Steady
	// rows spend half of that, and so all but never empty the bucket.
	floodRate = 2
	// floodInterval earns one more, for incidents that come without rows.
	floodInterval = time.Minute
)

// alerts is what the incidents of all entities share.
type alerts struct {
	// Thresholds has an entry for each track of an entity.
	Thresholds []incident.Threshold `json:"thresholds"`
	// ByValue gives the scale of the entities' levels, as in [incident.Rule].
	ByValue bool `json:"by_value"`
	// Now is the latest time that has been seen, in Unix milliseconds.
	Now int64 `json:"now"`
	// Announced and Folded count the open incidents of each kind.
	Announced int `json:"announced"`
	Folded    int `json:"folded"`
	// Fleet stands for the folded ones. Its Reason is the one that it will
	// resolve with, and is empty while all of them have recovered.
	Fleet *schemas.Alert `json:"fleet"`
	// Flood limits the announcements, and Explaining the explanations.
	Flood      budget `json:"flood"`
	Explaining budget `json:"explaining"`
	// SetAside holds the numbers of the rows of past bursts, oldest first.
	SetAside schemas.Packed[int64] `json:"set_aside"`
	// Unsent holds the events that have not been returned yet.
	Unsent []event `json:"unsent"`
	// passed holds the numbers that [Monitor.Passed] will return.
	passed []int64
	// nextSilence is a time before which no silence begins or ends, or 0.
	nextSilence int64
}

// open is an open incident. Stored alerts have no Key, since a map's bytes are
// not reproducible.
type open struct {
	// Alert is the opening event, with the surprises so far.
	Alert schemas.Alert `json:"alert"`
	// Worst describes the most surprising row, if that is a later one.
	Worst *schemas.Alert `json:"worst"`
	// Folded says that the fleet incident stands for it.
	Folded bool `json:"folded"`
}

type event struct {
	Alert  schemas.Alert `json:"alert"`
	Fields schemas.Names `json:"fields"`
	Key    string        `json:"key"`
}

func withKey(a schemas.Alert, key schemas.Key) schemas.Alert {
	a.Key, a.Opened, a.Observed = key, a.Opened.UTC(), a.Observed.UTC()
	return a
}

func brief(a schemas.Alert) schemas.Alert {
	a.Fields, a.Explanation = nil, nil
	return a
}

func (m *Monitor) flush() (events []schemas.Alert) {
	for _, e := range m.Alerts.Unsent {
		events = append(events, withKey(e.Alert, keyOf(e.Fields, e.Key)))
	}
	m.Alerts.Unsent = nil
	return events
}

// admit decides whether an incident that is about to open will be announced.
func (a *alerts) admit(keyed bool) bool {
	return a.Announced < freeIncidents && a.Fleet == nil || !keyed || a.Flood.spend(floodBurst)
}

// open opens an incident, and reports whether that makes an event.
func (m *Monitor) open(e *entity, slot **open, alert schemas.Alert, announce bool) bool {
	a := &m.Alerts
	alert.State = schemas.AlertOpen
	*slot = &open{Alert: alert, Folded: !announce}
	if announce {
		a.Announced++
		a.Unsent = append(a.Unsent, event{alert, m.Entities.Fields, e.Key})
		return true
	}
	if a.Folded++; a.Fleet != nil {
		a.Fleet.Incidents++
		return false
	}
	a.Fleet = &schemas.Alert{
		Incident: alert.Incident, State: schemas.AlertOpen, What: schemas.AlertFleet, Opened: alert.Opened, Incidents: 1,
		Row: alert.Row, Observed: alert.Observed, Expected: schemas.Everything,
		Message: fmt.Sprintf("many entities have incidents at once; %d are announced, and this one stands for the rest", a.Announced),
	}
	a.Unsent = append(a.Unsent, event{Alert: *a.Fleet})
	return true
}

// resolve ends the incident in a slot, if there is one.
func (m *Monitor) resolve(e *entity, slot **open, reason string) {
	a, o := &m.Alerts, *slot
	if o == nil {
		return
	}
	if *slot = nil; !o.Folded {
		a.Announced--
		a.Unsent = append(a.Unsent, event{o.resolution(reason, m.Entities.label(e.Key)), m.Entities.Fields, e.Key})
		return
	}
	if reason != schemas.AlertRecovered && a.Fleet.Reason != schemas.AlertAdapted {
		a.Fleet.Reason = reason
	}
	if a.Folded--; a.Folded == 0 {
		fleet := *a.Fleet
		fleet.State, fleet.Reason = schemas.AlertResolved, cmp.Or(fleet.Reason, schemas.AlertRecovered)
		fleet.Message = fmt.Sprintf("the %d incidents that were not announced one by one have ended", fleet.Incidents)
		if fleet.Reason != schemas.AlertRecovered {
			fleet.Message += ", though not all have recovered"
		}
		a.Fleet, a.Unsent = nil, append(a.Unsent, event{Alert: fleet})
	}
}

func (m *Monitor) cancelValueIncidents(e *entity) {
	for k := range e.Targets {
		t := &e.Targets[k]
		m.resolve(e, &t.Open, schemas.AlertCancelled)
		t.Watch, t.Outliers = incident.Watch{}, nil
	}
}

// dropIgnored removes the values of fields that a new spec ignores. Events that
// have gone out share the old ones, so it makes copies.
func (o *open) dropIgnored(spec *schemas.Spec) {
	a := &o.Alert
	a.Fields = slices.DeleteFunc(slices.Clone(a.Fields), func(f schemas.Field) bool { return spec.Ignores(f.Name) })
	if e := a.Explanation; e != nil {
		a.Explanation = &schemas.Explanation{Base: e.Base, Effects: slices.Clone(e.Effects)}
		for k, effect := range e.Effects {
			if spec.Ignores(effect.Field) {
				a.Explanation.Effects[k].Value = schemas.Value{}
			}
		}
	}
}

func (o *open) resolution(reason, label string) schemas.Alert {
	a := o.Alert
	if w := o.Worst; w != nil {
		a.Row, a.Observed, a.Value, a.Expected, a.Quantiles, a.Tail, a.Probability = w.Row, w.Observed, w.Value, w.Expected, w.Quantiles, w.Tail, w.Probability
	}
	a.State, a.Reason = schemas.AlertResolved, reason
	switch silent := a.What == schemas.AlertSilent; {
	case reason == schemas.AlertCancelled:
		a.Message = fmt.Sprintf("the incident%s is no longer followed", label)
	case silent && reason == schemas.AlertRecovered:
		a.Message = fmt.Sprintf("rows%s are arriving again", label)
	case silent:
		a.Message = fmt.Sprintf("rows%s have not come back, and are no longer expected", label)
	case reason == schemas.AlertRecovered:
		a.Message = fmt.Sprintf("%s%s is as expected again", a.Target, label)
	default:
		a.Message = fmt.Sprintf("%s%s has not come back, and its new level is now accepted", a.Target, label)
	}
	if a.Surprises > 0 {
		a.Message += fmt.Sprintf("; surprising rows: %d, the worst %.6g", a.Surprises, a.Value)
	}
	if a.SetAside > 0 {
		a.Message += fmt.Sprintf("; rows set aside from refits: %d", a.SetAside)
	}
	return a
}

// opening words the event that opens an incident about a value.
func opening(a *schemas.Alert, label string) string {
	name, expected := a.Target+label, fmt.Sprintf("between %.6g and %.6g", a.Expected.Lo, a.Expected.Hi)
	switch {
	case math.IsInf(a.Expected.Lo, 0):
		expected = fmt.Sprintf("at most %.6g", a.Expected.Hi)
	case math.IsInf(a.Expected.Hi, 0):
		expected = fmt.Sprintf("at least %.6g", a.Expected.Lo)
	}
	switch {
	case a.What == schemas.AlertStuck:
		return fmt.Sprintf("%s is stuck at %.6g", name, a.Value)
	case a.What == schemas.AlertJoint:
		return fmt.Sprintf("%s is %.6g, which does not go with the other targets", name, a.Value)
	case a.Value < a.Expected.Lo || a.Value > a.Expected.Hi:
		return fmt.Sprintf("%s is %.6g, and was expected to be %s", name, a.Value, expected)
	case a.Tail == incident.Upper.String():
		return fmt.Sprintf("%s has been unusually high, and is now %.6g", name, a.Value)
	}
	return fmt.Sprintf("%s has been unusually low, and is now %.6g", name, a.Value)
}

// Announced returns the opening alerts of the announced incidents that are still
// open: a fleet incident first, and then the oldest.
func (m *Monitor) Announced() []schemas.Alert {
	var list []schemas.Alert
	for _, e := range m.Entities.List {
		if len(list) == m.Alerts.Announced {
			break
		}
		for o := range e.incidents {
			if !o.Folded {
				list = append(list, withKey(o.Alert, m.Entities.spell(e.Key)))
			}
		}
	}
	slices.SortStableFunc(list, func(a, b schemas.Alert) int { return cmp.Compare(a.Incident, b.Incident) })
	if m.Alerts.Fleet != nil {
		fleet := withKey(*m.Alerts.Fleet, nil)
		fleet.Reason = ""
		list = slices.Insert(list, 0, fleet)
	}
	return list
}

// Incidents counts the open incidents, and lists some in brief.
func (m *Monitor) Incidents() schemas.Incidents {
	list := m.Announced()
	list = list[:min(len(list), schemas.MaxListedIncidents)]
	for i := range list {
		list[i] = brief(list[i])
	}
	return schemas.Incidents{Open: m.Alerts.Announced + m.Alerts.Folded, List: list}
}
