package forest

import (
	"slices"

	"github.com/ogive-project/ogive/batch/internal/kernel"
	"github.com/ogive-project/ogive/batch/internal/learner/sample"
	"github.com/ogive-project/ogive/batch/internal/learner/tree"
	"github.com/ogive-project/ogive/batch/learn"
)

// means makes leaves that hold the outputs which suit their rows.
type means struct {
	*sample.Sample
	responses, bias []float32
	width           int
	share           float32
	leaves          tree.Leaves
	sorted          []float32
}

func newMeans(s *sample.Sample, responses []float32, trees int) *means {
	width := tree.Width(s.Task.Outputs)
	return &means{Sample: s, responses: responses, bias: s.Constant(responses, width), width: width, share: 1 / float32(trees)}
}

func (m *means) add(leaves [][]int32) {
	values := make([]float32, len(leaves)*m.width)
	for leaf, rows := range leaves {
		if m.width == 1 {
			values[leaf] = m.share * (m.scalar(rows) - m.bias[0])
			continue
		}
		sum, total := values[leaf*m.width:][:m.width], float32(0)
		for _, i := range rows {
			kernel.Combine(sum, 1, m.Weights[i], m.responses[int(i)*m.width:])
			total += m.Weights[i]
		}
		kernel.Combine(sum, m.share/total, -m.share, m.bias)
	}
	m.leaves.Add(values, m.Task.Outputs)
}

func (m *means) scalar(rows []int32) float32 {
	var centre, sum, total float32
	if m.Task.Loss == learn.Huber {
		// One step from the median comes close to Huber's estimate.
		m.sorted = m.sorted[:0]
		for _, i := range rows {
			m.sorted = append(m.sorted, m.responses[i])
		}
		slices.Sort(m.sorted)
		centre = m.sorted[(len(rows)-1)/2]/2 + m.sorted[len(rows)/2]/2
	}
	for _, i := range rows {
		step := m.responses[i]
		if m.Task.Loss == learn.Huber {
			step = m.Task.Pull(step, centre)
		}
		sum, total = sum+m.Weights[i]*step, total+m.Weights[i]
	}
	if m.Task.Loss == learn.Gamma {
		// The logarithm of a mean of n exponential values is low by about 1/2n.
		return sample.Log(sum/total+learn.Exp(m.bias[0])/1000) + 0.5/float32(len(rows))
	}
	return centre + sum/total
}

func (m *means) model(columns []tree.Column, trees [][]kernel.Split) learn.Model {
	return &model{means: tree.NewSum(m.bias[:m.Task.Outputs], columns, trees, m.leaves)}
}
