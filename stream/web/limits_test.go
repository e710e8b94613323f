package web_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

// begin sends the head of an observation that declares a length, and leaves
// its connection open.
func (s site) begin(t *testing.T, length int) net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	fmt.Fprintf(conn, "POST /v1/models/m/observe HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n", length)
	return conn
}

func TestBodyLimits(t *testing.T) {
	s := start(t, "")
	s.create(t, "m")
	spaces := bytes.Repeat([]byte(" "), schemas.MaxMessageBytes+1)

	t.Run("a declared length is refused before the body comes", func(t *testing.T) {
		response, err := http.ReadResponse(bufio.NewReader(s.begin(t, 1<<30)), &http.Request{})
		if err != nil || response.StatusCode != 413 {
			t.Fatal(response, err)
		}
	})
	t.Run("a body of no declared length is cut off", func(t *testing.T) {
		wantError(t, 413, schemas.CodeTooLarge, s.open(t, "POST /v1/models/m/observe", io.MultiReader(bytes.NewReader(spaces))))
	})
	t.Run("only bytes that arrive take room, and give it back", func(t *testing.T) {
		observe := func() int {
			return s.open(t, "POST /v1/models/m/observe", strings.NewReader(`{"y":1}`+string(spaces[:1<<20]))).StatusCode
		}
		uploads, replies := make([]net.Conn, 9), make(chan *http.Response, 9)
		for i := range uploads {
			uploads[i] = s.begin(t, schemas.MaxMessageBytes)
		}
		if status := observe(); status != 200 {
			t.Fatalf("status %d beside uploads that have sent nothing", status)
		}
		for _, conn := range uploads {
			go func() {
				reply, _ := http.ReadResponse(bufio.NewReader(conn), nil)
				replies <- reply
			}()
			_, _ = conn.Write(spaces[:schemas.MaxMessageBytes-1]) // the one that is refused may be cut short
		}
		if reply := <-replies; reply == nil || reply.StatusCode != 429 || !reply.Close {
			t.Errorf("with nine uploads of 8 MiB in hand, the first reply is %+v", reply)
		}
		want(t, 200, s.open(t, "POST /v1/models/m/observe", strings.NewReader(`{"y":1}`)))
		for _, conn := range uploads {
			conn.Close()
		}
		for deadline := time.Now().Add(20 * time.Second); observe() != 200; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("the room was never given back")
			}
		}
	})
}

func TestEventStreamsAreBounded(t *testing.T) {
	s := start(t, "")
	for range 256 {
		if response := s.open(t, "GET /v1/events", nil); response.StatusCode != 200 {
			t.Fatal(response.Status)
		}
	}
	wantError(t, 429, schemas.CodeOverloaded, s.open(t, "GET /v1/events", nil))
}
