// Package store keeps all durable state, in JetStream: each model's head, its
// rows, its checkpoints and snapshots, its live status, and the events.
//
// Nothing here reads through a consumer. Readers keep their own cursors, fetch batches
// by direct get, and are woken by the notices that streams republish. So an idle
// model costs the server nothing, a reader that dies leaves nothing behind, a
// gap cannot pass unseen, and read access can be granted stream by stream.
package store

import (
	"crypto/rand"
	"strings"

	"github.com/ogive-project/ogive/schemas"
)

// Layout names everything that is stored or sent under one prefix.
type Layout struct{ schemas.Subjects }

func (l Layout) bucket(name string) string { return l.Prefix + "_" + name }

// CaptureStream holds the users' subjects that no stream of their own does.
func (l Layout) CaptureStream() string { return l.Prefix + "_subjects" }

// Owns reports whether a stream is one that holds rows for the service.
func (l Layout) Owns(stream string) bool {
	_, _, rows := l.parseRowStream(stream)
	return rows || stream == l.CaptureStream()
}

func (l Layout) eventStream() string { return l.Prefix + "_events" }

func (l Layout) rowStream(model, epoch string) string {
	return l.Prefix + "_rows_" + model + "_" + epoch
}

// parseRowStream is the inverse of rowStream. An epoch has no underscore.
func (l Layout) parseRowStream(name string) (model, epoch string, ok bool) {
	rest, ok := strings.CutPrefix(name, l.Prefix+"_rows_")
	cut := strings.LastIndexByte(rest, '_')
	if !ok || cut < 1 || len(rest)-cut-1 != idLength {
		return "", "", false
	}
	return rest[:cut], rest[cut+1:], true
}

// notice is where a stream announces each message that it has stored.
func (l Layout) notice(of, rest string) string { return l.Prefix + ".notice." + of + "." + rest }

// Members is where processes send their heartbeats.
func (l Layout) Members() string { return l.Prefix + ".cluster.members" }

// Links starts the subjects on which processes listen, to show that they are connected.
func (l Layout) Links() string { return l.Prefix + ".cluster.link." }

// Process is where one process takes questions about the models it follows.
func (l Layout) Process(id, verb string) string { return l.Prefix + ".cluster." + id + "." + verb }

const idLength = 16

// NewID returns 80 random bits, in a form that is safe in any subject or name.
func NewID() string { return strings.ToLower(rand.Text()[:idLength]) }
