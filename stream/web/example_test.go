package web_test

import (
	"fmt"

	"github.com/ogive-project/ogive/stream/web"
)

// A program binds the port first, and calls Serve once its service has started.
func ExampleListen() {
	server, err := web.Listen(web.Config{Address: "127.0.0.1:0"})
	fmt.Println(err)
	server.Close()

	_, err = web.Listen(web.Config{Address: "0.0.0.0:8420"})
	fmt.Println(err)
	// Output:
	// <nil>
	// HTTP on 0.0.0.0:8420 can be reached from other machines, so it needs a token; set one, or listen on 127.0.0.1
}
