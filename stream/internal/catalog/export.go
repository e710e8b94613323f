package catalog

import (
	"context"
	"fmt"
	"hash/crc32"
	"sync"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/store"
)

const (
	// exportTimeout is how long an export is kept after a part of it was asked for.
	exportTimeout = 30 * time.Second
	// exportInUse is how long after one part the next is expected. An export that
	// starts in that time shares the same bytes, so as not to spoil the other.
	exportInUse = 2 * time.Second
)

// exports keeps the bytes of the exports that take several parts, since a state
// changes between one request and the next.
type exports struct {
	mu     sync.Mutex
	byName map[exportName]*export
}

type exportName struct {
	snapshot string
	version  uint64
}

type export struct {
	data     []byte
	checksum uint32
	// inUse is until when a further part is expected.
	inUse  time.Time
	expiry *time.Timer
}

// Export answers a request for a part of a model file. The served version's file
// holds a state: the given one, or if that is nil the stored one.
func (c *Catalog) Export(ctx context.Context, r schemas.AdminRequest, state *batch.State) (*schemas.SnapshotPart, error) {
	head, version, err := c.Find(ctx, r.Model, r.Version)
	if err != nil {
		return nil, err
	}
	offset, size := r.Offset, c.reader.PartBytes()
	// One at a time, which bounds the memory.
	c.exports.mu.Lock()
	defer c.exports.mu.Unlock()
	name := exportName{version.Snapshot, version.Version}
	e := c.exports.byName[name]
	if e == nil || offset == 0 && time.Now().After(e.inUse) {
		data, err := c.modelFile(ctx, head, version, state)
		if err != nil {
			return nil, err
		}
		if e = (&export{data: data, checksum: crc32.ChecksumIEEE(data)}); len(data) > size {
			c.exports.keep(name, e)
		}
	}
	if offset < 0 || offset >= len(e.data) {
		return nil, schemas.Errorf(schemas.CodeBadRequest, "the offset %d is outside the snapshot's %d bytes", offset, len(e.data))
	}
	end := min(offset+size, len(e.data))
	if e.inUse = (time.Time{}); end < len(e.data) {
		e.inUse = time.Now().Add(exportInUse)
		e.expiry.Reset(exportTimeout)
	}
	return &schemas.SnapshotPart{
		Epoch: head.Epoch, Version: version.Version, Bytes: len(e.data), Checksum: e.checksum, Data: e.data[offset:end],
	}, nil
}

// keep needs the lock.
func (x *exports) keep(name exportName, e *export) {
	if old := x.byName[name]; old != nil {
		old.expiry.Stop()
	}
	x.byName[name] = e
	e.expiry = time.AfterFunc(exportTimeout, func() {
		x.mu.Lock()
		defer x.mu.Unlock()
		if x.byName[name] == e {
			delete(x.byName, name)
		}
	})
}

// modelFile goes by way of the model, so that a damaged snapshot is never handed out.
func (c *Catalog) modelFile(ctx context.Context, head *store.Head, version schemas.Version, state *batch.State) ([]byte, error) {
	model, err := c.Load(ctx, head.Model, version.Snapshot)
	if err != nil {
		return nil, err
	}
	if version.Version != head.Version {
		return model.MarshalBinary()
	}
	if state == nil {
		stored, err := c.reader.ReadState(ctx, c.Status(head), store.StateCopy{})
		if err != nil {
			return nil, fmt.Errorf("exporting: %w", err)
		}
		state = stored.State
	}
	if state != nil {
		if model = model.WithState(state); !corrects(model.State(), version.Version) {
			model.State().SetCorrection(nil) // this copy is the export's alone
		}
	}
	return model.MarshalBinary()
}
