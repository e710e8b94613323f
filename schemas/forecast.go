package schemas

// Key names an entity: the value of each field of the model's key.
type Key map[string]string

// Forecast describes the steps after an entity's latest row.
type Forecast struct {
	// Key is empty if the model has no entities.
	Key Key `json:"key,omitempty"`
	// Times holds each step's time, in RFC 3339.
	Times   []string `json:"times"`
	Answers Answers  `json:"answers"`
	// Sum describes the total over the steps.
	Sum *Answer `json:"sum,omitempty"`
	// Paths holds joint draws, each with a value for every step: of the one
	// target, or of the portfolio if the query has one. Otherwise TargetPaths holds
	// those of each target, and the paths at one index were drawn together.
	Paths       [][]float64            `json:"paths,omitempty"`
	TargetPaths map[string][][]float64 `json:"target_paths,omitempty"`
}

// MaxKeys bounds the entities whose state a model keeps. Beyond it, those that
// have been idle longest are evicted.
const MaxKeys = 100_000
