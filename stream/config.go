package stream

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/refit"
	"github.com/ogive-project/ogive/stream/internal/store"
)

// DefaultMaxBacklog holds the two minutes that ids are remembered for, at
// several hundred thousand rows a second.
const DefaultMaxBacklog = 8 << 30

// minBacklog leaves room for two checkpoints' worth of ordinary messages.
const minBacklog = 1 << 20

// Config describes one process of the service. Only Conn is required.
type Config struct {
	// Conn stays the caller's to close, after the service.
	Conn *nats.Conn
	// Prefix starts every subject and stream name. It is "ogive" by default.
	Prefix string
	// Domain names the JetStream domain that holds the state, if that is not the one
	// which the connection reaches by default.
	Domain string
	// OpenSubjects are the filters, such as "telemetry.>", within which a model may
	// learn from users' own subjects. By default there are none. The subjects of NATS
	// and of the service itself are never open.
	OpenSubjects []string
	// Alertmanager is the URL of a Prometheus Alertmanager to send incidents to.
	Alertmanager string
	// Roles holds any of [schemas.RoleIngest], [schemas.RoleRefit] and
	// [schemas.RoleQuery]. None means all.
	Roles []string
	// Replicas is how many NATS servers keep each piece of state. With 0, state
	// that exists keeps its replication, and new state has three copies on a cluster.
	Replicas int
	// Workers is how many cores the refits share. By default it is all of them,
	// but for one if this process also answers queries.
	Workers int
	// MaxBacklog is the size in bytes to which one model's stream may grow before
	// it refuses producers. It is [DefaultMaxBacklog] by default.
	MaxBacklog int64
	// Version is shown by `nats service`.
	Version string
	// Logger and Registry may be nil.
	Logger   *slog.Logger
	Registry prometheus.Registerer

	// Tests change these.
	duplicates, grace time.Duration
	refitBackoff      time.Duration
	residentBytes     int
	idleTime          time.Duration
}

var allRoles = []string{schemas.RoleIngest, schemas.RoleRefit, schemas.RoleQuery}

func (c Config) has(role string) bool { return slices.Contains(c.Roles, role) }

// complete checks the configuration, and fills in its defaults.
func (c Config) complete() (Config, error) {
	c.Prefix = cmp.Or(c.Prefix, schemas.DefaultPrefix)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	c.MaxBacklog = cmp.Or(c.MaxBacklog, DefaultMaxBacklog)
	c.duplicates, c.grace = cmp.Or(c.duplicates, store.DuplicateWindow), cmp.Or(c.grace, store.CommitWindow)
	c.refitBackoff = cmp.Or(c.refitBackoff, refit.FirstBackoff)
	if len(c.Roles) == 0 {
		c.Roles = allRoles
	}
	if c.Workers == 0 {
		// Go looks at the network only every 10 ms while all of its cores are busy.
		if c.Workers = runtime.GOMAXPROCS(0); c.has(schemas.RoleQuery) {
			c.Workers = max(c.Workers-1, 1)
		}
	}
	for _, role := range c.Roles {
		if !slices.Contains(allRoles, role) {
			return c, fmt.Errorf("the role %q is unknown; choose from %s", role, strings.Join(allRoles, ", "))
		}
	}
	for _, subject := range c.OpenSubjects {
		if pattern, err := schemas.ParseSubjectPattern(subject); err != nil || pattern.Filter != subject {
			return c, fmt.Errorf("%q cannot be opened, since it is not a subject; write one such as telemetry.>", subject)
		}
	}
	switch {
	case strings.ContainsAny(c.Domain, ".*> \t\r\n"):
		return c, fmt.Errorf("%q cannot be the name of a JetStream domain", c.Domain)
	case c.Conn == nil:
		return c, errors.New("the service needs a connection to NATS")
	case c.Replicas < 0 || c.Replicas > 5:
		return c, fmt.Errorf("replicas is %d, and JetStream keeps 1 to 5; use 3 on a cluster", c.Replicas)
	case c.Workers < 0:
		return c, fmt.Errorf("workers is %d, and must be at least 1", c.Workers)
	case c.MaxBacklog < minBacklog:
		return c, fmt.Errorf("the largest backlog is %d bytes, and must be at least %d", c.MaxBacklog, minBacklog)
	}
	return c, schemas.CheckPrefix(c.Prefix)
}
