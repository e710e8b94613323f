package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/spf13/cobra"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream"
	"github.com/ogive-project/ogive/stream/connect"
	"github.com/ogive-project/ogive/stream/embedded"
	"github.com/ogive-project/ogive/stream/web"
)

// node is one process of the service: what it is to run, and then what is running.
type node struct {
	// connection names a server to join. If it names none, one is embedded.
	connection connect.Options
	embedded   embedded.Config
	stream     stream.Config
	web        web.Config

	service *stream.Service
	http    *web.Server // nil if HTTP is off
	natsURL string
	closers []func()
}

func serveCommand() *cobra.Command {
	var (
		server   serverFlags
		n        node
		logLevel slog.Level
		logJSON  bool
	)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the service, until SIGINT or SIGTERM",
		Long: `Run the service, until SIGINT or SIGTERM. Without --server or --context it embeds
NATS, and keeps its data in a folder. Port 0 picks a free one.

Both ports are on loopback by default. Any other address needs a token: --token
guards the embedded NATS and HTTP, and --http-token guards HTTP alone. Managing models
over HTTP then needs --http-admin-token.

On a server of your own, a model may learn from a --subject only if --open-subject
covers it. The embedded server opens all but ogive's own.`,
		Example: `  ogive serve
  NATS_TOKEN=$(cat token) ogive serve --listen 0.0.0.0:4222 --http 0.0.0.0:8420
  ogive serve --server nats://n1:4222,nats://n2:4222 --roles query
  ogive serve --context production --open-subject 'telemetry.>'`,
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		Annotations:       map[string]string{drains: ""},
		RunE: func(cmd *cobra.Command, _ []string) error {
			options := &slog.HandlerOptions{Level: logLevel}
			log := slog.New(slog.NewTextHandler(os.Stderr, options))
			if logJSON {
				log = slog.New(slog.NewJSONHandler(os.Stderr, options))
			}
			n.connection, n.stream.Prefix = server.connection(), server.prefix
			n.web.Token = cmp.Or(n.web.Token, os.Getenv("OGIVE_HTTP_TOKEN"))
			n.web.AdminToken = cmp.Or(n.web.AdminToken, os.Getenv("OGIVE_HTTP_ADMIN_TOKEN"))
			if !n.embeds() && (cmd.Flags().Changed("data") || cmd.Flags().Changed("listen")) {
				log.Warn("--data and --listen are unused, since --server, --context or a variable names a server to join")
			}
			stream.LimitMemory(cmd.Context(), log)
			if os.Getenv("GOGC") == "" {
				go stream.PaceCollector(cmd.Context())
			}
			defer n.close()
			if err := n.start(cmd.Context(), log); err != nil {
				return stopped(cmd.Context(), err)
			}
			n.announce()
			return n.serve(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&n.embedded.Dir, "data", "./ogive-data", "`FOLDER` of the embedded NATS server")
	flags.StringVar(&n.embedded.Listen, "listen", embedded.DefaultListen, "`ADDRESS` of the embedded NATS server")
	flags.StringVar(&n.web.Address, "http", "127.0.0.1:8420", "`ADDRESS` of the console, the HTTP routes and the metrics, or off")
	flags.StringVar(&n.web.Token, "http-token", "", "bearer `TOKEN` that HTTP callers need ($OGIVE_HTTP_TOKEN)")
	flags.StringVar(&n.web.AdminToken, "http-admin-token", "", "bearer `TOKEN` for managing models over HTTP ($OGIVE_HTTP_ADMIN_TOKEN)")
	flags.StringSliceVar(&n.stream.OpenSubjects, "open-subject", nil, "let models learn from this `SUBJECT` of yours; repeatable")
	flags.StringVar(&n.stream.Alertmanager, "alertmanager", "", "send incidents to the Prometheus Alertmanager at this `URL`")
	flags.Var(funcFlag{"ROLES", n.addRoles}, "roles", "any of ingest, refit, query (default: all)")
	completeWith(cmd, "roles", schemas.RoleIngest, schemas.RoleRefit, schemas.RoleQuery)
	flags.IntVar(&n.stream.Replicas, "replicas", 0, "keep `N` copies of all state in a NATS cluster (default: as before, or 3)")
	flags.IntVar(&n.stream.Workers, "workers", 0, "fit on `N` cores (default: all, but for one kept for queries)")
	flags.Var(funcFlag{"SIZE", n.setBacklog}, "max-backlog", "most that one model's stream may hold (default 8GiB)")
	flags.TextVar(&logLevel, "log-level", slog.LevelInfo, "least `LEVEL` to log: debug, info, warn or error")
	flags.BoolVar(&logJSON, "log-json", false, "log JSON lines")
	server.register(cmd)
	return cmd
}

// stopped drops the error of work that a signal ended, for commands that end no other way.
func stopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (n *node) addRoles(text string) error {
	roles := schemas.ParseNames(text)
	if len(roles) == 0 {
		return errors.New("name at least one of ingest, refit, query")
	}
	n.stream.Roles = append(n.stream.Roles, roles...)
	return nil
}

func (n *node) setBacklog(text string) error {
	size, err := humanize.ParseBytes(text)
	if err != nil || size > math.MaxInt64 {
		return errors.New("write a size, such as 500MB or 2GB")
	}
	n.stream.MaxBacklog = int64(size)
	return nil
}

// embeds passes over a selected context, so that choosing one for the nats command
// never moves a service away from its data folder.
func (n *node) embeds() bool { return n.connection.Server == "" && n.connection.Context == "" }

// start returns once the service answers. The caller closes n, whatever the result.
func (n *node) start(ctx context.Context, log *slog.Logger) (err error) {
	if err := schemas.CheckPrefix(n.stream.Prefix); err != nil {
		return err
	}
	if n.embeds() {
		if err := n.guardEmbedded(); err != nil {
			return err
		}
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	n.web.Metrics, n.stream.Registry = registry, registry
	n.stream.Version, n.stream.Logger, n.embedded.Logger, n.connection.Logger = version(), log, log, log

	if n.web.Address != "off" {
		if n.http, err = web.Listen(n.web); err != nil {
			return fmt.Errorf("%w (see --http and --http-token)", err)
		}
		n.closers = append(n.closers, func() { n.http.Close() })
	}
	if n.stream.Conn, err = n.dial(); err != nil {
		return err
	}
	n.closers = append(n.closers, n.stream.Conn.Close)
	if n.service, err = stream.Start(ctx, n.stream); err != nil {
		return err
	}
	n.closers = append(n.closers, func() { n.service.Close() })
	return nil
}

// guardEmbedded gives the embedded server its token. HTTP needs that too, unless it has
// its own, or it would be a way around.
func (n *node) guardEmbedded() error {
	c := n.connection
	if c.Password != "" || c.Creds != "" || c.NKey != "" || c.JWT != "" || c.TLSCert != "" || c.TLSKey != "" {
		return errors.New("the embedded NATS server takes only --token; for passwords, nkeys or TLS (set by flags or NATS_ variables), run nats-server and name it with --server")
	}
	if n.stream.Replicas > 1 {
		return errors.New("the embedded NATS server is a single node; --replicas needs a cluster, named with --server")
	}
	if c.JSDomain != "" {
		return errors.New("the embedded NATS server has no JetStream domain; --js-domain needs a server, named with --server")
	}
	if len(n.stream.OpenSubjects) == 0 { // whoever may use this server may read all of it
		n.stream.OpenSubjects = []string{">"}
	}
	n.embedded.Token = cmp.Or(c.Token, c.User)
	n.web.Token = cmp.Or(n.web.Token, n.embedded.Token)
	return nil
}

func (n *node) dial() (nc *nats.Conn, err error) {
	if !n.embeds() {
		if nc, n.stream.Domain, err = n.connection.Connect(); err == nil {
			n.natsURL = connect.Options{Server: cmp.Or(n.connection.Server, nc.ConnectedUrl())}.Address()
		}
		return nc, err
	}
	server, err := embedded.Start(n.embedded)
	if err != nil {
		return nil, err
	}
	n.natsURL, n.closers = server.URL(), append(n.closers, server.Close)
	return server.Dial()
}

// announce prints the line that scripts wait for.
func (n *node) announce() {
	if n.http == nil {
		status.Notef("ogive ready: NATS at %s", n.natsURL)
		return
	}
	status.Notef("ogive ready: NATS at %s and the console at %s", n.natsURL, n.http.URL())
}

// serve answers HTTP until ctx ends.
func (n *node) serve(ctx context.Context) error {
	if n.http == nil {
		<-ctx.Done()
		return nil
	}
	return n.http.Serve(ctx, n.service, n.stream.Logger)
}

func (n *node) close() {
	for _, closer := range slices.Backward(n.closers) {
		closer()
	}
}
