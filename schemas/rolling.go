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
