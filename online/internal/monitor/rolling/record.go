// Package rolling keeps a live model's scores in bounded memory: over its
// latest rows, over its whole life in periods that merge as it grows, and row
// by row for the last few.
//
// Its types are stored in checkpoints, under the names in their tags.
package rolling

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/ogive-project/ogive/schemas"
)

const (
	// blockRows is the number of rows in a block, and in a period at first.
	blockRows = 100
	// blocks is how many full blocks the rolling figures cover, besides the one
	// being filled.
	blocks = 10
	// pitBins is the number of bars in a PIT histogram.
	pitBins = 20
	// maxPeriods is about as many points as a plot of a model's life can show.
	maxPeriods = 128
	// keptRows is how many ordinary rows are kept with their bands.
	keptRows = 300
	// keptAlerts is how many surprising ones are, apart from those.
	keptAlerts = 1000
	// keptTargets is the number of targets past which fewer rows are kept, so
	// that a history fits in one NATS message.
	keptTargets = 2
)

// BandLevels are the levels of a [schemas.Band].
var BandLevels = [5]float64{0.05, 0.25, 0.5, 0.75, 0.95}

// Record holds the scores. The zero value is empty. Every row that it is given
// must have the same number of targets.
type Record struct {
	Blocks  []block `json:"Blocks"`
	Periods []tally `json:"Periods"`
	// Merges is how often the periods have doubled in length.
	Merges uint8 `json:"Merges"`
	// Skipped counts the unscored rows since the last scored one.
	Skipped int64 `json:"Skipped"`
	// Rows and Alerts hold the latest ordinary and surprising rows, oldest first.
	Rows   []Row `json:"Rows"`
	Alerts []Row `json:"Alerts"`
}

type block struct {
	Tally tally             `json:"Tally"`
	PIT   [][pitBins]uint16 `json:"PIT"`
}

// Row is a scored row with its predicted bands.
type Row struct {
	Stamp Stamp  `json:"Stamp"`
	Key   string `json:"Key,omitempty"`
	Alert bool   `json:"Alert"`
	// Values holds, for each target, the value seen and then its quantiles.
	Values schemas.Packed[float64] `json:"Values"`
}

const valuesPerTarget = 1 + len(BandLevels)

// Skip counts a row that went unscored.
func (r *Record) Skip() { r.Skipped++ }

// Add counts a scored row.
func (r *Record) Add(at Stamp, s *Score) {
	targets := len(s.Targets)
	if n := len(r.Blocks); n == 0 || r.Blocks[n-1].Tally.Scored >= blockRows {
		r.Blocks = append(slices.Delete(r.Blocks, 0, max(n-blocks, 0)), block{newTally(targets), make([][pitBins]uint16, targets)})
	}
	newest := &r.Blocks[len(r.Blocks)-1]
	newest.Tally.add(at, s, r.Skipped)
	for k, target := range s.Targets {
		if !target.missing() {
			newest.PIT[k][min(max(int(target.PIT*pitBins), 0), pitBins-1)]++
		}
	}

	if n := len(r.Periods); n == 0 || r.Periods[n-1].Scored >= blockRows<<r.Merges {
		if n >= maxPeriods {
			r.mergePeriods()
		}
		r.Periods = append(r.Periods, newTally(targets))
	}
	r.Periods[len(r.Periods)-1].add(at, s, r.Skipped)
	r.Skipped = 0
}

func (r *Record) mergePeriods() {
	half := len(r.Periods) / 2
	for i := range half {
		r.Periods[i] = r.Periods[2*i]
		r.Periods[i].merge(&r.Periods[2*i+1])
	}
	r.Periods = r.Periods[:half]
	r.Merges++
}

// Banded is how many rows at the end of a message are worth keeping. Bands are
// costly, so a large message gives only an eighth of its rows.
func Banded(messageRows int) int { return min(max(messageRows/8, 32), keptRows) }

// Keep remembers a row. Ordinary rows never push out a surprising one.
func (r *Record) Keep(row Row) {
	rows, limit := &r.Rows, keptRows
	if row.Alert {
		rows, limit = &r.Alerts, keptAlerts
	}
	limit = limit * keptTargets / max(len(row.Values)/valuesPerTarget, keptTargets)
	*rows = append((*rows)[max(len(*rows)+1-limit, 0):], row)
}

// Latest returns the scores of the latest rows, or nil if there are none.
func (r *Record) Latest(targets []string) *schemas.Rolling {
	total := newTally(len(targets))
	for i := range r.Blocks {
		total.merge(&r.Blocks[i].Tally)
	}
	if total.Scored <= 0 {
		return nil
	}
	latest := total.means(targets)
	for k := range latest.Targets {
		pit := make([]float64, pitBins)
		for bin := range pit {
			for i := range r.Blocks {
				pit[bin] += float64(r.Blocks[i].PIT[k][bin])
			}
			pit[bin] = mean(pit[bin], total.Scored-total.Missing[k])
		}
		latest.Targets[k].PIT = pit
	}
	return &latest
}

// History returns all that the record holds. keyOf spells out a row's key.
func (r *Record) History(targets []string, keyOf func(string) schemas.Key) schemas.History {
	h := schemas.History{Rows: []schemas.ScoredRow{}, Periods: []schemas.ScoredPeriod{}, Rolling: r.Latest(targets)}
	for _, p := range r.Periods {
		h.Periods = append(h.Periods, schemas.ScoredPeriod{Row: p.Last.Row, Time: p.Last.Time(), Version: p.Last.Version, Scores: p.means(targets)})
	}
	for _, row := range slices.Concat(r.Rows, r.Alerts) {
		scored := schemas.ScoredRow{Row: row.Stamp.Row, Time: row.Stamp.Time(), Version: row.Stamp.Version, Key: keyOf(row.Key), Alert: row.Alert}
		for values := range slices.Chunk(row.Values, valuesPerTarget) {
			band := schemas.Band{Quantiles: [5]float64(values[1:]), Missing: math.IsNaN(values[0])}
			if !band.Missing {
				band.Value = values[0]
			}
			scored.Targets = append(scored.Targets, band)
		}
		h.Rows = append(h.Rows, scored)
	}
	slices.SortStableFunc(h.Rows, func(a, b schemas.ScoredRow) int { return cmp.Compare(a.Row, b.Row) })
	return h
}

// ForgetKeys is for when the fields of the key have changed.
func (r *Record) ForgetKeys() {
	for _, rows := range [][]Row{r.Rows, r.Alerts} {
		for i := range rows {
			rows[i].Key = ""
		}
	}
}

// Validate checks a record that was read from storage.
func (r *Record) Validate(targets int) error {
	if slices.ContainsFunc(slices.Concat(r.Rows, r.Alerts), func(row Row) bool { return len(row.Values) != targets*valuesPerTarget }) {
		return errors.New("a scored row lacks some of its quantiles")
	}
	if slices.ContainsFunc(r.Blocks, func(b block) bool { return len(b.PIT) != targets || !b.Tally.hasTargets(targets) }) ||
		slices.ContainsFunc(r.Periods, func(t tally) bool { return !t.hasTargets(targets) }) {
		return errors.New("its scores are not those of its targets")
	}
	return nil
}

// MigrateV1 converts a record from a checkpoint of version 1, which had room
// for two targets whatever their number, and one list of rows.
func (r *Record) MigrateV1(targets int) {
	resize := func(t *tally) {
		t.Missing, t.CRPS, t.NLL, t.Covered = make([]int64, targets), head(t.CRPS, targets), head(t.NLL, targets), head(t.Covered, targets)
	}
	for i := range r.Blocks {
		resize(&r.Blocks[i].Tally)
		r.Blocks[i].PIT = head(r.Blocks[i].PIT, targets)
	}
	for i := range r.Periods {
		resize(&r.Periods[i])
	}
	rows := r.Rows
	r.Rows = nil
	for _, row := range rows {
		r.Keep(row)
	}
}

func head[T any](s []T, n int) []T { return s[:min(len(s), n)] }
