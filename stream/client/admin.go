package client

import (
	"context"
	"fmt"
	"time"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/pace"
)

func admin[Reply any](ctx context.Context, c *Client, verb string, request schemas.AdminRequest) (*Reply, error) {
	body, err := schemas.MessagePack.Marshal(request)
	if err != nil {
		return nil, err
	}
	call := call{subject: c.reader.Admin(verb), body: body, timeout: adminTimeout}
	if verb == schemas.VerbRollback || verb == schemas.VerbDelete {
		call.once, call.timeout = true, retryTimeout
	}
	return do[Reply](ctx, c, call)
}

// Create declares a model. Repeating the same declaration succeeds.
func (c *Client) Create(ctx context.Context, model string, spec schemas.Spec) (*schemas.Info, error) {
	return admin[schemas.Info](ctx, c, schemas.VerbCreate, schemas.AdminRequest{Model: model, Spec: &spec})
}

// Update replaces a model's whole spec, keeps its rows, and starts a refit. It
// refuses a target, time or weight that no row of the window has. The reply's
// Dropped counts the rows that a smaller window has no room for.
func (c *Client) Update(ctx context.Context, model string, spec schemas.Spec) (*schemas.Info, error) {
	return admin[schemas.Info](ctx, c, schemas.VerbUpdate, schemas.AdminRequest{Model: model, Spec: &spec})
}

// ForceUpdate is [Client.Update] for a spec that only rows yet to come will suit.
func (c *Client) ForceUpdate(ctx context.Context, model string, spec schemas.Spec) (*schemas.Info, error) {
	return admin[schemas.Info](ctx, c, schemas.VerbUpdate, schemas.AdminRequest{Model: model, Spec: &spec, Force: true})
}

// Info returns the state of a model.
func (c *Client) Info(ctx context.Context, model string) (*schemas.Info, error) {
	return admin[schemas.Info](ctx, c, schemas.VerbInfo, schemas.AdminRequest{Model: model})
}

// Refit starts a refit that takes in every row stored so far.
func (c *Client) Refit(ctx context.Context, model string) (*schemas.Info, error) {
	return admin[schemas.Info](ctx, c, schemas.VerbRefit, schemas.AdminRequest{Model: model})
}

// Rollback serves an earlier version's model under a new number, and holds it
// until [Client.Release]. Version 0 means the model before the served one.
func (c *Client) Rollback(ctx context.Context, model string, version uint64) (*schemas.Info, error) {
	return admin[schemas.Info](ctx, c, schemas.VerbRollback, schemas.AdminRequest{Model: model, Version: version})
}

// Release ends the hold of a rollback, and starts a refit.
func (c *Client) Release(ctx context.Context, model string) (*schemas.Info, error) {
	return admin[schemas.Info](ctx, c, schemas.VerbRelease, schemas.AdminRequest{Model: model})
}

// Describe says what the served model's fit chose.
func (c *Client) Describe(ctx context.Context, model string) (*schemas.Description, error) {
	return admin[schemas.Description](ctx, c, schemas.VerbDescribe, schemas.AdminRequest{Model: model})
}

// History returns a model's latest scored rows, and its scores over time.
func (c *Client) History(ctx context.Context, model string) (*schemas.History, error) {
	return admin[schemas.History](ctx, c, schemas.VerbHistory, schemas.AdminRequest{Model: model})
}

// Keys returns a page of a model's entities, with how each has fared.
func (c *Client) Keys(ctx context.Context, model string, page schemas.KeysQuery) (*schemas.KeysPage, error) {
	return admin[schemas.KeysPage](ctx, c, schemas.VerbKeys, schemas.AdminRequest{Model: model, Page: page})
}

// Past returns up to so many of the latest rows of an entity's history, or with 0
// [schemas.DefaultPastRows].
func (c *Client) Past(ctx context.Context, model string, key schemas.Key, rows int) (*schemas.Past, error) {
	return admin[schemas.Past](ctx, c, schemas.VerbPast, schemas.AdminRequest{Model: model, Key: key, Limit: rows})
}

// Incidents returns a model's open incidents, with their fields and explanations.
func (c *Client) Incidents(ctx context.Context, model string) (*schemas.Incidents, error) {
	return admin[schemas.Incidents](ctx, c, schemas.VerbIncidents, schemas.AdminRequest{Model: model})
}

// Delete removes a model, with its rows and versions.
func (c *Client) Delete(ctx context.Context, model string) error {
	_, err := admin[schemas.Deleted](ctx, c, schemas.VerbDelete, schemas.AdminRequest{Model: model})
	return err
}

// List returns every model, in order of name.
func (c *Client) List(ctx context.Context) ([]schemas.Summary, error) {
	models := []schemas.Summary{}
	for after := ""; ; {
		page, err := admin[schemas.Listing](ctx, c, schemas.VerbList, schemas.AdminRequest{After: after})
		if err != nil {
			return nil, err
		}
		if models, after = append(models, page.Models...), page.Next; after == "" {
			return models, nil
		}
	}
}

// Sources returns, for each source given to [Client.Import], the offset of its
// next new row. It takes in every row stored so far.
func (c *Client) Sources(ctx context.Context, model string) (map[string]int64, error) {
	if _, err := c.AwaitRows(ctx, model, nil); err != nil {
		return nil, err
	}
	sources, err := admin[schemas.Sources](ctx, c, schemas.VerbSources, schemas.AdminRequest{Model: model})
	if err != nil {
		return nil, err
	}
	return sources.Next, nil
}

// Snapshot is a stored model. Package batch loads its Data.
type Snapshot struct {
	Epoch   string
	Version uint64
	Data    []byte
}

// exportTries bounds the fresh starts of an export whose follower is replaced under it.
const exportTries = 3

// Export returns the model file of a kept version, or with 0 of the served one.
// The served version's holds the entities' state and the correction as they are now.
func (c *Client) Export(ctx context.Context, model string, version uint64) (*Snapshot, error) {
	var checksum uint32
	for s, tries := (Snapshot{Version: version}), 0; tries < exportTries; {
		part, err := admin[schemas.SnapshotPart](ctx, c, schemas.VerbExport, schemas.AdminRequest{Model: model, Version: s.Version, Offset: len(s.Data)})
		if err != nil {
			return nil, err
		}
		if len(part.Data) == 0 || s.Data != nil && (s.Epoch != part.Epoch || checksum != part.Checksum) {
			s, tries = Snapshot{Version: version}, tries+1
			continue
		}
		if s, checksum = (Snapshot{part.Epoch, part.Version, append(s.Data, part.Data...)}), part.Checksum; len(s.Data) >= part.Bytes {
			return &s, nil
		}
	}
	return nil, fmt.Errorf("%s kept changing during the export; try again", model)
}

// AwaitRows waits until every row stored so far is in the model's counts.
// progress, unless nil, is shown each state on the way.
func (c *Client) AwaitRows(ctx context.Context, model string, progress func(*schemas.Info)) (*schemas.Info, error) {
	first, err := c.Info(ctx, model)
	if err != nil {
		return nil, err
	}
	return c.await(ctx, first, progress, func(info *schemas.Info) bool {
		// Pending may count messages of a user's stream that will never be copied.
		return info.Cursor >= first.Cursor+first.Pending || info.Pending == 0
	})
}

// RefitAndWait returns once the served model has learned from every row stored
// so far. It fails with the cause if there are too few rows, the fit fails, or a
// rollback holds the model. progress, unless nil, is shown each state on the way.
func (c *Client) RefitAndWait(ctx context.Context, model string, progress func(*schemas.Info)) (*schemas.Info, error) {
	first, err := c.Info(ctx, model)
	if err == nil && first.Spec.Subject != "" { // a refit waits only briefly for a user's stream to be copied
		_, err = c.AwaitRows(ctx, model, progress)
	}
	if err == nil {
		first, err = c.Refit(ctx, model)
	}
	if err != nil {
		return nil, err
	}
	info, err := c.await(ctx, first, progress, func(info *schemas.Info) bool { return info.Refits.Settled >= first.Refits.Requested })
	if err == nil && info.Refits.Error != nil {
		return nil, info.Refits.Error
	}
	return info, err
}

// stallTimeout is how long a wait goes on while no process has the role that it needs.
const stallTimeout = 30 * time.Second

// A wait asks again after minPoll and a pollShare-th of the time so far, up to maxPoll.
// So it adds about a twentieth to the time that the work takes.
const (
	minPoll   = 10 * time.Millisecond
	maxPoll   = 250 * time.Millisecond
	pollShare = 20
)

func (c *Client) await(ctx context.Context, info *schemas.Info, progress func(*schemas.Info), done func(*schemas.Info) bool) (*schemas.Info, error) {
	model, epoch := info.Model, info.Epoch
	for start, staffed := time.Now(), time.Now(); ; {
		if progress != nil {
			progress(info)
		}
		switch {
		case info.Epoch != epoch:
			return nil, schemas.Errorf(schemas.CodeUnknownModel, "%s was deleted and created again in the meantime", model)
		case done(info):
			return info, nil
		case info.Lacks == "":
			staffed = time.Now()
		case time.Since(staffed) > stallTimeout:
			return nil, schemas.Errorf(schemas.CodeNotReady, "%s is waiting for a process with the %s role; start `ogive serve --roles %[2]s`", model, info.Lacks)
		}
		err := pace.Sleep(ctx, min(minPoll+time.Since(start)/pollShare, maxPoll))
		if err == nil {
			info, err = c.Info(ctx, model)
		}
		if err != nil {
			return nil, err
		}
	}
}
