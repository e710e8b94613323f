// Package admin answers the requests that declare, inspect and manage models.
// Any process can: each change is a compare-and-set on a head.
package admin

import (
	"context"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/node"
	"github.com/ogive-project/ogive/stream/internal/rpc"
	"github.com/ogive-project/ogive/stream/internal/store"
)

// Admin is safe for concurrent use.
type Admin struct {
	*node.Node
	Conn *nats.Conn
}

type request = schemas.AdminRequest

// verb is one kind of request.
type verb struct {
	name string
	// reads says that it changes nothing.
	reads  bool
	handle func(a *Admin, ctx context.Context, r request, encoding schemas.Encoding) ([]byte, error)
}

func verbOf[Reply any](name string, reads bool, handle func(*Admin, context.Context, request) (Reply, error)) verb {
	return verb{name, reads, func(a *Admin, ctx context.Context, r request, encoding schemas.Encoding) ([]byte, error) {
		reply, err := handle(a, ctx, r)
		if err != nil {
			return nil, store.Unavailable(err)
		}
		return encoding.Marshal(reply)
	}}
}

var verbs = []verb{
	verbOf(schemas.VerbCreate, false, (*Admin).create),
	verbOf(schemas.VerbUpdate, false, (*Admin).update),
	verbOf(schemas.VerbDelete, false, (*Admin).delete),
	verbOf(schemas.VerbRefit, false, (*Admin).refit),
	verbOf(schemas.VerbRollback, false, (*Admin).rollback),
	verbOf(schemas.VerbRelease, false, (*Admin).release),
	verbOf(schemas.VerbList, true, (*Admin).list),
	verbOf(schemas.VerbInfo, true, (*Admin).info),
	verbOf(schemas.VerbDescribe, true, (*Admin).describe),
	verbOf(schemas.VerbHistory, true, (*Admin).history),
	verbOf(schemas.VerbKeys, true, (*Admin).keys),
	verbOf(schemas.VerbPast, true, (*Admin).past),
	verbOf(schemas.VerbIncidents, true, (*Admin).incidents),
	verbOf(schemas.VerbSources, true, (*Admin).sources),
	verbOf(schemas.VerbExport, true, (*Admin).export),
}

// Reads reports whether a verb changes nothing.
func Reads(name string) bool {
	return slices.ContainsFunc(verbs, func(v verb) bool { return v.name == name && v.reads })
}

// Handle answers a request whose key is its verb.
func (a *Admin) Handle(ctx context.Context, r rpc.Request) ([]byte, error) {
	i := slices.IndexFunc(verbs, func(v verb) bool { return v.name == r.Key })
	if i < 0 {
		var names []string
		for _, v := range verbs {
			names = append(names, v.name)
		}
		return nil, schemas.Errorf(schemas.CodeBadRequest, "the verb %.80q is unknown; choose from %s", r.Key, strings.Join(names, ", "))
	}
	var body request
	if limit := schemas.MaxAdminBytes; len(r.Body) > limit {
		return nil, schemas.Errorf(schemas.CodeTooLarge, "the request has %d bytes, and the limit is %d", len(r.Body), limit)
	}
	if len(r.Body) > 0 {
		if err := r.Encoding.Unmarshal(r.Body, &body); err != nil {
			return nil, err
		}
	}
	if r.Key != schemas.VerbList {
		if err := schemas.CheckModelName(body.Model); err != nil {
			return nil, err
		}
	}
	return verbs[i].handle(a, ctx, body, r.Encoding)
}
