package learn

// Scratch is the working memory of one goroutine's predictions. The zero
// value is ready, and grows to the largest need that it has met.
type Scratch struct {
	floats []float32
	bytes  []uint8
	ints   []int32
	// part holds one member's outputs while a Blend sums them.
	part []float32
}

// Floats returns n values of any content, valid until the next call.
func (s *Scratch) Floats(n int) []float32 { return resize(&s.floats, n) }

// Bytes returns n bytes of any content, valid until the next call.
func (s *Scratch) Bytes(n int) []uint8 { return resize(&s.bytes, n) }

// Ints returns n integers of any content, valid until the next call.
func (s *Scratch) Ints(n int) []int32 { return resize(&s.ints, n) }

func resize[T any](buffer *[]T, n int) []T {
	if cap(*buffer) < n {
		*buffer = make([]T, n)
	}
	return (*buffer)[:n]
}
