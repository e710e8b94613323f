package schemas

// CopulaDescription says how two targets depend on each other, and how that
// was decided. Scores are sums over the rows in nats, and higher is better.
// With series margins they are the copula's share alone.
type CopulaDescription struct {
	Family string `json:"family"`
	// Rotation is in degrees, where τ has its usual sign. Where it has the
	// other, a Clayton, Gumbel or Joe copula turns by a quarter.
	Rotation int `json:"rotation"`
	// Nu is the degrees of freedom of a t copula.
	Nu float64 `json:"nu,omitempty"`
	// Calibration is "constant" or "index", and Reason says why.
	Calibration string `json:"calibration"`
	Reason      string `json:"reason"`
	// Summary says in plain sentences when the targets move together, and
	// Choice why the served candidate won.
	Summary string `json:"summary"`
	Choice  string `json:"choice"`
	// Beta is the direction along which τ varies, by feature, in raw units,
	// with norm 1 and its largest entry positive. A category has an entry
	// "name=level" for each common level, and a feature that is often missing
	// has "name is missing". BetaLo and BetaHi bound the 95% intervals. All
	// are empty for a constant copula.
	Beta   map[string]float64 `json:"beta"`
	BetaLo map[string]float64 `json:"beta_lo"`
	BetaHi map[string]float64 `json:"beta_hi"`
	// StandardBeta is the same direction for features scaled to variance 1, the
	// heaviest first. It shows which features drive τ, whatever their units.
	StandardBeta []Loading `json:"standard_beta,omitempty"`
	// Curve is τ along the index Beta·x. A constant copula has one point.
	Curve []TauPoint `json:"curve"`
	CVML  float64    `json:"cvml"`
	CCVML float64    `json:"ccvml"`
	// ESS is the least effective sample size of τ(x), and RHat its greatest R̂.
	ESS    float64 `json:"ess"`
	RHat   float64 `json:"rhat"`
	Chains int     `json:"chains"`
	Draws  int     `json:"draws"`
	// Simplifying is null if there was nothing to test.
	Simplifying *SimplifyingTest `json:"simplifying"`
	// Candidates lists the models that were compared, the served one first.
	Candidates []CopulaCandidate `json:"candidates"`
	// Margins is "gp" or "series", and MarginsReason says why.
	Margins       string   `json:"margins"`
	MarginsReason string   `json:"margins_reason"`
	Warnings      []string `json:"warnings,omitempty"`
}

// Loading is one feature's entry in a direction of norm 1, with its 95% interval.
type Loading struct {
	Feature string  `json:"feature"`
	Beta    float64 `json:"beta"`
	Lo      float64 `json:"lo"`
	Hi      float64 `json:"hi"`
}

// VineDescription says how three targets or more depend on each other.
type VineDescription struct {
	// Summary says so in plain sentences.
	Summary string `json:"summary"`
	// Trees is how many trees have an edge that is not independent.
	Trees int `json:"trees"`
	// CVML is the sum over Edges, in nats.
	CVML float64 `json:"cvml"`
	// Pairs has every two targets, at a typical row.
	Pairs []Pair `json:"pairs"`
	// Edges lists the pair copulas that are not independent, tree by tree.
	Edges    []VineEdge `json:"edges"`
	Warnings []string   `json:"warnings,omitempty"`
}

// VineEdge is the copula of two targets given some others, of which it has one
// fewer than the number of its tree.
type VineEdge struct {
	Targets [2]string         `json:"targets"`
	Given   []string          `json:"given,omitempty"`
	Copula  CopulaDescription `json:"copula"`
}

// TauPoint is Kendall's τ, with its 95% credible interval, at one value of the index.
type TauPoint struct {
	Index float64 `json:"index"`
	Tau   float64 `json:"tau"`
	Lo    float64 `json:"tau_lo"`
	Hi    float64 `json:"tau_hi"`
}

// SimplifyingTest is the permutation test of the assumption that the copula
// does not depend on the features. The evidences are two-sided p-values, and
// Rejected says that the first is below 0.05.
type SimplifyingTest struct {
	EvidenceCVML  float64 `json:"evidence_cvml"`
	EvidenceCCVML float64 `json:"evidence_ccvml"`
	Rejected      bool    `json:"rejected"`
}

// CopulaCandidate is one model that a fit considered.
type CopulaCandidate struct {
	Family      string  `json:"family"`
	Rotation    int     `json:"rotation"`
	Nu          float64 `json:"nu,omitempty"`
	Calibration string  `json:"calibration"`
	// Features lists those in the index.
	Features []string `json:"features,omitempty"`
	CVML     float64  `json:"cvml"`
	CCVML    float64  `json:"ccvml"`
	// Penalty is what its complexity costs it in nats. Candidates are ranked by
	// CVML less Penalty.
	Penalty float64 `json:"penalty"`
	// Sampled says that the scores come from Markov chains, and not from the
	// Laplace approximation.
	Sampled bool `json:"sampled"`
}

// MarginDescription says how one of several targets is modelled.
type MarginDescription struct {
	Target string `json:"target"`
	// Kind is "gp" or "series".
	Kind string `json:"kind"`
	// HeldOutNLL is the mean held-out negative log density of each kind of
	// margin, as last compared. It is empty if there was no comparison.
	HeldOutNLL map[string]float64 `json:"held_out_nll,omitempty"`
	// Importance lists the features, those that matter most first. In a Gaussian
	// margin they move only the location.
	Importance []FeatureImportance `json:"importance,omitempty"`
	// Density comes with series margins.
	Density *DensityDescription `json:"density,omitempty"`
}
