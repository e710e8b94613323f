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
	// Key is set if rows belong to entities, and History if answers depend on
	// an entity's earlier rows.
	Key     *KeyDescription     `json:"key,omitempty"`
	History *HistoryDescription `json:"history,omitempty"`
	// Density comes with one target, Copula with two, and Vine with more. Margins
	// comes with either of those.
	Density *DensityDescription `json:"density,omitempty"`
	Copula  *CopulaDescription  `json:"copula,omitempty"`
	Vine    *VineDescription    `json:"vine,omitempty"`
	Margins []MarginDescription `json:"margins,omitempty"`
}

// Span is a stretch of event time, with its ends in RFC 3339.
type Span struct {
	First string `json:"first"`
	Last  string `json:"last"`
}

// KeyDescription says which fields name an entity.
type KeyDescription struct {
	Fields []string `json:"fields"`
	// Inferred says that the fit chose the fields, and not the spec.
	Inferred bool `json:"inferred"`
	// Entities is how many keys the fit saw.
	Entities int `json:"entities"`
}

// HistoryDescription says how a model uses each entity's earlier rows.
type HistoryDescription struct {
	// Step is the spacing of the series. It is empty if times are irregular.
	Step Step `json:"step,omitempty"`
	// Seasons holds the length of each cycle, in steps.
	Seasons []int `json:"seasons,omitempty"`
	// Horizon is how many steps ahead the model learned to forecast.
	Horizon int `json:"horizon"`
	// Length is how many of an entity's latest steps are kept.
	Length int `json:"length"`
	// Fields names the features whose own past is used.
	Fields []string `json:"fields,omitempty"`
	// Learns says what each target's density describes: the "scaled error" of a
	// first forecast, its plain "error", or the target's own "value".
	Learns []string `json:"learns"`
	// Dates counts the recurring dates, such as holidays, that have an effect.
	Dates int `json:"dates,omitempty"`
	// Errors holds the first target's held-out errors, by rising step.
	Errors []StepError `json:"errors,omitempty"`
}

// StepError is the typical absolute error of forecasts about so many steps ahead.
type StepError struct {
	Step int `json:"step"`
	// Model is the error of the model's first forecast, from the history alone, and SeasonalNaive
	// that of the value one season earlier.
	Model         float64 `json:"model"`
	SeasonalNaive float64 `json:"seasonal_naive"`
}
