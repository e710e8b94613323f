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
	token   string
	origins http.CrossOriginProtection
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
		case g.token != "" && !g.bearsToken(r):
			w.Header().Set("WWW-Authenticate", `Bearer realm="ogive"`)
			refuse(w, r, http.StatusUnauthorized, `the token is missing or wrong; send the header "Authorization: Bearer TOKEN"`)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// crossOrigin reports whether a browser sent r for a page of another origin.
// The standard check lets every GET pass, so it is shown a POST.
func (g *guard) crossOrigin(r *http.Request) bool {
	return g.origins.Check(&http.Request{Method: http.MethodPost, Header: r.Header, Host: r.Host, URL: r.URL}) != nil
}

// bearsToken compares digests, so that its time says nothing of the token.
func (g *guard) bearsToken(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	got, want := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(g.token))
	return strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(got[:], want[:]) == 1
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
