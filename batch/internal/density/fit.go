package density

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/ogive-project/ogive/batch/basis"
	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/internal/density/mixture"
	"github.com/ogive-project/ogive/batch/internal/parallel"
	"github.com/ogive-project/ogive/batch/learn"
	"github.com/ogive-project/ogive/schemas"
)

// Data is what a fit learns from, oldest row first. A fit changes none of it.
type Data struct {
	X *feature.Matrix
	// Names has an entry for each column of X.
	Names []string
	// Y is finite, and within the spec's support.
	Y []float64
	// Weights are positive, in any unit; nil means equal.
	Weights []float64
	// Counts say how many observations each row stands for. They are positive,
	// and nil means 1. Unlike weights, they add to the evidence.
	Counts []float64
	// Numbers are the rows' numbers in their stream, which keep a row in its
	// fold from one fit to the next; nil means 0, 1, 2 and so on.
	Numbers []int64
	// Timed says that the rows have event times, so neighbours share a fold.
	Timed bool
}

// Options tune one fit.
type Options struct {
	// Spec gives the folds, terms, seed, basis, learner, start and support.
	Spec schemas.Spec
	// Previous is the model that this one replaces, on features encoded alike.
	// The fit starts from its choices and its fold models, where they still apply.
	Previous *Model
	// HeldOut asks for the held-out values of every row.
	HeldOut bool
	// Workers bounds the cores in use; 0 means all. It never changes the model.
	Workers int
	// Progress, if set, is told the share of the work that is done.
	Progress func(fraction float64)
}

// CheckSpec checks that the spec's basis and learner are registered.
func CheckSpec(spec schemas.Spec) error {
	var err error
	if spec = spec.WithDefaults(); spec.Basis != schemas.Auto {
		_, err = basis.Lookup(spec.Basis)
	}
	if err == nil && spec.Learner != schemas.Auto {
		_, err = learn.Lookup(spec.Learner)
	}
	if err != nil {
		return schemas.Errorf(schemas.CodeBadRequest, "%v", err)
	}
	return nil
}

// fitter holds the state of one fit. Its slices go by row of the table.
type fitter struct {
	Data
	ctx      context.Context
	spec     schemas.Spec
	pool     parallel.Pool
	progress *progress
	model    *Model

	// previous is nil in a cold fit. continues says that its fold models never
	// saw the rows that their folds now hold out.
	previous  *Model
	continues bool

	// groups, in the fit of a model of new groups, holds each row's group. The
	// rows then say as much as independent ones would, divided by designEffect.
	groups       []uint32
	designEffect float64
	// found describes the groups among the rows, if the pilot found any.
	found *groups

	// originals gives the row of which each is a copy, and distinct lists those
	// that are their own.
	originals, distinct []int32
	// rowWeights total the effective number of rows, and are zero for copies.
	// weights are the same without what the atoms account for.
	rowWeights, weights []float32
	// cells and points are the targets on the working scale.
	cells  []mixture.Cell
	points []float32
	// Both plans train on every distinct row, but scored holds out only as
	// many as the choices need.
	all, scored *plan
	// extended is features with the location as one more.
	features, extended *learn.Data

	location, spread, atoms *heldOut
	// unit is the size of a residual whose spread is 0.
	unit float64
	// marginal fits the distribution of the cells, once.
	marginal func() mixture.Mixture
	starts   []*startFit
	// use is each feature's greatest share in any regression.
	use      []float64
	useMutex sync.Mutex
}

func newFitter(ctx context.Context, data Data, o Options) *fitter {
	f := &fitter{
		Data: data, ctx: ctx, spec: o.Spec.WithDefaults(), features: learn.Prepare(withoutUnseen(data.X)), designEffect: 1,
		use:  make([]float64, len(data.X.Levels)),
		pool: parallel.New(o.Workers), progress: &progress{report: o.Progress},
		model: &Model{parts: parts{Version: formatVersion}, levels: data.X.Levels},
	}
	f.Numbers = data.numbers()
	f.marginal = sync.OnceValue(func() mixture.Mixture { return mixture.Fit(f.observations(f.cell), 8) })
	return f
}

// withoutUnseen returns x with its unseen levels missing, as the learners take them.
func withoutUnseen(x *feature.Matrix) *feature.Matrix {
	readable := x
	for _, j := range categoriesOf(x.Levels) {
		for at := j; at < len(x.Values); at += len(x.Levels) {
			if x.Values[at] < 0 {
				if readable == x {
					readable = &feature.Matrix{Rows: x.Rows, Levels: x.Levels, Values: slices.Clone(x.Values)}
				}
				readable.Values[at] = missing
			}
		}
	}
	return readable
}

// Fit fits the density. Its HeldOut is nil unless the options ask for it.
func Fit(ctx context.Context, data Data, o Options) (*Model, *HeldOut, error) {
	if err := CheckSpec(o.Spec); err != nil {
		return nil, nil, err
	}
	var places []int32
	if slices.ContainsFunc(data.Counts, func(count float64) bool { return count != 1 }) {
		data, places = data.expanded(o.Spec.Seed)
	}
	if len(data.Y) < schemas.MinFitRows {
		return nil, nil, schemas.Errorf(schemas.CodeNotReady, "a density needs %d rows, and there are %d", schemas.MinFitRows, len(data.Y))
	}
	f := newFitter(ctx, data, o)
	held, err := f.run(o.Previous, o.HeldOut)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, nil, err
	}
	if held != nil && places != nil {
		held = &HeldOut{schemas.Take(held.U, places), schemas.Take(held.Below, places), schemas.Take(held.Mass, places), schemas.Take(held.LogProb, places)}
	}
	f.progress.add(1)
	return f.model, held, nil
}

// run takes the fit through all its stages.
func (f *fitter) run(previous *Model, wantsHeldOut bool) (held *HeldOut, err error) {
	if err := f.prepareRows(); err != nil {
		return nil, err
	}
	if f.inherit(previous); f.previous == nil {
		if err := f.pilot(); err != nil {
			return nil, err
		}
	}
	f.placeTargets()
	f.makePlans(wantsHeldOut)
	jobs := []func() error{func() (err error) {
		if err = f.fitStarts(); err == nil {
			held, err = f.finishModel(wantsHeldOut)
		}
		return err
	}}
	if f.found != nil {
		jobs = append(jobs, func() error { return f.fitNewGroups(f.found) })
	}
	err = f.pool.All(jobs...)
	f.model.Groups = f.found
	return held, err
}
