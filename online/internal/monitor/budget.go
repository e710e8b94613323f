package monitor

// budget is a token bucket that its user refills, by rows or by the times that
// they carry, so that a replay spends it alike. The zero value is full.
type budget struct {
	Spent float64 `json:"spent"`
}

func (b *budget) earn(tokens float64) { b.Spent = max(b.Spent-tokens, 0) }

// spend takes a token from a bucket of the given size, if there is one.
func (b *budget) spend(size float64) bool {
	if b.Spent+1 > size {
		return false
	}
	b.Spent++
	return true
}
