package online

import (
	"fmt"
	"math"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
)

// A new model is clearly worse when both its scores are worse by a margin, and
// the log score also by worseInAll and by trialSigmas standard errors. These
// come from blocks of rows, since neighbours are correlated. The shortest trial
// ends before a bad model can raise drift, which would refit the same rows.
const (
	trialBlock, trialLeast, trialRows = 10, 40, 600
	worseNats, worseInAll, worseCRPS  = 0.15, 40, 1.15
	trialSigmas                       = 4
	// maxNats bounds the say of one row.
	maxNats = 3
)

// trial compares the served model with its predecessor, both uncorrected.
type trial struct {
	Rival uint64
	Rows  int
	// Block sums the served model's excess log loss over the open block. Sum
	// and Squares are over the means of the full blocks.
	Block, Sum, Squares float64
	// CRPS and RivalCRPS are summed for the first target.
	CRPS, RivalCRPS float64
}

type loss struct{ nll, crps float64 }

func lossOf(p *batch.Prediction, y []float64, row int64) loss {
	return loss{-p.LogProb(y), quickCRPS(p.Margin(0), y[0], row)}
}

// rivalLosses scores the rival on as many of the chosen rows as the trial needs.
func (l *Loop) rivalLosses(a *arrivals, chosen []int, t *schemas.Table) []loss {
	if l.rival == nil {
		l.s.Trial = trial{}
		return nil
	}
	losses := make([]loss, min(t.Rows, max(trialRows-l.s.Trial.Rows, 0)))
	l.rival.Each(t.Slice(0, len(losses)), a.At, func(k int, p *batch.Prediction) {
		losses[k] = lossOf(p, a.y(chosen[k]), a.first+int64(chosen[k]))
	})
	return losses
}

func (t *trial) add(served, rival loss) {
	if excess := served.nll - rival.nll; !math.IsNaN(excess) {
		t.Block += min(max(excess, -maxNats), maxNats) / trialBlock
	}
	t.CRPS += served.crps
	t.RivalCRPS += rival.crps
	if t.Rows++; t.Rows%trialBlock == 0 {
		t.Sum, t.Squares, t.Block = t.Sum+t.Block, t.Squares+t.Block*t.Block, 0
	}
}

// verdict ends the trial if it is decided, and returns the revert if one is due.
func (l *Loop) verdict() (revert *schemas.Revert) {
	t := &l.s.Trial
	if t.Rows < trialLeast {
		return nil
	}
	blocks := float64(t.Rows / trialBlock)
	excess := t.Sum / blocks
	stderr := math.Sqrt(max(t.Squares/blocks-excess*excess, 0) / (blocks - 1))
	// A pair is judged by its joint log score alone, which sees the copula.
	confirmed := t.CRPS > worseCRPS*t.RivalCRPS || len(l.s.Spec.Target) == 2
	if excess > max(worseNats, worseInAll/(blocks*trialBlock), trialSigmas*stderr) && confirmed {
		revert = &schemas.Revert{From: l.s.Version, To: t.Rival, Reason: fmt.Sprintf(
			"over %d rows, version %d scored %.2f nats a row worse than version %d", t.Rows, l.s.Version, excess, t.Rival)}
	}
	if revert != nil || t.Rows >= trialRows {
		*t, l.rival = trial{}, nil
	}
	return revert
}
