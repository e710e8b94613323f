package online

// makeRoom comes before rows with these keys are scored. The state chooses the entities
// to forget, and all other parts follow it. Each part sees other rows, and so would
// choose others: a key could keep its history, and lose its correction.
func (l *Loop) makeRoom(keys []string) {
	evicted := l.state.Admit(keys)
	l.corrector.Keys.Delete(evicted)
	l.monitor.Evict(evicted)
	l.clock.Keys.Delete(evicted)
	l.clock.Keys.Trim() // the state of a model without history holds only the corrected keys
}
