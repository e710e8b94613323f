package store

// Names that their last callers are leaving.
type (
	Shelf  = Bucket
	Letter = PendingEvent
)

// SecondOpinion is [RecheckDelay].
const SecondOpinion = RecheckDelay

// RestingCapacity gives way to [Store.RestingCapacity].
func RestingCapacity(_ int, limit int64) int64 { return min(burstCapacity, limit) }
