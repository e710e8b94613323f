package web

import (
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

// admin serves a verb that needs nothing but the model's name.
func (a *api) admin(verb string) handler {
	return func(r *request) ([]byte, error) { return a.ask(r, verb, schemas.AdminRequest{}) }
}

// ask sends an admin request about the model of an HTTP request.
func (a *api) ask(r *request, verb string, ask schemas.AdminRequest) ([]byte, error) {
	ask.Model = r.model
	body, err := r.encoding.Marshal(ask)
	if err != nil {
		return nil, err
	}
	return a.service.Admin(r.Context(), verb, r.encoding, body)
}

func (a *api) list(r *request) ([]byte, error) {
	return a.ask(r, schemas.VerbList, schemas.AdminRequest{After: r.URL.Query().Get("after")})
}

func (a *api) keys(r *request) ([]byte, error) {
	page := schemas.KeysQuery{Search: r.URL.Query().Get("search"), Sort: r.URL.Query().Get("sort")}
	var errs [3]error
	page.Reverse, errs[0] = switchedOn(r.Request, "reverse")
	page.Offset, errs[1] = count(r.Request, "offset", schemas.MaxWindow)
	page.Limit, errs[2] = count(r.Request, "limit", schemas.MaxKeysPage)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	return a.ask(r, schemas.VerbKeys, schemas.AdminRequest{Page: page})
}

func (a *api) past(r *request) ([]byte, error) {
	limit, err := count(r.Request, "limit", schemas.MaxPastRows)
	if err != nil {
		return nil, err
	}
	return a.ask(r, schemas.VerbPast, schemas.AdminRequest{Key: keyOf(r.URL.Query()), Limit: limit})
}

// keyOf reads parameters such as key.host=a. The prefix keeps a field from being
// taken for another parameter.
func keyOf(query url.Values) schemas.Key {
	key := make(schemas.Key)
	for name := range query {
		if field, ok := strings.CutPrefix(name, "key."); ok {
			key[field] = query.Get(name)
		}
	}
	return key
}

// put creates a model, or if it exists replaces its spec.
func (a *api) put(r *request) ([]byte, error) {
	ask, err := putRequest(r)
	if err != nil {
		return nil, err
	}
	reply, err := a.ask(r, schemas.VerbUpdate, ask)
	if errors.Is(err, schemas.ErrUnknownModel) {
		return a.ask(r, schemas.VerbCreate, ask)
	}
	return reply, err
}

// putRequest reads a body that is a spec, or an admin request that holds one.
func putRequest(r *request) (ask schemas.AdminRequest, err error) {
	if limit := schemas.MaxAdminBytes; len(r.body) > limit {
		return ask, schemas.Errorf(schemas.CodeTooLarge, "the spec has %d bytes, and the limit is %d", len(r.body), limit)
	}
	if err := r.encoding.Unmarshal(r.body, &ask); err != nil {
		return ask, err
	}
	if ask.Model != "" && ask.Model != r.model {
		return ask, schemas.Errorf(schemas.CodeBadRequest, "the body names the model %.80q, and the path names %.80q", ask.Model, r.model)
	}
	if ask.Spec == nil {
		ask.Spec = new(schemas.Spec)
		err = r.encoding.Unmarshal(r.body, ask.Spec)
	}
	force, forceErr := switchedOn(r.Request, "force")
	ask.Force = ask.Force || force
	return ask, errors.Join(err, forceErr)
}

// refit asks for a refit, and with wait=true replies once its model is served.
func (a *api) refit(w http.ResponseWriter, r *http.Request) {
	a.call(func(r *request) ([]byte, error) {
		wait, err := switchedOn(r.Request, "wait")
		if err != nil {
			return nil, err
		} else if !wait {
			return a.ask(r, schemas.VerbRefit, schemas.AdminRequest{})
		}
		// A fit may take longer than a reply otherwise may. This fails only if the caller has gone.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Time{})
		return r.reply(a.service.Client().RefitAndWait(r.Context(), r.model, nil))
	})(w, r)
}

// count reads a parameter that is a whole number, and is 0 if it is absent.
func count(r *http.Request, name string, limit int) (int, error) {
	text := r.URL.Query().Get(name)
	n, err := strconv.ParseUint(text, 10, 64)
	switch {
	case err != nil && text != "":
		return 0, schemas.Errorf(schemas.CodeBadRequest, "%s must be a whole number, such as 10, and not %.40q", name, text)
	case n > uint64(limit):
		return 0, schemas.Errorf(schemas.CodeTooLarge, "%s is %d, and the limit is %d", name, n, limit)
	}
	return int(n), nil
}

// switchedOn reads a parameter that is true or false. Its bare name means true.
func switchedOn(r *http.Request, name string) (bool, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return r.URL.Query().Has(name), nil
	}
	on, err := strconv.ParseBool(text)
	if err != nil {
		return false, schemas.Errorf(schemas.CodeBadRequest, "%s must be true or false, and not %.40q", name, text)
	}
	return on, nil
}
