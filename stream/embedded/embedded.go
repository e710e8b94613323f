// Package embedded runs a NATS server with JetStream inside the process.
//
// Its defaults differ from the server's own where those would lose or expose
// data: it listens on loopback, locks its folder, syncs every write to disk
// before acknowledging it, and leaves signals to the caller. It reserves no disk.
// When the disk is full it refuses what is published, until there is room again.
package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/connect"
)

// DefaultListen is the address of a server whose Config names none.
const DefaultListen = "127.0.0.1:4222"

// startTimeout bounds the wait for the port, which opens once the data has been read.
const startTimeout = 10 * time.Second

// Config describes a server. Only Dir is required.
type Config struct {
	// Dir holds the data. It is created if need be, and one server uses it at a time.
	Dir string
	// Listen is host:port. Port 0 picks a free one.
	Listen string
	// Token is what clients must present. It is required off loopback.
	Token string
	// Logger hears the server's warnings and errors. It may be nil.
	Logger *slog.Logger

	// diskSpace is set by tests.
	diskSpace func(dir string) (free, size uint64, err error)
}

// Server is a running NATS server.
type Server struct {
	nats   *server.Server
	lock   *flock.Flock
	config Config
	stop   sync.Once
	// stopWatching ends the watch over the disk.
	stopWatching context.CancelFunc
	watching     sync.WaitGroup
}

// Start returns once the server has read its data and accepts connections.
func Start(config Config) (*Server, error) {
	config.Listen = cmp.Or(config.Listen, DefaultListen)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	if config.diskSpace == nil {
		config.diskSpace = diskSpace
	}
	options, err := config.options()
	if err != nil {
		return nil, err
	}
	inner, err := server.NewServer(options)
	if err != nil {
		return nil, fmt.Errorf("configuring the embedded NATS server: %w", err)
	}
	lock, err := lockFolder(config.Dir)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	s := &Server{nats: inner, lock: lock, config: config, stopWatching: cancel}
	log := &logger{log: config.Logger, fatal: make(chan error, 1), writeFailed: make(chan struct{}, 1)}
	free, margin := config.space()
	config.keepSpare(free > margin+spareBytes)
	inner.SetLogger(log, false, false)
	inner.Start()
	select {
	case err = <-log.fatal:
	default:
		if inner.ReadyForConnections(startTimeout) {
			d := &disk{Server: s, failed: log.writeFailed}
			d.measure()
			s.watching.Go(func() { d.watch(ctx) })
			return s, nil
		}
		err = errors.New("it did not become ready")
	}
	s.Close()
	return nil, fmt.Errorf("cannot start NATS on %s: %w; choose another address with --listen, or use a running server with --server", config.Listen, err)
}

func (c Config) options() (*server.Options, error) {
	host, portText, err := net.SplitHostPort(c.Listen)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	switch {
	case c.Dir == "":
		return nil, errors.New("the embedded NATS server needs a data folder: pass --data")
	case err != nil || portErr != nil:
		return nil, fmt.Errorf("the listening address %q must be host:port, such as %s", c.Listen, DefaultListen)
	case c.Token == "" && !connect.Loopback(c.Listen):
		return nil, fmt.Errorf("%s can be reached from other machines, so NATS needs a token there: set NATS_TOKEN, or listen on %s", c.Listen, DefaultListen)
	}
	return &server.Options{
		Host:              host,
		Port:              cmp.Or(int(port), server.RANDOM_PORT),
		Authorization:     c.Token,
		MaxPayload:        schemas.MaxMessageBytes,
		JetStream:         true,
		StoreDir:          c.Dir,
		JetStreamMaxStore: unlimitedStore,
		SyncAlways:        true,
		NoSigs:            true,
	}, nil
}

// lockFolder exists because two servers will open one folder, and acknowledge
// different messages under the same sequence.
func lockFolder(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot create the data folder: %w; choose another with --data", err)
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("cannot lock the data folder: %w; choose another with --data", err)
	}
	if !locked {
		return nil, fmt.Errorf("the data folder %s is in use by another ogive: join it with --server, or choose another folder with --data", dir)
	}
	return lock, nil
}

// URL is where clients connect. It holds no secret.
func (s *Server) URL() string { return s.nats.ClientURL() }

// Dial connects to the server, with its token.
func (s *Server) Dial() (*nats.Conn, error) {
	return connect.Options{Server: s.URL(), Token: s.config.Token, Logger: s.config.Logger}.Dial()
}

// Close flushes the data, stops the server and unlocks the folder.
func (s *Server) Close() {
	s.stop.Do(func() {
		s.stopWatching()
		s.watching.Wait()
		s.nats.Shutdown()
		s.nats.WaitForShutdown()
		if err := s.lock.Unlock(); err != nil {
			s.config.Logger.Warn("cannot unlock the data folder", "error", err)
		}
	})
}

// logger passes on what an operator should see. The server reports a failure to
// start only by logging it as fatal, and a failed write only by logging it.
type logger struct {
	log         *slog.Logger
	fatal       chan error
	writeFailed chan struct{}
}

func (l *logger) Fatalf(format string, v ...any) {
	select {
	case l.fatal <- fmt.Errorf(format, v...):
	default:
	}
}

func (l *logger) Errorf(format string, v ...any) { l.pass(slog.LevelError, fmt.Sprintf(format, v...)) }
func (l *logger) Warnf(format string, v ...any)  { l.pass(slog.LevelWarn, fmt.Sprintf(format, v...)) }
func (l *logger) Noticef(string, ...any)         {}
func (l *logger) Debugf(string, ...any)          {}
func (l *logger) Tracef(string, ...any)          {}

func (l *logger) pass(level slog.Level, message string) {
	l.log.Log(context.Background(), level, "NATS: "+message)
	if level == slog.LevelError && (strings.Contains(strings.ToLower(message), "critical write error") || strings.Contains(message, "will be DISABLED")) {
		select {
		case l.writeFailed <- struct{}{}:
		default:
		}
	}
}
