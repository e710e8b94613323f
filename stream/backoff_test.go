package stream

import "time"

// BackingOff sets the pause after a model's first overrun.
func (c Config) BackingOff(first time.Duration) Config {
	c.refitBackoff = first
	return c
}
