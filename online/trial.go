package online

import (
	"fmt"
	"math"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/online/internal/monitor"
	"github.com/ogive-project/ogive/schemas"
)

const (
	// trialBlock is the rows in a block. Standard errors come from the blocks'
	// means, since neighbouring rows are correlated.
	trialBlock = 10
	// leastTrialRows is the shortest trial. It ends before a bad model can raise
	// drift, which would refit the same rows.
	leastTrialRows = 40
	// trialRows is the longest.
	trialRows = 600

	// A new model is clearly worse when its log score is worse by worseNats a row,
	// by worseInAll nats in all and by worseErrors standard errors, and its CRPS
	// by the factor worseCRPS. No sound refit of `ogive-bench drift` is.
	worseNats   = 0.15
	worseInAll  = 40
	worseErrors = 4
	worseCRPS   = 1.15
	// worseOverTimes is what the excess a row, times the distinct event times, must
	// also reach, in nats. One time alone cannot, and two only if nearly every row
	// is ruled out.
	worseOverTimes = 5
	// futileNats is the gain a row under which a refit was not worth its cost,
	// even with a standard error added. It would narrow intervals by 4%.
	futileNats = 0.04
	// decisiveRows is the fewest rows whose standard error can show that. A shorter
	// trial must instead show a gain of two standard errors.
	decisiveRows = 200

	// maxNats bounds the say of one row.
	maxNats = 3
)

// trial compares the served model with its predecessor, both uncorrected.
type trial struct {
	rival *batch.Model

	Rival uint64 `json:"rival"`
	Rows  int    `json:"rows"`
	// Times counts the distinct event times of those rows, of which Time is the last.
	Times int     `json:"times"`
	Time  float64 `json:"time"`
	// Block sums the served model's excess log loss over the open block. Sum
	// and Squares are over the means of the full blocks.
	Block   float64 `json:"block"`
	Sum     float64 `json:"sum"`
	Squares float64 `json:"squares"`
	// CRPS and RivalCRPS are summed for the first target.
	CRPS      float64 `json:"crps"`
	RivalCRPS float64 `json:"rival_crps"`
}

type loss struct{ nll, crps float64 }

// trialLoss is the served model's loss at a row of a message.
type trialLoss struct {
	row int
	loss
}

func lossOf(p *batch.Prediction, y []float64, row int64) loss {
	l := loss{nll: -p.LogProb(y)}
	if hasTarget(y[0]) {
		l.crps = monitor.QuickCRPS(p.Margin(0), y[0], row)
	}
	return l
}

// needs is how many more rows the trial can take.
func (t *trial) needs() int {
	if t.rival == nil {
		return 0
	}
	return trialRows - t.Rows
}

// compare scores the rival on the rows whose losses are given.
func (t *trial) compare(a *arrivals, s *batch.State, served []trialLoss) {
	if t.rival == nil {
		*t = trial{}
	}
	if len(served) == 0 {
		return
	}
	table := a.screened.Table
	if len(served) < table.Rows {
		rows := make([]int, len(served))
		for k, l := range served {
			rows[k] = l.row
		}
		table = table.Take(rows)
	}
	t.rival.Predict(table, batch.PredictOptions{State: s, Now: a.At, Uncorrected: true}, func(k int, p *batch.Prediction) {
		i := served[k].row
		if at := a.rows[i].Time; a.screened.Times != nil && (t.Times == 0 || at != t.Time) {
			t.Times, t.Time = t.Times+1, at
		}
		t.add(served[k].loss, lossOf(p, a.screened.At(i), a.rows[i].Number))
	})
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

// excess returns the served model's mean excess log loss, and its standard error.
func (t *trial) excess() (mean, stderr float64) {
	blocks := float64(t.Rows / trialBlock)
	mean = t.Sum / blocks
	return mean, math.Sqrt(max(t.Squares/blocks-mean*mean, 0) / (blocks - 1))
}

// verdict ends the trial if it is decided, and returns the revert if one is due.
func (l *Loop) verdict() (revert *schemas.Revert) {
	t := &l.trial
	if t.Rows < 2*trialBlock {
		return nil
	}
	excess, stderr := t.excess()
	l.schedule.Futile = stderr-excess < futileNats || t.Rows < decisiveRows && -excess < 2*stderr
	// Several targets are judged by their joint log score alone, which sees the copula.
	confirmed := t.CRPS > worseCRPS*t.RivalCRPS || len(l.spec.Target) > 1
	inAll := worseInAll / float64(t.Rows-t.Rows%trialBlock)
	// Rows of one time share their shocks, so a few times say little, however many rows they have.
	if t.Times > 0 {
		inAll = max(inAll, worseOverTimes/float64(t.Times))
	}
	if t.Rows >= leastTrialRows && excess > max(worseNats, inAll, worseErrors*stderr) && confirmed {
		revert = &schemas.Revert{From: l.served.Version, To: t.Rival, Reason: fmt.Sprintf(
			"over %d rows, version %d scored %.2f nats a row worse than version %d", t.Rows, l.served.Version, excess, t.Rival)}
	}
	if revert != nil || t.Rows >= trialRows {
		*t = trial{}
	}
	return revert
}
