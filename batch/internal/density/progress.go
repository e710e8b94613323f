package density

import "sync"

// progress reports a fit's progress, from any goroutine.
type progress struct {
	mutex  sync.Mutex
	done   float64
	report func(fraction float64)
}

func (m *progress) add(share float64) {
	if m.report == nil {
		return
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.done = min(m.done+share, 1)
	m.report(m.done)
}
