package schemas

// Explanation says which fields moved an answer, and which widened it.
type Explanation struct {
	// Base is the median for a typical row.
	Base float64 `json:"base"`
	// Effects has an entry for each field, the largest first. Their shifts add
	// up to this row's median less Base.
	Effects []Effect `json:"effects"`
}

// Effect is one field's part in an answer. An entity's history is one field.
type Effect struct {
	Field string `json:"field"`
	// Value is the row's, and is missing if the row has none.
	Value Value `json:"value"`
	// Shift is in the target's units. Spread is the factor by which the field
	// widens the answer.
	Shift  float64 `json:"shift"`
	Spread float64 `json:"spread"`
}
