package batch

import (
	"math"
	"math/rand/v2"
	"runtime"
	"strconv"
	"sync"
	"time"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/schemas"
)

// CoverageLevels are the central intervals whose coverage is reported.
var CoverageLevels = [...]float64{0.5, 0.9, 0.99}

// Covers reports whether a PIT lies in the central interval of a level.
func Covers(level, pit float64) bool { return math.Abs(pit-0.5) <= level/2 }

// RowPIT is the PIT of target k in the row with the given number, randomised
// by a draw that depends on those two alone.
func RowPIT(d dist.Distribution, y float64, row int64, k int) float64 {
	var source rand.PCG
	source.Seed(uint64(row)*0x9e3779b97f4a7c15, uint64(row)*0xd1342543de82ef95+uint64(k)<<63)
	return dist.PIT(d, y, float64(source.Uint64()>>11)/(1<<53))
}

// Scores accumulates the scores of predictions against their outcomes. The
// zero value is empty.
type Scores struct {
	rows   int
	weight float64
	// The rest are weighted sums.
	nll, logCopula float64
	margins        []marginScores
}

type marginScores struct {
	crps, nll, cde float64
	covered        [len(CoverageLevels)]float64
}

func (s *marginScores) add(other marginScores, weight float64) {
	s.crps += weight * other.crps
	s.nll += weight * other.nll
	s.cde += weight * other.cde
	for l := range s.covered {
		s.covered[l] += weight * other.covered[l]
	}
}

// Add scores one prediction. The row's number seeds its randomised PIT.
func (s *Scores) Add(p *Prediction, y []float64, weight float64, row int64) {
	s.rows++
	s.grow(p.Targets())
	if weight == 0 {
		return
	}
	s.weight += weight
	for k := range s.margins {
		d := p.Margin(k)
		one := marginScores{nll: -d.LogProb(y[k])}
		one.crps, one.cde = dist.Losses(d, y[k])
		pit := RowPIT(d, y[k], row, k)
		for l, level := range CoverageLevels {
			if Covers(level, pit) {
				one.covered[l] = 1
			}
		}
		s.margins[k].add(one, weight)
		s.nll += weight * one.nll
	}
	if p.Joint != nil {
		logCopula := weight * p.LogCopula(y)
		s.logCopula += logCopula
		s.nll -= logCopula
	}
}

func (s *Scores) grow(targets int) {
	if len(s.margins) < targets {
		s.margins = make([]marginScores, targets)
	}
}

// Merge adds the rows that other has scored.
func (s *Scores) Merge(other *Scores) {
	s.rows += other.rows
	s.grow(len(other.margins))
	s.weight += other.weight
	s.nll += other.nll
	s.logCopula += other.logCopula
	for k := range other.margins {
		s.margins[k].add(other.margins[k], 1)
	}
}

// Result returns the mean scores.
func (s *Scores) Result() schemas.Evaluation {
	if s.weight == 0 {
		return marginScores{}.mean(s.rows, 1)
	}
	var both marginScores
	for _, margin := range s.margins {
		both.add(margin, 1/float64(len(s.margins)))
	}
	both.nll = s.nll
	result := both.mean(s.rows, s.weight)
	if len(s.margins) > 1 {
		result.LogCopula = new(schemas.Finite(s.logCopula / s.weight))
		for _, margin := range s.margins {
			result.Margins = append(result.Margins, margin.mean(s.rows, s.weight))
		}
	}
	return result
}

func (s marginScores) mean(rows int, weight float64) schemas.Evaluation {
	e := schemas.Evaluation{
		Rows: rows, CRPS: schemas.Finite(s.crps / weight), NLL: schemas.Finite(s.nll / weight), CDELoss: schemas.Finite(s.cde / weight),
		Coverage: make(map[string]float64, len(CoverageLevels)),
	}
	for l, level := range CoverageLevels {
		e.Coverage[strconv.FormatFloat(level, 'f', -1, 64)] = s.covered[l] / weight
	}
	return e
}

// Evaluate adds the rows of t that pass [Model.Screen] to s, on all cores, and
// returns the faults of the others. first is the number of t's first row.
func (m *Model) Evaluate(s *Scores, t *schemas.Table, first int64, now time.Time) []Rejection {
	screened := m.Screen(t)
	if len(screened.Usable) < t.Rows {
		t = t.Take(screened.Usable)
	}
	// Blocks of a fixed size, merged in order, give one sum on any number of cores.
	blocks := make([]Scores, (t.Rows+blockRows-1)/blockRows)
	workers := min(runtime.GOMAXPROCS(0), len(blocks))
	var group sync.WaitGroup
	for w := range workers {
		group.Go(func() {
			for b := w; b < len(blocks); b += workers {
				m.Each(t.Slice(b*blockRows, min((b+1)*blockRows, t.Rows)), now, func(k int, p *Prediction) {
					i := screened.Usable[b*blockRows+k]
					blocks[b].Add(p, screened.At(i), screened.Weight(i), first+int64(i))
				})
			}
		})
	}
	group.Wait()
	for b := range blocks {
		s.Merge(&blocks[b])
	}
	return screened.Rejected
}
