package follow

import "time"

const (
	// A routine refit waits fitRestFactor times as long as the last fit took, up to maxFitRest.
	fitRestFactor = 2
	maxFitRest    = 10 * time.Second
	// Any refit waits checkpointRestFactor times as long as the last checkpoint took to
	// encode, up to maxCheckpointRest. With 100,000 entities, moving the checkpoint and the
	// model's state takes four times as long as that encoding, however few rows are new.
	// The rest holds it to a tenth of the time.
	checkpointRestFactor = 36
	maxCheckpointRest    = time.Minute
)

// rest is the pause between a model being served and the next refit that the service
// itself chooses. Under a flood of rows, refits would otherwise never pause.
type rest struct{ routineUntil, anyUntil time.Time }

func restAfter(served time.Time, fit, encode time.Duration) rest {
	until := served.Add(min(checkpointRestFactor*encode, maxCheckpointRest))
	return rest{until.Add(min(fitRestFactor*fit, maxFitRest)), until}
}

func (r rest) until(routine bool) time.Time {
	if routine {
		return r.routineUntil
	}
	return r.anyUntil
}
