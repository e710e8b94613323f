package connect_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/ogive-project/ogive/stream/connect"
)

func TestContextsAreThoseOfTheNATSCommand(t *testing.T) {
	withUser := serve(t, &server.Options{Username: "app", Password: "secret"})
	withToken := serve(t, &server.Options{Authorization: "token"})
	open := serve(t, new(server.Options))
	home := t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", home)
	folder := filepath.Join(home, "nats", "context")
	must(0, os.MkdirAll(folder, 0o700))
	context := fmt.Appendf(nil, `{"url":%q,"user":"app","password":"secret","jetstream_domain":"hub"}`, withUser)
	must(0, os.WriteFile(filepath.Join(folder, "work.json"), context, 0o600))
	must(0, os.WriteFile(folder+".txt", []byte("work\n"), 0o600))

	for name, c := range map[string]struct {
		options           connect.Options
		url, user, domain string
	}{
		"named":                   {connect.Options{Context: "work"}, withUser, "app", "hub"},
		"selected":                {connect.Options{UseSelected: true}, withUser, "app", "hub"},
		"overridden":              {connect.Options{Context: "work", Server: withToken, Token: "token", JSDomain: "edge"}, withToken, "", "edge"},
		"selected, with a server": {connect.Options{UseSelected: true, Server: open}, open, "", ""},
	} {
		nc, domain, err := c.options.Connect()
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if nc.ConnectedUrl() != c.url || nc.Opts.User != c.user || domain != c.domain {
			t.Errorf("%s: connected to %s as %q, in the domain %q", name, nc.ConnectedUrl(), nc.Opts.User, domain)
		}
		nc.Close()
	}
	for words, options := range map[string]connect.Options{"nats context ls": {Context: "home"}, withUser: {Context: "work", Token: "wrong"}} {
		if _, err := options.Dial(); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("the error is %v, want one with %q", err, words)
		}
	}
}
