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
	// NLL is the mean negative log density; for several targets, the joint one.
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
	// Rows holds some of the latest scored rows, and every one of the latest
	// surprising rows, oldest first.
	Rows []ScoredRow `json:"rows"`
	// Periods divides the model's life into runs of rows, oldest first.
	Periods []ScoredPeriod `json:"periods"`
	// Drifts holds the latest drifts, oldest first, to mark on the plots.
	Drifts []Drift `json:"drifts,omitempty"`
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
	Key     Key       `json:"key,omitempty"`
	// Alert says that the row was surprising, and belongs to an incident.
	Alert bool `json:"alert,omitempty"`
	// Targets has one entry a target.
	Targets []Band `json:"targets"`
}

// Band is a value seen, and its predicted quantiles at 5, 25, 50, 75 and 95%.
type Band struct {
	Value     float64    `json:"value"`
	Quantiles [5]float64 `json:"quantiles"`
	// Missing says that the row lacked this target, so that Value means nothing.
	Missing bool `json:"missing,omitempty"`
}

// ScoredPeriod holds the scores of a run of rows. Row, Time and Version are
// those of its last row.
type ScoredPeriod struct {
	Row     int64     `json:"row"`
	Time    time.Time `json:"time"`
	Version uint64    `json:"version"`
	Scores  Rolling   `json:"scores"`
}

// KeyScores is how one entity of a live model has fared.
type KeyScores struct {
	Key Key `json:"key"`
	// Rows counts its scored rows, and Last is the time of the latest. Without
	// any, the scores mean nothing.
	Rows int64     `json:"rows"`
	Last time.Time `json:"last,omitzero"`
	// Coverage is the share of its values inside the 90% interval, and CRPS their
	// mean score. Both are over all targets, and about its last 200 rows.
	Coverage float64 `json:"coverage"`
	CRPS     float64 `json:"crps"`
	// Drift is its latest drift, if it has had one.
	Drift *Drift `json:"drift,omitempty"`
	// Incident is the opening alert of its oldest open incident, if it has one.
	Incident *Alert `json:"incident,omitempty"`
}

// The orders of a [KeysQuery]. Each puts first what most needs a look: the
// lowest coverage, the highest CRPS, the most rows, the latest drift, and the
// oldest open incident. Keys are in the order of their text.
const (
	SortByKey      = "key"
	SortByRows     = "rows"
	SortByCoverage = "coverage"
	SortByCRPS     = "crps"
	SortByDrift    = "drift"
	SortByIncident = "incident"
)

// The size of a [KeysPage], by default and at most.
const (
	DefaultKeysPage = 50
	MaxKeysPage     = 200
)

// KeysQuery asks for a page of a model's entities.
type KeysQuery struct {
	// Search keeps the keys that hold this text in a value, in any case.
	Search string `json:"search,omitempty"`
	// Sort is "key" (the default), "rows", "coverage", "crps", "drift" or
	// "incident". Reverse turns that order around.
	Sort    string `json:"sort,omitempty"`
	Reverse bool   `json:"reverse,omitempty"`
	Offset  int    `json:"offset,omitempty"`
	Limit   int    `json:"limit,omitempty"`
}

// Validate checks a query that came from a client.
func (q KeysQuery) Validate() error {
	if q.Offset < 0 || q.Limit < 0 || q.Limit > MaxKeysPage {
		return badRequest("offset must be 0 or more, and limit from 1 to %d", MaxKeysPage)
	}
	return CheckChoice("sort", q.Sort, SortByKey, SortByRows, SortByCoverage, SortByCRPS, SortByDrift, SortByIncident)
}

// KeysPage is a page of a model's entities.
type KeysPage struct {
	// Fields names the key's fields, in order.
	Fields Names `json:"fields,omitempty"`
	// Total counts the keys that match the search.
	Total int         `json:"total"`
	Keys  []KeyScores `json:"keys"`
}
