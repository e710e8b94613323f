package online

import (
	"slices"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/online/internal/correct"
	"github.com/ogive-project/ogive/online/internal/monitor"
	"github.com/ogive-project/ogive/schemas"
)

// served is the model that answers clients. A checkpoint holds all but the model itself.
type served struct {
	model *batch.Model

	Version   uint64          `json:"version"`
	Recency   schemas.Recency `json:"recency"`
	SetAside  int             `json:"set_aside"`
	KeyFields schemas.Names   `json:"key_fields"`
}

// Serve makes a model the served one, under the given version. With onTrial,
// it is compared with its predecessor on the rows that follow, and an
// [Outcome] asks for a revert if it is clearly worse. A model that returns by
// a rollback or a revert is not on trial.
func (l *Loop) Serve(version uint64, f Fitted, onTrial bool) {
	previous, keys := l.served, l.corrector.CorrectedKeys()
	comparable := l.scoring() && slices.Equal(f.Model.Spec().Target, l.spec.Target)
	l.served = served{model: f.Model, Version: version, Recency: f.Recency, SetAside: f.SetAside, KeyFields: f.Model.KeyFields()}
	l.adoptState()
	if !slices.Equal(previous.KeyFields, l.served.KeyFields) {
		l.corrector.ForgetKeys()
		l.resetClock()
	}
	serving := monitor.Serving{Row: l.totals.Accepted, Fitted: f.Rows, Restored: !onTrial}
	switch {
	case comparable:
		serving.Similarity = similarity(previous.model, f.Model)
		l.handOver(previous.model, serving.Similarity)
	case l.scoring():
		l.corrector = firstCorrection(f.Model, l.state, l.Latest(firstRows), l.totals.Accepted)
	default:
		l.corrector = correct.New(len(l.spec.Target))
	}
	l.publishCorrection(append(keys, l.corrector.CorrectedKeys()...))
	l.monitor.Served(serving)

	// A model of an earlier spec is no rival: the user asked for the change.
	if l.trial = (trial{}); comparable && onTrial && f.Model.Spec().Equal(previous.model.Spec()) {
		l.trial = trial{Rival: previous.Version, rival: previous.model}
	}
}

// adoptState makes the state one that the served model can answer from.
func (l *Loop) adoptState() {
	switch m := l.served.model; {
	case m.Suits(l.state):
	case !m.UsesHistory():
		l.state = m.Adopt(l.state, nil)
	default:
		l.state = m.Adopt(l.state, l.Latest(l.window.buffer.Len()))
	}
}

// Versions returns the version being served and the one that it is being
// compared with. Zero means none.
func (l *Loop) Versions() (served, rival uint64) { return l.served.Version, l.trial.Rival }

// Attach gives a restored loop the model of one of its [Loop.Versions]. Without
// the served model rows go unscored, and without the rival the trial ends.
func (l *Loop) Attach(version uint64, m *batch.Model) {
	switch {
	case version == 0 || m == nil:
	case version == l.served.Version:
		if l.served.model = m; l.state == nil { // version 1 of the checkpoint had no state
			l.adoptState()
			l.publishCorrection(nil)
		}
	case version == l.trial.Rival && slices.Equal(m.Spec().Target, l.spec.Target):
		l.trial.rival = m
	}
}

// Detach lets go of the model of one of its [Loop.Versions], to save memory while
// no rows come. Attach it again before the loop is next changed.
func (l *Loop) Detach(version uint64) {
	switch version {
	case l.served.Version:
		l.served.model = nil
	case l.trial.Rival:
		l.trial.rival = nil
	}
}
