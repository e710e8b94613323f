package main

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/schemas"
)

// replicates is a series of data sets from one scenario.
type replicates struct {
	*scenarioTruth
	count int
	get   func(r int) (*schemas.Table, error)
}

// fresh draws the replicates, and a grid of 400 rows.
func (s scenario) fresh(count int) replicates {
	return replicates{s.truth(s.draw(400, 0)), count, func(r int) (*schemas.Table, error) { return s.draw(s.rows, uint64(1+r)), nil }}
}

// stored reads grid.csv, and rep01.csv onwards, from the scenario's folder.
func (s scenario) stored(folder string, count int) (replicates, error) {
	grid, err := readTable(filepath.Join(folder, s.name, "grid.csv"))
	if err != nil {
		return replicates{}, err
	}
	return replicates{s.truth(grid), count, func(r int) (*schemas.Table, error) {
		return readTable(filepath.Join(folder, s.name, fmt.Sprintf("rep%02d.csv", 1+r)))
	}}, nil
}

// copulaTrial is the outcome of fitting one spec to each replicate.
type copulaTrial struct {
	truth *scenarioTruth
	fits  []*schemas.CopulaDescription
	// tau and mean hold each fit's estimates over the grid.
	tau, mean [][]float64
	// covered is the share of the 95% intervals that held the true τ(x).
	covered float64
	cpu     []float64
}

// try fits as the fit command would. The stored files hold the truth in u1, u2
// and tau, which no fit may see.
func (rs replicates) try(ctx context.Context, spec schemas.Spec) (*copulaTrial, error) {
	t := &copulaTrial{truth: rs.scenarioTruth}
	for r := range rs.count {
		rows, err := rs.get(r)
		if err != nil {
			return nil, err
		}
		own := spec
		own.Target = schemas.Names{"y1", "y2"}
		if rows.Find("tau") != nil {
			own.Ignore = slices.Concat(spec.Ignore, []string{"u1", "u2", "tau"})
		}
		var m *batch.Model
		took, err := measure(func() (err error) {
			m, err = batch.Fit(ctx, own, rows, batch.Options{})
			return err
		})
		if err != nil {
			return nil, err
		}
		t.fits, t.cpu = append(t.fits, m.Describe().Copula), append(t.cpu, took.CPU)
		t.estimate(m)
	}
	t.covered /= float64(rs.count * rs.grid.Rows)
	return t, nil
}

func (t *copulaTrial) estimate(m *batch.Model) {
	var taus, means []float64
	m.Each(t.truth.grid, time.Time{}, func(i int, p *batch.Prediction) {
		tau, lo, hi := p.Tau(0, 1)
		if taus = append(taus, tau); lo <= t.truth.tau[i] && t.truth.tau[i] <= hi {
			t.covered++
		}
		for _, y2 := range t.truth.given[i*givenLevels:][:givenLevels] {
			mean, _ := dist.Moments(p.Given(0, 1, "=", y2))
			means = append(means, mean)
		}
	})
	t.tau, t.mean = append(t.tau, taus), append(t.mean, means)
}

// integratedErrors returns the roots of the squared bias, the variance and the
// mean square error of some estimates, each averaged over the grid.
func integratedErrors(estimates [][]float64, truth []float64) []string {
	average, square := make([]float64, len(truth)), 0.0
	for _, estimate := range estimates {
		floats.AddScaled(average, 1/float64(len(estimates)), estimate)
		square += math.Pow(floats.Distance(estimate, truth, 2), 2) / float64(len(estimates)*len(truth))
	}
	bias := math.Pow(floats.Distance(average, truth, 2), 2) / float64(len(truth))
	var cells []string
	for _, v := range []float64{bias, max(square-bias, 0), square} {
		cells = append(cells, fmt.Sprintf("%.4f", math.Sqrt(v)))
	}
	return cells
}

func (t *copulaTrial) tauErrors() []string  { return integratedErrors(t.tau, t.truth.tau) }
func (t *copulaTrial) meanErrors() []string { return integratedErrors(t.mean, t.truth.mean) }
func (t *copulaTrial) coverage() string     { return fmt.Sprintf("%.1f%%", 100*t.covered) }
func (t *copulaTrial) seconds() string      { return figure(stat.Mean(t.cpu, nil), 2) }

// count returns how many fits have a property.
func (t *copulaTrial) count(has func(*schemas.CopulaDescription) bool) string {
	return fmt.Sprint(len(t.fits) - len(slices.DeleteFunc(slices.Clone(t.fits), has)))
}

func fitVaries(d *schemas.CopulaDescription) bool { return d.Calibration == "index" }
func fitWarns(d *schemas.CopulaDescription) bool  { return len(d.Warnings) > 0 }

func fitRejects(d *schemas.CopulaDescription) bool {
	return d.Simplifying != nil && d.Simplifying.Rejected
}

func fitRejectsByCCVML(d *schemas.CopulaDescription) bool {
	return d.Simplifying != nil && d.Simplifying.EvidenceCCVML < 0.05
}
