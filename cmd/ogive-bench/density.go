package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
)

// densityBench holds the flags of the density subcommand.
type densityBench struct {
	dataSets
	recorded          string
	peers, references []string
	// peerSets narrows the sets of each peer.
	peerSets map[string]*[]string
	speed    bool
	large    int
	spec     schemas.Spec
}

func init() {
	b := densityBench{peerSets: map[string]*[]string{}}
	cmd := &cobra.Command{
		Use:   "density FOLDER",
		Short: "Compare one-target densities with LightGBM quantiles, CatBoost, NGBoost and ranger",
		Long:  `Compare one-target densities with LightGBM quantiles, CatBoost, NGBoost and ranger.` + dataSetsHelp,
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			b.folder = args[0]
			results, err := b.run(cmd.Context())
			if err != nil {
				return err
			}
			return b.report(cmd.OutOrStdout(), results)
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&b.sets, "sets", nil, "the sets to run (default all)")
	flags.StringSliceVar(&b.peers, "peers", []string{lightGBM, catBoost, ngBoost, ranger}, "the peers to run; empty for none")
	for _, peer := range []string{catBoost, ngBoost, ranger} {
		b.peerSets[peer] = flags.StringSlice(peer+"-sets", nil, "run "+peer+" on these sets only")
	}
	flags.StringVar(&b.recorded, "recorded", "", "a CSV of more peers' accuracy, with the columns dataset, peer and crps")
	flags.StringSliceVar(&b.references, "references", []string{"oracle", "prototype"}, "recorded names that are not peers")
	flags.BoolVar(&b.speed, "speed", true, "also time one core, a refit and answers, on the large sets")
	flags.IntVar(&b.large, "large", 2000, "the fewest training rows of a large set")
	flags.StringVar(&b.spec.Learner, "learner", "", "ogive's learner (default auto)")
	flags.StringVar(&b.spec.Start, "start", "", "ogive's start (default auto)")
	flags.StringVar(&b.spec.Basis, "basis", "", "ogive's basis (default auto)")
	root.AddCommand(cmd)
}

// densityTimes are in CPU seconds: of a cold fit, of a row in a batch of
// answers, and of one answer. NaN marks what was not timed.
type densityTimes struct{ Fit, Batch, Single float64 }

// densityResult is what was measured on one set.
type densityResult struct {
	name   string
	rows   int
	scores schemas.Evaluation
	// truthGap is the log score's distance from the truth's.
	truthGap float64
	bytes    int

	densityTimes
	// speedUp is a cold fit's wall time on one core over that on two.
	speedUp, refit float64

	// peers holds those that were run, and recorded the CRPS of the others.
	peers    map[string]densityPeer
	recorded map[string]float64
}

func (b *densityBench) run(ctx context.Context) (results []densityResult, err error) {
	for _, peer := range b.peers {
		if err := schemas.CheckChoice("peer", peer, lightGBM, catBoost, ngBoost, ranger); err != nil {
			return nil, err
		}
	}
	if err := b.list(); err != nil {
		return nil, err
	}
	recorded, err := b.readRecorded()
	if err != nil {
		return nil, err
	}
	for _, name := range b.sets {
		notef("%s", name)
		r, err := b.runSet(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		r.recorded = recorded[name]
		results = append(results, r)
	}
	return results, nil
}

func (b *densityBench) runSet(ctx context.Context, name string) (r densityResult, err error) {
	spec := b.spec
	train, test, err := b.read(name, &spec)
	if err != nil {
		return r, err
	}
	nan := math.NaN()
	r = densityResult{name: name, rows: train.Rows, truthGap: nan, densityTimes: densityTimes{nan, nan, nan}, speedUp: nan, refit: nan}
	model, onTwo, err := timeFit(ctx, spec, train, nil, 2)
	if err != nil {
		return r, err
	}
	r.Fit = onTwo.CPU
	if err := r.score(model, test); err != nil {
		return r, err
	}
	if b.speed && train.Rows >= b.large {
		if err := r.timeFits(ctx, spec, train); err != nil {
			return r, err
		}
		if err := r.timeAnswers(model, test); err != nil {
			return r, err
		}
	}
	r.peers = map[string]densityPeer{}
	for _, peer := range b.peers {
		if only := b.peerSets[peer]; only == nil || len(*only) == 0 || slices.Contains(*only, name) {
			if r.peers[peer], err = b.runPeer(ctx, peer, name, test.Columns[0].Numbers); err != nil {
				return r, err
			}
		}
	}
	return r, nil
}

// timeFit fits a model on so many cores.
func timeFit(ctx context.Context, spec schemas.Spec, t *schemas.Table, previous *batch.Model, cores int) (m *batch.Model, c cost, err error) {
	err = onCores(cores, func() error {
		c, err = measure(func() error {
			m, err = batch.Fit(ctx, spec, t, batch.Options{Previous: previous, Workers: cores})
			return err
		})
		return err
	})
	return m, c, err
}

func (r *densityResult) score(model *batch.Model, test *schemas.Table) error {
	var scores batch.Scores
	if rejected := model.Evaluate(&scores, test, 0, time.Time{}); len(rejected) > 0 {
		return fmt.Errorf("test row %d: %s: %s", rejected[0].Row+1, rejected[0].Field, rejected[0].Cause)
	}
	r.scores = scores.Result()
	if truth := test.Find(truthColumn); truth != nil {
		r.truthGap = r.scores.NLL
		for _, density := range truth.Numbers {
			r.truthGap += math.Log(density) / float64(test.Rows)
		}
	}
	snapshot, err := model.MarshalBinary()
	r.bytes = len(snapshot)
	return err
}

// timeFits times a cold fit on one core, as the peers have, and on two, and a refit
// after the rows have grown by a tenth. Each figure is the median of three turns.
func (r *densityResult) timeFits(ctx context.Context, spec schemas.Spec, train *schemas.Table) error {
	previous, err := batch.Fit(ctx, spec, train.Slice(0, train.Rows*10/11), batch.Options{})
	if err != nil {
		return err
	}
	var colds, speedUps, refits []float64
	for range 3 {
		_, onOne, errOne := timeFit(ctx, spec, train, nil, 1)
		_, onTwo, errTwo := timeFit(ctx, spec, train, nil, 2)
		_, warm, errWarm := timeFit(ctx, spec, train, previous, 1)
		if err := cmp.Or(errOne, errTwo, errWarm); err != nil {
			return err
		}
		colds, speedUps, refits = append(colds, onOne.CPU), append(speedUps, onOne.Wall/onTwo.Wall), append(refits, warm.CPU)
	}
	r.Fit, r.speedUp, r.refit = median(colds), median(speedUps), median(refits)
	return nil
}

// timeAnswers times whole answers through Model.Answer, from fields as they came:
// the mean, the deviation and three quantiles. It asks in batches, and row by row.
func (r *densityResult) timeAnswers(model *batch.Model, test *schemas.Table) (err error) {
	rows := make([]schemas.Row, min(test.Rows, 1000))
	for i := range rows {
		rows[i] = slices.DeleteFunc(test.Row(i, nil), func(f schemas.Field) bool { return f.Name == test.Columns[0].Name || f.Name == truthColumn })
	}
	ask := func(q schemas.Query) {
		if _, cause := model.Answer(&q, nil, time.Time{}); cause != nil {
			err = cause
		}
	}
	const least = 150 * time.Millisecond
	r.Batch = perCall(least, func() { ask(schemas.Query{Rows: rows}) }) / float64(len(rows))
	r.Single = perCall(least, func() {
		for _, row := range rows {
			ask(schemas.Query{Row: row})
		}
	}) / float64(len(rows))
	return err
}
