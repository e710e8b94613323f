package schemas

// DensityDescription says what the fit of one target's density chose.
type DensityDescription struct {
	// Terms, Risk and Basis are those of the heaviest start.
	Terms int       `json:"terms"`
	Risk  []float64 `json:"risk"`
	Basis string    `json:"basis"`
	// Transform is the working scale: "none", "log", "logit" or "asinh".
	Transform string `json:"transform"`
	// Step is the spacing of the lattice on which the target lies, if any.
	// Atoms are the other values that have probability mass.
	Step  float64   `json:"step,omitempty"`
	Atoms []float64 `json:"atoms,omitempty"`
	// Lower and Upper are the bounds of the target, given or inferred.
	Lower *float64 `json:"lower,omitempty"`
	Upper *float64 `json:"upper,omitempty"`
	// Starts lists the starts in the mixture, heaviest first.
	Starts []StartDescription `json:"starts"`
	// Importance lists the features, those that matter most first.
	Importance []FeatureImportance `json:"importance,omitempty"`
	// Block is how many consecutive rows share a fold: 1 unless they are
	// serially dependent. Copies counts the rows that repeat an earlier one.
	Folds  int   `json:"folds"`
	Block  int64 `json:"block"`
	Copies int   `json:"copies,omitempty"`
	// Groups is set if some features identify groups of rows, such as customers.
	Groups *GroupsDescription `json:"groups,omitempty"`
	// HeldOutNLL is minus the mean log density of rows under the fold models
	// that did not learn from them.
	HeldOutNLL float64 `json:"held_out_nll"`
	// Refits counts the fits since the last one that made every choice afresh.
	Refits int `json:"refits"`
}

// GroupsDescription describes groups of rows that the fit found. A row of a new
// group gets the spread between the groups.
type GroupsDescription struct {
	// Fields are the features whose values identify a group, and Count is the
	// number of groups in the training rows.
	Fields []string `json:"fields"`
	Count  int      `json:"count"`
	// Correlation is the share of the unexplained variance that lies between groups.
	Correlation float64 `json:"correlation"`
}

// StartDescription describes one start, and the series that corrects it.
type StartDescription struct {
	// Name is "uniform", "marginal", "location-scale" or "network".
	Name   string  `json:"name"`
	Weight float64 `json:"weight"`
	Basis  string  `json:"basis"`
	// Terms is the chosen cutoff, counting the constant, and Risk the held-out
	// risk from cutoff 1.
	Terms int       `json:"terms"`
	Risk  []float64 `json:"risk"`
	// Learners lists the regressions behind the start and its series.
	Learners []LearnerDescription `json:"learners,omitempty"`
}

// LearnerDescription describes one learner's part in a blend.
type LearnerDescription struct {
	// Role is what it estimates: "location", "spread", "mixture" or "shape".
	Role    string  `json:"role"`
	Learner string  `json:"learner"`
	Weight  float64 `json:"weight"`
	// Rounds is the folds' mean number of trees, epochs or penalties, and Stop
	// is why the first fold's fit ended.
	Rounds int    `json:"rounds"`
	Stop   string `json:"stop"`
	// Settings names the hyperparameters that were chosen over the defaults.
	Settings string `json:"settings,omitempty"`
}

// FeatureImportance gives a feature's share in each aspect of the density.
// Over the features, an aspect's shares total 1, or 0 if none affects it.
type FeatureImportance struct {
	Feature  string  `json:"feature"`
	Location float64 `json:"location"`
	Spread   float64 `json:"spread"`
	Shape    float64 `json:"shape"`
}
