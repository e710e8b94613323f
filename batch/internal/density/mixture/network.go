package mixture

import (
	"slices"

	"github.com/ogive-project/ogive/copula/vec"
)

// NetworkKernels is the size of the mixture that a network's outputs set, and
// NetworkOutputs is the number of those outputs.
const (
	NetworkKernels = 4
	NetworkOutputs = perKernel * NetworkKernels
)

// Networks is the memory for an even mixture of what several networks say.
// The zero value is ready for Set.
type Networks struct {
	kernels Mixture
	powers  []float64
}

// Set returns the mixture that the outputs of one network after another set.
// It is valid until the next call.
func (n *Networks) Set(outputs []float32) Mixture {
	networks := len(outputs) / NetworkOutputs
	n.powers, n.kernels = powersOf(n.powers, outputs), slices.Grow(n.kernels[:0], networks*NetworkKernels)[:networks*NetworkKernels]
	for k := range networks {
		setFree(n.kernels[k*NetworkKernels:][:NetworkKernels], outputs[k*NetworkOutputs:], n.powers[k*NetworkKernels*powersEach:], 1/float64(networks))
	}
	return n.kernels
}

// Objective trains a mixture-density network by maximum likelihood. It is safe
// for concurrent use.
type Objective struct {
	cells   []Cell
	weights []float32
	start   []float64
}

// NewObjective takes a cell and a weight for each row, and observations of
// the marginal distribution, at which the network starts.
func NewObjective(cells []Cell, weights []float32, marginal []Observation) *Objective {
	sample, _ := condense(marginal)
	return &Objective{cells, weights, initial(sample, NetworkKernels)}
}

// Start writes the outputs that the untrained network should give.
func (o *Objective) Start(bias []float32) {
	for i, v := range o.start {
		bias[i] = float32(v)
	}
}

// steepest bounds a row's gradient, so that one row beside a narrow kernel
// cannot throw the network.
const steepest = 100

// Eval returns the weighted sum of the rows' losses and, unless gradient is
// nil, writes each row's unweighted gradient.
func (o *Objective) Eval(rows []int32, outputs, gradient []float32) (sum float64) {
	const block = 32
	var kernels [NetworkKernels]Kernel
	var part [NetworkOutputs]float64
	memory := make([]float64, min(block, len(rows))*(1+NetworkOutputs))
	for from := 0; from < len(rows); from += block {
		some := rows[from:min(from+block, len(rows))]
		free := outputs[from*NetworkOutputs:][:len(some)*NetworkOutputs]
		likelihoods, powers := memory[:len(some)], powersOf(memory[len(some):], free)
		for i, row := range some {
			at := i * NetworkOutputs
			likelihoods[i] = setFree(kernels[:], free[at:], powers[i*NetworkKernels*powersEach:], 1).likelihood(o.cells[row], part[:])
			if gradient != nil {
				for j, g := range &part {
					gradient[from*NetworkOutputs+at+j] = float32(Bounded(g, steepest))
				}
			}
		}
		vec.Log(likelihoods, likelihoods)
		for i, row := range some {
			sum -= float64(o.weights[row]) * likelihoods[i]
		}
	}
	return sum
}
