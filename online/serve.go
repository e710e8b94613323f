package online

import (
	"slices"

	"github.com/ogive-project/ogive/batch"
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
	if !onTrial { // the evidence so far was against the model that has been withdrawn
		s.Bursts.Open = nil
		s.Monitor.restart(s.Window.Last)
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
