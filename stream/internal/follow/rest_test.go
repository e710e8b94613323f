package follow

import (
	"testing"
	"time"
)

func TestACostlyCheckpointDelaysEveryRefitAndASlowFitOnlyRoutineOnes(t *testing.T) {
	const ms, s = time.Millisecond, time.Second
	served := time.Unix(1e9, 0)
	for _, c := range []struct{ fit, encode, afterDrift, routine time.Duration }{
		{2 * s, 0, 0, 4 * s},
		{2 * s, 500 * ms, 18 * s, 22 * s},
		{time.Hour, time.Hour, 60 * s, 70 * s},
	} {
		r := restAfter(served, c.fit, c.encode)
		if afterDrift, routine := r.until(false).Sub(served), r.until(true).Sub(served); afterDrift != c.afterDrift || routine != c.routine {
			t.Errorf("%+v: got rests of %v and %v", c, afterDrift, routine)
		}
	}
}
