package online

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/ogive-project/ogive/schemas"
)

var checkpointFormat = schemas.Format{Name: "ogive checkpoint", Version: 1}

// MarshalBinary returns a checkpoint: the whole state, apart from the models.
// It is also the input of a refit in another process.
func (l *Loop) MarshalBinary() ([]byte, error) { return checkpointFormat.Seal(&l.s) }

// Restore reads a checkpoint. The loop needs its models again, by [Loop.Attach],
// before it can score rows.
func Restore(checkpoint []byte) (*Loop, error) {
	l := new(Loop)
	if err := checkpointFormat.Decode(checkpoint, &l.s); err != nil {
		return nil, err
	}
	if err := l.s.reopen(); err != nil {
		return nil, fmt.Errorf("the %s is %w: %v", checkpointFormat.Name, schemas.ErrDamaged, err)
	}
	return l, nil
}

func (s *state) reopen() error {
	if s.Window.Limit != s.Spec.Window || s.Spec.MinRows == 0 {
		return errors.New("its window is not that of its spec")
	}
	if s.Monitor.Change.Since > s.Window.Last || !s.Bursts.within(s.Window.Last) || s.Trial.Rows < 0 {
		return errors.New("its counts disagree")
	}
	return cmp.Or(s.Spec.Validate(), s.Window.Reopen(), s.Record.Validate(), correctionOf(s.Corrector.views(), 2).Validate())
}
