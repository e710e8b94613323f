package forest

import (
	"math/rand/v2"
	"slices"

	"github.com/ogive-project/ogive/batch/internal/kernel"
	"github.com/ogive-project/ogive/batch/internal/learner/sample"
	"github.com/ogive-project/ogive/batch/internal/learner/tree"
	"github.com/ogive-project/ogive/batch/learn"
)

// maxDraws is the most codes in a leaf.
const maxDraws = 16

// draws makes leaves that hold codes. Every leaf of a tree has as many: the
// weighted quantiles of its rows' codes, at evenly spaced levels from a random start.
type draws struct {
	*sample.Sample
	rng *rand.Rand
	// order lists the training rows by code.
	order []int32
	// counts and codes are as in codeTrees.
	counts, codes []uint8
}

func newDraws(s *sample.Sample, rng *rand.Rand) *draws {
	d := &draws{Sample: s, rng: rng, order: sample.Count(s.Train)}
	slices.SortFunc(d.order, func(a, b int32) int { return int(d.code(a)) - int(d.code(b)) })
	return d
}

func (d *draws) code(i int32) uint8 { return d.Task.Codes[d.Rows[i]] }

func (d *draws) add(leaves [][]int32) {
	// Small leaves are many, so four codes each are enough.
	size := d.Train / len(leaves)
	count := min(size, max(4, size/4), maxDraws)
	// A leaf's position runs from its random start to count, as its rows come up.
	type filling struct {
		position, step float64
		filled         int
	}
	fillings, leafOf := make([]filling, len(leaves)), make([]int32, d.Train)
	codes := make([]uint8, len(leaves)*count)
	for leaf, rows := range leaves {
		var total float64
		for _, i := range rows {
			leafOf[i], total = int32(leaf), total+float64(d.Weights[i])
		}
		// The margins make sure that rounding loses no draw.
		fillings[leaf] = filling{position: 0.001 + 0.998*d.rng.Float64(), step: float64(count) / total}
	}
	for _, i := range d.order {
		f := &fillings[leafOf[i]]
		for f.position += f.step * float64(d.Weights[i]); f.filled < min(int(f.position), count); f.filled++ {
			codes[int(leafOf[i])*count+f.filled] = d.code(i)
		}
	}
	d.counts, d.codes = append(d.counts, uint8(count)), append(d.codes, codes...)
}

func (d *draws) model(columns []tree.Column, trees [][]kernel.Split) learn.Model {
	return averageOfCodeTrees(d.Task, columns, trees, d.counts, d.codes)
}

func averageOfCodeTrees(task *learn.Task, columns []tree.Column, trees [][]kernel.Split, counts, codes []uint8) *model {
	u := &codeTrees{Counts: counts, Codes: codes, Codebook: task.Codebook, ensemble: tree.NewEnsemble()}
	for _, count := range counts {
		u.Weights = append(u.Weights, 1/float32(len(trees)*max(int(count), 1)))
	}
	u.ensemble.Add(columns, trees)
	return &model{codeTrees: []*codeTrees{u.prepare(task.Outputs)}}
}
