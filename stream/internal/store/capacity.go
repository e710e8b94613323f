package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/schemas"
)

// A stream's capacity is its MaxBytes, all of which JetStream reserves on disk. So
// every stream starts small, grows ahead of what it holds, and shrinks again.
const (
	// smallestCapacity is what a stream settles for where room is short, in bytes:
	// two messages of NATS's default max_payload.
	smallestCapacity = 2 << 20
	// burstCapacity is the bytes that a quiet model reserves while there are few. Two
	// thirds of it take the fastest ingest for the 0.2 s that growing may need.
	burstCapacity = 64 << 20
	// pooledCapacity is the bytes that the quiet models divide when there are more.
	pooledCapacity = 4 * burstCapacity
	// sharedCapacity is the bytes at which a stream that all models share starts.
	sharedCapacity = 32 << 20
	// accountShares divides a limited account. No quiet stream reserves more than one
	// share, so 30 models and the 7 shared streams leave a fifth of it to grow into.
	accountShares = 48
	// sharedShares is the part of a limited account to which the events may grow, and
	// the scores too. They lose only their oldest when full, so rows have the better claim.
	sharedShares = 16

	// A stream grows by growthFactor once a third of it is used, which is early enough
	// that it refuses nothing, and halves while less than a sixteenth is.
	growthFactor = 4
	crowdedRatio = 3
	roomyRatio   = 16
)

// share bounds the capacity of a quiet stream by the account's limits.
func (s *Store) share(capacity int64) int64 {
	a := s.account.Load()
	return min(capacity, max(a.total/accountShares, smallestCapacity), a.perStream)
}

func (s *Store) sharedCapacity() int64 { return s.share(sharedCapacity) }

// bucketCapacity leaves a bucket unbounded, so that it reserves nothing, unless the
// account forbids that.
func (s *Store) bucketCapacity() int64 {
	if s.account.Load().requiresMaxBytes {
		return s.sharedCapacity()
	}
	return 0
}

// leastCapacity leaves room for the largest message in a stream that is not yet crowded.
func (s *Store) leastCapacity() int64 {
	return s.share(max(min(s.nc.MaxPayload(), schemas.MaxMessageBytes)*25/16, smallestCapacity))
}

// RestingCapacity is the capacity of a quiet stream of rows among so many models.
func (s *Store) RestingCapacity(models int) int64 {
	return max(s.share(min(pooledCapacity/int64(max(models, 1)), burstCapacity)), s.leastCapacity())
}

// Crowded reports whether a stream that holds so many bytes should grow.
func Crowded(bytes, capacity int64) bool { return crowdedRatio*bytes > capacity }

// Usage is the state of a stream.
type Usage struct {
	First, Last     uint64
	Bytes, Capacity int64
	Replicas        int
	Duplicates      time.Duration
	// Holes says that a message after the first has been deleted.
	Holes bool
	// Unsourced is about how many messages of the model's source are still to be copied.
	Unsourced uint64
	// Oldest is when the first message was stored, and Now the time of the answer, by
	// the server's clock.
	Oldest, Now time.Time

	sources []*jetstream.StreamSource
}

func (s *Store) usage(ctx context.Context, log Log) (Usage, error) {
	info, err := s.streamInfo(ctx, log)
	if err != nil {
		return Usage{}, err
	}
	state, config := info.State, info.Config
	u := Usage{
		First: state.FirstSeq, Last: state.LastSeq, Bytes: int64(state.Bytes), Capacity: config.MaxBytes, Replicas: config.Replicas,
		Duplicates: config.Duplicates, Holes: state.NumDeleted > 0, Oldest: state.FirstTime, Now: info.TimeStamp, sources: config.Sources,
	}
	for _, source := range info.Sources {
		u.Unsourced += source.Lag
	}
	return u, nil
}

// Bounds say between which capacities a stream moves.
type Bounds struct {
	Resting, Most int64
	// Incoming is the bytes that are about to be stored.
	Incoming int64
}

// Limit is the capacity that a stream can reach, of the most that is wanted, by the
// limits of the account. An eighth of the account is left for the buckets, since a
// stream can be trimmed only after a checkpoint has been stored.
func (s *Store) Limit(capacity, most int64) int64 {
	a := s.account.Load()
	spare := min(a.total-a.total/8-a.reserved, a.usable-a.usable/8-a.used)
	return capacity + max(min(min(most, a.perStream)-capacity, spare), 0)
}

// fit grows a stream that is crowded, and shrinks one that is roomy. It returns the
// new capacity, and [ErrNoRoom] if JetStream refused any growth.
func (s *Store) fit(ctx context.Context, log Log, usage Usage, b Bounds) (int64, error) {
	capacity, bytes := usage.Capacity, usage.Bytes+b.Incoming
	if Crowded(bytes, capacity) {
		capacity = min(max(growthFactor*capacity, crowdedRatio*bytes), s.Limit(capacity, b.Most))
	} else if roomyRatio*bytes < capacity {
		// By half at most: a capacity below what is stored by then would drop messages.
		capacity = min(max(capacity/2, b.Resting), capacity)
	}
	if capacity == usage.Capacity && usage.Replicas >= s.replicas {
		return capacity, nil
	}
	err := s.resize(ctx, log, usage, capacity)
	for errors.Is(err, ErrNoRoom) && capacity > usage.Capacity+usage.Capacity/4 {
		capacity = (capacity + usage.Capacity) / 2
		err = s.resize(ctx, log, usage, capacity)
	}
	switch {
	case err == nil:
		return capacity, nil
	case errors.Is(err, ErrNoRoom) && capacity < usage.Capacity: // it has reserved more than it has
		return usage.Capacity, nil
	}
	return usage.Capacity, err
}

// resize changes the capacity of a stream that is still as it was measured, and
// brings its replication in line with the store's. A capacity below what is stored
// would drop messages, so a process that was paused must not set an old figure.
func (s *Store) resize(ctx context.Context, log Log, measured Usage, capacity int64) error {
	info, err := s.streamInfo(ctx, log)
	if err != nil {
		return err
	}
	if info.Config.MaxBytes != measured.Capacity || capacity < measured.Capacity && capacity < growthFactor*int64(info.State.Bytes) {
		return ErrFenced
	}
	info.Config.MaxBytes, info.Config.Replicas = capacity, max(info.Config.Replicas, s.replicas)
	return s.updateStream(ctx, info.Config)
}

// reclaim shrinks every roomy stream of rows as far as it goes. A failure only
// leaves less room, which the caller finds out.
func (s *Store) reclaim(ctx context.Context) {
	all, _ := s.AllRows(ctx, "*")
	for _, rows := range all {
		for shrunk := true; shrunk; {
			usage, err := rows.Usage(ctx)
			if err != nil {
				break
			}
			capacity, _ := rows.Fit(ctx, usage, Bounds{Resting: s.leastCapacity()})
			shrunk = capacity < usage.Capacity
		}
	}
}

// withRoom writes so many bytes to a bucket. If that is bounded and full, it makes
// it larger and writes again. A bucket never shrinks, since that could drop objects.
func (s *Store) withRoom(ctx context.Context, log Log, bytes int, write func() error) error {
	err := write()
	if HasCode(err, codeStreamFull) {
		if err = s.enlarge(ctx, log, int64(bytes)); err == nil || errors.Is(err, ErrFenced) { // or another process did
			err = write()
		}
	}
	return err
}

// enlarge adds half to what a bucket must hold, or as little as it needs. Its error
// for want of room is that of a full account.
func (s *Store) enlarge(ctx context.Context, log Log, bytes int64) error {
	usage, err := s.usage(ctx, log)
	if err != nil || usage.Capacity <= 0 {
		return err
	}
	needed := max(usage.Bytes+bytes, usage.Capacity) + fullMargin
	err = s.resize(ctx, log, usage, needed+needed/2)
	if errors.Is(err, ErrNoRoom) {
		s.reclaim(ctx)
		err = s.resize(ctx, log, usage, max(needed, min(needed+needed/8, s.account.Load().perStream)))
	}
	if errors.Is(err, ErrNoRoom) {
		return &jetstream.APIError{ErrorCode: codeAccountFull, Description: fmt.Sprintf("%s cannot grow: %v", log.name, err)}
	}
	return err
}

// Tend reads the account's limits again, and sizes the streams of events and scores,
// or makes them if they are missing. It should be called about once a second.
func (s *Store) Tend(ctx context.Context) error {
	if err := s.readAccount(ctx); err != nil {
		return err
	}
	s.probe(ctx)
	for _, config := range []jetstream.StreamConfig{s.eventStreamConfig(), s.scoreStreamConfig()} {
		usage, err := s.usage(ctx, s.log(config.Name))
		if err == nil {
			most := min(config.MaxBytes, s.account.Load().total/sharedShares)
			_, err = s.fit(ctx, s.log(config.Name), usage, Bounds{Resting: s.sharedCapacity(), Most: most})
		} else if errors.Is(err, jetstream.ErrStreamNotFound) {
			err = s.provide(ctx, config)
		}
		if err != nil && !errors.Is(err, ErrNoRoom) {
			return err
		}
	}
	return nil
}
