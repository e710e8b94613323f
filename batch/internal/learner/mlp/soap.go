package mlp

import "github.com/ogive-project/ogive/batch/internal/kernel"

const (
	// weightDecay is as in AdamW: the share of a weight that a step of rate 1 removes.
	weightDecay = 0.02
	// These are the weights of a new gradient in Adam's running mean and mean square.
	// They are larger than Adam's usual ones, since a run has only about 1,000 steps.
	meanRate   = 0.15
	squareRate = 0.04
)

// soap optimises one layer. It runs Adam in the eigenbases of the gradient's
// row and column covariances (Vyas et al., "SOAP", 2024). That undoes the
// correlations among units, and so needs several times fewer steps than Adam.
type soap struct {
	rows, columns int
	left, right   basis
	// mean and square are Adam's, in the rotated coordinates.
	mean, square  []float32
	rotated, half []float32
	// upright is the transpose of right.vectors.
	upright []float32
	steps   int
}

// basis follows the eigenvectors of a running covariance, by power iteration.
// Its matrices have size rows, each padded to stride.
type basis struct {
	size, stride              int
	covariance, vectors, next []float32
}

func newBasis(size int) basis {
	stride := kernel.Pad(size, kernel.Lanes)
	b := basis{size, stride, make([]float32, size*stride), make([]float32, size*stride), make([]float32, size*stride)}
	for i := range size {
		b.vectors[i*stride+i] = 1
	}
	return b
}

func (b *basis) matrix() kernel.Strided {
	return kernel.Strided{Values: b.vectors, Rows: b.size, Columns: b.size, RowStep: b.stride, ColumnStep: 1}
}

// observe adds gᵀg to the covariance, for a matrix g with so many rows.
func (b *basis) observe(g []float32, rows int) {
	kernel.MatMul(b.next, kernel.Strided{Values: g, Rows: b.size, Columns: rows, RowStep: 1, ColumnStep: b.stride}, g, zeros[:b.stride])
	// The scale has no effect on the eigenvectors, so each term gets a trace of
	// 1. That keeps the sums clear of underflow, and of any one wild batch.
	kernel.Combine(b.covariance, 0.9, 1/(b.trace(b.next)+1e-30), b.next)
}

func (b *basis) trace(matrix []float32) (sum float32) {
	for i := range b.size {
		sum += matrix[i*b.stride+i]
	}
	return sum
}

func (b *basis) turn() {
	kernel.MatMul(b.next, b.matrix(), b.covariance, zeros[:b.stride])
	// A little of the old vectors keeps the full rank.
	kernel.Combine(b.vectors, 1e-5*b.trace(b.covariance)+1e-9, 1, b.next)
	kernel.Orthonormalise(b.vectors, b.stride)
}

func newSoap(rows, columns int) *soap {
	s := &soap{rows: rows, columns: columns, left: newBasis(rows), right: newBasis(columns)}
	s.mean, s.square, s.rotated = make([]float32, rows*columns), make([]float32, rows*columns), make([]float32, rows*columns)
	s.half, s.upright = make([]float32, s.left.stride*columns), newBasis(columns).vectors
	return s
}

// rotate sets dst to src in the eigenbases, and restore does the reverse.
func (s *soap) rotate(dst, src []float32) { s.sandwich(dst, s.left.matrix(), src, s.upright) }
func (s *soap) restore(dst, src []float32) {
	s.sandwich(dst, s.left.matrix().Transposed(), src, s.right.vectors)
}

func (s *soap) sandwich(dst []float32, left kernel.Strided, middle, right []float32) {
	kernel.MatMul(s.half, left, middle, zeros[:s.columns])
	kernel.MatMul(dst, kernel.ByRows(s.half, s.rows, s.columns), right, zeros[:s.columns])
}

// step moves the weights against the gradient, which it overwrites.
func (s *soap) step(weights, gradient []float32, rate float32) {
	s.follow(gradient)
	s.steps++
	// Early on the running means are plain means, which leaves them unbiased.
	adam := kernel.Adam{
		MeanRate: max(meanRate, 1/float32(s.steps)), SquareRate: max(squareRate, 1/float32(s.steps)),
		Epsilon: 1e-14, Rate: rate,
	}
	s.rotate(s.rotated, gradient)
	adam.Step(gradient, s.rotated, s.mean, s.square)
	s.restore(gradient, gradient)
	kernel.Combine(weights, 1-rate*weightDecay, 1, gradient)
}

// follow keeps the eigenbases up to date: often at first, and then rarely.
func (s *soap) follow(gradient []float32) {
	early := s.steps < 8
	if early || s.steps%4 == 0 {
		s.right.observe(gradient, s.rows)
		clear(s.half)
		kernel.Transpose(s.half, s.left.stride, gradient, s.columns)
		s.left.observe(s.half, s.columns)
	}
	if early || s.steps%32 == 0 || s.steps < 256 && s.steps%16 == 0 {
		s.restore(s.mean, s.mean)
		s.left.turn()
		s.right.turn()
		kernel.Transpose(s.upright, s.columns, s.right.vectors, s.columns)
		s.rotate(s.mean, s.mean)
		// The squares are not rotated. This bounds the steps until they catch up.
		for i, m := range s.mean {
			s.square[i] = max(s.square[i], m*m)
		}
	}
}
