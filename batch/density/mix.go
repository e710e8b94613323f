package density

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/batch/density/mixture"
)

const (
	// mixedRows is the most rows on which the starts' weights are fitted.
	mixedRows = 6000
	// leastFloor is the least share of a start that its series leaves as it is.
	leastFloor = 0.002
	// leastStartGain, in nats a row, is what a start must add to the others.
	leastStartGain = 0.002
)

// likelihoods holds, for each row, the density or mass under each start: with
// its series, and then without.
type likelihoods struct {
	weights []float64
	rows    [][maxStarts][2]float64
}

// mix weighs the starts by their held-out log score on the first so many
// folds, drops those that add too little, and puts the heaviest first.
func (f *fitter) mix(folds int) error {
	l, err := f.likelihoods(thin(f.scored.rowsOf(folds), mixedRows))
	if err != nil {
		return err
	}
	var kept []int
	for i := range f.drafts {
		kept = append(kept, i)
	}
	shares, score := l.fit(kept)
	for {
		slices.SortStableFunc(kept, func(a, b int) int { return cmp.Compare(shares[b][0]+shares[b][1], shares[a][0]+shares[a][1]) })
		if len(kept) == 1 {
			break
		}
		fewer, without := l.fit(kept[:len(kept)-1])
		if score-without > K("sg", leastStartGain)*floats.Sum(l.weights)+K("sg0", 0.5) {
			break
		}
		kept, shares, score = kept[:len(kept)-1], fewer, without
	}
	var drafts []*draft
	for _, i := range kept {
		d := f.drafts[i]
		d.Weight, d.Floor = shares[i][0]+shares[i][1], leastFloor
		if d.Name != uniform {
			d.Floor = max(shares[i][1]/d.Weight, leastFloor)
		}
		drafts = append(drafts, d)
	}
	f.drafts = drafts
	return nil
}

// thin returns at most so many of the rows, evenly spaced.
func thin(rows []int32, most int) []int32 {
	thinned := make([]int32, min(len(rows), most))
	for i := range thinned {
		thinned[i] = rows[i*len(rows)/len(thinned)]
	}
	return thinned
}

func (f *fitter) likelihoods(rows []int32) (*likelihoods, error) {
	l := &likelihoods{make([]float64, len(rows)), make([][maxStarts][2]float64, len(rows))}
	for i, row := range rows {
		l.weights[i] = float64(f.weights[row])
	}
	for _, d := range f.drafts {
		d.Floor = leastFloor
	}
	return l, f.pool.chunks(len(rows), func(from, to int) {
		for k, d := range f.drafts {
			c := newComponent(d.start)
			for i := from; i < to; i++ {
				row := rows[i]
				c.set(first(f.location.at(row, own)), first(f.spread.at(row, own)), d.held.at(row, own))
				lo, hi := c.ends(f.cells[row])
				l.rows[i][k] = [2]float64{likelihood(f.cells[row], c.corrected(lo), c.corrected(hi)), likelihood(f.cells[row], lo, hi)}
			}
		}
	})
}

func likelihood(cell mixture.Cell, lo, hi mixture.Point) float64 {
	if cell.Lo == cell.Hi {
		return lo.Density + 1e-100
	}
	return lo.Between(hi) + 1e-100
}

// fit returns the most probable shares of the listed starts, found by the EM
// algorithm, and their log score.
func (l *likelihoods) fit(kept []int) (shares [maxStarts][2]float64, score float64) {
	// The prior is worth so many rows.
	prior := [2]float64{3, 0.3}
	for _, k := range kept {
		shares[k] = [2]float64{0.9 / float64(len(kept)), 0.1 / float64(len(kept))}
	}
	density := func(row *[maxStarts][2]float64) (sum float64) {
		for k := range row {
			sum += shares[k][0]*row[k][0] + shares[k][1]*row[k][1]
		}
		return sum
	}
	total := floats.Sum(l.weights) + float64(len(kept))*(prior[0]+prior[1])
	for range 60 {
		var credit [maxStarts][2]float64
		for i := range l.rows {
			row := &l.rows[i]
			part := l.weights[i] / density(row)
			for k := range row {
				credit[k][0], credit[k][1] = credit[k][0]+part*row[k][0], credit[k][1]+part*row[k][1]
			}
		}
		for _, k := range kept {
			for j := range prior {
				shares[k][j] = (shares[k][j]*credit[k][j] + prior[j]) / total
			}
		}
	}
	for i := range l.rows {
		score += l.weights[i] * math.Log(density(&l.rows[i]))
	}
	return shares, score
}
