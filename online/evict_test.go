package online_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/ogive-project/ogive/online"
	"github.com/ogive-project/ogive/schemas"
)

func TestAnEvictedEntityIsForgottenByEveryPart(t *testing.T) {
	spec := quickSpec()
	spec.Time, spec.By, spec.Features, spec.Horizon, spec.MinRows = "at", schemas.Names{"host"}, nil, new(1), 1000
	s, rng := service{t: t, loop: newLoop(t, spec), now: start.AddDate(1, 0, 0)}, rand.New(rand.NewPCG(1, 1))
	send := func(rows int, hostAndHour func(i int) (int, int)) {
		table := new(schemas.Table)
		for i := range rows {
			host, hour := hostAndHour(i)
			table.Append(schemas.Row{
				schemas.NumberField("at", float64(start.Unix())+3600*float64(hour)), schemas.TextField("host", fmt.Sprint("h", host)),
				schemas.NumberField("y", float64(hour%24)+rng.NormFloat64()),
			})
		}
		s.observe(online.Message{Rows: table})
	}
	send(1000, func(i int) (int, int) { return i % 10, i / 10 })
	s.held = true
	// The keys of a message are in no order, so that parts which order their uses differently disagree.
	const size = 10_000
	for first := 10; first < schemas.MaxKeys+size; first += size {
		hosts := rng.Perm(size)
		send(size, func(i int) (int, int) { return first + hosts[i], 100 })
		send(size/10, func(i int) (int, int) { return first + hosts[i], 101 })
	}
	held, evicted := s.loop.State().Size()
	unscored := s.loop.Keys(schemas.KeysQuery{Sort: schemas.SortByRows, Reverse: true, Limit: 1})
	if evicted == 0 || unscored.Total != held || unscored.Keys[0].Rows == 0 {
		t.Errorf("the state holds %d keys and has evicted %d; with the scored ones there are %d, and the least scored is %+v", held, evicted, unscored.Total, unscored.Keys[0])
	}
}
