package forest

import (
	"slices"

	"github.com/ogive-project/ogive/batch/internal/kernel"
	"github.com/ogive-project/ogive/batch/internal/learner/tree"
	"github.com/ogive-project/ogive/batch/learn"
	"github.com/ogive-project/ogive/schemas"
)

// model is the sum of its parts: trees whose leaves hold means, unless that is
// nil, and one set of codeTrees for each codebook. A single fit has one part.
type model struct {
	means     learn.Model
	codeTrees []*codeTrees
}

// codeTrees is a forest whose leaves hold codes. Its outputs are the weighted sum
// of the codebook's rows for all codes in the leaves that a row reaches.
type codeTrees struct {
	// Counts gives the codes in a leaf, and Weights the weight of each, by tree.
	Counts   []byte                  `json:"counts"`
	Weights  schemas.Packed[float32] `json:"weights"`
	Codes    []byte                  `json:"codes"`
	Codebook schemas.Packed[float32] `json:"codebook"`
	// Ensemble is set only while the codeTrees are stored or read.
	Ensemble tree.Stored `json:"grove"`

	ensemble *tree.Ensemble
	// starts[t] is the place of tree t in Codes; the last entry counts all.
	starts []int
	// padded is the codebook with rows as long as zeros.
	padded, zeros []float32
	outputs       int
}

func (u *codeTrees) prepare(outputs int) *codeTrees {
	u.outputs, u.starts = outputs, []int{0}
	for t, count := range u.Counts {
		u.starts = append(u.starts, u.starts[t]+int(count)*(len(u.ensemble.Trees[t])+1))
	}
	u.padded, u.zeros = kernel.Padded(u.Codebook, outputs), make([]float32, kernel.Pad(outputs, kernel.Lanes))
	return u
}

// add adds the outputs of up to tree.Block rows to out.
func (u *codeTrees) add(x []float32, rows int, out []float32, scratch *learn.Scratch) {
	// The odd distance keeps the rows' tallies in different sets of the cache.
	kinds, width := len(u.Codebook)/u.outputs, len(u.zeros)
	stride := kinds | 1
	memory := scratch.Floats(rows * (stride + width))
	sums, tallies := memory[:rows*width], memory[rows*width:]
	clear(tallies)
	walker := u.ensemble.Walk(x, rows, scratch)
	if rows == 1 {
		for t, leaves := walker.Row(); len(leaves) > 0; t, leaves = walker.Row() {
			for k, leaf := range leaves {
				u.tally(tallies, 0, t+k, []int32{leaf - u.ensemble.First[t+k]})
			}
		}
	} else {
		for t := range u.Counts {
			u.tally(tallies, stride, t, walker.Tree(t))
		}
	}
	kernel.MatMul(sums, kernel.Strided{Values: tallies, Rows: rows, Columns: kinds, RowStep: stride, ColumnStep: 1}, u.padded, u.zeros)
	for i := range rows {
		for j, v := range sums[i*width:][:u.outputs] {
			out[i*u.outputs+j] += v
		}
	}
}

// tally adds the codes in each row's leaf of tree t. The rows' tallies are stride apart.
func (u *codeTrees) tally(tallies []float32, stride, t int, leaves []int32) {
	codes, count, weight := u.Codes[u.starts[t]:], int(u.Counts[t]), u.Weights[t]
	for k := range count {
		at := 0
		for _, leaf := range leaves {
			tallies[at+int(codes[int(leaf)*count+k])] += weight
			at += stride
		}
	}
}

func (m *model) Predict(x []float32, rows int, out []float32, scratch *learn.Scratch) {
	if clear(out); m.means != nil {
		m.means.Predict(x, rows, out, scratch)
	}
	for _, u := range m.codeTrees {
		for start, n := 0, 0; start < rows; start += n {
			features := len(x) / rows
			n = tree.Next(rows - start)
			u.add(x[start*features:][:n*features], n, out[start*u.outputs:], scratch)
		}
	}
}

// Merge joins the trees that can share their binning and their codebook.
func (Learner) Merge(models []learn.Model, weights []float32) learn.Model {
	merged := new(model)
	var sums []learn.Model
	var sumWeights []float32
	for i, member := range models {
		m := member.(*model)
		if m.means != nil {
			sums, sumWeights = append(sums, m.means), append(sumWeights, weights[i])
		}
		for _, u := range m.codeTrees {
			merged.join(u, weights[i])
		}
	}
	if sums != nil {
		merged.means = tree.MergeSums(sums, sumWeights)
	}
	for _, u := range merged.codeTrees {
		u.prepare(u.outputs)
	}
	return merged
}

func (m *model) join(u *codeTrees, weight float32) {
	at := slices.IndexFunc(m.codeTrees, func(v *codeTrees) bool { return slices.Equal(v.Codebook, u.Codebook) })
	if at < 0 {
		at, m.codeTrees = len(m.codeTrees), append(m.codeTrees, &codeTrees{Codebook: u.Codebook, ensemble: tree.NewEnsemble(), outputs: u.outputs})
	}
	to := m.codeTrees[at]
	to.ensemble.Add(u.ensemble.Columns, u.ensemble.Trees)
	to.Counts, to.Codes = append(to.Counts, u.Counts...), append(to.Codes, u.Codes...)
	for _, w := range u.Weights {
		to.Weights = append(to.Weights, weight*w)
	}
}

type storedModel struct {
	Means     []byte      `json:"means"`
	CodeTrees []codeTrees `json:"urns"`
}

func (m *model) MarshalBinary() (b []byte, err error) {
	var stored storedModel
	if m.means != nil {
		if stored.Means, err = m.means.MarshalBinary(); err != nil {
			return nil, err
		}
	}
	for i, u := range m.codeTrees {
		stored.CodeTrees = append(stored.CodeTrees, *u)
		stored.CodeTrees[i].Ensemble = u.ensemble.Store()
	}
	return schemas.MarshalMsgpack(stored)
}

// Decode implements learn.Learner.
func (Learner) Decode(b []byte, shape learn.Shape) (_ learn.Model, err error) {
	var stored storedModel
	if err := schemas.UnmarshalMsgpack(b, &stored); err != nil {
		return nil, err
	}
	m := new(model)
	if len(stored.Means) > 0 {
		if m.means, err = tree.DecodeSum(stored.Means, shape); err != nil {
			return nil, err
		}
	}
	for _, u := range stored.CodeTrees {
		if u.ensemble, err = u.Ensemble.Load(shape.Levels); err != nil {
			return nil, err
		}
		u.Ensemble = tree.Stored{}
		trees, kinds := len(u.ensemble.Trees), len(u.Codebook)/shape.Outputs
		if len(u.Counts) != trees || len(u.Weights) != trees || len(u.Codes) == 0 || int(slices.Max(u.Codes)) >= kinds ||
			kinds > 256 || len(u.Codebook) != kinds*shape.Outputs || !learn.Finite(u.Weights...) || !learn.Finite(u.Codebook...) ||
			u.prepare(shape.Outputs).starts[trees] != len(u.Codes) {
			return nil, learn.ErrDamaged
		}
		m.codeTrees = append(m.codeTrees, &u)
	}
	return m, nil
}
