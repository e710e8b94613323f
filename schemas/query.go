package schemas

import "cmp"

// DefaultQuantiles are the levels of a query that names none.
var DefaultQuantiles = []float64{0.05, 0.5, 0.95}

const (
	// MaxExplainedRows bounds the rows of a query that asks for explanations, each
	// of which takes a few milliseconds.
	MaxExplainedRows = 200
	// MaxQueryDraws bounds the simulated points of one query, over all its rows.
	MaxQueryDraws = 1 << 23
	// numbersOfAPair is how many numbers a [Pair] holds.
	numbersOfAPair = 7
)

// Query asks for the distribution of the targets given one row, or each of
// several. A row that holds the targets is also scored.
type Query struct {
	Row  Row   `json:"row,omitzero" msgpack:"row"`
	Rows []Row `json:"rows,omitzero" msgpack:"rows"`
	// Quantiles are levels between 0 and 1. Empty means [DefaultQuantiles].
	Quantiles []float64 `json:"quantiles,omitempty"`
	// Grid asks for the density and cdf at this many points.
	Grid int `json:"grid,omitempty"`
	// Samples asks for this many draws. Without Seed they differ each time.
	Samples int    `json:"samples,omitempty"`
	Seed    *int64 `json:"seed,omitempty"`
	// MinVersion makes a replica wait, briefly, until it serves this version.
	MinVersion uint64 `json:"min_version,omitempty"`
	// Corrected set to false answers from the snapshot alone.
	Corrected *bool `json:"corrected,omitempty"`
	// Shortfall asks, for each of these levels, for the mean beyond its
	// quantile on the nearer tail.
	Shortfall []float64 `json:"shortfall,omitempty"`
	// Explain asks which fields moved and widened each answer.
	Explain bool `json:"explain,omitempty"`

	// Horizon asks for a forecast of this many steps after the latest row of
	// the entity that Row names. Future, Sum and Paths also ask for a forecast,
	// by default over the model's own horizon.
	Horizon int `json:"horizon,omitempty"`
	// Future gives features that are known ahead, each row with its time.
	Future []Row `json:"future,omitempty"`
	// Sum asks for the distribution of the total over the horizon.
	Sum bool `json:"sum,omitempty"`
	// Paths asks for this many joint draws of all the steps.
	Paths int `json:"paths,omitempty"`

	// The rest need two targets or more.

	// Portfolio asks for the distribution of the sum of the named targets, each
	// times its weight.
	Portfolio map[string]float64 `json:"portfolio,omitempty"`
	// Draws is how many points a Monte Carlo answer uses. Zero means the default.
	Draws int `json:"draws,omitempty"`
	// Given asks for the distribution of the targets that it does not name.
	Given *Given `json:"given,omitempty"`
	// Rectangle asks for the probability that lo < y ≤ hi for each target named.
	Rectangle map[string]Interval `json:"rectangle,omitempty"`
	// JointGrid asks for the joint density on this many points a side.
	JointGrid int `json:"joint_grid,omitempty"`
}

// Given is what is known of one target: that it is "=", "<" or ">" a value.
type Given struct {
	Target string  `json:"target"`
	Op     string  `json:"op"`
	Value  float64 `json:"value"`
}

// Levels returns the quantile levels that the query asks for.
func (q *Query) Levels() []float64 {
	if len(q.Quantiles) == 0 {
		return DefaultQuantiles
	}
	return q.Quantiles
}

// WantsForecast reports whether the query asks about the steps to come.
func (q *Query) WantsForecast() bool { return q.Horizon > 0 || q.Future != nil || q.Sum || q.Paths > 0 }

// WantsCorrection reports whether the live correction applies to the answer.
func (q *Query) WantsCorrection() bool { return q.Corrected == nil || *q.Corrected }

// Validate checks a query for a model with the given number of targets.
func (q *Query) Validate(targets int) error {
	if (q.Row == nil) == (q.Rows == nil) {
		return badRequest(`a query needs either "row" or "rows", as in {"row":{"distance":1400}}`)
	}
	if err := cmp.Or(
		CheckLevels(q.Quantiles),
		checkCount("the number of rows", len(q.Rows), 1, MaxQueryRows),
		checkCount("grid", q.Grid, 2, MaxGrid),
		checkCount("samples", q.Samples, 1, MaxSamples),
		checkCount("joint_grid", q.JointGrid, 2, MaxJointGrid),
		CheckLevels(q.Shortfall),
		checkCount("horizon", q.Horizon, 1, MaxHorizon),
		checkCount("paths", q.Paths, 1, MaxSamples),
		checkCount("draws", q.Draws, 1, MaxDraws),
		q.validateJoint(targets),
	); err != nil {
		return err
	}
	distributions := targets
	if q.Given != nil {
		distributions += targets - 1
	}
	if q.Portfolio != nil {
		distributions++
	}
	if q.WantsForecast() && q.Row == nil {
		return badRequest(`a forecast takes one "row", which names its entity`)
	}
	if q.WantsForecast() && q.Explain {
		return badRequest("explain is not for a forecast; ask about one step, with its time in the row")
	}
	each := distributions*(8+len(q.Levels())+len(q.Shortfall)+4*q.Grid+q.Samples+q.Paths) + q.JointGrid*q.JointGrid
	if targets > 2 {
		each += numbersOfAPair * targets * (targets - 1) / 2
	}
	answers := max(1, len(q.Rows), q.Horizon)
	if q.Explain && answers > MaxExplainedRows {
		return tooLarge("explain is for at most %d rows at a time, and the query has %d", MaxExplainedRows, answers)
	}
	if points := answers * q.Draws * (1 + distributions - targets); points > MaxQueryDraws {
		return tooLarge("the query would simulate %d points, and the limit is %d; ask for fewer rows or draws", points, MaxQueryDraws)
	}
	if numbers := answers * each; numbers > MaxReplyNumbers {
		return tooLarge("the reply would hold %d numbers, and the limit is %d; ask for fewer rows, samples or grid points", numbers, MaxReplyNumbers)
	}
	return nil
}

func (q *Query) validateJoint(targets int) error {
	if targets == 1 && (q.Given != nil || q.Rectangle != nil || q.JointGrid != 0) {
		return badRequest("given, rectangle and joint_grid need a model with two targets or more")
	}
	if q.Portfolio != nil && len(q.Portfolio) == 0 {
		return badRequest(`a portfolio needs a weight for some target, as in {"a":0.5,"b":-0.5}`)
	}
	for name, weight := range q.Portfolio {
		if NumberValue(weight).Kind != Number {
			return badRequest("the portfolio's weight of %.80q must be a finite number", name)
		}
	}
	for name, side := range q.Rectangle {
		if !(side.Lo <= side.Hi) {
			return badRequest("the rectangle's side %.80q must be [lo, hi] with lo at most hi", name)
		}
	}
	if q.Given == nil {
		return nil
	}
	if q.Given.Op == "" || NumberValue(q.Given.Value).Kind != Number {
		return errGiven
	}
	return CheckChoice("given.op", q.Given.Op, "=", "<", ">")
}

var errGiven = badRequest(`given needs a target, an op and a finite value, as in {"target":"y2","op":"=","value":1.5}`)

// CheckLevels checks a list of quantile levels.
func CheckLevels(levels []float64) error {
	for _, p := range levels {
		if !(p > 0 && p < 1) {
			return badRequest("the quantile level %v must lie strictly between 0 and 1, such as 0.95", p)
		}
	}
	return checkCount("the number of quantiles", len(levels), 1, MaxQuantiles)
}
