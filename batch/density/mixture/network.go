package mixture

// NetworkKernels is the size of the mixture that a network's outputs set, and
// NetworkOutputs is the number of those outputs.
const (
	NetworkKernels = 4
	NetworkOutputs = perKernel * NetworkKernels
)

// AppendNetwork appends the kernels that one row of a network's outputs sets,
// with weights that total share.
func AppendNetwork(dst Mixture, outputs []float32, share float64) Mixture {
	return appendFree(dst, outputs, share)
}

// Objective trains a mixture-density network by maximum likelihood.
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

// Eval returns the weighted sum of the rows' losses and, unless gradient is
// nil, writes each row's unweighted gradient.
func (o *Objective) Eval(rows []int32, outputs, gradient []float32) float64 {
	var kernels [NetworkKernels]Kernel
	var part [NetworkOutputs]float64
	var sum float64
	for i, row := range rows {
		m := appendFree(kernels[:0], outputs[i*NetworkOutputs:][:NetworkOutputs], 1)
		sum += float64(o.weights[row]) * m.loss(o.cells[row], part[:])
		if gradient != nil {
			for j, g := range part {
				gradient[i*NetworkOutputs+j] = float32(Bounded(g, steepest))
			}
		}
	}
	return sum
}

// steepest bounds a row's gradient, so that one row beside a narrow kernel
// cannot throw the network.
const steepest = 100
