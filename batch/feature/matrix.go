package feature

// Matrix holds encoded features, row by row. A missing value is NaN. A number
// is centred and scaled, so that its units do not matter. A category is its
// level's index; a value that is none of its levels is [Unseen].
type Matrix struct {
	Rows int
	// Levels has one entry a column: 0 for a number, or else how many levels
	// the category has. It is empty when there are no features.
	Levels []int
	Values []float32
}

// Unseen stands for a category's value that is none of its levels. In the rows of
// a fit, those are the values that occur only once.
const Unseen float32 = -1

// Row returns row i, sharing the matrix's memory.
func (m *Matrix) Row(i int) []float32 {
	n := len(m.Levels)
	return m.Values[i*n : (i+1)*n : (i+1)*n]
}
