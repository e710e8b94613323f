package stream_test

import (
	"context"
	"fmt"
	"os"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream"
	"github.com/ogive-project/ogive/stream/embedded"
)

// A program can hold NATS and the service, as `ogive serve` does.
func ExampleStart() {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "ogive"))
	defer os.RemoveAll(dir)
	server := must(embedded.Start(embedded.Config{Dir: dir, Listen: "127.0.0.1:0"}))
	defer server.Close()
	nc := must(server.Dial())
	defer nc.Close()
	service := must(stream.Start(ctx, stream.Config{Conn: nc}))
	defer service.Close()

	must(service.Client().Create(ctx, "delay", schemas.Spec{Target: schemas.Names{"minutes"}}))
	must(service.Observe(ctx, "delay", schemas.JSON, []byte(`[{"minutes":3},{"minutes":"late"}]`), ""))
	info := must(service.Client().AwaitRows(ctx, "delay", nil))
	fmt.Println(info.Rows.Accepted, "accepted,", info.Rows.Rejected, "rejected,", info.Needed, "needed")
	// Output: 1 accepted, 1 rejected, 199 needed
}
