package store

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nats.go/micro"

	"github.com/ogive-project/ogive/schemas"
)

// JetStream's error numbers that the library has no names for.
const (
	codeAccountFull     jetstream.ErrorCode = 10002
	codeNoPeers         jetstream.ErrorCode = 10005
	codeServerFull      jetstream.ErrorCode = 10023
	codeTooManyStreams  jetstream.ErrorCode = 10027
	codeNoStorage       jetstream.ErrorCode = 10047
	codeInvalidConfig   jetstream.ErrorCode = 10052
	codeOverlap         jetstream.ErrorCode = 10065
	codeNotClustered    jetstream.ErrorCode = 10074
	codeStreamFull      jetstream.ErrorCode = 10077
	codeNoTier          jetstream.ErrorCode = 10120
	codeStreamTooLarge  jetstream.ErrorCode = 10122
	codeIDInProgress    jetstream.ErrorCode = 10158
	codeTooManyRequests jetstream.ErrorCode = 10167
)

// ErrNoRoom says that JetStream will not reserve the disk for a stream.
var ErrNoRoom = errors.New("JetStream has no room")

var errLeaderless = errors.New("the stream has no leader")

// HasCode reports whether err is JetStream's error with one of these numbers.
func HasCode(err error, codes ...jetstream.ErrorCode) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && slices.Contains(codes, api.ErrorCode)
}

// IsAbsent reports whether err says that a message does not exist.
func IsAbsent(err error) bool { return errors.Is(err, jetstream.ErrMsgNotFound) }

// IsFull reports whether a publish was refused, for now, for want of room.
func IsFull(err error) bool {
	return HasCode(err, codeStreamFull, codeTooManyRequests) || storageFull(err)
}

// storageFull reports whether no stream at all can take more.
func storageFull(err error) bool { return HasCode(err, codeAccountFull, codeServerFull) }

// IsInProgress reports whether a publish was refused because a message with its id
// is still being stored. A cluster of NATS 2.11 also says so, for two minutes, of an
// id that it refused because the stream was full.
func IsInProgress(err error) bool { return HasCode(err, codeIDInProgress) }

// errStorageFull is what producers and the readiness probe are told.
var errStorageFull = errors.New("JetStream's disk or account is full")

// FullError words the refusal of a model's rows, for which [IsFull] holds.
func FullError(model string, err error) error {
	if storageFull(err) {
		return schemas.Errorf(schemas.CodeOverloaded, "%v (%v); free some space or delete a model, and send the rows again", errStorageFull, err)
	}
	return schemas.Errorf(schemas.CodeOverloaded, "the stream of %s is full (%v); try again once the service has caught up", model, err)
}

// NeverServed reports whether a read failed because the service's streams do not exist.
func NeverServed(err error) bool {
	return errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, nats.ErrNoResponders)
}

// IsPassing reports whether err is a failure of NATS that time may mend.
func IsPassing(err error) bool {
	api, fromServer := errors.AsType[*jetstream.APIError](err)
	return fromServer && api.Code == http.StatusServiceUnavailable || errors.Is(err, errLeaderless) || errors.Is(err, jetstream.ErrKeyRevisionMismatch) ||
		errors.Is(err, context.DeadlineExceeded) || errors.Is(err, nats.ErrTimeout) || errors.Is(err, nats.ErrNoResponders)
}

// IsRefusal reports whether JetStream rejects a request as such, so that it is no use
// to send it again.
func IsRefusal(err error) bool {
	api, fromServer := errors.AsType[*jetstream.APIError](err)
	return fromServer && api.Code == http.StatusBadRequest && api.ErrorCode != codeNoPeers || HasCode(err, codeInvalidConfig)
}

// Unavailable gives a code to a passing failure, and returns any other error as it is.
func Unavailable(err error) error {
	switch {
	case storageFull(err):
		return schemas.Errorf(schemas.CodeOverloaded, "%v (%v); free some space, or delete a model", errStorageFull, err)
	case IsPassing(err):
		return schemas.Errorf(schemas.CodeOverloaded, "JetStream is not answering (%v); try again shortly", err)
	}
	return err
}

// roomError marks the refusal of a stream or of its size with [ErrNoRoom].
func roomError(err error) error {
	// A cluster gives one code whether its servers are full or down.
	if HasCode(err, codeNoStorage, codeTooManyStreams, codeStreamTooLarge) || HasCode(err, codeNoPeers) && strings.Contains(err.Error(), "insufficient storage") {
		return fmt.Errorf("%w (%v)", ErrNoRoom, err)
	}
	return err
}

// remedy says what to do about a failure to make a stream that waiting will not
// mend. It is empty for any other.
func (s *Store) remedy(err error) string {
	off := errors.Is(err, jetstream.ErrJetStreamNotEnabled) || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) ||
		errors.Is(err, nats.ErrNoResponders) && s.nc.ConnectedClusterName() == ""
	switch denied := s.nc.LastError(); {
	case off && s.nc.domain != "":
		return fmt.Sprintf("no JetStream answers in the domain %q: check --js-domain, and the leaf node's link", s.nc.domain)
	case off:
		return "JetStream is off on this NATS server or account: start nats-server with -js, or name another domain with --js-domain"
	case errors.Is(denied, nats.ErrPermissionViolation) && !strings.Contains(denied.Error(), micro.APIPrefix): // checkDomain can do without
		return fmt.Sprintf("the NATS user may not use JetStream: grant it the service's permissions; %v", denied)
	case errors.Is(err, ErrNoRoom):
		return "there is no room for ogive's streams: free some disk, or raise the limits of the server or the account"
	case HasCode(err, codeNotClustered):
		return "this NATS server is not part of a cluster: leave out --replicas"
	case HasCode(err, codeNoTier):
		return fmt.Sprintf("the NATS account has no JetStream tier for %d copies: choose another number with --replicas", s.replicas)
	case HasCode(err, codeOverlap):
		return "another stream already captures ogive's subjects: choose another --prefix"
	case IsRefusal(err):
		return "JetStream refuses one of ogive's streams"
	}
	return ""
}
