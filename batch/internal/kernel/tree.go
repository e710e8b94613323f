package kernel

import (
	"encoding/binary"
	"math"
)

// Cell holds sums over some rows: their weight, then three weighted responses.
type Cell [4]float32

// Plus returns c + d.
func (c Cell) Plus(d Cell) Cell { return Cell{c[0] + d[0], c[1] + d[1], c[2] + d[2], c[3] + d[3]} }

// Minus returns c − d.
func (c Cell) Minus(d Cell) Cell { return Cell{c[0] - d[0], c[1] - d[1], c[2] - d[2], c[3] - d[3]} }

// Histogram adds cells[i], for each i in rows, to the entries of histogram
// that row i of slots lists. Slots is stored row by row, with width columns,
// and names no entry twice in a row.
func Histogram(histogram, cells []Cell, slots []uint16, width int, rows []int32) {
	slots = slots[:len(cells)*width]
	if vector {
		fillHistogram(histogram, cells, slots, rows, width)
		return
	}
	for _, i := range rows {
		c := cells[i]
		for _, slot := range slots[int(i)*width:][:width] {
			h := &histogram[slot]
			h[0], h[1], h[2], h[3] = h[0]+c[0], h[1]+c[1], h[2]+c[2], h[3]+c[3]
		}
	}
}

// Tally adds cells[i], for each i in rows, to histogram[bins[i]].
func Tally(histogram *[256]Cell, cells []Cell, bins []uint8, rows []int32) {
	if vector {
		tally(histogram, cells, bins, rows)
		return
	}
	for _, i := range rows {
		histogram[bins[i]] = histogram[bins[i]].Plus(cells[i])
	}
}

// Subtract takes part from whole, cell by cell. The length is even.
func Subtract(whole, part []Cell) {
	part = part[:len(whole)]
	if vector {
		subtract(whole, part)
		return
	}
	for i, c := range part {
		whole[i] = whole[i].Minus(c)
	}
}

// Node describes a set of rows that is to be cut in two.
type Node struct {
	// Mean is the rows' total over their weight, with Mean[0] their weight.
	Mean Cell
	// Ridge is added to the weight of each side.
	Ridge float32
	// MinWeight, which is positive, is the least weight of a side.
	MinWeight float32
}

// NewNode describes the rows that sum to total.
func NewNode(total Cell, ridge, minWeight float32) Node {
	w := total[0]
	return Node{Cell{w, total[1] / w, total[2] / w, total[3] / w}, ridge, minWeight}
}

// Gain returns the fall in squared error when side is parted from the node's
// other rows, or 0 if either part is too light.
func (n *Node) Gain(side Cell) float32 {
	w, rest := side[0], n.Mean[0]-side[0]
	if !(w >= n.MinWeight && rest >= n.MinWeight) {
		return 0
	}
	p, q, r := side[1]-w*n.Mean[1], side[2]-w*n.Mean[2], side[3]-w*n.Mean[3]
	return (p*p + q*q + r*r) * (n.Mean[0] + 2*n.Ridge) / ((w + n.Ridge) * (rest + n.Ridge))
}

// BestCut returns the greatest Gain of parting histogram[:last+1] from the
// rest. Gains are rounded to 16 bits, and the later of equals wins. The length
// is a multiple of 8, at most 256.
func (n *Node) BestCut(histogram []Cell) (gain float32, last int) {
	// The index rides in the low byte of the gain, so one maximum finds both.
	var best uint32
	if vector {
		best = bestCut(n, histogram)
	} else {
		var side Cell
		for i, c := range histogram {
			side = side.Plus(c)
			best = max(best, math.Float32bits(n.Gain(side))&^0xff|uint32(i))
		}
	}
	return math.Float32frombits(best &^ 0xff), int(best & 0xff)
}

// Partition moves the rows whose bin is at most last to the front, keeping the
// order within each part, and counts them. Spare is as long as rows.
func Partition(rows, spare []int32, bins []uint8, last uint8) int {
	spare = spare[:len(rows)]
	low := 0
	if vector {
		low = partition(rows, spare, bins, int(last))
	} else {
		for i, row := range rows {
			rows[low], spare[i-low] = row, row
			if bins[row] <= last {
				low++
			}
		}
	}
	copy(rows[low:], spare)
	return low
}

// Split is a step in the growth of a tree. All rows start in leaf 0. Split i
// makes leaf i+1 from the rows of leaf Parent whose bin in Column is above Last.
type Split struct {
	Column, Parent uint16
	Last           uint8
}

const (
	// RouteRows is how many rows Route handles at a time.
	RouteRows = 128
	// RouteSplits is the most splits that Route can follow.
	RouteSplits = 255
)

// Route finds the leaf of each row, and so len(leaves) rows, a multiple of
// RouteRows. Bins holds that many for each column, column by column.
func Route(leaves []int32, bins []uint8, splits []Split) {
	if wide && len(leaves)%(2*RouteRows) == 0 {
		routeWide(leaves, bins, splits)
		return
	}
	if vector {
		route(leaves, bins, splits)
		return
	}
	for from := 0; from < len(leaves); from += RouteRows {
		var words [RouteRows / 8]uint64
		for s, split := range splits {
			column := (*[RouteRows]uint8)(bins[int(split.Column)*len(leaves)+from:])
			parent, last, child := eachByte*uint64(split.Parent), eachByte*uint64(split.Last), eachByte*uint64(s+1)
			for i, word := range &words {
				moves := bytesAbove(binary.LittleEndian.Uint64(column[8*i:]), last) &^ bytesAbove(word^parent, 0)
				words[i] = word&^moves | child&moves
			}
		}
		for i := range RouteRows {
			leaves[from+i] = int32(uint8(words[i/8] >> (8 * (i % 8))))
		}
	}
}

// eachByte has a 1 in each byte. The portable loops treat a word as eight bytes.
const eachByte = 0x0101010101010101

// bytesAbove returns 255 in each byte where a exceeds b, and 0 in the others.
func bytesAbove(a, b uint64) uint64 {
	const high = 0x80 * eachByte
	// The subtraction compares the low seven bits, and never borrows across bytes.
	low := ^((b | high) - a&^high)
	return ((a&^b | ^(a^b)&low) & high >> 7) * 0xff
}

// BundleTrees is how many trees RouteTrees follows, and how many columns they share.
const BundleTrees = 32

// SplitRow holds the splits that have one place in each of several trees. A tree
// that has ended has Last 255.
type SplitRow struct{ Column, Parent, Last [BundleTrees]uint8 }

// RouteTrees finds one row's leaf in each tree, given its bin in each column.
// There are at most RouteSplits rows of splits.
func RouteTrees(leaves *[BundleTrees]int32, bins *[BundleTrees]uint8, splitRows []SplitRow) {
	if vector {
		routeTrees(leaves, bins, splitRows)
		return
	}
	clear(leaves[:])
	for s := range splitRows {
		r := &splitRows[s]
		for t, leaf := range leaves {
			if leaf == int32(r.Parent[t]) && bins[r.Column[t]] > r.Last[t] {
				leaves[t] = int32(s + 1)
			}
		}
	}
}

// LinkedNode is a node of a tree that is ready to walk. A row moves on by Skip nodes,
// and by one more if its bin in Column is above Last. At a leaf, Skip is 0 and
// Last is 255.
type LinkedNode struct {
	Skip, Column, Leaf uint16
	Last               uint8
}

// Walks is how many walks Walk takes at a time.
const Walks = 8

// Walk moves each entry of at, whose length is a multiple of Walks, from a node
// to the leaf under it. Walk i finds its bin in column j at bins[j*stride+i],
// or at bins[j*Walks+i%Walks] if stride is Walks.
func Walk(at []int32, nodes []LinkedNode, bins []uint8, stride int) {
	advance := Walks
	if stride == Walks {
		advance = 0
	}
	if vector {
		walk(at, nodes, bins, stride, advance)
		return
	}
	// Walks that step together overlap their waits for memory.
	for ; len(at) > 0; at, bins = at[Walks:], bins[advance:] {
		for moved := int32(1); moved > 0; {
			moved = 0
			for i, here := range at[:Walks] {
				f := &nodes[here]
				skip := int32(f.Skip) - (int32(f.Last)-int32(bins[int(f.Column)*stride+i]))>>31
				at[i], moved = here+skip, moved|skip
			}
		}
	}
}

// Bins holds one row's bins in 16 columns.
type Bins [16]uint8

// Extent sets low and high to each column's least and greatest bin in rows.
func Extent(low, high *Bins, bins []Bins, rows []int32) {
	*low, *high = bins[rows[0]], bins[rows[0]]
	if vector {
		extent(low, high, bins, rows)
		return
	}
	for half := 0; half < len(low); half += 8 {
		least := binary.LittleEndian.Uint64(low[half:])
		greatest := least
		for _, i := range rows {
			word := binary.LittleEndian.Uint64(bins[i][half:])
			least ^= (least ^ word) & bytesAbove(least, word)
			greatest ^= (greatest ^ word) & bytesAbove(word, greatest)
		}
		binary.LittleEndian.PutUint64(low[half:], least)
		binary.LittleEndian.PutUint64(high[half:], greatest)
	}
}

// SumAbove sets sums[k][j] to the total of cells[i][k] over the i in rows
// whose bin in column j is above last[j].
func SumAbove(sums *[4][16]float32, last *Bins, bins []Bins, cells []Cell, rows []int32) {
	if vector {
		sumAbove(sums, last, bins, cells, rows)
		return
	}
	for j := 0; j < len(last); j += 2 {
		var w, p, q, r, w2, p2, q2, r2 float32
		first, second := int32(last[j]), int32(last[j+1])
		for _, i := range rows {
			c, row := &cells[i], &bins[i]
			a, b := zeroOrOne[uint32(first-int32(row[j]))>>31], zeroOrOne[uint32(second-int32(row[j+1]))>>31]
			w, p, q, r = w+a*c[0], p+a*c[1], q+a*c[2], r+a*c[3]
			w2, p2, q2, r2 = w2+b*c[0], p2+b*c[1], q2+b*c[2], r2+b*c[3]
		}
		sums[0][j], sums[1][j], sums[2][j], sums[3][j] = w, p, q, r
		sums[0][j+1], sums[1][j+1], sums[2][j+1], sums[3][j+1] = w2, p2, q2, r2
	}
}

// zeroOrOne turns a bit into a factor, more quickly than a conversion does.
var zeroOrOne = [2]float32{0, 1}
