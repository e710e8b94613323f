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
