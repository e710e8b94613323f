package embedded

import (
	"fmt"
	"log"
	"os"
	"strings"
	"testing"

	"github.com/ogive-project/ogive/stream/connect"
)

func ExampleStart() {
	dir, err := os.MkdirTemp("", "ogive")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)
	server, err := Start(Config{Dir: dir, Listen: "127.0.0.1:0"})
	if err != nil {
		log.Panic(err)
	}
	defer server.Close()
	fmt.Println(strings.HasPrefix(server.URL(), "nats://127.0.0.1:"))
	// Output: true
}

func TestUnsafeStartsAreRefused(t *testing.T) {
	running := Config{Dir: t.TempDir(), Listen: "127.0.0.1:0", Token: "secret"}
	server, err := Start(running)
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	if !server.nats.JetStreamConfig().SyncAlways {
		t.Error("acknowledgements do not wait for the disk")
	}
	for words, config := range map[string]Config{
		"in use by another ogive": running,
		"--listen":                {Dir: t.TempDir(), Listen: strings.TrimPrefix(server.URL(), "nats://")},
		"host:port":               {Dir: t.TempDir(), Listen: "4222"},
		"--data":                  {},
	} {
		if _, err := Start(config); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want an error with %q", err, words)
		}
	}
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		if _, err := (Config{Dir: "data", Listen: address}).options(); err == nil || !strings.Contains(err.Error(), "token") {
			t.Errorf("%s without a token gives %v", address, err)
		}
	}
	if _, err := (connect.Options{Server: server.URL()}).Dial(); err == nil {
		t.Error("a client without the token was let in")
	}

	server.Close()
	if server, err = Start(running); err != nil {
		t.Fatalf("the folder is still locked: %v", err)
	}
	server.Close()
}
