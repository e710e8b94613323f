package schemas

import "time"

// Drift says that rows have stopped falling where the served model puts them.
type Drift struct {
	// What moved: "level", "spread", "shape" or "dependence".
	What string `json:"what"`
	// Target is empty for dependence.
	Target string `json:"target,omitempty"`
	// Size is, for level, the rows' mean normal score (about the shift in
	// standard deviations); for spread, the factor by which it grew; and for
	// dependence, the correlation that the copula leaves unexplained.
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

// Alert opens or resolves an incident: a run of surprising values of one
// target. It describes the first row on opening, and the most surprising one
// on resolving.
type Alert struct {
	// Incident is the number of the incident's first row. With Target, it
	// pairs the two events.
	Incident int64  `json:"incident"`
	State    string `json:"state"`
	Target   string `json:"target"`
	// Surprises counts the incident's surprising rows so far.
	Surprises int64 `json:"surprises"`
	// Row counts accepted rows from 1.
	Row int64 `json:"row"`
	// Observed is the row's event time, or else its arrival time.
	Observed time.Time `json:"observed"`
	Value    float64   `json:"value"`
	// Expected is the range that would have raised no alert. An end that is
	// not watched is open.
	Expected Interval `json:"expected"`
	// Tail is "upper" or "lower", and Probability is P(Y ≥ value) or P(Y ≤ value).
	Tail        string  `json:"tail"`
	Probability float64 `json:"probability"`
	Message     string  `json:"message"`
}
