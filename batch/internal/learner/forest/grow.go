package forest

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ogive-project/ogive/batch/internal/kernel"
	"github.com/ogive-project/ogive/batch/internal/learner/sample"
	"github.com/ogive-project/ogive/batch/internal/learner/tree"
	"github.com/ogive-project/ogive/batch/learn"
)

const (
	// lanes is how many cuts a node tries.
	lanes = len(kernel.Bins{})
	// maxDepth bounds the time of an answer.
	maxDepth = 28
	// lanesTrees is how many trees share one choice of columns.
	lanesTrees = 4
	// directionDecay is the power by which an output's part in a random direction
	// falls with its index. A smooth density's coefficients fall about so.
	directionDecay = 2.2
)

// grower finds the shapes of trees. Each node tries one random cut in each
// lane, and takes the best. A lane holds a column, and few columns share all.
type grower struct {
	*sample.Sample
	table *tree.Table
	rng   *rand.Rand
	grown int
	// leastSide is the least weight on either side of a cut, in rows.
	leastSide float32

	// responses holds width entries for each row, and cells the three
	// responses on which the current tree is split.
	responses []float32
	width     int
	cells     []kernel.Cell

	columns [lanes]int
	bins    []kernel.Bins
	// gains totals what each column's splits have won beyond chance, and tries
	// counts the trees that could use it.
	gains, tries []float64
	rows, spare  []int32
}

// shape is a grown tree. Its leaves are valid until the next is grown.
type shape struct {
	splits []kernel.Split
	// sizes gives the rows of the node that each split parted.
	sizes  []int
	leaves [][]int32
}

func newGrower(s *sample.Sample, rng *rand.Rand) *grower {
	g := &grower{Sample: s, table: tree.NewTable(s), rng: rng, leastSide: 0.01, width: tree.Width(s.Task.Outputs)}
	g.responses, g.cells, g.bins = s.Responses(g.width), make([]kernel.Cell, len(s.Rows)), make([]kernel.Bins, s.Train)
	g.rows, g.spare = make([]int32, len(s.Rows)), make([]int32, len(s.Rows))
	g.gains, g.tries = make([]float64, len(g.table.Columns)), make([]float64, len(g.table.Columns))
	// With more columns than lanes, the first trees get the most relevant.
	place := make([]int, len(s.Task.Data.Levels()))
	ranked, _ := s.Ranked()
	for k, j := range ranked {
		place[j] = k
	}
	for j, c := range g.table.Columns {
		g.gains[j] = 1e-9 / float64(1+place[c.Feature])
	}
	if g.width == 1 {
		g.scalarCells()
	}
	return g
}

// scalarCells standardises one output, after taming what its loss does not trust.
func (g *grower) scalarCells() {
	if g.Task.Loss == learn.Huber {
		// A leaf's median needs three rows, and is no guard where outliers are two of them.
		q := learn.NewColumn(g.responses[:g.Train]).Summary().Quantiles
		fence := 2*(q[13]-q[3]) + 10*g.Task.Delta
		for i, v := range g.responses {
			g.responses[i] = min(max(v, q[3]-fence), q[13]+fence)
		}
		g.leastSide = 2.5
	}
	values := slices.Clone(g.responses)
	if g.Task.Loss == learn.Gamma {
		for i, v := range values {
			values[i] = sample.Sqrt(v)
		}
	}
	mean, variance := g.Moments(values, 1, g.Train)
	scale := 1 / max(sample.Sqrt(variance[0]), 1e-18)
	for i, w := range g.Weights {
		g.cells[i] = kernel.Cell{w, w * (values[i] - mean[0]) * scale}
	}
}

// drawDirections draws three new directions among several outputs. They favour the early
// ones, which in a series are the coarse ones.
func (g *grower) drawDirections() {
	if g.width == 1 {
		return
	}
	directions := make([]float32, 3*g.width)
	for k := range 3 {
		for j := range g.Task.Outputs {
			directions[k*g.width+j] = float32(g.rng.NormFloat64() * math.Pow(float64(1+j), -directionDecay))
		}
	}
	kernel.Orthonormalise(directions, g.width)
	kernel.Sketch(g.cells, g.responses, g.Weights, directions, g.allRows())
}

func (g *grower) allRows() []int32 {
	for i := range g.rows {
		g.rows[i] = int32(i)
	}
	return g.rows
}

// fillLanes chooses columns: those that have won most, and a quarter at random.
func (g *grower) fillLanes() {
	columns := g.rng.Perm(len(g.table.Columns))
	if len(columns) > lanes {
		slices.SortStableFunc(columns, func(a, b int) int { return cmp.Compare(g.gains[b]/(g.tries[b]+1), g.gains[a]/(g.tries[a]+1)) })
		rest := columns[lanes*3/4:]
		g.rng.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
	}
	for k := range g.columns {
		g.columns[k] = columns[k%len(columns)]
		g.tries[g.columns[k]]++
		for i, bin := range g.table.Column(g.columns[k])[:g.Train] {
			g.bins[i][k] = bin
		}
	}
}

// grow splits every node of at least 2·minLeaf rows, depth first.
func (g *grower) grow(minLeaf int) shape {
	t := shape{leaves: [][]int32{g.allRows()[:g.Train]}}
	if len(g.table.Columns) == 0 {
		return t
	}
	if g.grown%lanesTrees == 0 {
		g.fillLanes()
	}
	g.grown++
	var total kernel.Cell
	for _, c := range g.cells[:g.Train] {
		total = total.Plus(c)
	}
	g.divide(&t, 0, total, 2*minLeaf, maxDepth)
	return t
}

func (g *grower) divide(t *shape, leaf int, total kernel.Cell, least, depth int) {
	rows := t.leaves[leaf]
	if len(rows) < least || depth == 0 || len(t.leaves) == tree.MaxLeaves {
		return
	}
	lane, last, above, gain := g.cut(rows, total)
	if lane < 0 {
		return
	}
	column := g.columns[lane]
	n := kernel.Partition(rows, g.spare, g.table.Column(column), last)
	t.splits, t.sizes = append(t.splits, kernel.Split{Column: uint16(column), Parent: uint16(leaf), Last: last}), append(t.sizes, len(rows))
	t.leaves[leaf] = rows[:n]
	t.leaves = append(t.leaves, rows[n:])
	// Small nodes gain by chance, whatever the column.
	if len(rows) >= min(g.Train/8, 256) {
		g.gains[column] += float64(gain)
	}
	g.divide(t, len(t.leaves)-1, above, least, depth-1)
	g.divide(t, leaf, total.Minus(above), least, depth-1)
}

// cut returns the best of the random cuts and the total of its upper side. The
// lane is −1 if no column varies among the rows.
func (g *grower) cut(rows []int32, total kernel.Cell) (lane int, last uint8, above kernel.Cell, gain float32) {
	var low, high, cuts kernel.Bins
	kernel.Extent(&low, &high, g.bins, rows)
	binary.LittleEndian.PutUint64(cuts[:], g.rng.Uint64())
	binary.LittleEndian.PutUint64(cuts[8:], g.rng.Uint64())
	for k, share := range cuts {
		cuts[k] = low[k] + uint8(uint(high[k]-low[k])*uint(share)>>8)
	}
	var sums [4][lanes]float32
	kernel.SumAbove(&sums, &cuts, g.bins, g.cells, rows)
	unit := total[0] / float32(len(rows))
	node := kernel.NewNode(total, unit/2, unit*g.leastSide)
	lane, gain = -1, -1
	// Small nodes are often parted alike by several columns. The random start shares those out.
	first := int(g.rng.Uint32())
	for k := range lanes {
		at := (first + k) & (lanes - 1)
		side := kernel.Cell{sums[0][at], sums[1][at], sums[2][at], sums[3][at]}
		if won := node.Gain(side); won > gain && low[at] < high[at] && min(side[0], total[0]-side[0]) >= node.MinWeight {
			lane, last, above, gain = at, cuts[at], side, won
		}
	}
	return lane, last, above, gain
}
