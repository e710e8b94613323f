package density

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ogive-project/ogive/batch/internal/fold"
	"github.com/ogive-project/ogive/schemas"
)

const (
	// leastGroupShare is the least share of the residual variance that groups
	// must hold to get a model of their own. A learner that memorised so much
	// would lower the 90% coverage of new groups to 85%.
	leastGroupShare = 0.25
	// mostKeys is how many keys are tested, at the cost of a pilot fit each.
	mostKeys = 2
	// newGroupRows is about how many rows the model of new groups learns from. Its
	// error comes from the number of groups, so more rows of each add little.
	newGroupRows = 3000
	// fewestGroupRows are kept of each group, to tell its effect from the noise.
	fewestGroupRows = 2
	// fewestProbedGroups leaves each fold a group or two as probes.
	fewestProbedGroups = 50
)

// groups describes rows that come in groups, such as a customer's, which some
// features identify. The learners then memorise each group's own effect. That
// is right for a known group, and overconfident for a new one. A new group is
// therefore answered by a second model, whose folds hold out whole groups.
type groups struct {
	Key fold.Key `json:"key"`
	// Known holds the numbers of the training rows' groups, rising.
	Known schemas.Packed[uint32] `json:"known"`
	// Fields names the key's columns.
	Fields []string `json:"fields"`
	// Correlation is the intraclass correlation of the residuals.
	Correlation float64 `json:"correlation"`
	// Stored is the model of new groups, as MarshalBinary encodes it.
	Stored []byte `json:"model"`
	model  *Model
}

func (g *groups) prepare(levels []int) (err error) {
	if g == nil || g.model != nil {
		return nil
	}
	outside := func(j int) bool { return j < 0 || j >= len(levels) }
	if slices.ContainsFunc(g.Key, outside) || !slices.IsSorted(g.Known) || !(g.Correlation >= 0 && g.Correlation <= 1) {
		return errDamaged
	}
	if g.model, err = decode(g.Stored, levels); err != nil {
		return err
	}
	if g.model.Groups != nil {
		return errDamaged
	}
	return g.model.prepare()
}

// isNew reports whether a row belongs to none of the training rows' groups.
func (g *groups) isNew(x []float32, levels []int) bool {
	if g == nil {
		return false
	}
	_, known := slices.BinarySearch(g.Known, g.Key.Of(x, levels))
	return !known
}

// groupsOf returns the number of each row's group.
func (f *fitter) groupsOf(key fold.Key) []uint32 {
	numbers := make([]uint32, len(f.Y))
	for row := range numbers {
		numbers[row] = key.Of(f.X.Row(row), f.X.Levels)
	}
	return numbers
}

// findGroups returns the first key whose groups differ in ways that the
// features of other groups do not predict, or nil. A pilot regression holds out
// whole groups, and the residuals within a group show how much they share.
func (f *fitter) findGroups(rows []int32) (*groups, error) {
	keys := fold.Keys(f.X, rows)
	for _, key := range keys[:min(len(keys), mostKeys)] {
		numbers := f.groupsOf(key)
		if f.Timed && f.blocksHold(numbers) {
			continue
		}
		sample := f.sampleGroups(numbers, rows)
		ranks, count := fold.Ranks(numbers, sample)
		if count < fold.FewestGroups {
			continue
		}
		scheme := fold.Scheme{Folds: pilotFolds, Block: 1, Seed: f.spec.Seed}
		p, err := f.fitPilot(f.model.Layout.Transform, pilotSplits(scheme, sample, ranks), f.columnsBeside(key))
		if err != nil {
			return nil, err
		}
		if correlation := max(intraclass(p.residuals, p.rows, ranks), intraclass(p.sizes, p.rows, ranks)); correlation >= leastGroupShare {
			return &groups{Key: key, Correlation: min(correlation, 1)}, nil
		}
	}
	return nil, nil
}

// columnsBeside lists the columns from which new groups can be predicted: all,
// unless the key is a category that names the groups.
func (f *fitter) columnsBeside(key fold.Key) (columns []int) {
	columns = []int{}
	for j, levels := range f.X.Levels {
		if len(key) > 1 || j != key[0] || levels == 0 {
			columns = append(columns, j)
		}
	}
	return columns
}

// blocksHold reports whether folds made of blocks of neighbours would already
// keep most rows with the rest of their group.
func (f *fitter) blocksHold(numbers []uint32) bool {
	scheme, firsts, apart := f.scheme(true), map[uint32]int{}, 0
	for _, row := range f.distinct {
		own := scheme.Of(f.Numbers[row])
		if first, seen := firsts[numbers[row]]; !seen {
			firsts[numbers[row]] = own
		} else if first != own {
			apart++
		}
	}
	return 5*apart < len(f.distinct)-len(firsts)
}

// sampleGroups returns about newGroupRows of the rows, in order, with as many
// from each group. If the groups are too many for that, it takes some of them.
func (f *fitter) sampleGroups(numbers []uint32, rows []int32) (sample []int32) {
	ranks, count := fold.Ranks(numbers, rows)
	each, sizes := max(newGroupRows/count, fewestGroupRows), make([]int, count)
	share := float64(newGroupRows) / float64(min(each*count, len(rows)))
	for _, i := range rand.New(rand.NewPCG(f.spec.Seed, 4)).Perm(len(rows)) {
		if rank := ranks[rows[i]]; sizes[rank] < each && fold.Uniform(f.spec.Seed, rank) < share {
			sample = append(sample, rows[i])
			sizes[rank]++
		}
	}
	slices.Sort(sample)
	return sample
}

// intraclass returns the share of the variance of the rows' values that each
// has in common with the rest of its group, or 0 if chance could explain it.
func intraclass(values []float64, rows []int32, ranks []int64) float64 {
	var mean float64
	for _, v := range values {
		mean += v / float64(len(values))
	}
	type sums struct{ count, sum, squares float64 }
	groups := make([]sums, slices.Max(ranks)+1)
	for i, v := range values {
		g := &groups[ranks[rows[i]]]
		g.count, g.sum, g.squares = g.count+1, g.sum+v-mean, g.squares+(v-mean)*(v-mean)
	}
	// Each row is multiplied by the mean of the others in its group.
	var products, squares, nullVariance float64
	for _, g := range groups {
		if squares += g.squares; g.count > 1 {
			products += (g.sum*g.sum - g.squares) / (g.count - 1)
			nullVariance += 2 * g.count / (g.count - 1)
		}
	}
	const standardErrors = 3
	if !(products > standardErrors*math.Sqrt(nullVariance)*squares/float64(len(values))) {
		return 0
	}
	return products / squares
}

// withinGroups returns the rows' values less the mean of their group.
func withinGroups(values []float64, rows []int32, numbers []uint32) []float64 {
	sums := map[uint32][2]float64{}
	for i, row := range rows {
		s := sums[numbers[row]]
		sums[numbers[row]] = [2]float64{s[0] + values[i], s[1] + 1}
	}
	within := make([]float64, len(values))
	for i, row := range rows {
		s := sums[numbers[row]]
		within[i] = values[i] - s[0]/s[1]
	}
	return within
}

// fitNewGroups lists the known groups, and fits the model of new ones.
func (f *fitter) fitNewGroups(g *groups) (err error) {
	numbers := f.groupsOf(g.Key)
	g.Known = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(numbers))), func(n uint32) bool { return n == 0 })
	for _, j := range g.Key {
		g.Fields = append(g.Fields, f.Names[j])
	}
	rows := f.sampleGroups(numbers, f.distinct)
	data := Data{X: rowsOf(f.X, rows), Names: f.Names, Y: schemas.Take(f.Y, rows), Numbers: schemas.Take(f.Numbers, rows), Timed: f.Timed}
	for i, row := range rows {
		data.Weights = append(data.Weights, float64(f.rowWeights[row]))
		if len(f.columnsBeside(g.Key)) < len(f.Names) {
			data.X.Row(i)[g.Key[0]] = missing
		}
	}
	second := newFitter(f.ctx, data, Options{Spec: f.spec})
	second.pool, second.groups = f.pool, schemas.Take(numbers, rows)
	// This is Kish's design effect for clusters of the mean size.
	_, count := fold.Ranks(numbers, rows)
	second.designEffect = 1 + g.Correlation*(float64(len(rows))/float64(count)-1)
	var previous *Model
	if f.previous != nil {
		previous = f.previous.Groups.model
	}
	if _, err := second.run(previous, false); err != nil {
		return err
	}
	g.model = second.model
	g.Stored, err = g.model.MarshalBinary()
	return err
}
