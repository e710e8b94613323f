package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/pace"
)

// The key-value buckets. A key starts with a model's name.
const (
	heads    = "heads"
	statuses = "status"
)

// So many objects may be in transit at once. That bounds the memory that they
// take here, and in the server's buffer of 64 MiB for this connection.
const (
	maxDownloads = 4
	maxUploads   = 3
)

// conn is a connection to the JetStream of a domain, or with "" to the default one.
type conn struct {
	*nats.Conn
	domain string
}

// api returns a subject of JetStream's API.
func (c conn) api(rest string) string {
	if c.domain == "" {
		return jetstream.DefaultAPIPrefix + rest
	}
	return "$JS." + c.domain + ".API." + rest
}

// Reader reads the stored state. It needs no permission to change any.
type Reader struct {
	Layout
	nc        conn
	downloads pace.Slots
}

// NewReader does no I/O. It reads from the JetStream that the connection reaches
// by default.
func NewReader(nc *nats.Conn, prefix string) *Reader {
	return &Reader{Layout: Layout{schemas.Subjects{Prefix: prefix}}, nc: conn{Conn: nc}, downloads: make(pace.Slots, maxDownloads)}
}

// InDomain returns a reader of the JetStream of that domain, or with "" of the default one.
func (r *Reader) InDomain(domain string) *Reader {
	in := *r
	in.nc.domain = domain
	return &in
}

func (r *Reader) log(stream string) Log { return Log{r.nc, stream} }

// Inboxes is the filter of the subjects on which this connection gets its replies.
func (r *Reader) Inboxes() string {
	inbox := r.nc.NewInbox()
	return inbox[:strings.LastIndexByte(inbox, '.')] + ".>"
}

// Reconnects counts the times that the connection has been lost and made again.
// Notices may have been missed at each.
func (r *Reader) Reconnects() uint64 { return r.nc.Stats().Reconnects }

func (r *Reader) keyLog(bucket string) Log { return r.log("KV_" + r.bucket(bucket)) }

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
	Retired func(bucket Bucket, object string)
	// Duplicates is how long new streams of rows remember a message's id.
	Duplicates time.Duration
	// OpenSubjects are the filters within which a model may read users' subjects.
	OpenSubjects []string

	js       jetstream.JetStream
	process  string
	replicas int
	keys     map[string]jetstream.KeyValue
	objects  map[Bucket]jetstream.ObjectStore
	uploads  pace.Slots

	account atomic.Pointer[account]
	// refusing says that JetStream refused the last probe for want of room.
	refusing atomic.Bool
	// batching says that events may be sent in atomic batches.
	batching atomic.Bool
}

// Open creates the buckets and the event stream where they are absent. With
// replicas at 0 it keeps the replication that it finds, or else makes
// [defaultReplicas] copies where NATS can hold that many.
func Open(ctx context.Context, r *Reader, process string, replicas int) (*Store, error) {
	if version := r.nc.ConnectedServerVersion(); !atLeast(version, 11) { // which brought batched direct gets
		return nil, fmt.Errorf("this NATS server is version %s, and ogive needs 2.11 or later: upgrade it, or leave out --server to use the embedded one", version)
	}
	js, err := jetstream.New(r.nc.Conn)
	if r.nc.domain != "" {
		js, err = jetstream.NewWithDomain(r.nc.Conn, r.nc.domain)
	}
	if err != nil {
		return nil, err
	}
	s := &Store{
		Reader: r, js: js, process: process, replicas: replicas, uploads: make(pace.Slots, maxUploads),
		Saw: func(*Head) {}, Retired: func(Bucket, string) {}, Duplicates: DuplicateWindow,
		keys: make(map[string]jetstream.KeyValue), objects: make(map[Bucket]jetstream.ObjectStore),
	}
	if err := s.provision(ctx); err != nil {
		return nil, err
	}
	s.allowBatches(ctx)
	return s, nil
}

// atLeast reports whether a version of NATS is 2.minor or later.
func atLeast(version string, minor int) bool {
	var x, y int
	_, err := fmt.Sscanf(version, "%d.%d", &x, &y)
	return err == nil && (x > 2 || x == 2 && y >= minor)
}

// notices makes a stream announce what it stores, without the bodies.
func (l Layout) notices(source, of, rest string) *jetstream.RePublish {
	return &jetstream.RePublish{Source: source, Destination: l.notice(of, rest), HeadersOnly: true}
}

// Replicas is how many copies of everything are kept.
func (s *Store) Replicas() int { return s.replicas }

func (s *Store) setKey(ctx context.Context, bucket, key string, value []byte, revision uint64) (next uint64, err error) {
	err = s.withRoom(ctx, s.keyLog(bucket), len(value), func() error {
		ctx, cancel := context.WithTimeout(ctx, Timeout)
		defer cancel()
		next, err = s.keys[bucket].Update(ctx, key, value, revision)
		return err
	})
	return next, err
}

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

func (s *Store) updateStream(ctx context.Context, config jetstream.StreamConfig) error {
	ctx, cancel := context.WithTimeout(ctx, 2*Timeout)
	defer cancel()
	_, err := s.js.UpdateStream(ctx, config)
	return roomError(err)
}

// deleteStream succeeds if there is none.
func (s *Store) deleteStream(ctx context.Context, log Log) error {
	ctx, cancel := context.WithTimeout(ctx, 2*Timeout)
	defer cancel()
	if err := s.js.DeleteStream(ctx, log.name); !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	return nil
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
