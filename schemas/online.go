package schemas

// Revert asks for the model of version To to be served again, because its
// successor From has done clearly worse on the rows that followed.
type Revert struct {
	From   uint64 `json:"from"`
	To     uint64 `json:"to"`
	Reason string `json:"reason"`
}

// Recency says how a fit discounted old rows. The zero value is not at all.
type Recency struct {
	// From is the first row that counted, numbered from 1.
	From int64 `json:"from,omitempty"`
	// The weight halves every HalfLife rows, going back from row Until. Later
	// rows count in full, so a stream that settles fills its window again.
	HalfLife float64 `json:"half_life,omitempty"`
	Until    int64   `json:"until,omitempty"`
}

// RowCounts counts a model's rows.
type RowCounts struct {
	// Accepted and Rejected are exact lifetime counts.
	Accepted int64 `json:"accepted"`
	Rejected int64 `json:"rejected"`
	// Window is how many rows the next fit would be given.
	Window int `json:"window"`
	// Fitted is the value of Accepted at the served model's cut.
	Fitted int64 `json:"fitted"`
}
