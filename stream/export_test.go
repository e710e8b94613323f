package stream

import "time"

// Hurried shortens the time that ids are remembered and that orphans are spared.
func (c Config) Hurried(duplicates, grace time.Duration) Config {
	c.duplicates, c.grace = duplicates, grace
	return c
}

// GrowthPercent is the collector's setting for a live heap of so many bytes.
var GrowthPercent = growthPercent

// Unloading unloads every small model that has been idle for so long.
func (c Config) Unloading(idle time.Duration) Config {
	c.residentBytes, c.idleTime = 1, idle
	return c
}
