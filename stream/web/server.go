// Package web serves ogive over HTTP: observations, queries, events, the
// management of models, metrics, probes and the console. It is a thin layer over
// the handlers of [stream.Service], so bodies, limits and errors are those of NATS.
//
// A page of another site can neither read nor write through a user's browser,
// and any address but loopback needs a token.
package web

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/ogive-project/ogive/stream"
	"github.com/ogive-project/ogive/stream/connect"
)

const (
	// transferTimeout bounds the reading of a request, and the writing of a
	// reply or of one event.
	transferTimeout = time.Minute
	// headerTimeout and maxHeaderBytes bound what a request costs before its token is seen.
	headerTimeout  = 10 * time.Second
	maxHeaderBytes = 32 << 10
	// idleTimeout outlasts that of Go's and most proxies' clients, so that they close first.
	idleTimeout = 2 * time.Minute
	// drainTimeout is how long requests in hand may take once the server stops.
	drainTimeout = 5 * time.Second
)

// Config says where a [Server] listens, and who may call it.
type Config struct {
	// Address is host:port. Port 0 picks a free one.
	Address string
	// Token, if set, must come as "Authorization: Bearer TOKEN" with every
	// request for data. It is required unless Address is loopback.
	Token string
	// AdminToken, if set, must come in the same way with every request that creates,
	// changes, refits or deletes a model. It also serves as Token. Without it those
	// requests are refused wherever Token is set, or NATS asks for credentials.
	AdminToken string
	// Metrics, if set, is shown at /metrics.
	Metrics prometheus.Gatherer
}

// Server is a bound HTTP port.
type Server struct {
	config   Config
	listener net.Listener
}

// Listen binds the port, so that a program can fail before it starts anything else.
func Listen(config Config) (*Server, error) {
	if _, _, err := net.SplitHostPort(config.Address); err != nil {
		return nil, fmt.Errorf("the HTTP address %q must be HOST:PORT, such as 127.0.0.1:8420", config.Address)
	}
	if config.Token == "" && !connect.Loopback(config.Address) {
		return nil, fmt.Errorf("HTTP on %s can be reached from other machines, so it needs a token; set one, or listen on 127.0.0.1", config.Address)
	}
	if !sendable(config.Token) || !sendable(config.AdminToken) {
		return nil, errors.New("an HTTP token must fit in a header: use visible ASCII characters, with no space or line break")
	}
	if config.AdminToken != "" && config.AdminToken == config.Token {
		return nil, errors.New("the HTTP admin token is the same as the token for data, so anyone who may ask could also delete; choose another")
	}
	listener, err := net.Listen("tcp", config.Address)
	if err != nil {
		return nil, fmt.Errorf("HTTP cannot listen: %w; choose another address, or port 0 for a free one", err)
	}
	return &Server{config, listener}, nil
}

// URL is the server's address, such as "http://127.0.0.1:8420".
func (s *Server) URL() string { return "http://" + s.listener.Addr().String() }

// Close frees the port of a server that will not Serve.
func (s *Server) Close() error { return s.listener.Close() }

// Serve answers for the service until ctx ends. It then ends the event streams,
// lets the other requests finish, and returns nil.
func (s *Server) Serve(ctx context.Context, service *stream.Service, log *slog.Logger) error {
	server := &http.Server{
		Handler:           newAPI(ctx, service).routes(s.config),
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       transferTimeout,
		WriteTimeout:      transferTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	defer server.Close()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(s.listener) }()
	select {
	case err := <-failed:
		return fmt.Errorf("HTTP stopped: %w", err)
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if server.Shutdown(drain) != nil {
		log.Warn("cut HTTP connections that were still open", "after", drainTimeout)
	}
	return nil
}
