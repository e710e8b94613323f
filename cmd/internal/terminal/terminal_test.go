package terminal

import (
	"strings"
	"testing"
)

func TestNotesCannotSteerTheTerminal(t *testing.T) {
	var b strings.Builder
	status := NewStatus(&b)
	status.Progress("a pipe gets no bar", nil)()
	status.Notef("%s", "\x1b[2Jτ\r\u009b\ta")
	if got, want := b.String(), "?[2Jτ??\ta\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
