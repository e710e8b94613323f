package store

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// fullMargin is how near its limit an account counts as full, in bytes. It is the
// size of a large head.
const fullMargin = 64 << 10

// account holds the limits that JetStream sets this account, in bytes of one copy.
// A limit that is not set is MaxInt64. The server's own limit cannot be asked for,
// and shows only when a reservation is refused.
type account struct {
	domain           string
	total, perStream int64
	// usable bounds what all streams hold, as against what they reserve.
	usable           int64
	reserved, used   int64
	requiresMaxBytes bool
	// off says that JetStream has stopped, as NATS 2.11 does when its disk is full.
	off bool
}

func (s *Store) readAccount(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	info, err := s.js.AccountInfo(ctx)
	if err != nil {
		if known := s.account.Load(); known != nil && errors.Is(err, jetstream.ErrJetStreamNotEnabled) && s.replicas == 1 {
			stopped := *known
			stopped.off = true
			s.account.Store(&stopped)
		}
		return err
	}
	// The limit of a tier is for one copy, and that of an account without tiers for all.
	tier, copies := info.Tier, int64(s.replicas)
	if len(info.Tiers) > 0 {
		tier, copies = info.Tiers[fmt.Sprint("R", s.replicas)], 1
	}
	a := &account{
		domain: info.Domain, total: math.MaxInt64, perStream: math.MaxInt64, requiresMaxBytes: tier.Limits.MaxBytesRequired,
		reserved: int64(tier.ReservedStore), used: int64(tier.Store) / int64(s.replicas),
	}
	if tier.Limits.MaxStore >= 0 {
		a.total = tier.Limits.MaxStore / copies
	}
	if tier.Limits.StoreMaxStreamBytes > 0 {
		a.perStream = tier.Limits.StoreMaxStreamBytes
	}
	a.usable = a.total
	if tier.Limits.StoreMaxStreamBytes > 0 && !atLeast(s.nc.ConnectedServerVersion(), 12) {
		a.usable = min(a.total, a.perStream/copies) // NATS 2.11 holds all streams together to the cap of one
	}
	s.account.Store(a)
	return nil
}

// Domain names the JetStream that holds the state, whether or not it was asked for.
func (s *Store) Domain() string { return s.account.Load().domain }

// Writable returns an error while JetStream can store nothing, as [Store.Tend] last found.
func (s *Store) Writable() error {
	switch a := s.account.Load(); {
	case a.off:
		return errors.New("JetStream has stopped; see the log of the NATS server")
	case a.used > a.usable-fullMargin, s.refusing.Load():
		return errStorageFull
	}
	return nil
}

// probe finds out whether the server is at its own limit, and writes nothing. JetStream
// checks its room before a message's time to live, so one that has an invalid time is
// always refused, for the one reason or the other.
func (s *Store) probe(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	msg := nats.NewMsg(s.keySubject(statuses, "PROBE")) // no model's name has capitals
	if msg.Header.Set(jetstream.MsgTTLHeader, "invalid"); s.nc.domain != "" {
		msg.Subject = s.nc.api(msg.Subject)
	}
	_, err := s.js.PublishMsg(ctx, msg, jetstream.WithRetryAttempts(0))
	if _, answered := errors.AsType[*jetstream.APIError](err); answered {
		s.refusing.Store(storageFull(err))
	}
}
