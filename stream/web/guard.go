package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/ogive-project/ogive/stream/connect"
)

// protect sets the headers that keep a response from being framed, embedded,
// cached or taken for another type. The console's page widens the policy for
// its own scripts.
func protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("X-Frame-Options", "DENY")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// guard decides who may reach the models.
type guard struct {
	token, adminToken string
	// natsRestricted says that NATS asks its clients for credentials, so that HTTP
	// must not be a way to manage models without any.
	natsRestricted bool
	origins        http.CrossOriginProtection
}

func (g *guard) admit(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case g.crossOrigin(r):
			refuse(w, r, http.StatusForbidden, "a page of another site may not call ogive; call it from that site's server")
		case g.token == "" && !loopbackHost(r.Host):
			// A site can point its own name at 127.0.0.1. The browser then
			// sees one origin, and only the Host header tells.
			refuse(w, r, http.StatusForbidden, "without a token ogive answers only as localhost or a loopback address, not as %.80q; use one of those, or serve with a token", r.Host)
		case g.token != "" && !bears(r, g.token) && !bears(r, g.adminToken):
			askForToken(w, r, "token")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// admitAdmin guards the routes that manage models.
func (g *guard) admitAdmin(next http.Handler) http.Handler {
	return g.admit(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case bears(r, g.adminToken), g.adminToken == "" && g.token == "" && !g.natsRestricted:
			next.ServeHTTP(w, r)
		case g.adminToken == "":
			refuse(w, r, http.StatusForbidden, "managing models over HTTP is off, since this server asks for credentials; start it with --http-admin-token, or use the ogive command")
		case bears(r, g.token):
			refuse(w, r, http.StatusForbidden, "this token cannot manage models; send the admin token")
		default:
			askForToken(w, r, "admin token")
		}
	}))
}

func askForToken(w http.ResponseWriter, r *http.Request, which string) {
	w.Header().Set("WWW-Authenticate", `Bearer realm="ogive"`)
	refuse(w, r, http.StatusUnauthorized, `the %s is missing or wrong; send the header "Authorization: Bearer TOKEN"`, which)
}

// crossOrigin reports whether a browser sent r for a page of another origin.
// The standard check lets every GET pass, so it is shown a POST.
func (g *guard) crossOrigin(r *http.Request) bool {
	return g.origins.Check(&http.Request{Method: http.MethodPost, Header: r.Header, Host: r.Host, URL: r.URL}) != nil
}

// bears reports whether r comes with a token that is set. It compares digests, so
// that its time says nothing of the token.
func bears(r *http.Request, token string) bool {
	scheme, sent, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	got, want := sha256.Sum256([]byte(sent)), sha256.Sum256([]byte(token))
	return token != "" && strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

// loopbackHost reports whether a Host header, whose port is optional, names this machine.
func loopbackHost(host string) bool {
	name := (&url.URL{Host: strings.ToLower(host)}).Hostname()
	return connect.Loopback(net.JoinHostPort(name, "0"))
}

// sendable reports whether every client can put the token in a header unchanged.
func sendable(token string) bool {
	return !strings.ContainsFunc(token, func(c rune) bool { return c <= ' ' || c > '~' })
}
