package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nats.go/micro"

	"github.com/ogive-project/ogive/stream/internal/pace"
)

const (
	// defaultReplicas is the fewest copies that outlive the loss of a server.
	defaultReplicas = 3
	// provisionTimeout outlasts the start and first election of a cluster.
	provisionTimeout = time.Minute
	// peersTimeout is how long the servers of a new cluster have to appear, before
	// its state is made with fewer copies. They start within seconds of each other.
	peersTimeout = 15 * time.Second
)

// provision makes what is absent, and leaves alone what exists: JetStream refuses
// even an update that changes nothing while it has reserved more than it has.
func (s *Store) provision(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, provisionTimeout)
	defer cancel()
	asked, start := s.replicas, time.Now()
	return s.persist(ctx,
		func(ctx context.Context) error { return s.findReplicas(ctx, asked) },
		func(ctx context.Context) error {
			for {
				err := s.readAccount(ctx)
				if err == nil {
					err = s.provideKeys(ctx, heads)
				}
				tooMany := HasCode(err, codeNotClustered, codeNoTier) || HasCode(err, codeNoPeers) && time.Since(start) > peersTimeout
				if !tooMany || asked > 0 || s.replicas == 1 {
					return err
				}
				s.replicas--
			}
		},
		// Another process may have come first, with another number.
		func(ctx context.Context) error { return s.findReplicas(ctx, asked) },
		func(ctx context.Context) error { return s.provideKeys(ctx, statuses) },
		func(ctx context.Context) error { return s.provideObjects(ctx, Snapshots) },
		func(ctx context.Context) error { return s.provideObjects(ctx, Checkpoints) },
		func(ctx context.Context) error { return s.provide(ctx, s.eventStreamConfig()) },
		func(ctx context.Context) error {
			// Older state lacks this stream, and must be served even with no room to add it.
			if err := s.provide(ctx, s.scoreStreamConfig()); !errors.Is(err, ErrNoRoom) {
				return err
			}
			return nil
		},
	)
}

// persist tries each step again and again, each time briefly. A cluster that has
// just started answers nothing until it has a leader, and of several processes
// that create one stream together, some get no answer.
func (s *Store) persist(ctx context.Context, steps ...func(context.Context) error) error {
	for backoff := new(pace.Backoff); len(steps) > 0; {
		attempt, cancel := context.WithTimeout(ctx, Timeout)
		err := steps[0](attempt)
		cancel()
		switch remedy := s.remedy(err); {
		case err == nil:
			steps = steps[1:]
		case errors.Is(err, errOtherDomain):
			return err
		case remedy != "":
			return fmt.Errorf("%s (%w)", remedy, err)
		case backoff.Wait(ctx) != nil:
			return fmt.Errorf("JetStream is not answering, so check that most of its servers are up: %w", err)
		}
	}
	return nil
}

// findReplicas settles on the number of copies that was asked for, or else on that
// of the state which exists.
func (s *Store) findReplicas(ctx context.Context, asked int) error {
	info, err := s.streamInfo(ctx, s.keyLog(heads))
	if err == nil {
		s.replicas = cmp.Or(asked, info.Config.Replicas, 1)
	} else if errors.Is(err, jetstream.ErrStreamNotFound) {
		s.replicas = cmp.Or(asked, defaultReplicas)
		return s.checkDomain(ctx)
	}
	return err
}

var errOtherDomain = errors.New("a second store would split the service")

// checkDomain refuses to make a store when the processes that this one would join
// keep theirs in another JetStream, as when it runs on a leaf node that has its own.
func (s *Store) checkDomain(ctx context.Context) error {
	if err := s.readAccount(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout/2)
	defer cancel()
	subject, _ := micro.ControlSubject(micro.PingVerb, s.Prefix, "") // fails only for an id without a name
	var peer micro.Ping
	if reply, err := s.nc.RequestWithContext(ctx, subject, nil); err != nil || json.Unmarshal(reply.Data, &peer) != nil {
		return nil // no other process runs
	}
	if domain, told := peer.Metadata["domain"]; told && domain != s.Domain() {
		return fmt.Errorf("%w: its other processes keep their state in the JetStream domain %q, and this one reaches %q; pass --js-domain, or choose another --prefix",
			errOtherDomain, domain, s.Domain())
	}
	return nil
}

func (s *Store) provideKeys(ctx context.Context, name string) error {
	err := s.ensure(ctx, s.keyLog(name), s.bucketCapacity(), func(capacity int64) error {
		_, err := s.js.CreateKeyValue(ctx, jetstream.KeyValueConfig{
			Bucket: s.bucket(name), Replicas: s.replicas, MaxBytes: capacity,
			RePublish: s.notices(s.keySubject(name, ">"), name, ">"),
		})
		return err
	})
	if err == nil {
		s.keys[name], err = s.js.KeyValue(ctx, s.bucket(name))
	}
	return err
}

func (s *Store) provideObjects(ctx context.Context, bucket Bucket) error {
	name := s.bucket(string(bucket))
	err := s.ensure(ctx, s.objectLog(bucket), s.bucketCapacity(), func(capacity int64) error {
		_, err := s.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: name, Replicas: s.replicas, MaxBytes: capacity})
		return err
	})
	if err == nil {
		s.objects[bucket], err = s.js.ObjectStore(ctx, name)
	}
	return err
}

// provide makes a stream that all models share, unless it exists. The stream starts
// small, and [Store.Tend] lets it grow to the configuration's MaxBytes.
func (s *Store) provide(ctx context.Context, config jetstream.StreamConfig) error {
	return s.ensureStream(ctx, config, min(s.sharedCapacity(), config.MaxBytes))
}

func (s *Store) ensureStream(ctx context.Context, config jetstream.StreamConfig, capacity int64) error {
	return s.ensure(ctx, s.log(config.Name), capacity, func(capacity int64) error {
		ctx, cancel := context.WithTimeout(ctx, 2*Timeout)
		defer cancel()
		config.Replicas, config.MaxBytes = s.replicas, capacity
		_, err := s.js.CreateStream(ctx, config)
		return err
	})
}

// ensure creates a stream that is absent, and gives one that exists the store's
// replication. A capacity of 0 is unbounded.
func (s *Store) ensure(ctx context.Context, log Log, capacity int64, create func(capacity int64) error) error {
	info, err := s.streamInfo(ctx, log)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return s.createWithin(ctx, capacity, create)
	} else if err != nil || info.Config.Replicas == s.replicas {
		return err
	}
	info.Config.Replicas = s.replicas
	return s.updateStream(ctx, info.Config)
}

// createWithin creates a stream. Where room is short, it first takes back what the
// streams of rows reserve and do not use, and then settles for less than capacity.
func (s *Store) createWithin(ctx context.Context, capacity int64, create func(capacity int64) error) error {
	for reclaimed := false; ; reclaimed = true {
		err := create(capacity)
		if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) || errors.Is(err, jetstream.ErrBucketExists) {
			return nil
		}
		if tooMany := HasCode(err, codeTooManyStreams); !errors.Is(roomError(err), ErrNoRoom) || tooMany || reclaimed && capacity <= smallestCapacity {
			return roomError(err)
		}
		if reclaimed {
			capacity = max(capacity/2, smallestCapacity)
		} else {
			s.reclaim(ctx)
			capacity = min(capacity, s.leastCapacity())
		}
	}
}
