package forest

import (
	"math/rand/v2"
	"slices"

	"github.com/ogive-project/ogive/batch/kernel"
	"github.com/ogive-project/ogive/batch/learn"
	"github.com/ogive-project/ogive/batch/learn/internal/sample"
	"github.com/ogive-project/ogive/batch/learn/internal/tree"
)

// maxDraws is the most codes in a leaf.
const maxDraws = 4

// draws makes leaves that hold codes. Every leaf of a tree has as many: the
// weighted quantiles of its rows' codes, at evenly spaced levels from a random start.
type draws struct {
	*sample.Sample
	rng *rand.Rand
	// order lists the training rows by code.
	order []int32
	share float32
	urns  urns
}

func newDraws(s *sample.Sample, rng *rand.Rand, trees int) *draws {
	d := &draws{Sample: s, rng: rng, order: sample.Count(s.Train), share: 1 / float32(trees)}
	slices.SortFunc(d.order, func(a, b int32) int { return int(d.code(a)) - int(d.code(b)) })
	return d
}

func (d *draws) code(i int32) uint8 { return d.Task.Codes[d.Rows[i]] }

func (d *draws) add(leaves [][]int32) {
	count := min(max(d.Train/len(leaves), 1), maxDraws)
	// A leaf's position runs from its random start to count, as its rows come up.
	type filling struct {
		position, step float32
		filled         int
	}
	fillings, leafOf := make([]filling, len(leaves)), make([]int32, d.Train)
	codes := make([]uint8, len(leaves)*count)
	for leaf, rows := range leaves {
		var total float32
		for _, i := range rows {
			leafOf[i], total = int32(leaf), total+d.Weights[i]
		}
		// The margins make sure that rounding loses no draw.
		fillings[leaf] = filling{position: 0.01 + 0.98*d.rng.Float32(), step: float32(count) / total}
	}
	for _, i := range d.order {
		f := &fillings[leafOf[i]]
		for f.position += f.step * d.Weights[i]; f.filled < min(int(f.position), count); f.filled++ {
			codes[int(leafOf[i])*count+f.filled] = d.code(i)
		}
	}
	u := &d.urns
	u.Counts, u.Weights, u.Codes = append(u.Counts, uint8(count)), append(u.Weights, d.share/float32(count)), append(u.Codes, codes...)
}

func (d *draws) model(columns []tree.Column, trees [][]kernel.Split) learn.Model {
	u := d.urns
	u.Codebook, u.grove = d.Task.Codebook, tree.NewGrove()
	u.grove.Add(columns, trees)
	return &model{urns: []*urns{u.prepare(d.Task.Outputs)}}
}
