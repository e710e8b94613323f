package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/pace"
)

// The key-value buckets. A key is a model's name.
const (
	heads    = "heads"
	statuses = "status"
)

// Reader reads the stored state. It needs no permission to change any.
type Reader struct {
	Layout
	nc        *nats.Conn
	downloads pace.Slots // bounds the objects in transit, and so what the server buffers
}

// NewReader does no I/O.
func NewReader(nc *nats.Conn, prefix string) *Reader {
	return &Reader{Layout{schemas.Subjects{Prefix: prefix}}, nc, make(pace.Slots, 4)}
}

// Reconnects counts the times that the connection has been lost and made again.
// Notices may have been missed at each.
func (r *Reader) Reconnects() uint64 { return r.nc.Stats().Reconnects }

func (r *Reader) keyLog(bucket string) Log { return Log{r.nc, "KV_" + r.bucket(bucket)} }

func (l Layout) keySubject(bucket, key string) string { return "$KV." + l.bucket(bucket) + "." + key }

func (r *Reader) tailKeys(bucket, key string) *Tail {
	return r.keyLog(bucket).tail(0, r.keySubject(bucket, key), r.notice(bucket, key))
}

// Store reads and changes the stored state, for one process.
type Store struct {
	*Reader
	// Saw hears of each head that this process reads in order to change, or writes.
	Saw func(*Head)
	// Retired hears of each object that a change by this process has made needless.
	Retired func(shelf Shelf, object string)
	// Duplicates is how long new streams of rows remember a message's id.
	Duplicates time.Duration

	js       jetstream.JetStream
	process  string
	replicas int
	keys     map[string]jetstream.KeyValue
	uploads  pace.Slots
	shelves  map[Shelf]jetstream.ObjectStore
}

// Open creates the buckets and the event stream where they are absent. With
// replicas at 0 it keeps the replication that it finds, or else uses 1.
func Open(ctx context.Context, nc *nats.Conn, prefix, process string, replicas int) (*Store, error) {
	if err := checkVersion(nc.ConnectedServerVersion()); err != nil {
		return nil, err
	}
	js, err := jetstream.New(nc)
	if err != nil {
		return nil, err
	}
	s := &Store{
		Reader: NewReader(nc, prefix), js: js, process: process, replicas: replicas, uploads: make(pace.Slots, 3),
		Saw: func(*Head) {}, Retired: func(Shelf, string) {}, Duplicates: DuplicateWindow,
		keys: make(map[string]jetstream.KeyValue), shelves: make(map[Shelf]jetstream.ObjectStore),
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for _, step := range s.provisioning() {
		if err := s.persist(ctx, step); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// persist tries a step again and again, each time briefly. A cluster that has
// just started answers nothing until it has a leader, and of several processes
// that create one stream together, some get no answer.
func (s *Store) persist(ctx context.Context, step func(context.Context) error) error {
	for backoff := new(pace.Backoff); ; {
		attempt, cancel := context.WithTimeout(ctx, Timeout)
		err := step(attempt)
		cancel()
		if err == nil {
			return nil
		}
		if advice := hopeless(err, s.nc); advice != "" {
			return fmt.Errorf("%s (%w)", advice, err)
		}
		if backoff.Wait(ctx) != nil {
			return fmt.Errorf("JetStream is not answering, so check that most of its servers are up: %w", err)
		}
	}
}

// checkVersion refuses a server that lacks batched direct gets.
func checkVersion(version string) error {
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil || major < 2 || major == 2 && minor < 11 {
		return fmt.Errorf("this NATS server is version %s, and ogive needs 2.11 or later: upgrade it, or leave out --server to use the embedded one", version)
	}
	return nil
}

// JetStream's error numbers that the library has no names for.
const (
	codeNoStorage       jetstream.ErrorCode = 10047
	codeOverlap         jetstream.ErrorCode = 10065
	codeReplicasNoPeers jetstream.ErrorCode = 10074
	codeTooManyStreams  jetstream.ErrorCode = 10027
	codeStoreFailed     jetstream.ErrorCode = 10077
	codeAccountFull     jetstream.ErrorCode = 10002
	codeServerFull      jetstream.ErrorCode = 10023
	codeTooManyRequests jetstream.ErrorCode = 10167
	codeNoPeers         jetstream.ErrorCode = 10005
)

// hopeless returns advice for a failure that waiting will not mend.
func hopeless(err error, nc *nats.Conn) string {
	switch {
	case errors.Is(err, jetstream.ErrJetStreamNotEnabled), errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount),
		errors.Is(err, nats.ErrNoResponders) && nc.ConnectedClusterName() == "":
		return "JetStream is off on this NATS server or account: start nats-server with -js"
	case errors.Is(nc.LastError(), nats.ErrPermissionViolation):
		return fmt.Sprintf("the NATS user may not use JetStream: grant it the service's permissions; %v", nc.LastError())
	case HasCode(err, codeReplicasNoPeers):
		return "this NATS server is not part of a cluster: leave out --replicas"
	case HasCode(err, codeOverlap):
		return "another stream already captures ogive's subjects: choose another --prefix"
	case HasCode(err, codeNoStorage), HasCode(err, codeTooManyStreams):
		return "JetStream has no room for ogive's buckets: free some disk, or raise its limits"
	}
	return ""
}

// provisioning returns the steps that make the buckets and the event stream.
func (s *Store) provisioning() []func(context.Context) error {
	steps := []func(context.Context) error{s.findReplicas}
	for _, name := range []string{heads, statuses} {
		steps = append(steps, func(ctx context.Context) (err error) {
			s.keys[name], err = s.js.CreateOrUpdateKeyValue(ctx, jetstream.KeyValueConfig{
				Bucket: s.bucket(name), Replicas: s.replicas,
				RePublish: s.notices(s.keySubject(name, ">"), name, ">"),
			})
			return err
		})
	}
	for _, shelf := range []Shelf{Snapshots, Checkpoints} {
		steps = append(steps, func(ctx context.Context) (err error) {
			s.shelves[shelf], err = s.js.CreateOrUpdateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: s.bucket(string(shelf)), Replicas: s.replicas})
			return err
		})
	}
	return append(steps, func(ctx context.Context) error {
		_, err := s.js.CreateOrUpdateStream(ctx, s.eventStreamConfig())
		return err
	})
}

func (s *Store) findReplicas(ctx context.Context) error {
	if s.replicas > 0 {
		return nil
	}
	switch info, err := s.streamInfo(ctx, s.keyLog(heads)); {
	case err == nil:
		s.replicas = max(info.Config.Replicas, 1)
	case errors.Is(err, jetstream.ErrStreamNotFound):
		s.replicas = 1
	default:
		return err
	}
	return nil
}

// notices makes a stream announce what it stores, without the bodies.
func (l Layout) notices(source, of, rest string) *jetstream.RePublish {
	return &jetstream.RePublish{Source: source, Destination: l.notice(of, rest), HeadersOnly: true}
}

// Replicas is how many copies of everything are kept.
func (s *Store) Replicas() int { return s.replicas }

func (s *Store) setKey(ctx context.Context, bucket, key string, value []byte, revision uint64) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	return s.keys[bucket].Update(ctx, key, value, revision)
}

var errLeaderless = errors.New("the stream has no leader")

func (s *Store) streamInfo(ctx context.Context, log Log, options ...jetstream.StreamInfoOpt) (*jetstream.StreamInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	stream, err := s.js.Stream(ctx, log.name)
	if err != nil {
		return nil, err
	}
	info := stream.CachedInfo()
	if len(options) > 0 {
		if info, err = stream.Info(ctx, options...); err != nil {
			return nil, err
		}
	}
	if info.Config.Replicas > 1 && (info.Cluster == nil || info.Cluster.Leader == "") {
		return nil, errLeaderless // a replica answered, and may be behind
	}
	return info, nil
}

func (s *Store) purge(ctx context.Context, log Log, options ...jetstream.StreamPurgeOpt) error {
	ctx, cancel := context.WithTimeout(ctx, 2*Timeout)
	defer cancel()
	stream, err := s.js.Stream(ctx, log.name)
	if err != nil {
		return err
	}
	return stream.Purge(ctx, options...)
}
