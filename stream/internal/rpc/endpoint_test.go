package rpc

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

func newEndpoint(limit int) *Endpoint {
	return &Endpoint{Limit: limit, Done: func(schemas.Code, time.Duration) {}, Log: slog.New(slog.DiscardHandler)}
}

func TestAFloodIsToldSoAndLeavesRoomForOthers(t *testing.T) {
	e, release := newEndpoint(4), make(chan struct{})
	var held sync.WaitGroup
	// hold reports whether a request is admitted, and keeps it in hand if so.
	hold := func(key string) bool {
		admitted := make(chan bool)
		held.Go(func() {
			_, err := e.Call(t.Context(), Request{Key: key}, func(context.Context, Request) ([]byte, error) {
				admitted <- true
				<-release
				return nil, nil
			})
			if errors.Is(err, schemas.ErrOverloaded) {
				admitted <- false
			}
		})
		return <-admitted
	}
	for i, c := range []struct {
		key      string
		admitted bool
	}{{"flood", true}, {"flood", true}, {"flood", true}, {"flood", false}, {"other", true}, {"third", false}} {
		if hold(c.key) != c.admitted {
			t.Errorf("request %d, for %s: want admitted to be %v", i, c.key, c.admitted)
		}
	}
	close(release)
	held.Wait()
	if !hold("flood") {
		t.Error("the places were not given back")
	}
	held.Wait()
	if stats := e.statistics(); stats.NumRequests != 7 || stats.NumErrors != 2 {
		t.Errorf("the statistics are %+v", stats)
	}
}

func TestAPanicIsAnErrorAndFreesItsPlace(t *testing.T) {
	e := newEndpoint(1)
	for range 2 {
		_, err := e.Call(t.Context(), Request{}, func(context.Context, Request) ([]byte, error) { panic("bug") })
		if schemas.AsError(err).Code != schemas.CodeInternal {
			t.Errorf("the error is %v", err)
		}
	}
}
