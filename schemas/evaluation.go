package schemas

// Evaluation holds mean scores over held-out rows. Lower is better, but for
// Coverage and LogCopula.
//
// With two targets NLL is joint, and CRPS, CDELoss and Coverage average the
// two Margins, which are in the order of the targets.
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
