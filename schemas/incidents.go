package schemas

import "time"

// Drift says that rows have stopped falling where the served model puts them.
type Drift struct {
	// What moved: "level", "spread", "shape" or "dependence".
	What string `json:"what"`
	// Key is set when the change concerns one entity.
	Key Key `json:"key,omitempty"`
	// Target is empty for dependence.
	Target string `json:"target,omitempty"`
	// Size is, for level, the shift in standard deviations; for spread, the
	// factor by which it grew; and for dependence, the correlation that the
	// copula leaves unexplained.
	Size float64 `json:"size,omitempty"`
	// Since is the row at which the change seems to have begun, and Row the one
	// at which it was noticed. Both count accepted rows from 1.
	Since   int64  `json:"since"`
	Row     int64  `json:"row"`
	Message string `json:"message"`
}

// The states of an incident.
const (
	AlertOpen     = "open"
	AlertResolved = "resolved"
)

// What opened an incident.
const (
	// AlertOutlier: a value lies far in a tail of its prediction.
	AlertOutlier = "outlier"
	// AlertShift: a run of values lies to one side, though none is far out alone.
	AlertShift = "shift"
	// AlertStuck: a value that used to vary has stopped varying.
	AlertStuck = "stuck"
	// AlertJoint: each of several targets is ordinary, but not in this combination.
	AlertJoint = "joint"
	// AlertSilent: an entity has sent no row for [Spec.AlertSilent].
	AlertSilent = "silent"
	// AlertFleet: one incident that stands for many entities' incidents, which
	// opened too quickly to be announced one by one.
	AlertFleet = "fleet"
)

// Why an incident resolved.
const (
	// AlertRecovered: the values are back where they were expected before it opened.
	AlertRecovered = "recovered"
	// AlertAdapted: they are not, and their new level has been accepted.
	AlertAdapted = "adapted"
	// AlertCancelled: it can no longer be followed, because the spec or the key
	// fields changed, or the entity has been forgotten.
	AlertCancelled = "cancelled"
)

// Alert opens or resolves an incident: a run of surprising rows of one entity.
// It describes the row that opened it, and on resolving the most surprising
// one. Fields and Explanation are always those of the row that opened it.
type Alert struct {
	// Incident is the number of the row that opened the incident, or for a
	// silence of the entity's last row. With What and Target, it pairs the two
	// events.
	Incident int64  `json:"incident"`
	State    string `json:"state"`
	// What is "outlier", "shift", "stuck", "joint", "silent" or "fleet".
	What string `json:"what"`
	// Reason comes with a resolved incident: "recovered", "adapted" or "cancelled".
	Reason string `json:"reason,omitempty"`
	// Key is empty if the model has no entities, and for a fleet incident.
	Key Key `json:"key,omitempty"`
	// Target is empty for a silence and for a fleet incident. For a joint one it
	// is the target that is most out of line with the others.
	Target string `json:"target"`
	// Opened is the event time, or else the arrival time, at which it opened.
	Opened time.Time `json:"opened"`
	// Surprises counts the incident's surprising rows so far.
	Surprises int64 `json:"surprises"`
	// Incidents counts those that a fleet incident has stood for so far.
	Incidents int `json:"incidents,omitempty"`
	// SetAside is how many of the incident's rows refits leave out.
	SetAside int `json:"set_aside,omitempty"`

	// Row counts accepted rows from 1.
	Row int64 `json:"row"`
	// Observed is the row's event time, or else its arrival time.
	Observed time.Time `json:"observed"`
	Value    float64   `json:"value"`
	// Expected is the range in which a single value is no surprise. An end that
	// is not watched is open.
	Expected Interval `json:"expected"`
	// Quantiles are the row's predicted ones at 5, 25, 50, 75 and 95%.
	Quantiles []float64 `json:"quantiles,omitempty"`
	// Tail is "upper" or "lower", and Probability is P(Y ≥ value) or P(Y ≤ value).
	// A silence and a fleet incident have no value, and an empty Tail.
	Tail        string  `json:"tail"`
	Probability float64 `json:"probability"`
	// Fields holds the row's key, id, time and the features that the model uses.
	Fields      Row          `json:"fields,omitempty"`
	Explanation *Explanation `json:"explanation,omitempty"`
	Message     string       `json:"message"`
}

// MaxListedIncidents is how many open incidents [Incidents] lists.
const MaxListedIncidents = 100

// Incidents is what is open in a model just now.
type Incidents struct {
	// Open counts the entities' open incidents, announced or not.
	Open int `json:"open"`
	// List holds the opening alerts of the announced ones, with their surprises
	// so far: a fleet incident first, and then the oldest. It leaves out their
	// fields and explanations, which [KeyScores] has.
	List []Alert `json:"list,omitempty"`
}
