package rolling

import (
	"math"
	"strconv"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
)

// Score is how one row fared.
type Score struct {
	// Targets is 1 or 2.
	Targets        int
	CRPS, NLL, PIT [2]float64
	// JointNLL is the negative log density of all the targets together.
	JointNLL float64
}

// Stamp places a row in the model's life.
type Stamp struct {
	Row int64
	// At is in Unix milliseconds.
	At      int64
	Version uint64
}

// tally sums the scores of a run of rows.
type tally struct {
	Last            Stamp
	Scored, Skipped int64
	JointNLL        float64
	CRPS, NLL       [2]float64
	Covered         [2][len(batch.CoverageLevels)]int64
}

// maxNLL keeps one impossible row from making the sums infinite.
const maxNLL = 1000

func tallyOf(at Stamp, s *Score) tally {
	bounded := func(nll float64) float64 {
		if math.IsNaN(nll) {
			return maxNLL
		}
		return min(max(nll, -maxNLL), maxNLL)
	}
	t := tally{Last: at, Scored: 1, JointNLL: bounded(s.JointNLL), CRPS: s.CRPS}
	for k := range s.Targets {
		t.NLL[k] = bounded(s.NLL[k])
		for l, level := range batch.CoverageLevels {
			if batch.Covers(level, s.PIT[k]) {
				t.Covered[k][l] = 1
			}
		}
	}
	return t
}

// merge adds a later run.
func (t *tally) merge(later *tally) {
	t.Last = later.Last
	t.Scored += later.Scored
	t.Skipped += later.Skipped
	t.JointNLL += later.JointNLL
	for k := range t.Covered {
		t.CRPS[k] += later.CRPS[k]
		t.NLL[k] += later.NLL[k]
		for l, n := range later.Covered[k] {
			t.Covered[k][l] += n
		}
	}
}

func (t *tally) means(targets []string) schemas.Rolling {
	mean := func(sum float64) float64 { return schemas.Finite(sum / float64(max(t.Scored, 1))) }
	r := schemas.Rolling{Rows: t.Scored, Share: float64(t.Scored) / float64(max(t.Scored+t.Skipped, 1)), NLL: mean(t.JointNLL)}
	for k, name := range targets {
		target := schemas.RollingTarget{Target: name, CRPS: mean(t.CRPS[k]), NLL: mean(t.NLL[k]), Coverage: map[string]float64{}}
		for l, level := range batch.CoverageLevels {
			target.Coverage[strconv.FormatFloat(level, 'f', -1, 64)] = mean(float64(t.Covered[k][l]))
		}
		r.Targets = append(r.Targets, target)
	}
	return r
}
