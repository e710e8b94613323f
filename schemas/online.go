package schemas

import "time"

// MaxWaiting bounds the rows of a model that wait for their other half. Past
// it, those that have waited longest expire early.
const MaxWaiting = 2_000_000

// Revert asks for the model of version To to be served again, because its
// successor From has done clearly worse on the rows that followed.
type Revert struct {
	From   uint64 `json:"from"`
	To     uint64 `json:"to"`
	Reason string `json:"reason"`
}

// Recency says how a fit discounted old rows. The zero value is not at all.
// Rows are in order of their event times, if they have any, and then of arrival.
type Recency struct {
	// From is the first row that counted, numbered from 1.
	From int64 `json:"from,omitempty"`
	// The weight halves every HalfLife rows, going back from row Until. Later
	// rows count in full, so a stream that settles fills its window again.
	HalfLife float64 `json:"half_life,omitempty"`
	Until    int64   `json:"until,omitempty"`
	// FromTime and UntilTime are the event times of those rows, in Unix milliseconds.
	FromTime  int64 `json:"from_time,omitempty"`
	UntilTime int64 `json:"until_time,omitempty"`
}

// RowCounts counts a model's rows. Every row that arrives is counted once, as
// accepted, rejected or skipped.
type RowCounts struct {
	// Accepted counts the usable rows of the model's whole life, those that
	// wait or replace another among them.
	Accepted int64 `json:"accepted"`
	Rejected int64 `json:"rejected"`
	// Skipped counts the rows that failed [Spec.Where], or were already imported.
	Skipped int64 `json:"skipped"`
	// Window is how many rows the window holds.
	Window int `json:"window"`
	// Fitted is the value of Accepted at the served model's cut.
	Fitted int64 `json:"fitted"`

	// Waiting is how many rows wait for their target or their features. Expired
	// counts those that waited in vain, and Replaced the rows that repeated an id.
	Waiting  int   `json:"waiting"`
	Expired  int64 `json:"expired"`
	Replaced int64 `json:"replaced"`

	// WindowLimit, unless 0, is the most rows that the window holds because its
	// rows are too wide for it to hold as many as the spec asks.
	WindowLimit int `json:"window_limit,omitempty"`
	// SetAside is how many rows of the window the latest refit left out,
	// because they belong to an incident.
	SetAside int `json:"set_aside,omitempty"`
	// Keys is how many entities the model remembers, and EvictedKeys how many
	// it has forgotten to stay within its limit.
	Keys        int   `json:"keys,omitempty"`
	EvictedKeys int64 `json:"evicted_keys,omitempty"`
}

// ScoreLevels are the levels of a score's quantiles.
var ScoreLevels = [...]float64{0.05, 0.5, 0.95}

// Score says where a row fell in the distribution that was predicted for it
// before it was learned.
type Score struct {
	// Row counts accepted rows from 1. No two scores of a model share it.
	Row int64  `json:"row"`
	ID  string `json:"id,omitempty"`
	Key Key    `json:"key,omitempty"`
	// Time is the event time, or else the arrival time.
	Time time.Time `json:"time,omitzero"`
	// TargetScore is set for a model of one target. With several, Targets has
	// an entry for each one that the row has.
	*TargetScore
	Targets []TargetScore `json:"targets,omitempty"`
	// Alert says that the row opened an incident.
	Alert bool `json:"alert"`
}

// TargetScore is one target's part of a [Score].
type TargetScore struct {
	// Target is empty for a model of one target.
	Target string  `json:"target,omitempty"`
	Value  float64 `json:"value"`
	// Quantiles are at [ScoreLevels].
	Quantiles [len(ScoreLevels)]float64 `json:"quantiles"`
	// CDF is P(Y ≤ value), and SF is P(Y > value).
	CDF float64 `json:"cdf"`
	SF  float64 `json:"sf"`
}
