package batch

import (
	"time"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/schemas"
)

// Forecast describes the steps after the latest row of the entity that q.Row names.
func (m *Model) Forecast(q *schemas.Query, s *State, now time.Time) (*schemas.Forecast, error) {
	return nil, schemas.Errorf(schemas.CodeBadRequest, "this model uses no history, so it has no forecast")
}

// Past is an entity's latest rows, oldest first.
type Past struct {
	Times []time.Time
	// Y has a column for each target, with NaN for a value that is missing.
	Y [][]float64
}

// Past returns at most the given number of an entity's latest rows.
func (m *Model) Past(s *State, key string, rows int) Past { return Past{} }

// AddSteps returns the time n steps after t, or before it if n is negative.
func (m *Model) AddSteps(t time.Time, n int) time.Time { return t }

// SeasonalNaive returns the distribution of a target at a time, as forecast by
// the value one season earlier. It is nil if there is no such history.
func (m *Model) SeasonalNaive(s *State, key string, at time.Time, target int) dist.Distribution {
	return nil
}
