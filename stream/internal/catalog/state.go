package catalog

import (
	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/stream/internal/store"
)

// liveState is what a model's answers use beyond its snapshot.
type liveState struct {
	epoch string
	store.StateCopy
	// shared says that State is that of a follower in this process.
	shared bool
}

// Share lets queries use a follower's own state, which may be nil, in place of a
// copy of the stored one. That saves the memory, and the delay.
func (c *Catalog) Share(head *store.Head, state *batch.State) {
	c.edit(head.Model, func(m *mirror) bool {
		m.state = liveState{head.Epoch, store.StateCopy{State: state}, true}
		return m.head.Continues(head)
	})
}

// Unshare goes back to the stored state. The follower's answers until that is read.
func (c *Catalog) Unshare(head *store.Head) {
	if c.entry(head.Model) == nil {
		return
	}
	c.edit(head.Model, func(m *mirror) bool {
		if m.state.shared = false; m.head.Exists() && m.head.Epoch != head.Epoch {
			return false
		}
		return true
	})
}

// stateBehind reports whether the status has a state that should be read now. One
// that corrects a later version waits for that version's snapshot.
func (m *mirror) stateBehind() bool {
	s := m.status
	return !m.state.shared && m.head.Exists() && s != nil && s.Epoch == m.head.Epoch && !m.state.Has(s) &&
		(m.unloaded || s.Correction == nil || s.Correction.Version <= m.loaded.version)
}

func (c *Catalog) loadState(name string, m *mirror) error {
	state, err := c.reader.ReadState(c.ctx, m.status, m.state.StateCopy)
	if err != nil {
		return err
	}
	c.edit(name, func(now *mirror) bool {
		shared := now.state.shared
		now.state = liveState{epoch: m.status.Epoch, StateCopy: state}
		return !shared
	})
	return nil
}

// corrects reports whether a state's correction, if it has one, was made for a version.
func corrects(state *batch.State, version uint64) bool {
	c := state.SharedCorrection()
	return c == nil || c.Version == version
}
