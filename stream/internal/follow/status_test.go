package follow

import (
	"testing"
	"time"
)

func TestOnlyAnImportPutsOffACostlyStatus(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range []struct {
		cost, imported time.Duration // since the last status
		awaited        bool
		want           time.Duration
	}{
		{100 * ms, -time.Hour, false, 400 * ms},
		{10 * ms, 390 * ms, false, 400 * ms},
		{100 * ms, 390 * ms, false, 640 * ms}, // by when the import has ended, unless more comes
		{100 * ms, 1500 * ms, false, 1600 * ms},
		{100 * ms, 390 * ms, true, 200 * ms},
	} {
		p := published{at: time.Unix(1e9, 0), cost: c.cost, took: ms}
		if got := p.due(p.at.Add(c.imported), c.awaited).Sub(p.at); got != c.want {
			t.Errorf("%+v: the status is due after %v", c, got)
		}
	}
}

func TestAStatusIsHurriedOnlyOnceItWouldAnswerSomeone(t *testing.T) {
	var a awaited
	want := func(cursor uint64, hurried bool) {
		t.Helper()
		if a.reachedBy(cursor) != hurried {
			t.Errorf("at message %d, hurried is %v", cursor, !hurried)
		}
	}
	want(9, false)
	a.add(20)
	a.add(10)
	a.add(30)
	want(9, false)
	want(10, true)
	a.clear()
	want(40, false)
	a.add(0)
	want(0, true)
}
