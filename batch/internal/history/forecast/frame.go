package forecast

import (
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/internal/learner/boost"
	"github.com/ogive-project/ogive/batch/internal/learner/lasso"
	"github.com/ogive-project/ogive/batch/learn"
)

const (
	// The pilot looks at pilotExamples examples, and is scored on the latest
	// pilotHeldOut of them.
	pilotExamples = 5000
	pilotHeldOut  = 0.3
	// fewestPilotExamples is too few to choose by.
	fewestPilotExamples = 60
	// A frame must beat the usual one, and history must beat none, by so many
	// nats: 2% of the mean error.
	frameMargin = 0.02
	// maxOtherMass is the share of values on point masses inside the range, such
	// as a time-out, from which only the plain frame will do.
	maxOtherMass = 0.25
)

// chooseFrames chooses each target's frame. Where features may explain more than
// the history does, quick regressions in each frame are tried on the latest rows.
// It reports false if an irregular series does as well with no history.
func (f *fitter) chooseFrames(all []example) (useful bool, err error) {
	m := f.model
	optional := !m.clock.Regular() && f.Spec.Horizon == nil
	for k := range m.Targets {
		if t := &m.Targets[k]; f.Spec.Start == "uniform" || f.otherMass[k] > maxOtherMass && m.Covariates {
			t.Frame = Plain
		}
	}
	if len(all) < fewestPilotExamples {
		useful = !optional
	} else if useful = true; m.Covariates || optional {
		var examples []example
		for _, i := range evenly(len(all), pilotExamples) {
			examples = append(examples, all[i])
		}
		if useful, err = f.tryFrames(examples, optional); err != nil {
			return false, err
		}
	}
	for k := range m.Targets {
		// An estimator takes one support for all its targets, or none.
		if t := &m.Targets[k]; t.Frame == Plain && len(m.Targets) > 1 && f.Spec.Support != nil {
			t.Frame = Shifted
		}
	}
	if m.FeaturesLead() {
		// No row can then be spared, and neither can the key.
		m.HideKey, m.Sampling.Least = false, 1
	}
	m.bind(f.Features)
	return useful, nil
}

func (f *fitter) tryFrames(examples []example, optional bool) (useful bool, err error) {
	frames := []Frame{Scaled, Shifted, Plain}
	// The last of each target's losses is that with no history.
	losses := make([][4]float64, len(f.Y))
	var jobs []func() error
	for j, frame := range frames {
		m := *f.model
		m.Targets, m.HideKey = slices.Clone(m.Targets), m.HideKey && frame == Scaled
		for k := range m.Targets {
			m.Targets[k].Frame = frame
		}
		encoded, err := f.encode(&m, examples)
		if err != nil {
			return false, err
		}
		data := learn.Prepare(encoded.X)
		for k := range m.Targets {
			try := func(loss *float64, columns []int) {
				jobs = append(jobs, func() (err error) {
					*loss, err = f.pilotLoss(&m, k, encoded, data, columns)
					return err
				})
			}
			var columns []int
			if m.columns.Margins != nil {
				columns = m.columns.Margins[k]
			}
			if try(&losses[k][j], columns); optional && frame == Plain {
				try(&losses[k][len(frames)], ownColumns(f.X))
			}
		}
	}
	if err := f.pool.All(jobs...); err != nil {
		return false, err
	}
	// The best of several losses gains about this much by chance.
	chance := 0.7 / math.Sqrt(pilotHeldOut*float64(len(examples)))
	for k, loss := range losses {
		t := &f.model.Targets[k]
		if t.Frame != Plain {
			loss[0] -= frameMargin
			t.Frame = frames[slices.Index(loss[:], slices.Min(loss[:len(frames)]))]
		}
		useful = useful || !optional || losses[k][slices.Index(frames, t.Frame)] < loss[len(frames)]-frameMargin-chance
	}
	return useful, nil
}

// ownColumns lists the columns of the rows' own features.
func ownColumns(x *feature.Matrix) []int {
	columns := make([]int, len(x.Levels))
	for j := range columns {
		columns[j] = j
	}
	return columns
}

// pilotLoss returns the lower of two quick learners' losses on the latest examples.
func (f *fitter) pilotLoss(m *Model, k int, e *Examples, data *learn.Data, columns []int) (float64, error) {
	t := &m.Targets[k]
	task := learn.Task{Data: data, Features: columns, Y: make([]float32, len(e.Rows)), Outputs: 1, Loss: learn.Huber, Delta: 1, Seed: f.Spec.Seed}
	scales := make([]float64, len(e.Rows))
	for i, y := range e.Y[k] {
		if math.IsNaN(y) {
			continue
		}
		p := &e.placements[i*len(m.Targets)+k]
		if t.Frame == Plain {
			*p = Placement{Offset: t.Center, Scale: t.Unit}
		}
		task.Y[i], scales[i] = float32(min(max((f.Y[k][e.Rows[i]]-p.Offset)/p.Scale, -maxStandardised), maxStandardised)), p.Scale
		if float64(i) < (1-pilotHeldOut)*float64(len(e.Rows)) {
			task.Train = append(task.Train, int32(i))
		} else {
			task.Valid = append(task.Valid, int32(i))
		}
	}
	if len(task.Train) == 0 || len(task.Valid) == 0 {
		return 0, nil
	}
	best := math.Inf(1)
	for _, name := range []string{boost.Name, lasso.Name} {
		if task.Params = (learn.Params{}); name == boost.Name {
			task.Params = learn.Params{Rate: 0.25, Rounds: 60}
		}
		guesses := make([]float32, len(task.Valid))
		if columns == nil || len(columns) > 0 {
			learner, _ := learn.Lookup(name) // both are imported
			result, err := learner.Fit(f.ctx, task)
			if err != nil {
				return 0, err
			}
			guesses = result.Valid
		}
		best = min(best, errorLoss(&task, guesses, scales))
	}
	return best, nil
}

// errorLoss is the mean of two losses in nats: the log of the mean error, and
// the log score of Laplace errors whose size follows the scales. The first alone
// is blind to volatility. The second alone would flatter a frame that has a
// scale, since an estimator learns a spread in the others too.
func errorLoss(task *learn.Task, guesses []float32, scales []float64) float64 {
	var errors, standardised, logScales float64
	for i, row := range task.Valid {
		err := math.Abs(float64(task.Y[row]-guesses[i])) + 1e-6
		errors, standardised, logScales = errors+err*scales[row], standardised+err, logScales+math.Log(scales[row])
	}
	n := float64(len(task.Valid))
	return (math.Log(errors/n) + math.Log(standardised/n) + logScales/n) / 2
}
