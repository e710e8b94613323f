package schemas

// Evaluation holds mean scores over held-out rows. Lower is better, but for
// Coverage and LogCopula.
//
// With several targets NLL is joint, over the rows that have them all. CRPS,
// CDELoss and Coverage average the Margins, which are in the order of the targets.
type Evaluation struct {
	Rows    int     `json:"rows"`
	CRPS    float64 `json:"crps"`
	NLL     float64 `json:"nll"`
	CDELoss float64 `json:"cde_loss"`
	// Coverage is the share of rows inside the central interval of each level.
	Coverage map[string]float64 `json:"coverage"`
	// LogCopula is the gain in log score over taking the targets as independent.
	LogCopula *float64     `json:"log_copula,omitempty"`
	Margins   []Evaluation `json:"margins,omitempty"`
	// Keys lists the entities that were covered worst.
	Keys []KeyScores `json:"keys,omitempty"`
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
	// SeasonalNaive scores the value one season earlier, spread by its past
	// errors, on those of the rows that belong to a regular series.
	SeasonalNaive *Evaluation `json:"seasonal_naive,omitempty"`
	// QuantileTests has an entry for each target and each level asked for.
	QuantileTests []QuantileTest `json:"quantile_tests,omitempty"`
}

// QuantileTest says whether rows fell beyond a quantile as often as they should,
// and independently of each other. A p-value near 0 says that they did not.
type QuantileTest struct {
	// Target is empty if only one was scored.
	Target string  `json:"target,omitempty"`
	Level  float64 `json:"level"`
	Rows   int     `json:"rows"`
	// Exceptions counts the rows beyond the quantile, on its nearer tail.
	// Expected is how many a right model gives on average.
	Exceptions int     `json:"exceptions"`
	Expected   float64 `json:"expected"`
	// KupiecP tests their number, IndependenceP whether one makes the same
	// entity's next more likely, and ChristoffersenP both together.
	KupiecP         float64 `json:"kupiec_p"`
	IndependenceP   float64 `json:"independence_p"`
	ChristoffersenP float64 `json:"christoffersen_p"`
	// Basel comes at the levels 0.01 and 0.99.
	Basel *BaselZone `json:"basel,omitempty"`
}

// BaselZone is the Basel Committee's verdict on a 1% value at risk.
type BaselZone struct {
	// Zone is "green", "yellow" or "red", by the Exceptions in the latest Rows.
	Zone       string `json:"zone"`
	Rows       int    `json:"rows"`
	Exceptions int    `json:"exceptions"`
}
