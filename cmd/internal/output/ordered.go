package output

import (
	"context"
	"io"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// Block makes one run of a file's bytes.
type Block func() ([]byte, error)

// InOrder makes the blocks that produce adds on all cores, and writes them in
// order. The queue between the two is short, so memory does not grow with the file.
func InOrder(ctx context.Context, w io.Writer, produce func(ctx context.Context, add func(Block) error) error) error {
	type result struct {
		bytes []byte
		err   error
	}
	queue := make(chan chan result, 2*runtime.GOMAXPROCS(0))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		for made := range queue {
			r := <-made
			if r.err == nil {
				_, r.err = w.Write(r.bytes)
			}
			if r.err != nil {
				return r.err
			}
		}
		return nil
	})
	group.Go(func() error {
		defer close(queue)
		return produce(ctx, func(block Block) error {
			made := make(chan result, 1)
			select {
			case queue <- made:
				go func() {
					bytes, err := block()
					made <- result{bytes, err}
				}()
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	})
	return group.Wait()
}
