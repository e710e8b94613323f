package density

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/learn"
)

// A race is decided on a third of the rows, but within these limits. The mean log
// scores of two learners differ by about 0.01 nats of noise on raceRows rows.
const (
	fewestRaceRows = 80
	raceRows       = 600
)

// blendFit fits one regression. Its candidates race on the first folds, and
// only those that add to the blend there go on to the others.
type blendFit struct {
	*fitter
	role    role
	task    learn.Task
	plan    *plan
	entries []*entry
	// folds is how many folds the entries have been fitted on.
	folds int
}

// entry is a candidate in a blendFit.
type entry struct {
	member
	warm    []learn.Model
	results []*learn.Result
}

// newBlendFit enters the role's candidates or, in a refit, the members of the
// previous regression.
func (f *fitter) newBlendFit(r role, task learn.Task, p *plan, previous *regression) *blendFit {
	r = f.restrict(r)
	c := &blendFit{fitter: f, role: r, task: task, plan: p}
	enter := func(who candidate) *entry {
		c.entries = append(c.entries, &entry{member: member{candidate: who}, results: make([]*learn.Result, len(p.splits))})
		return c.entries[len(c.entries)-1]
	}
	if previous == nil {
		for _, who := range r.candidates {
			enter(who)
		}
		return c
	}
	for _, m := range previous.Members {
		if e := enter(m.candidate); f.continues && len(m.Folds.models) == len(p.splits) {
			e.warm = m.Folds.models
		}
	}
	return c
}

// raceFolds returns how many folds a race runs on. A refit has no race.
func (f *fitter) raceFolds() int {
	folds, enough := 1, min(raceRows, max(len(f.scored.rows)/3, fewestRaceRows))
	for folds < len(f.scored.splits) && (f.previous != nil || len(f.scored.rowsOf(folds)) < enough) {
		folds++
	}
	return folds
}

func (c *blendFit) race() error { return c.run(c.raceFolds()) }

func (c *blendFit) finish() error {
	if err := c.race(); err != nil {
		return err
	}
	return c.run(len(c.plan.splits))
}

// run fits the entries on the first so many folds, and weighs them there.
func (c *blendFit) run(folds int) error {
	if folds <= c.folds {
		return nil
	}
	var jobs []func() error
	for _, e := range c.entries {
		jobs = append(jobs, func() error { return c.advance(e, folds) })
	}
	if err := c.pool.All(jobs...); err != nil {
		return err
	}
	c.folds = folds
	c.weigh()
	return nil
}

// advance fits an entry up to so many folds. In a cold fit the first fold goes
// ahead, and the others take the hyperparameters that its learner chose.
func (c *blendFit) advance(e *entry, folds int) error {
	from := c.folds
	if from == 0 && c.previous == nil {
		if err := c.fit(e, 0); err != nil {
			return err
		}
		// How long and how fast to learn is left to each fit, as a refit needs less.
		chosen := e.results[0].Params
		chosen.Rounds, chosen.Rate = e.Params.Rounds, e.Params.Rate
		from, e.Params = 1, chosen
	}
	var jobs []func() error
	for k := from; k < folds; k++ {
		jobs = append(jobs, func() error { return c.fit(e, k) })
	}
	return c.pool.All(jobs...)
}

func (c *blendFit) fit(e *entry, k int) error {
	learner, err := learn.Lookup(e.Learner)
	if err != nil {
		return err
	}
	if err := c.ctx.Err(); err != nil {
		return err
	}
	task := c.task
	task.Train, task.Valid, task.Params = c.plan.splits[k].Train, c.plan.splits[k].Valid, e.Params
	task.Seed = c.spec.Seed + uint64(c.model.Lineage.Refits)<<32 + c.role.seed<<8 + uint64(k)
	if e.warm != nil {
		task.Warm = e.warm[k]
	}
	defer c.progress.add(c.role.work / float64(len(c.entries)*len(c.plan.splits)))
	result, err := learner.Fit(c.ctx, task)
	if errors.Is(err, learn.ErrLoss) {
		result, err = learner.Fit(c.ctx, asSquared(task))
	}
	if err != nil {
		return fmt.Errorf("the %s learner: %w", e.Learner, err)
	}
	if len(result.Valid) != len(task.Valid)*task.Outputs || !learn.Finite(result.Valid...) {
		return fmt.Errorf("the %s learner did not give finite outputs for every held-out row", e.Learner)
	}
	e.results[k] = result
	return nil
}

// asSquared returns the nearest task that a learner of squared loss alone can do.
func asSquared(task learn.Task) learn.Task {
	if task.Loss == learn.Gamma {
		// The log of a normal residual's size averages this much less than the log of its mean size.
		const bias = 0.41
		task.Y = slices.Clone(task.Y)
		for row, size := range task.Y {
			task.Y[row] = float32(math.Log(float64(size)+1e-30)) + bias
		}
	}
	task.Loss = learn.Squared
	return task
}

// heldOut returns the blend's outputs at the rows of the folds fitted so far.
func (c *blendFit) heldOut() *heldOut {
	width := c.task.Outputs
	h := &heldOut{plan: c.plan, width: width, apart: c.task.Objective != nil}
	h.values[own] = make([]float32, len(c.plan.rows)*width)
	if len(c.plan.probes) > 0 {
		h.values[second] = make([]float32, len(c.plan.rows)*width)
	}
	for k, split := range c.plan.splits[:c.folds] {
		for i, row := range split.Valid {
			v := own
			if i >= split.Own {
				v = second
			}
			for _, e := range c.entries {
				e.addTo(h.at(row, v), e.results[k].Valid[i*width:])
			}
		}
	}
	return h
}

// regression returns the blend of a finished fit, and notes which features it uses.
func (c *blendFit) regression() *regression {
	r := new(regression)
	c.useMutex.Lock()
	defer c.useMutex.Unlock()
	for _, e := range c.entries {
		m := e.member
		m.Stop = e.results[0].Stop
		for _, result := range e.results {
			m.Folds.models, m.Rounds = append(m.Folds.models, result.Model), m.Rounds+result.Rounds
			for j, share := range result.Importance[:min(len(result.Importance), len(c.use))] {
				c.use[j] = max(c.use[j], e.Share*share)
			}
		}
		m.Rounds /= len(e.results)
		r.Members = append(r.Members, &m)
	}
	return r
}
