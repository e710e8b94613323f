package density

import (
	"cmp"
	"maps"
	"math"
	"math/bits"
	"slices"
)

const (
	// fewestSubgroupRows give a mean and a variance with two degrees of freedom.
	fewestSubgroupRows = 3
	// testableRows give a level's spread to 14%.
	testableRows = 25
	// mostCodes is the most values of a number that count as levels, as those of
	// a flag or a numbered kind do.
	mostCodes = 32
	// leastSubgroupGain is in nats a row. It is what a normal distribution loses
	// by being so narrow that its 90% interval covers 82%.
	leastSubgroupGain = 0.05
	// subgroupOdds are the prior odds against a subgroup, before those that grow
	// with the number of levels tested.
	subgroupOdds = 20
	// A subgroup that is merely too narrow needs less evidence, since widening
	// does little harm. leastWideningGain is in nats, and one level in 40 reaches
	// it by chance. It grows slowly with the number of levels.
	leastWideningGain = 2
	// fewestWideningSteps is the range of a lattice with a width to speak of, as
	// ratings have. To stretch a yes or no would only change its rate.
	fewestWideningSteps = 4
	// mostOptimism bounds the allowance for optimism, as a ratio of variances.
	mostOptimism = 2
)

// subgroupFit is a subgroup with the evidence for it.
type subgroupFit struct {
	subgroup
	members []*heldOutRow
	// logOdds is the log of the posterior odds for it, and priorOdds are against it.
	logOdds, priorOdds float64
}

// findSubgroups tests every level, and then the rare levels of each category
// together, by their number of rows. It marks the rows of the subgroups that it keeps.
func (f *fitter) findSubgroups(rows []heldOutRow) (err error) {
	levels, classes := make([][]*subgroupFit, len(f.Names)), make([][]*subgroupFit, len(f.Names))
	all := make([]*heldOutRow, len(rows))
	for i := range rows {
		all[i] = &rows[i]
	}
	usual := f.sumErrors(all)
	hasWidth := slices.Max(f.Y)-slices.Min(f.Y) >= fewestWideningSteps*f.model.Layout.Step
	test := func(g *subgroupFit) bool { return f.testSubgroup(g) || hasWidth && f.testWidening(g, usual) }
	err = f.pool.Each(len(f.Names), func(j int) {
		levels[j], classes[j] = f.levelsOf(j, all)
		levels[j] = slices.DeleteFunc(levels[j], func(g *subgroupFit) bool { return !test(g) })
	})
	if err != nil {
		return err
	}
	likeliest := slices.SortedStableFunc(slices.Values(slices.Concat(levels...)), func(a, b *subgroupFit) int {
		return cmp.Or(cmp.Compare(b.logOdds, a.logOdds), cmp.Compare(b.Scale, a.Scale))
	})
	for _, g := range slices.Concat(likeliest, slices.Concat(classes...)) {
		if g.members = slices.DeleteFunc(g.members, func(r *heldOutRow) bool { return r.inSubgroup }); test(g) {
			f.model.Subgroups = append(f.model.Subgroups, g.subgroup)
			for _, r := range g.members {
				r.inSubgroup = true
			}
		}
	}
	f.model.subgroups, err = newSubgroupIndex(f.model.Subgroups, len(f.Names))
	return err
}

func (f *fitter) hasLevels(column int) bool {
	return f.X.Levels[column] > 0 || len(f.features.Column(column).Summary().Edges) < mostCodes
}

// rowsOfRareLevels marks the rows of the levels that could not be tested if only
// a share of them were scored. It leaves out a column with many such rows, since
// they would then skew the scored rows.
func (f *fitter) rowsOfRareLevels(share float64) []bool {
	rare, room := make([]bool, len(f.Y)), scoredRows/16
	for j := range f.Names {
		if !f.hasLevels(j) {
			continue
		}
		counts := map[uint32]int{}
		for _, row := range f.distinct {
			counts[levelOf(j, f.X.Row(int(row))[j]).bits]++
		}
		maps.DeleteFunc(counts, func(_ uint32, count int) bool { return share*float64(count) > testableRows })
		total := 0
		for _, count := range counts {
			total += count
		}
		if total == 0 || total > room {
			continue
		}
		room -= total
		for _, row := range f.distinct {
			rare[row] = rare[row] || counts[levelOf(j, f.X.Row(int(row))[j]).bits] > 0
		}
	}
	return rare
}

// levelsOf returns the levels of a column, and the classes of its levels with
// up to 3, 15 and 63 rows. A number with many values has only its blanks.
func (f *fitter) levelsOf(column int, rows []*heldOutRow) (levels, classes []*subgroupFit) {
	isCategory, hasLevels := f.X.Levels[column] > 0, f.hasLevels(column)
	members := map[uint32][]*heldOutRow{}
	for _, r := range rows {
		if v := f.X.Row(int(r.row))[column]; (hasLevels || v != v) && f.weights[r.row] > 0 {
			level := levelOf(column, v).bits
			members[level] = append(members[level], r)
		}
	}
	for range 3 {
		classes = append(classes, &subgroupFit{subgroup: subgroup{Column: column}, priorOdds: subgroupOdds})
	}
	for _, level := range slices.Sorted(maps.Keys(members)) {
		v, rows := math.Float32frombits(level), members[level]
		levels = append(levels, &subgroupFit{subgroup: subgroup{Column: column, Values: []float32{v}}, members: rows, priorOdds: subgroupOdds + float64(len(members))})
		if class := (bits.Len(uint(len(rows))) - 1) / 2; isCategory && v >= 0 && class < len(classes) {
			classes[class].Values, classes[class].members = append(classes[class].Values, v), append(classes[class].members, rows...)
		}
	}
	return levels, classes
}

// testSubgroup fits g to its members, absolutely and relatively, and keeps the
// better fit. It reports whether that describes them better than the starts do.
func (f *fitter) testSubgroup(g *subgroupFit) bool {
	if g.logOdds = 0; len(g.members) < fewestSubgroupRows {
		return false
	}
	for _, remedy := range []remedy{absolute, relative} {
		fitted := subgroup{Column: g.Column, Values: g.Values, Remedy: remedy}
		rows, penalty := f.estimateSubgroup(&fitted, g.members)
		own, gain := new(term), 0.0
		for _, r := range g.members {
			own.center, own.spread = r.center, r.spread
			fitted.apply(own)
			gain += float64(f.weights[r.row]) * math.Log(cellLikelihood(own, f.cells[r.row])/r.likelihood)
		}
		if logOdds := gain - penalty - math.Log(g.priorOdds); logOdds > g.logOdds && gain > leastSubgroupGain*rows {
			g.subgroup, g.logOdds = fitted, logOdds
		}
	}
	return g.logOdds > 0
}

// testWidening reports whether the members' normal scores are clearly larger
// than those of all rows, and if so makes g widen them to match.
func (f *fitter) testWidening(g *subgroupFit, all errorSums) bool {
	own := f.sumErrors(g.members)
	// The learners stop, and are weighed, on the held-out rows. That makes those
	// rows' errors too small, and most of all the errors that dominate the loss.
	optimism := max((1+flexibleOptimism*own.variances/all.variances/own.rows)/(1+flexibleOptimism/all.rows), 1)
	ratio := min(optimism*optimism, mostOptimism) * (own.scores / own.rows) / (all.scores / all.rows)
	gain := (ratio - 1 - math.Log(ratio)) / 2
	if !(ratio > 1 && gain > leastSubgroupGain/2 && gain*own.rows > leastWideningGain+math.Log(g.priorOdds/subgroupOdds)/2 && len(g.members) >= fewestSubgroupRows) {
		return false
	}
	g.Remedy, g.Center, g.Scale = widened, 0, math.Sqrt(ratio)
	return true
}

// errorSums holds the weight of some rows, and the weighted sums of their
// squared normal scores and of their squared spreads.
type errorSums struct{ rows, scores, variances float64 }

func (f *fitter) sumErrors(rows []*heldOutRow) (s errorSums) {
	for _, r := range rows {
		w := float64(f.weights[r.row])
		s = errorSums{s.rows + w, s.scores + w*r.score*r.score, s.variances + w*r.spread*r.spread}
	}
	return s
}

// estimateSubgroup sets g's centre and scale to those of the predictive
// distribution of a normal sample. It returns the effective number of rows, and
// the nats that fitting two parameters costs, by Akaike's criterion as
// corrected for small samples.
func (f *fitter) estimateSubgroup(g *subgroup, members []*heldOutRow) (rows, penalty float64) {
	var squares, rounding float64
	for _, r := range members {
		w, cell, point := float64(f.weights[r.row]), f.cells[r.row], float64(f.points[r.row])
		width := 2 * min(cell.Hi-point, point-cell.Lo, 1)
		if g.Remedy == relative {
			point, width = (point-r.center)/r.spread, width/r.spread
		}
		rows += w
		step := point - g.Center
		g.Center += step * w / rows
		squares, rounding = squares+w*step*(point-g.Center), rounding+w*width*width/12
	}
	n := max(rows, fewestSubgroupRows)
	sd := max(math.Sqrt((squares/rows)*n/(n-1)+rounding/(rows*n)), 1e-9)
	// This is within 2% of the ratio of Student's 95% quantile to the normal's.
	student := 1 + 1/(n-1) + 1.2/((n-1)*(n-1))
	g.Scale = sd * student * math.Sqrt(1+1/n)
	return rows, 2 + 6/max(n-3, 0.5)
}
