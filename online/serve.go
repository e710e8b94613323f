package online

import (
	"fmt"
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
)

// Serve makes a model the served one, under the given version. With onTrial,
// it is compared with its predecessor on the rows that follow, and an
// [Outcome] asks for a revert if it is clearly worse. A model that returns by
// a rollback or a revert is not on trial.
func (l *Loop) Serve(version uint64, f Fitted, onTrial bool) {
	s := &l.s
	comparable := l.scoring() && slices.Equal(f.Model.Spec().Target, s.Spec.Target)
	s.Trial, l.rival = trial{}, nil
	if comparable {
		l.handOver(f.Model)
	} else {
		s.Corrector = corrector{}
	}
	// A model of an earlier spec is no rival: the user asked for the change.
	if comparable && onTrial && f.Model.Spec().Equal(l.served.Spec()) {
		s.Trial.Rival, l.rival = s.Version, l.served
	}
	if open := s.Bursts.Open; open != nil && f.Rows >= open.Span.From+longestBurst {
		s.Bursts.Open = nil // the new model has taken it for a shift
	}
	if f.Rows >= s.Monitor.Reported {
		s.Monitor.served(s.Window.Last)
	}
	s.Version, s.Recency, l.served = version, f.Recency, f.Model
}

// Versions returns the version being served and the one that it is being
// compared with. Zero means none.
func (l *Loop) Versions() (served, rival uint64) { return l.s.Version, l.s.Trial.Rival }

// Attach gives a restored loop the model of one of its [Loop.Versions]. Without
// the served model rows go unscored, and without the rival the trial ends.
func (l *Loop) Attach(version uint64, m *batch.Model) {
	switch {
	case version == 0 || m == nil:
	case version == l.s.Version:
		l.served = m
	case version == l.s.Trial.Rival && slices.Equal(m.Spec().Target, l.s.Spec.Target):
		l.rival = m
	}
}

// A new model is clearly worse when, after at least trialLeast rows, both its
// scores are worse by a margin, and the log score by trialSigmas standard
// errors. These come from blocks of rows, since neighbours are correlated.
const (
	trialBlock, trialLeast, trialRows = 25, 150, 600
	worseNats, worseCRPS              = 0.15, 1.15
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

func lossOf(p *batch.Prediction, y [2]float64, row int64) loss {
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
	if excess > max(worseNats, trialSigmas*stderr) && confirmed {
		revert = &schemas.Revert{From: l.s.Version, To: t.Rival, Reason: fmt.Sprintf(
			"over %d rows, version %d scored %.2f nats a row worse than version %d", t.Rows, l.s.Version, excess, t.Rival)}
	}
	if revert != nil || t.Rows >= trialRows {
		*t, l.rival = trial{}, nil
	}
	return revert
}
