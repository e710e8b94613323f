package console_test

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream"
	"github.com/ogive-project/ogive/stream/client"
	"github.com/ogive-project/ogive/stream/streamtest"
)

func proxyTo(t *testing.T, address string) *httputil.ReverseProxy {
	target, err := url.Parse(address)
	must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorLog = log.New(io.Discard, "", 0) // a tab that closes cancels its calls
	return proxy
}

func (p tab) awaitState(state string) {
	p.Helper()
	p.await(`document.querySelector(".connection")?.textContent === %s`, state)
}

// outages puts a proxy before the server that fails, and then one that hangs.
func (f fixture) outages(t *testing.T) {
	var current atomic.Pointer[http.HandlerFunc]
	serve := func(h http.HandlerFunc) { current.Store(&h) }
	working := proxyTo(t, f.url).ServeHTTP
	serve(working)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*current.Load())(w, r) }))
	t.Cleanup(proxy.Close)
	p := openTab(t, f.browser, proxy.URL+"/#/one")
	p.awaitState("live")

	serve(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "Bad Gateway", http.StatusBadGateway) })
	p.awaitState("offline")
	p.awaitText("status 502. What is shown may be out of date.")

	resume := make(chan struct{})
	serve(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-resume:
			working(w, r)
		case <-t.Context().Done():
		}
	})
	p.awaitState("not answering")
	close(resume)
	p.awaitState("live")
	p.await(`!document.querySelector(".notice.bad")`)
}

// manyPages opens more pages than a browser has connections to one server.
func (f fixture) manyPages(t *testing.T) {
	p := openTab(t, f.browser, framing(t, f.url, strings.Repeat(`<iframe src="/#/one/activity"></iframe>`, 8), nil)+"/frames")
	p.await(`frames.length === 8 && Array.from(frames).every(({document}) => !document.hidden && document.querySelector(".events li") && document.querySelector(".connection.live"))`)
}

// framing serves a page at /frames that may frame the console. Frames are all visible
// at once, as tabs are not. Other routes may be given in more.
func framing(t *testing.T, console, page string, more map[string]http.HandlerFunc) string {
	proxy, mux := proxyTo(t, console), http.NewServeMux()
	proxy.ModifyResponse = func(r *http.Response) error {
		r.Header.Del("X-Frame-Options")
		r.Header.Set("Content-Security-Policy", strings.Replace(r.Header.Get("Content-Security-Policy"), "frame-ancestors 'none'", "frame-ancestors 'self'", 1))
		return nil
	}
	mux.Handle("/", proxy)
	mux.HandleFunc("/frames", func(w http.ResponseWriter, _ *http.Request) {
		io.WriteString(w, "<!doctype html><meta charset=utf-8>"+page)
	})
	for path, handler := range more {
		mux.Handle(path, handler)
	}
	s := httptest.NewServer(mux)
	t.Cleanup(s.Close)
	return s.URL
}

// tlsProxy reaches a server with a token through HTTPS, under a path of the proxy's own.
func (f fixture) tlsProxy(t *testing.T) {
	proxy := httptest.NewUnstartedServer(http.StripPrefix("/tools/ogive", proxyTo(t, f.Env.HTTP(t, "s3cret"))))
	proxy.EnableHTTP2, proxy.Config.ErrorLog = true, log.New(io.Discard, "", 0) // the browser first refuses its certificate
	proxy.StartTLS()
	t.Cleanup(proxy.Close)
	p := openTab(t, f.browser, proxy.URL+"/tools/ogive/#/two?set.x=0.25&along=x")
	paste := func(token string) {
		p.enter("[type=password]", token)
		p.do(chromedp.SendKeys(chromedp.CSS("[type=password]"), "\n"))
	}
	paste("two words")
	p.awaitText("no spaces")
	paste("wrong")
	p.awaitText("That token was refused.")
	paste(" Bearer s3cret ")
	f.awaitAnswer(p, p.command("x=0.25", true), "y", "z")
	p.follow("#/two/activity")
	p.await(`document.querySelector(".events li") && !(location.href + document.cookie).includes("s3cret")`)
	p.awaitState("live")
}

// startCluster returns the addresses of three NATS servers that have chosen a leader.
func startCluster(t *testing.T) (urls []string) {
	var ports []int
	var routes []*url.URL
	for range 3 {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		ports, routes = append(ports, l.Addr().(*net.TCPAddr).Port), append(routes, &url.URL{Scheme: "nats", Host: l.Addr().String()})
		must(t, l.Close())
	}
	var servers []*server.Server
	for k, port := range ports {
		s, err := server.NewServer(&server.Options{
			ServerName: fmt.Sprint("n", k), Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, JetStream: true, StoreDir: t.TempDir(),
			Cluster: server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: port}, Routes: routes,
		})
		must(t, err)
		s.Start()
		t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
		servers, urls = append(servers, s), append(urls, s.ClientURL())
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		for _, s := range servers {
			if len(s.JetStreamClusterPeers()) == len(servers) {
				return urls
			}
		}
	}
	t.Fatal("the cluster chose no leader")
	return nil
}

// cluster gives each role its own service and NATS server, and opens the console of each.
func (f fixture) cluster(t *testing.T) {
	var envs []*streamtest.Env
	for k, address := range startCluster(t) {
		env := &streamtest.Env{URL: address, Registry: prometheus.NewRegistry()}
		var err error
		env.Conn, err = nats.Connect(address)
		must(t, err)
		t.Cleanup(env.Conn.Close)
		role := []string{schemas.RoleQuery, schemas.RoleIngest, schemas.RoleRefit}[k]
		env.Service, err = stream.Start(t.Context(), stream.Config{Conn: env.Conn, Roles: []string{role}})
		must(t, err)
		t.Cleanup(env.Service.Close)
		env.Client, err = client.New(env.Conn, client.Options{})
		must(t, err)
		envs = append(envs, env)
	}
	f.Env = envs[0]
	f.Fit(t, "split", streamtest.Spec(), streamtest.Rows(300, 1))
	must(t, f.Client.ObserveTable(t.Context(), "split", streamtest.Rows(30, 2)))
	for _, env := range envs {
		p := openTab(t, f.browser, env.HTTP(t, "")+"/#/split/scores")
		p.awaitCharts("Arriving rows of y")
		p.awaitText("last 30 rows")
		p.follow("#/split/explore")
		f.awaitAnswer(p, p.command("ogive query", true), "y")
		p.follow("#/split/activity")
		p.await(`document.querySelector(".events li")`)
		p.awaitState("live")
	}
}
