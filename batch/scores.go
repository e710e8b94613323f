package batch

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/schemas"
)

// CoverageLevels are the central intervals whose coverage is reported.
var CoverageLevels = [...]float64{0.5, 0.9, 0.99}

// keyLevel indexes the one of CoverageLevels by which keys are ranked.
const keyLevel = 1

// pitBins is how many equal parts the histogram of PITs has.
const pitBins = 20

// worstKeys is how many keys an evaluation lists.
const worstKeys = 10

// Covers reports whether a PIT lies in the central interval of a level.
func Covers(level, pit float64) bool { return math.Abs(pit-0.5) <= level/2 }

// RowPIT is the PIT of target k in the row with the given number, randomised
// by a draw that depends on those two alone. Rows count from 1.
func RowPIT(d dist.Distribution, y float64, row int64, k int) float64 {
	return dist.PIT(d, y, rowUniform(row, k))
}

// Scores accumulates the scores of predictions against their outcomes. The
// zero value is empty.
type Scores struct {
	// Quick takes each row's CRPS and CDE loss from a tenth of the usual
	// quantiles. Successive rows take other tenths, so the means have no bias.
	Quick bool

	rows int
	// The joint scores are weighted sums over the rows that have every target.
	jointWeight, nll, logCopula float64
	margins                     []marginScores
	// pits holds, for each target, the weight of the rows by their PIT.
	pits [][pitBins]float64
	keys map[string]*keyScores
}

// marginScores holds weighted sums, and the sum of the weights.
type marginScores struct {
	weight, crps, nll, cde float64
	covered                [len(CoverageLevels)]float64
}

type keyScores struct {
	marginScores
	rows int64
	last time.Time
}

func (s *marginScores) add(other marginScores, factor float64) {
	s.weight += factor * other.weight
	s.crps += factor * other.crps
	s.nll += factor * other.nll
	s.cde += factor * other.cde
	for l := range s.covered {
		s.covered[l] += factor * other.covered[l]
	}
}

// Add scores one prediction, on the targets of y that are not NaN. The row's
// number seeds its randomised PIT.
func (s *Scores) Add(p *Prediction, y []float64, weight float64, row int64) {
	s.add(p, y, weight, row)
}

// AddKeyed is [Scores.Add] for a row of an entity, at a time that may be zero.
func (s *Scores) AddKeyed(key string, at time.Time, p *Prediction, y []float64, weight float64, row int64) {
	s.key(key).merge(&keyScores{s.add(p, y, weight, row), 1, at})
}

// add returns the sum of the row's scores over its targets.
func (s *Scores) add(p *Prediction, y []float64, weight float64, row int64) (sum marginScores) {
	s.rows++
	s.grow(p.Targets())
	for k := range s.margins {
		if weight == 0 || math.IsNaN(y[k]) {
			continue
		}
		pit := RowPIT(p.Margin(k), y[k], row, k)
		s.pits[k][max(0, min(int(pit*pitBins), pitBins-1))] += weight
		one := s.score(p.Margin(k), y[k], pit, row)
		s.margins[k].add(one, weight)
		sum.add(one, weight)
	}
	if weight > 0 && hasAll(y) {
		logCopula := weight * p.LogCopula(y)
		s.jointWeight += weight
		s.logCopula += logCopula
		s.nll += sum.nll - logCopula
	}
	return sum
}

func (s *Scores) score(d dist.Distribution, y, pit float64, row int64) marginScores {
	one := marginScores{weight: 1, nll: -d.LogProb(y)}
	if s.Quick {
		one.crps, one.cde = dist.SampledLosses(d, y, row)
	} else {
		one.crps, one.cde = dist.Losses(d, y)
	}
	for l, level := range CoverageLevels {
		if Covers(level, pit) {
			one.covered[l] = 1
		}
	}
	return one
}

func (s *Scores) grow(targets int) {
	if len(s.margins) < targets {
		s.margins, s.pits = make([]marginScores, targets), make([][pitBins]float64, targets)
	}
}

func (s *Scores) key(key string) *keyScores {
	if s.keys == nil {
		s.keys = make(map[string]*keyScores)
	}
	if s.keys[key] == nil {
		s.keys[key] = new(keyScores)
	}
	return s.keys[key]
}

func (s *keyScores) merge(other *keyScores) {
	s.add(other.marginScores, 1)
	if s.rows += other.rows; other.last.After(s.last) {
		s.last = other.last
	}
}

// Merge adds the rows that other has scored.
func (s *Scores) Merge(other *Scores) {
	s.rows += other.rows
	s.grow(len(other.margins))
	s.jointWeight += other.jointWeight
	s.nll += other.nll
	s.logCopula += other.logCopula
	for k := range other.margins {
		s.margins[k].add(other.margins[k], 1)
		floats.Add(s.pits[k][:], other.pits[k][:])
	}
	for key, scores := range other.keys {
		s.key(key).merge(scores)
	}
}

// Result returns the mean scores.
func (s *Scores) Result() schemas.Evaluation {
	var all marginScores
	for _, margin := range s.margins {
		if margin.weight > 0 {
			all.add(margin, 1/margin.weight)
		}
	}
	result := all.mean(s.rows)
	if len(s.margins) > 1 {
		for _, margin := range s.margins {
			result.Margins = append(result.Margins, margin.mean(s.rows))
		}
		result.NLL, result.LogCopula = meanOf(s.nll, s.jointWeight), new(meanOf(s.logCopula, s.jointWeight))
	}
	return result
}

// PIT returns the weighted share of target k's values in each twentieth of their
// predicted distributions. Some row must have been scored.
func (s *Scores) PIT(k int) []float64 {
	return floats.ScaleTo(make([]float64, pitBins), meanOf(1, s.margins[k].weight), s.pits[k][:])
}

func meanOf(sum, weight float64) float64 { return schemas.Finite(sum / cmp.Or(weight, 1)) }

func (s marginScores) mean(rows int) schemas.Evaluation {
	e := schemas.Evaluation{
		Rows: rows, CRPS: meanOf(s.crps, s.weight), NLL: meanOf(s.nll, s.weight), CDELoss: meanOf(s.cde, s.weight),
		Coverage: make(map[string]float64, len(CoverageLevels)),
	}
	for l, level := range CoverageLevels {
		e.Coverage[strconv.FormatFloat(level, 'f', -1, 64)] = meanOf(s.covered[l], s.weight)
	}
	return e
}

// WorstKeys lists the entities whose 90% intervals fall furthest short, given
// the fields of their keys. The shortfall is in standard errors, so that a key
// with one unlucky row does not hide one that is wrong every time.
func (s *Scores) WorstKeys(fields schemas.Names) (worst []schemas.KeyScores) {
	coverage := func(key string) float64 { return meanOf(s.keys[key].covered[keyLevel], s.keys[key].weight) }
	excess := func(key string) float64 {
		return (coverage(key) - CoverageLevels[keyLevel]) * math.Sqrt(float64(s.keys[key].rows))
	}
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(s.keys)), func(key string) bool { return s.keys[key].weight == 0 })
	slices.SortFunc(keys, func(a, b string) int { return cmp.Or(cmp.Compare(excess(a), excess(b)), cmp.Compare(a, b)) })
	for _, key := range keys[:min(len(keys), worstKeys)] {
		own := s.keys[key]
		worst = append(worst, schemas.KeyScores{
			Key: KeyOf(fields, key), Rows: own.rows, Last: own.last, Coverage: coverage(key), CRPS: meanOf(own.crps, own.weight),
		})
	}
	return worst
}

// ForgetKeys drops the scores by key, as when other fields come to make the key.
func (s *Scores) ForgetKeys() { s.keys = nil }
