package follow

import "testing"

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
