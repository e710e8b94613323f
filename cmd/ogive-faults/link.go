//go:build unix

package main

import (
	"context"
	"io"
	"net"
	"sync"
)

// link relays one process's connections to the NATS nodes, so that they can
// be cut, or stalled as by a network that drops every packet.
type link struct {
	// stalled is held for writing while no bytes may pass.
	stalled sync.RWMutex

	mu   sync.Mutex
	cut  bool
	open map[net.Conn]bool
}

// relay forwards connections to target until ctx ends, and returns its own address.
func (l *link) relay(ctx context.Context, target string) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go l.carry(near, target)
		}
	}()
	return listener.Addr().String(), nil
}

func (l *link) carry(near net.Conn, target string) {
	defer near.Close()
	if !l.admit(near) {
		return
	}
	defer l.forget(near)
	far, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer far.Close()
	ended := make(chan struct{}, 2)
	copyThrough := func(to, from net.Conn) {
		_, _ = io.Copy(gate{l, to}, from) // a broken connection is the usual end
		ended <- struct{}{}
	}
	go copyThrough(near, far)
	go copyThrough(far, near)
	<-ended
	l.wait()
}

func (l *link) admit(c net.Conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.cut {
		l.open[c] = true
	}
	return !l.cut
}

func (l *link) forget(c net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.open, c)
}

// setCut closes the connections and refuses new ones, or admits them again.
func (l *link) setCut(cut bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cut = cut; cut {
		for c := range l.open {
			c.Close()
		}
	}
}

// wait returns once the link is not stalled.
func (l *link) wait() {
	l.stalled.RLock()
	defer l.stalled.RUnlock()
}

// gate holds back writes while its link is stalled.
type gate struct {
	link *link
	to   io.Writer
}

func (g gate) Write(b []byte) (int, error) {
	g.link.wait()
	return g.to.Write(b)
}
