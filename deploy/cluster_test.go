package deploy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.yaml.in/yaml/v3"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream"
	"github.com/ogive-project/ogive/stream/client"
	"github.com/ogive-project/ogive/stream/streamtest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	b, err := os.ReadFile(path)
	check(t, err)
	return b
}

// password starts with a digit, which NATS misreads unless it is quoted.
const password = "4b7e"

// startNodes starts the three NATS nodes with the environment that
// compose.yaml gives them, moved to loopback, and returns their URLs.
func startNodes(t *testing.T) string {
	var compose struct {
		Services map[string]struct{ Environment map[string]string }
	}
	check(t, yaml.Unmarshal(regexp.MustCompile(`\$\{\w+:\?\}`).ReplaceAll(read(t, "compose.yaml"), []byte(password)), &compose))
	names, routes := []string{"nats1", "nats2", "nats3"}, []string{}
	for _, name := range names {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		routes = append(routes, name+":6222", l.Addr().String())
		l.Close()
	}
	var urls []string
	for i, name := range names {
		local := strings.NewReplacer(append(routes, "0.0.0.0:6222", routes[2*i+1], "0.0.0.0:4222", "127.0.0.1:-1", "/data", t.TempDir())...)
		for variable, value := range compose.Services[name].Environment {
			t.Setenv(variable, local.Replace(value))
		}
		options, err := server.ProcessConfigFile("nats/server.conf")
		check(t, err)
		if !options.SyncAlways || options.MaxPayload != schemas.MaxMessageBytes || options.Host != "127.0.0.1" {
			t.Fatalf("%s has fsync %v, a payload of %d and the host %s", name, options.SyncAlways, options.MaxPayload, options.Host)
		}
		options.NoSigs = true
		node, err := server.NewServer(options)
		check(t, err)
		node.Start()
		t.Cleanup(func() { node.Shutdown(); node.WaitForShutdown() })
		if !node.ReadyForConnections(30 * time.Second) {
			t.Fatalf("%s did not start", name)
		}
		urls = append(urls, node.ClientURL())
	}
	return strings.Join(urls, ",")
}

// user is a connection under one of the names in nats/users.conf.
type user struct {
	*client.Client
	nc      *nats.Conn
	refused chan error
}

func signIn(t *testing.T, urls, name string) *user {
	u := &user{refused: make(chan error, 100)}
	var err error
	u.nc, err = nats.Connect(urls, nats.UserInfo(name, password), nats.CustomInboxPrefix("_INBOX_"+name),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { u.refused <- err }))
	check(t, err)
	t.Cleanup(u.nc.Close)
	u.Client, err = client.New(u.nc, client.Options{})
	check(t, err)
	return u
}

// mayNot checks that the server refuses each "pub SUBJECT" and "sub SUBJECT".
func (u *user) mayNot(t *testing.T, attempts ...string) {
	t.Helper()
	for _, attempt := range attempts {
		verb, subject, _ := strings.Cut(attempt, " ")
		if verb == "pub" {
			check(t, u.nc.Publish(subject, nil))
		} else {
			_, err := u.nc.SubscribeSync(subject)
			check(t, err)
		}
		select {
		case err := <-u.refused:
			if !errors.Is(err, nats.ErrPermissionViolation) || !strings.Contains(err.Error(), subject) {
				t.Errorf("%s: %v", attempt, err)
			}
		case <-time.After(10 * time.Second):
			t.Errorf("%s may %s", u.nc.Opts.User, attempt)
		}
	}
}

func TestClusterStartsAndEachUserCanDoItsJobAlone(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	urls := startNodes(t)
	if _, err := nats.Connect(urls); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("connecting without a password gave %v", err)
	}
	owner := signIn(t, urls, "service").nc
	service, err := stream.Start(ctx, stream.Config{Conn: owner})
	check(t, err)
	defer service.Close()
	producer, querier, admin := signIn(t, urls, "producer"), signIn(t, urls, "querier"), signIn(t, urls, "admin")

	created, err := admin.Create(ctx, "m", streamtest.Spec())
	check(t, err)
	check(t, producer.ObserveTable(ctx, "m", streamtest.Rows(100, 1)))
	check(t, admin.Import(ctx, "m", "history", 0, streamtest.Rows(150, 2)))
	info, err := admin.RefitAndWait(ctx, "m", nil)
	check(t, err)
	if info.Rows.Fitted != 250 {
		t.Errorf("the model was fitted to %+v", info.Rows)
	}
	js, err := jetstream.New(owner)
	check(t, err)
	streams := js.ListStreams(ctx)
	for info := range streams.Info() {
		if info.Config.Replicas != 3 {
			t.Errorf("by default %s has %d copies", info.Config.Name, info.Config.Replicas)
		}
	}
	check(t, streams.Err())
	_, err = admin.Export(ctx, "m", 0)
	check(t, err)
	query := &schemas.Query{Row: schemas.Row{}, MinVersion: info.Version}
	for _, u := range []*user{querier, admin} {
		_, err = u.Query(ctx, "m", query)
		check(t, err)
		events, err := u.Watch(ctx, "m", client.WatchOptions{Last: 1})
		check(t, err)
		_, err = events.Next(ctx)
		check(t, err)
		events.Close()
	}
	follower, err := querier.Follow(ctx, "m")
	check(t, err)
	_, err = follower.Query(ctx, query)
	check(t, err)
	follower.Close()

	nobody := []string{
		"sub >", "sub ogive.observe.*", "sub ogive.query.*", "sub _INBOX_service.>",
		"pub ogive.event.m.updated", "pub $KV.ogive_heads.m", "pub $JS.API.STREAM.DELETE.ogive_events",
		"pub ogive.score.m", "pub $JS.API.STREAM.MSG.GET.ogive_subjects",
		"pub $JS.API.DIRECT.GET.OBJ_ogive_checkpoints", fmt.Sprint("pub $JS.API.DIRECT.GET.ogive_rows_m_", created.Epoch),
	}
	producer.mayNot(t, append(nobody, "pub ogive.query.m", "pub ogive.admin.delete", "sub ogive.event.>", "sub _INBOX_querier.>")...)
	querier.mayNot(t, append(nobody, "pub ogive.observe.m", "pub ogive.admin.delete", "sub _INBOX_admin.>")...)
	admin.mayNot(t, nobody...)
}
