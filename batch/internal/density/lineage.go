package density

import (
	"fmt"
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/internal/fold"
)

const (
	// A fit makes every choice afresh after maxRefits refits, or once the rows
	// that came after the last such fit are maxFresh of those that it had. Cold
	// fits then take under half of the time that all fits do.
	maxRefits = 16
	maxFresh  = 0.7
	// It does so too if the new rows score maxExcessLoss nats worse than expected,
	// as they do after a shift of one standard deviation.
	maxExcessLoss = 0.5
	// testedRows of the new rows measure that to about 0.1 nats. None of them
	// counts for more than worstRowLoss nats, so that one outlier does not decide.
	testedRows   = 100
	worstRowLoss = 10
	// digestSpan is how many of the last row numbers a digest covers.
	digestSpan = 32
)

// lineage is what the next fit needs to know of this one.
type lineage struct {
	// Settings holds all that must be the same for the choices to carry over.
	Settings string      `json:"recipe"`
	Scheme   fold.Scheme `json:"scheme"`
	// Delta is the threshold of the location's Huber loss.
	Delta float32 `json:"delta"`
	// ColdRows is how many rows the last cold fit had. Fresh and Refits count
	// the rows and the fits since.
	ColdRows int `json:"cold_rows"`
	Fresh    int `json:"fresh"`
	Refits   int `json:"refits"`
	// Last is the greatest row number. Digest tells whether a later fit's rows
	// up to it are the same ones.
	Last   int64  `json:"last"`
	Digest uint64 `json:"digest"`
}

// inherit decides how much of the previous model this fit starts from.
func (f *fitter) inherit(previous *Model) {
	s, l := &f.spec, &f.model.Lineage
	l.Settings = fmt.Sprintf("%s %s %s %d %d %d %v %v %q", s.Start, s.Learner, s.Basis, s.Folds, s.MaxTerms, s.Seed, s.Support, f.Timed, f.Names)
	l.ColdRows, l.Last = len(f.Y), slices.Max(f.Numbers)
	l.Digest = f.digest(l.Last)
	if previous == nil || previous.Version != formatVersion || previous.Lineage.Settings != l.Settings || len(previous.levels) != len(f.X.Levels) || !f.model.Layout.Resembles(&previous.Layout) {
		return
	}
	old := previous.Lineage
	var fresh []int32
	for row, number := range f.Numbers {
		if number > old.Last {
			fresh = append(fresh, int32(row))
		}
	}
	continues := old.Digest != 0 && f.digest(old.Last) == old.Digest
	if !continues {
		// The numbers do not say which rows are new. The last are likeliest to be.
		fresh = f.distinct[max(len(f.distinct)-max(len(fresh), len(f.distinct)/10), 0):]
	}
	if old.Refits >= maxRefits || float64(old.Fresh+len(fresh)) > maxFresh*float64(old.ColdRows) || 2*len(f.Y) < old.ColdRows ||
		len(f.distinct) < 2*old.Scheme.Folds || f.outgrows(previous, fresh) || f.scoresWorse(previous, fresh) {
		return
	}
	// A group's fold depends on the other groups, so those fold models start again.
	f.previous, f.continues = previous, continues && f.groups == nil
	if g := previous.Groups; g != nil {
		f.found = &groups{Key: g.Key, Correlation: g.Correlation}
	}
	l.Scheme, l.Delta, l.ColdRows, l.Fresh, l.Refits = old.Scheme, old.Delta, old.ColdRows, old.Fresh+len(fresh), old.Refits+1
	if s.Start != uniform {
		f.model.Layout.Transform = previous.Layout.Transform
	}
}

// digest sums up the rows whose numbers are last, or shortly before it.
func (f *fitter) digest(last int64) (sum uint64) {
	for row, number := range f.Numbers {
		if number <= last && number > last-digestSpan {
			sum += math.Float64bits(fold.Uniform(math.Float64bits(f.Y[row]), number))
		}
	}
	return sum
}

// outgrows reports whether the fresh rows have left the range for which a
// model's transform was chosen.
func (f *fitter) outgrows(m *Model, fresh []int32) bool {
	var outside int
	for _, row := range fresh {
		if m.Layout.AtomAt(f.Y[row]) < 0 && !m.Layout.IsPile(f.Y[row]) && !m.Layout.Transform.Covers(f.Y[row]) {
			outside++
		}
	}
	return f.spec.Start != uniform && outside > 1+len(fresh)/50
}

// scoresWorse reports whether a model does much worse on fresh rows than on the
// rows that it held out.
func (f *fitter) scoresWorse(m *Model, fresh []int32) bool {
	e := m.NewEvaluator()
	var excess, rows float64
	for i := 0; i < len(fresh); i += 1 + len(fresh)/testedRows {
		loss := -e.At(f.X.Row(int(fresh[i]))).LogProb(f.Y[fresh[i]])
		excess, rows = excess+min(loss-m.HeldOutNLL, worstRowLoss), rows+1
	}
	return excess > maxExcessLoss*rows+3*math.Sqrt(rows)
}
