package upkeep

import (
	"context"
	"fmt"
	"slices"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/store"
)

// DropSnapshot forgets the versions of a damaged snapshot. If it was being served,
// the newest other model takes its place until a refit has made a new one.
func DropSnapshot(ctx context.Context, s *store.Store, model, snapshot string, cause error) error {
	_, err := s.Update(ctx, model, func(h *store.Head) error {
		if h.Objects()[snapshot] == "" { // it was retired, or another process came first
			return store.ErrFenced
		}
		served := h.Versions[0].Snapshot == snapshot
		h.Versions = slices.DeleteFunc(h.Versions, func(v schemas.Version) bool { return v.Snapshot == snapshot })
		h.Fail(schemas.FailedSnapshot, fmt.Sprintf("%v; its versions are dropped", cause))
		if !served {
			return nil
		}
		if next, ok := h.Served(); ok {
			h.Restore(next, schemas.ReasonRecovery, "the snapshot that was served is damaged")
		}
		h.Held = false // what the rollback chose is gone
		h.Ask(0)
		return nil
	})
	return err
}
