package feature

// Matrix holds encoded features, row by row. A missing value is NaN. A number
// is centred and scaled, so that its units do not matter. A category is its
// level's index; a level that the fit never saw is missing.
type Matrix struct {
	Rows int
	// Levels has one entry a column: 0 for a number, or else how many levels
	// the category has. It is empty when there are no features.
	Levels []int
	Values []float32
}

// Row returns row i, sharing the matrix's memory.
func (m *Matrix) Row(i int) []float32 {
	n := len(m.Levels)
	return m.Values[i*n : (i+1)*n : (i+1)*n]
}
