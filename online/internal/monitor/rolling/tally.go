package rolling

import (
	"math"
	"strconv"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
)

// Score is how one row fared.
type Score struct {
	Targets []TargetScore
	// JointNLL is the negative log density of all the row's targets together.
	JointNLL float64
}

// TargetScore is how one value fared. PIT is NaN if the row lacks the target.
type TargetScore struct{ CRPS, NLL, PIT float64 }

func (s TargetScore) missing() bool { return math.IsNaN(s.PIT) }

// Stamp places a row in the model's life.
type Stamp struct {
	Row int64 `json:"Row"`
	// At is in Unix milliseconds.
	At      int64  `json:"At"`
	Version uint64 `json:"Version"`
}

// Time is At as a time.
func (s Stamp) Time() time.Time { return time.UnixMilli(s.At).UTC() }

// tally sums the scores of a run of rows. Its slices have an entry a target.
type tally struct {
	Last     Stamp   `json:"Last"`
	Scored   int64   `json:"Scored"`
	Skipped  int64   `json:"Skipped"`
	JointNLL float64 `json:"JointNLL"`
	// Missing counts the scored rows that lacked the target.
	Missing []int64                            `json:"Missing"`
	CRPS    []float64                          `json:"CRPS"`
	NLL     []float64                          `json:"NLL"`
	Covered [][len(batch.CoverageLevels)]int64 `json:"Covered"`
}

func newTally(targets int) tally {
	return tally{
		Missing: make([]int64, targets), CRPS: make([]float64, targets), NLL: make([]float64, targets),
		Covered: make([][len(batch.CoverageLevels)]int64, targets),
	}
}

func (t *tally) hasTargets(n int) bool {
	return len(t.Missing) == n && len(t.CRPS) == n && len(t.NLL) == n && len(t.Covered) == n
}

// maxNLL, in nats, keeps one impossible row from making the sums infinite.
const maxNLL = 1000

func boundedNLL(nll float64) float64 {
	if math.IsNaN(nll) {
		return maxNLL
	}
	return min(max(nll, -maxNLL), maxNLL)
}

// add counts a row, and the unscored ones just before it.
func (t *tally) add(at Stamp, s *Score, skipped int64) {
	t.Last = at
	t.Scored++
	t.Skipped += skipped
	t.JointNLL += boundedNLL(s.JointNLL)
	for k, target := range s.Targets {
		if target.missing() {
			t.Missing[k]++
			continue
		}
		t.CRPS[k] += target.CRPS
		t.NLL[k] += boundedNLL(target.NLL)
		for l, level := range batch.CoverageLevels {
			if batch.Covers(level, target.PIT) {
				t.Covered[k][l]++
			}
		}
	}
}

// merge adds a later run.
func (t *tally) merge(later *tally) {
	t.Last = later.Last
	t.Scored += later.Scored
	t.Skipped += later.Skipped
	t.JointNLL += later.JointNLL
	for k := range t.Covered {
		t.Missing[k] += later.Missing[k]
		t.CRPS[k] += later.CRPS[k]
		t.NLL[k] += later.NLL[k]
		for l, n := range later.Covered[k] {
			t.Covered[k][l] += n
		}
	}
}

func mean(sum float64, rows int64) float64 { return schemas.Finite(sum / float64(max(rows, 1))) }

func (t *tally) means(targets []string) schemas.Rolling {
	r := schemas.Rolling{Rows: t.Scored, Share: mean(float64(t.Scored), t.Scored+t.Skipped), NLL: mean(t.JointNLL, t.Scored)}
	for k, name := range targets {
		rows := t.Scored - t.Missing[k]
		target := schemas.RollingTarget{Target: name, CRPS: mean(t.CRPS[k], rows), NLL: mean(t.NLL[k], rows), Coverage: map[string]float64{}}
		for l, level := range batch.CoverageLevels {
			target.Coverage[strconv.FormatFloat(level, 'f', -1, 64)] = mean(float64(t.Covered[k][l]), rows)
		}
		r.Targets = append(r.Targets, target)
	}
	return r
}

// recentValues is the memory of [Recent], in values. It gives a coverage near
// 90% a standard error of 1.5 points.
const recentValues = 200

// Recent holds one entity's scores as exponential moving averages, which take
// far less room than a [Record]. The zero value is empty.
type Recent struct {
	//lint:ignore U1000 the encoder reads its tag
	_msgpack struct{} `msgpack:",as_array"`
	Values   int64
	// Coverage is that of the 90% interval.
	Coverage, CRPS float64
}

// Add counts each value of a row.
func (r *Recent) Add(s *Score) {
	for _, target := range s.Targets {
		if target.missing() {
			continue
		}
		r.Values++
		rate, covered := 1/float64(min(r.Values, int64(recentValues*len(s.Targets)))), 0.0
		if batch.Covers(0.9, target.PIT) {
			covered = 1
		}
		r.Coverage += rate * (covered - r.Coverage)
		r.CRPS = schemas.Finite((1-rate)*r.CRPS + rate*target.CRPS)
	}
}

// Miscoverage is how far the coverage lies below 90%, in standard errors. It
// ranks entities fairly when some have few rows.
func (r *Recent) Miscoverage() float64 {
	return (0.9 - r.Coverage) * math.Sqrt(float64(min(r.Values, 2*recentValues))/(0.9*0.1))
}
