package schemas

// The types of a feature.
const (
	FieldNumber   = "number"
	FieldCategory = "category"
)

// FieldDescription says how a fit typed one feature.
type FieldDescription struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Calendar marks a feature that is derived from the time field. A query
	// sets it through that field.
	Calendar bool        `json:"calendar,omitempty"`
	Range    *FieldRange `json:"range,omitempty"`
	// Levels holds the commonest of a category's LevelCount levels.
	Levels     []string `json:"levels,omitempty"`
	LevelCount int      `json:"level_count,omitempty"`
}

// FieldRange summarises a number: Lo and Hi bound its central 99%.
type FieldRange struct {
	Lo     float64 `json:"lo"`
	Median float64 `json:"median"`
	Hi     float64 `json:"hi"`
	Whole  bool    `json:"whole,omitempty"`
}

// SkippedField is a field that a fit left out, with the reason.
type SkippedField struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}
