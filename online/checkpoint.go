package online

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/online/internal/correct"
	"github.com/ogive-project/ogive/online/internal/join"
	"github.com/ogive-project/ogive/online/internal/monitor"
	"github.com/ogive-project/ogive/online/internal/window"
	"github.com/ogive-project/ogive/schemas"
)

var checkpointFormat = schemas.Format{Name: "ogive checkpoint", Version: 2}

// checkpoint is a stored loop, in version 2. Here and in the types of its parts,
// the tags are the stored names.
type checkpoint struct {
	refitInput
	Join join.Stored `json:"join"`
}

// refitInput is a checkpoint without its waiting rows, which may be most of it.
type refitInput struct {
	Spec    schemas.Spec  `json:"spec"`
	Totals  totals        `json:"totals"`
	Sources sources       `json:"sources"`
	Window  rowWindow     `json:"window"`
	Rows    window.Stored `json:"rows"`
	Clock   window.Clock  `json:"clock"`
	Sampler sampler       `json:"sampler"`
	// State is a [batch.State] in its own format, or empty before the first model.
	State     []byte            `json:"state"`
	Corrector correct.Corrector `json:"corrector"`
	Monitor   *monitor.Monitor  `json:"monitor"`
	Schedule  schedule          `json:"schedule"`
	Served    served            `json:"served"`
	Trial     trial             `json:"trial"`
}

// MarshalBinary returns a checkpoint: the whole state, apart from the models.
// It is also the input of a refit in another process.
func (l *Loop) MarshalBinary() (b []byte, err error) {
	c := checkpoint{Join: l.join.Stored()}
	c.refitInput = refitInput{
		Spec: l.spec, Totals: l.totals, Sources: l.sources,
		Window: l.window, Rows: l.window.buffer.Stored(l.spec.WindowAge > 0), Clock: l.clock, Sampler: l.sampler,
		Corrector: l.corrector, Monitor: &l.monitor, Schedule: l.schedule, Served: l.served, Trial: l.trial,
	}
	if l.state != nil {
		if c.State, err = l.state.MarshalBinary(); err != nil {
			return nil, err
		}
	}
	return checkpointFormat.SealSized(&c, l.Bytes()+len(c.State))
}

// Restore reads a checkpoint of any version. The loop needs its models again, by
// [Loop.Attach], before it can score rows.
func Restore(b []byte) (*Loop, error) { return restore(b, new(checkpoint)) }

// RestoreForFit is like [Restore], but saves the memory of the rows that wait
// for their other half. The loop is good only for [Loop.Fit].
func RestoreForFit(b []byte) (*Loop, error) { return restore(b, new(refitInput)) }

// storedLoop is the type of some version of the checkpoint.
type storedLoop interface{ loop() (*Loop, error) }

func restore(b []byte, c storedLoop) (*Loop, error) {
	stored, err := checkpointFormat.Open(b)
	if err != nil {
		return nil, err
	}
	if stored.Version == 1 {
		c = new(checkpointV1)
	}
	if err := stored.Decode(c); err != nil {
		return nil, err
	}
	l, err := c.loop()
	if err == nil {
		err = l.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("the %s is %w: %v", checkpointFormat.Name, schemas.ErrDamaged, err)
	}
	return l, nil
}

func (c *checkpoint) loop() (*Loop, error) {
	l, err := c.refitInput.loop()
	if err == nil {
		l.join, err = c.Join.Join()
	}
	return l, err
}

func (c *refitInput) loop() (*Loop, error) {
	l := &Loop{
		spec: c.Spec, totals: c.Totals, sources: c.Sources, join: join.New(), window: c.Window, clock: c.Clock, sampler: c.Sampler,
		corrector: c.Corrector, monitor: *cmp.Or(c.Monitor, new(monitor.Monitor)), schedule: c.Schedule, served: c.Served, trial: c.Trial,
	}
	var rowsErr, stateErr error
	l.window.buffer, rowsErr = c.Rows.Buffer()
	if len(c.State) > 0 {
		l.state, stateErr = batch.LoadState(c.State)
	}
	return l, cmp.Or(rowsErr, stateErr)
}

// validate checks a loop that was read from storage.
func (l *Loop) validate() error {
	if l.spec.MinRows == 0 || l.window.buffer.Len() > l.spec.Window {
		return errors.New("its window is not that of its spec")
	}
	if l.trial.Rows < 0 || l.totals.Accepted < int64(l.window.buffer.Len()) || slices.ContainsFunc(l.sources, func(s source) bool { return len(s.Spans) == 0 }) {
		return errors.New("its counts disagree")
	}
	if err := l.spec.Validate(); err != nil {
		return err
	}
	return cmp.Or(l.corrector.Validate(len(l.spec.Target)), l.monitor.Validate(&l.spec, l.totals.Accepted))
}
