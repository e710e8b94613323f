package window

import (
	"encoding/binary"
	"math"
	"slices"
)

// numbers is a run of float64 values in the fewest bytes that keep each one
// exact. NaN stands for a missing value.
//
// With Decimals ≥ 0, a stored integer k is the value (Base + k) / 10^Decimals,
// and the largest integer of its width is NaN. With Decimals < 0 the values
// are IEEE floats of that width. With no data, every value is missing.
type numbers struct {
	Width    int     `json:"width,omitempty"`
	Decimals int     `json:"decimals,omitempty"`
	Base     float64 `json:"base,omitempty"`
	Data     []byte  `json:"data,omitempty"`
}

// maxDecimals is the most decimal places that are tried: nanoseconds in seconds.
const maxDecimals = 9

func pack(values []float64) numbers {
	lo, hi, single := math.Inf(1), math.Inf(-1), true
	for _, x := range values {
		if !math.IsNaN(x) {
			lo, hi, single = min(lo, x), max(hi, x), single && float64(float32(x)) == x
		}
	}
	if lo > hi {
		return numbers{}
	}
	n := numbers{Width: 8, Decimals: -1}
	if single {
		n.Width = 4
	}
	if decimals, ok := fewestDecimals(values); ok {
		power := math.Pow10(decimals)
		base := math.Round(lo * power)
		for _, width := range []int{4, 2, 1} {
			if math.Round(hi*power)-base < float64(missing(width)) {
				n = numbers{Width: width, Decimals: decimals, Base: base}
			}
		}
	}
	n.fill(values)
	return n
}

// fewestDecimals finds how many decimal places spell every value exactly.
func fewestDecimals(values []float64) (decimals int, ok bool) {
	for ; decimals <= maxDecimals; decimals++ {
		power := math.Pow10(decimals)
		if !slices.ContainsFunc(values, func(x float64) bool {
			k := math.Round(x * power)
			return !math.IsNaN(x) && (k/power != x || math.Abs(k) >= 1<<52)
		}) {
			return decimals, true
		}
	}
	return 0, false
}

func missing(width int) uint64 { return 1<<(8*width) - 1 }

func (n *numbers) fill(values []float64) {
	// Each value is written as eight bytes, and the next overwrites the excess.
	data := make([]byte, len(values)*n.Width+8)
	power := math.Pow10(n.Decimals)
	for i, x := range values {
		var bits uint64
		switch {
		case n.Width == 8:
			bits = math.Float64bits(x)
		case n.Decimals < 0:
			bits = uint64(math.Float32bits(float32(x)))
		case math.IsNaN(x):
			bits = missing(n.Width)
		default:
			bits = uint64(math.Round(x*power) - n.Base)
		}
		binary.LittleEndian.PutUint64(data[i*n.Width:], bits)
	}
	n.Data = data[:len(values)*n.Width]
}

// at returns the value at position i.
func (n *numbers) at(i int) float64 {
	switch bits := n.bits(i); {
	case n.Width == 8:
		return math.Float64frombits(bits)
	case n.Decimals < 0:
		return float64(math.Float32frombits(uint32(bits)))
	case bits == missing(n.Width):
		return math.NaN()
	default:
		return (n.Base + float64(bits)) / math.Pow10(n.Decimals)
	}
}

// unpack returns the first count values.
func (n *numbers) unpack(count int) []float64 {
	values := make([]float64, count)
	for i := range values {
		values[i] = n.at(i)
	}
	return values
}

func (n *numbers) bits(i int) uint64 {
	switch n.Width {
	case 1:
		return uint64(n.Data[i])
	case 2:
		return uint64(binary.LittleEndian.Uint16(n.Data[2*i:]))
	case 4:
		return uint64(binary.LittleEndian.Uint32(n.Data[4*i:]))
	case 8:
		return binary.LittleEndian.Uint64(n.Data[8*i:])
	}
	return 0
}

func (n *numbers) holds(rows int) bool {
	return slices.Contains([]int{0, 1, 2, 4, 8}, n.Width) && len(n.Data) == rows*n.Width &&
		n.Decimals <= maxDecimals && (n.Decimals >= 0 || n.Width >= 4) && math.Abs(n.Base) <= 1<<52
}
