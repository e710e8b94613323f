package schemas

import (
	"encoding/json"
	"math"

	"github.com/vmihailenco/msgpack/v5"
)

// Reply answers a [Query]: Answer for its Row, or Answers for its Rows.
type Reply struct {
	Model   string `json:"model"`
	Epoch   string `json:"epoch"`
	Version uint64 `json:"version"`
	// Correction identifies the live correction that was applied; 0 means none.
	Correction uint64  `json:"correction"`
	Answer     *Answer `json:"answer,omitempty"`
	Answers    Answers `json:"answers,omitzero" msgpack:"answers,omitempty"`
	// Forecast answers a query with a horizon, in place of Answer.
	Forecast *Forecast `json:"forecast,omitempty"`
	// Ignored lists the fields that the model does not know, Unseen those whose
	// level it has not seen, and Outside those beyond their fitted range.
	Ignored []string `json:"ignored,omitempty"`
	Unseen  []string `json:"unseen,omitempty"`
	Outside []string `json:"outside,omitempty"`
}

// Answers has an entry for each of a query's rows.
type Answers []Answer

// IsZero keeps an empty list, the answer to no rows, in the reply.
func (a Answers) IsZero() bool { return a == nil }

// Answer describes the targets' distribution at one row. A nil field was not
// asked for, or does not apply.
type Answer struct {
	Mean      *float64  `json:"mean,omitempty"`
	SD        *float64  `json:"sd,omitempty"`
	Quantiles []float64 `json:"quantiles,omitempty"`
	// Shortfall has the mean beyond the quantile, for each level asked for.
	Shortfall []float64 `json:"shortfall,omitempty"`
	// LogPDF, CDF and SF come when the row holds the target, and Mass too if
	// the target has point masses. With several targets LogPDF is joint,
	// over those that the row holds.
	LogPDF  *float64 `json:"logpdf,omitempty"`
	CDF     *float64 `json:"cdf,omitempty"`
	SF      *float64 `json:"sf,omitempty"`
	Mass    *float64 `json:"mass,omitempty"`
	Grid    *Grid    `json:"grid,omitempty"`
	Samples *Samples `json:"samples,omitempty"`
	// With several targets, each of Margins has the Explanation.
	Explanation *Explanation `json:"explanation,omitempty"`

	// Error comes with an answer that was simulated.
	Error *SimulationError `json:"error,omitempty"`

	// The rest come with two targets or more.

	// Portfolio describes the weighted sum that the query asked for.
	Portfolio *Answer `json:"portfolio,omitempty"`
	// Tau is Kendall's τ of two targets, and TauLo and TauHi its 95% credible
	// interval. With more targets, Pairs stands in for these and TailDependence.
	Tau            *float64           `json:"tau,omitempty"`
	TauLo          *float64           `json:"tau_lo,omitempty"`
	TauHi          *float64           `json:"tau_hi,omitempty"`
	TailDependence *TailDependence    `json:"tail_dependence,omitempty"`
	Pairs          []Pair             `json:"pairs,omitempty"`
	Margins        map[string]*Answer `json:"margins,omitempty"`
	LogCopula      *float64           `json:"log_copula,omitempty"`
	// Conditional answers the query's Given. With two targets it describes the
	// other one. With more, its Margins describe each of the others.
	Conditional *Answer `json:"conditional,omitempty"`
	// Probability is that of the query's rectangle, and ProbabilityIndependent
	// what it would be if the targets were independent.
	Probability            *float64   `json:"probability,omitempty"`
	ProbabilityIndependent *float64   `json:"probability_independent,omitempty"`
	JointGrid              *JointGrid `json:"joint_grid,omitempty"`
}

// SimulationError bounds, with 99% confidence, how far the figures of the same
// names in a simulated [Answer] lie from those that endless draws would give.
type SimulationError struct {
	Draws       int       `json:"draws"`
	Mean        *float64  `json:"mean,omitempty"`
	SD          *float64  `json:"sd,omitempty"`
	Quantiles   []float64 `json:"quantiles,omitempty"`
	Shortfall   []float64 `json:"shortfall,omitempty"`
	CDF         *float64  `json:"cdf,omitempty"`
	Probability *float64  `json:"probability,omitempty"`
}

// Pair says how two of the targets depend on each other.
type Pair struct {
	Targets [2]string `json:"targets"`
	// Tau is Kendall's τ, and TauLo and TauHi its 95% interval.
	Tau            float64        `json:"tau"`
	TauLo          float64        `json:"tau_lo"`
	TauHi          float64        `json:"tau_hi"`
	TailDependence TailDependence `json:"tail_dependence"`
	// Error bounds the error of simulation in Tau and TailDependence, with 99%
	// confidence. It is 0 for a pair that the model joins directly.
	Error float64 `json:"error,omitempty"`
}

// Grid is a distribution at rising values of its target. On a lattice the
// values are lattice points, so there may be fewer than were asked for, and
// PDF is mass per step. Elsewhere PDF leaves point masses out.
type Grid struct {
	Y   []float64 `json:"y"`
	PDF []float64 `json:"pdf"`
	CDF []float64 `json:"cdf"`
	// Mass is P(Y = y). It comes if the target has point masses.
	Mass []float64 `json:"mass,omitempty"`
}

// JointGrid is a joint density: PDF[i][j] at the first target's Y1[i] and the
// second's Y2[j].
type JointGrid struct {
	Y1  []float64   `json:"y1"`
	Y2  []float64   `json:"y2"`
	PDF [][]float64 `json:"pdf"`
}

// TailDependence is, for each corner, the limit of the chance that one target
// is extreme given that the other is.
type TailDependence struct {
	Lower float64 `json:"lower"`
	Upper float64 `json:"upper"`
	// LowerUpper has the first target low and the second high.
	LowerUpper float64 `json:"lower_upper"`
	UpperLower float64 `json:"upper_lower"`
}

// Samples are draws: Values for one target, or Rows for several, each with a
// value for every target. On the wire they are an array of numbers, or of arrays.
type Samples struct {
	Values []float64
	Rows   [][]float64
}

// MarshalJSON implements [json.Marshaler].
func (s *Samples) MarshalJSON() ([]byte, error) {
	if s.Rows != nil {
		return json.Marshal(s.Rows)
	}
	return json.Marshal(s.Values)
}

// EncodeMsgpack implements [msgpack.CustomEncoder].
func (s *Samples) EncodeMsgpack(e *msgpack.Encoder) error {
	if s.Rows != nil {
		return e.Encode(s.Rows)
	}
	return e.Encode(s.Values)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (s *Samples) UnmarshalJSON(b []byte) error { return s.decode(JSON, b) }

// UnmarshalMsgpack implements [msgpack.Unmarshaler].
func (s *Samples) UnmarshalMsgpack(b []byte) error { return s.decode(MessagePack, b) }

func (s *Samples) decode(e Encoding, b []byte) error {
	if *s = (Samples{}); e.Unmarshal(b, &s.Values) == nil {
		return nil
	}
	s.Values = nil
	return e.Unmarshal(b, &s.Rows)
}

// Finite turns an infinity, such as the log density outside a support, into
// the nearest number that JSON can carry.
func Finite(x float64) float64 { return max(-math.MaxFloat64, min(x, math.MaxFloat64)) }
