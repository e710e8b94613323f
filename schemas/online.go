package schemas

import "time"

// Rolling holds the scores of a model's latest rows, each scored before it
// was learned, under the correction that clients had.
type Rolling struct {
	// Rows is the number of scored rows behind the figures: about the last 1,000.
	Rows int64 `json:"rows"`
	// Share is the part of the arriving rows that was scored. It is below 1
	// when the follower was behind.
	Share float64 `json:"share"`
	// NLL is the mean negative log density; for two targets, the joint one.
	NLL     float64         `json:"nll"`
	Targets []RollingTarget `json:"targets"`
}

// RollingTarget holds the rolling scores of one target.
type RollingTarget struct {
	Target string `json:"target"`
	// CRPS is an unbiased estimate, from one quantile of each row.
	CRPS float64 `json:"crps"`
	NLL  float64 `json:"nll"`
	// Coverage is the share of rows inside the central interval, by its
	// level: "0.5", "0.9" and "0.99".
	Coverage map[string]float64 `json:"coverage"`
	// PIT is the share of rows in each twentieth of their predicted
	// distribution. It is flat when the model is calibrated.
	PIT []float64 `json:"pit,omitempty"`
}

// History is the recent past of a live model, for plots.
type History struct {
	// Rows holds some of the latest scored rows, oldest first.
	Rows []ScoredRow `json:"rows"`
	// Periods divides the model's life into runs of rows, oldest first.
	Periods []ScoredPeriod `json:"periods"`
	// Rolling is nil until a row has been scored.
	Rolling *Rolling `json:"rolling,omitempty"`
}

// ScoredRow is one row beside what was predicted for it.
type ScoredRow struct {
	// Row counts accepted rows from 1.
	Row int64 `json:"row"`
	// Time is the event time, or else the arrival time.
	Time    time.Time `json:"time"`
	Version uint64    `json:"version"`
	Alert   bool      `json:"alert,omitempty"`
	// Targets has one entry a target.
	Targets []Band `json:"targets"`
}

// Band is a value seen, and its predicted quantiles at 5, 25, 50, 75 and 95%.
type Band struct {
	Value     float64    `json:"value"`
	Quantiles [5]float64 `json:"quantiles"`
}

// ScoredPeriod holds the scores of a run of rows. Row, Time and Version are
// those of its last row.
type ScoredPeriod struct {
	Row     int64     `json:"row"`
	Time    time.Time `json:"time"`
	Version uint64    `json:"version"`
	Scores  Rolling   `json:"scores"`
}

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

// Revert asks for the model of version To to be served again, because its
// successor From has done clearly worse on the rows that followed.
type Revert struct {
	From   uint64 `json:"from"`
	To     uint64 `json:"to"`
	Reason string `json:"reason"`
}

// Recency says how a fit discounted old rows. The zero value is not at all.
type Recency struct {
	// From is the first row that counted, numbered from 1.
	From int64 `json:"from,omitempty"`
	// The weight halves every HalfLife rows, going back from row Until. Later
	// rows count in full, so a stream that settles fills its window again.
	HalfLife float64 `json:"half_life,omitempty"`
	Until    int64   `json:"until,omitempty"`
}

// Backtest holds the scores of the answers that clients would have had, each
// given before its row was learned.
type Backtest struct {
	Evaluation
	// Refits counts the fits that were served, the first among them, and
	// Failures those that gave no model.
	Refits   int `json:"refits"`
	Failures int `json:"failures"`
	Reverts  int `json:"reverts"`
	Drifts   int `json:"drifts"`
	// Alerts counts the incidents that opened.
	Alerts   int `json:"alerts"`
	Rejected int `json:"rejected"`
	// Frozen scores the first model, never refitted or corrected, on the same
	// rows. Baseline scores the distribution of the latest targets, which is
	// blind to the features.
	Frozen   Evaluation `json:"frozen"`
	Baseline Evaluation `json:"baseline"`
}
