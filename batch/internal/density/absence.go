package density

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/batch/internal/density/mixture"
)

// From so many rows without a feature, the learners know what that means.
const enoughAbsent = 30

// absence says what it costs not to know a feature that the training rows
// nearly always had. The learners put a typical value in its place, and would
// answer as surely as if it were the true one.
type absence struct {
	// Variances has, for each feature, the mean squared error that its absence
	// causes in the centre on the working scale.
	Variances []float64 `json:"variances"`
	// Explained is the variance of the centre over the rows.
	Explained float64 `json:"explained"`
	// Marginal is the distribution of the target when nothing is known.
	Marginal mixture.Mixture `json:"marginal"`
}

func (a *absence) valid(features int) bool {
	invalid := func(v float64) bool { return !(v >= 0 && v < 1e30) }
	return a == nil || len(a.Variances) == features && !slices.ContainsFunc(a.Variances, invalid) && !invalid(a.Explained) && a.Marginal.Valid()
}

// blur widens a distribution for the features that its row lacks: it is
// stretched about a centre, and a share of it gives way to the marginal.
type blur struct {
	center, stretch, share float64
	marginal               *mixture.Packed
}

// widen allows for the features that x lacks. The stretch adds the variance
// that they would have explained. As that nears all that the features explain,
// the marginal takes over.
func (d *distribution) widen(x []float32) {
	a := d.model.Absence
	if a == nil {
		return
	}
	var variance float64
	known := false
	for j, v := range x {
		if v == v {
			known = true
		} else {
			variance += a.Variances[j]
		}
	}
	if variance == 0 {
		return
	}
	lost := 1.0
	if known && variance < a.Explained {
		lost = variance / a.Explained
	}
	d.findPivot()
	stretch, share := math.Sqrt(1+min(variance, a.Explained)/(d.unit*d.unit)), lost*lost
	d.blur.center, d.blur.stretch, d.blur.share = d.pivot, stretch, share
	center, spread := a.Marginal.Bulk()
	d.center, d.spread = d.pivot+share*(center-d.pivot), (1-share)*stretch*d.unit+share*math.Hypot(spread, (1-share)*(center-d.pivot))
	d.unit, d.known = 0, 0
	if atoms := d.model.Atoms; atoms != nil {
		for i := range d.atoms {
			d.atoms[i] += lost * (atoms.Rates[i] - d.atoms[i])
		}
		d.rest += lost * (atoms.Rates[len(d.atoms)] - d.rest)
	}
}

// measureAbsence blanks one feature after another in some rows, and sees how
// far the finished model's centre moves.
func (f *fitter) measureAbsence() error {
	m, width := f.model, len(f.X.Levels)
	if width == 0 || f.spec.Start == uniform {
		return nil
	}
	rows := thin(f.distinct, examinedRows)
	whole := make([]float64, len(rows))
	f.altered(rows, 0, nil, func(i int, d *distribution) { whole[i] = d.center })
	a := &absence{Variances: make([]float64, width), Explained: stat.PopVariance(whole, nil)}
	jobs := []func() error{func() error {
		a.Marginal = f.marginal()
		return nil
	}}
	for _, j := range f.usedFeatures() {
		jobs = append(jobs, func() error {
			if doubt := 1 - float64(f.countAbsent(j))/enoughAbsent; doubt > 0 {
				f.altered(rows, j, func(int) float32 { return float32(math.NaN()) }, func(i int, d *distribution) {
					a.Variances[j] += doubt * (d.center - whole[i]) * (d.center - whole[i]) / float64(len(rows))
				})
			}
			return nil
		})
	}
	if err := f.pool.All(jobs...); err != nil {
		return err
	}
	m.Absence = a
	return nil
}

func (f *fitter) countAbsent(column int) (rows int) {
	for _, row := range f.distinct {
		if v := f.X.Row(int(row))[column]; v != v {
			rows++
		}
	}
	return rows
}
