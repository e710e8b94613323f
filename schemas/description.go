package schemas

// Description says what a fit chose, and why.
type Description struct {
	Targets  []string `json:"targets"`
	Features []string `json:"features"`
	Rows     int      `json:"rows"`
	// Terms is the chosen cutoff, counting the constant, and Risk the held-out
	// risk from cutoff 1, both of the heaviest start.
	Terms int       `json:"terms,omitempty"`
	Risk  []float64 `json:"risk,omitempty"`
	// Fields has an entry for each of Features.
	Fields  []FieldDescription `json:"fields"`
	Skipped []SkippedField     `json:"skipped,omitempty"`
	Spec    Spec               `json:"spec"`
	// Span holds the first and last event time of the rows, if they have one.
	Span *Span `json:"span,omitempty"`
	// Density comes with one target; Copula and Margins come with two.
	Density *DensityDescription `json:"density,omitempty"`
	Copula  *CopulaDescription  `json:"copula,omitempty"`
	Margins []MarginDescription `json:"margins,omitempty"`
}

// Span is a stretch of event time, with its ends in RFC 3339.
type Span struct {
	First string `json:"first"`
	Last  string `json:"last"`
}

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
