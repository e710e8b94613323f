package density

import (
	"cmp"
	"math"
	"slices"
)

const (
	// leastInfluence is a variance, in units of the distribution's own. Leaving
	// out less than this narrows an interval by under 1%.
	leastInfluence = 0.02
	// gapShare is the part of the distance to its neighbours by which a completion
	// is widened. Evenly spaced normals of this width add up to a flat density.
	gapShare = 0.6
	// A new level varies more than the L known ones do, by the factor
	// 1 + newLevelExcess/(L − 1.5) in variance. From three levels up, that is
	// within 8% of what Student's t gives a 90% interval.
	newLevelExcess = 5
)

// novelty says how a row differs from the training rows.
type novelty struct {
	// unknown is the influence of the features that are absent or unseen, and
	// beyond that of the distance by which numbers lie outside their range.
	unknown, beyond float64
	// drift is the part of beyond that a straight line through the range would give.
	drift float64
	// excess is the variance that unseen levels add to that of the completions,
	// as a share of it.
	excess float64
	// blank says that the row has no feature at all.
	blank bool
}

func (m *Model) noveltyOf(x []float32) (n novelty) {
	absent := 0
	for j := range m.Profiles {
		p, v := &m.Profiles[j], x[j]
		switch {
		case v >= p.Min && v <= p.Max:
		case v != v:
			if absent++; len(p.Absent) > 0 {
				n.unknown += p.Influence
			}
		case m.levels[j] > 0:
			n.unknown += p.LevelInfluence
			n.excess += p.LevelInfluence * newLevelExcess / max(float64(p.Levels)-1.5, 1)
		default:
			beyond, drift := p.influenceBeyond(v)
			n.beyond, n.drift = n.beyond+beyond, n.drift+drift
		}
	}
	n.blank = absent == len(x)
	if n.excess > 0 {
		n.excess /= n.unknown
	}
	return n
}

// appendReadable appends x as the learners can read it: an unseen level becomes
// a typical one, or else a missing value.
func (m *Model) appendReadable(dst, x []float32) []float32 {
	dst = append(dst, x...)
	for _, j := range m.categories {
		if v := &dst[len(dst)-len(x)+j]; *v < 0 {
			if *v = missing; len(m.Profiles) > 0 && len(m.Profiles[j].Unseen) > 0 {
				*v = m.Profiles[j].Unseen[completions/2]
			}
		}
	}
	return dst
}

// answerNovel sets the distribution at a row that the learners cannot be asked
// about as it is. The readable row comes from appendReadable, and has the outputs o.
func (b *block) answerNovel(x, readable []float32, o *outputs, n novelty) {
	d := b.distribution
	var working, own continuation
	traced := n.beyond > tracedInfluence
	if traced {
		working, own = b.extrapolate(readable, n.drift)
	}
	switch {
	case n.unknown > leastInfluence:
		b.mixCompletions(x, readable, n.excess)
	case traced:
		b.spare.predict(b.model, readable, 1)
		d.set(b.spare.at(0), readable)
	default:
		d.set(o, readable)
	}
	if traced {
		d.continueTrends(working, own)
		return
	}
	for i := range d.terms {
		d.terms[i].widen(driftSD(n.drift, d.terms[i].spread))
	}
	d.settle()
}

// mixCompletions sets the distribution to the mixture over the values that the
// absent features and unseen levels of x might have.
func (b *block) mixCompletions(x, readable []float32, excess float64) {
	m, d, width := b.model, b.distribution, len(x)
	var counts [completions]float64
	rows := 0
	b.rows = b.rows[:0]
	for k := range completions {
		b.rows = append(b.rows, readable...)
		row := b.rows[rows*width:]
		for j, v := range x {
			switch p := &m.Profiles[j]; {
			case v != v && len(p.Absent) > 0:
				row[j] = p.Absent[k]
			case v < 0 && len(p.Unseen) > 0:
				// Each column goes through its levels in an order of its own.
				row[j] = p.Unseen[(k*(6*j+5)+j)%completions]
			}
		}
		same := 0
		for same < rows && slices.Compare(b.rows[same*width:][:width], row) != 0 {
			same++
		}
		counts[same]++
		rows = max(rows, same+1)
		b.rows = b.rows[:rows*width]
	}
	b.spare.predict(m, b.rows, rows)
	d.reset()
	for i, count := range counts[:rows] {
		d.add(b.spare.at(i), b.rows[i*width:][:width], count/completions)
	}
	d.settle()
	d.smoothTerms(counts[:rows], excess)
}

// smoothTerms widens the terms of completions, which occurred so many times each.
// One that occurred once stands for the values around it, so it is widened to
// meet its neighbours. All are widened by the excess share of their variance.
func (d *distribution) smoothTerms(counts []float64, excess float64) {
	var memory [completions]int
	order := memory[:len(counts)]
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(d.terms[a].center, d.terms[b].center) })
	// The mean distance from the median keeps one far level from widening all the others.
	var deviation float64
	for _, m := range d.terms {
		deviation += normalDeviation * m.weight * math.Abs(m.center-d.terms[order[len(order)/2]].center)
	}
	for rank, i := range order {
		var gap float64
		if from, to := max(rank-1, 0), min(rank+1, len(order)-1); counts[i] == 1 && to > from {
			gap = gapShare * (d.terms[order[to]].center - d.terms[order[from]].center) / float64(to-from)
		}
		d.terms[i].widen(math.Sqrt(gap*gap + excess*deviation*deviation))
	}
}
