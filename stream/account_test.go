package stream_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream"
	"github.com/ogive-project/ogive/stream/client"
	"github.com/ogive-project/ogive/stream/connect"
	"github.com/ogive-project/ogive/stream/internal/store"
	"github.com/ogive-project/ogive/stream/streamtest"
)

// startNATS runs a server from the text of a configuration, in which $DIR is a folder.
func (r *rig) startNATS(dir, config string) *server.Server {
	path := filepath.Join(r.TempDir(), "nats.conf")
	config = "listen: \"127.0.0.1:-1\"\n" + strings.ReplaceAll(config, "$DIR", fmt.Sprintf("%q", dir))
	check(os.WriteFile(path, []byte(config), 0o600))
	options := must(server.ProcessConfigFile(path))
	options.NoSigs = true
	s := must(server.NewServer(options))
	s.Start()
	r.Cleanup(func() { stopNATS(s) })
	r.eventually("the server is ready", func() bool { return s.ReadyForConnections(time.Second) })
	return s
}

func stopNATS(s *server.Server) {
	s.Shutdown()
	s.WaitForShutdown()
}

// moveTo points the rig at another server, and starts a process there.
func (r *rig) moveTo(s *server.Server, config stream.Config) *process {
	r.nc = r.dial(s.ClientURL())
	r.js, r.reader = must(jetstream.New(r.nc)), store.NewReader(r.nc, schemas.DefaultPrefix).InDomain(config.Domain)
	r.Client = must(client.New(r.nc, client.Options{Domain: config.Domain}))
	config.Conn = r.dial(s.ClientURL())
	return r.serveWith(config)
}

func account(limits string) string {
	return "max_payload: 8MB\njetstream { store_dir: $DIR }\nno_auth_user: u\naccounts { A { users: [{user: u, password: p}], jetstream {" + limits + "} } }"
}

func TestAGigabyteHoldsThirtyModels(t *testing.T) {
	for name, config := range map[string]string{
		"in an account":             account("max_file: 1GB"),
		"where streams need bounds": account("max_file: 1GB, max_bytes_required: true, disk_max_stream_bytes: 100MB"),
		"on a server":               "max_payload: 8MB\njetstream { store_dir: $DIR, max_file_store: 600MB }",
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.moveTo(r.startNATS(t.TempDir(), config), stream.Config{})
			for i := range 29 {
				must(r.Create(r.ctx, fmt.Sprint("m", i), streamtest.Spec()))
			}
			r.fitted("last", streamtest.Spec(), 200)
			must(r.Publish(r.ctx, "last", schemas.JSON, append(bytes.Repeat([]byte(" "), 7<<20), bulky...), ""))
			r.counts("last", 201, 0)
		})
	}
}

func TestAStreamGrowsToItsAccountsCapAndSaysSo(t *testing.T) {
	r := newRig(t)
	const limit = 3 << 20
	p := r.moveTo(r.startNATS(t.TempDir(), account("max_file: 96MB, disk_max_stream_bytes: 3MB")), stream.Config{})
	must(r.Create(r.ctx, "m", streamtest.Spec()))
	for range limit / (len(bulky) + store.MessageOverhead) {
		r.eventually("the message is taken", func() bool { _, err := r.Publish(r.ctx, "m", schemas.JSON, bulky, ""); return err == nil })
	}
	_, err := r.Publish(r.ctx, "m", schemas.JSON, bulky, "")
	r.refused(err, schemas.ErrOverloaded, "full")
	if got := p.metric("ogive_stream_limit_bytes", "m"); got != limit {
		t.Errorf("the stream's limit is given as %v, want %v", got, limit)
	}
}

func TestABoundedBucketGrowsForALargeObject(t *testing.T) {
	r := newRig(t)
	r.moveTo(r.startNATS(t.TempDir(), account("max_file: 96MB, max_bytes_required: true")), stream.Config{Roles: []string{schemas.RoleQuery}})
	must(r.Create(r.ctx, "m", streamtest.Spec()))
	content, name := bytes.Repeat([]byte("x"), 10<<20), ""
	must(must(store.Open(r.ctx, r.reader, "test", 0)).UpdateWith(r.ctx, r.head("m"), store.Checkpoints,
		func() ([]byte, error) { return content, nil }, func(_ *store.Head, object string) error { name = object; return nil }))
	if !bytes.Equal(must(r.reader.Get(r.ctx, store.Checkpoints, name)), content) {
		t.Error("the object has changed")
	}
}

func TestAServiceStartsAndDeletesWithMoreReservedThanThereIs(t *testing.T) {
	r, dir := newRig(t), t.TempDir()
	first := r.startNATS(dir, "jetstream { store_dir: $DIR }")
	p := r.moveTo(first, stream.Config{})
	r.fitted("m", streamtest.Spec(), 200)
	must(r.Create(r.ctx, "other", streamtest.Spec()))
	check(r.js.DeleteStream(r.ctx, "ogive_scores")) // as older state lacks it
	p.Close()
	stopNATS(first)

	r.moveTo(r.startNATS(dir, "jetstream { store_dir: $DIR, max_file_store: 20MB }"), stream.Config{})
	r.send("m", 10)
	r.counts("m", 210, 0)
	must(r.Query(r.ctx, "m", at(0.5)))
	check(r.Delete(r.ctx, "other"))
}

func TestFullStorageRefusesRowsFailsReadinessAndAllowsDeletion(t *testing.T) {
	r := newRig(t)
	s := r.startNATS(t.TempDir(), "jetstream { store_dir: $DIR }")
	p := r.moveTo(s, stream.Config{})
	r.fitted("m", streamtest.Spec(), 200)
	r.fitted("other", streamtest.Spec(), 200)

	check(s.GlobalAccount().UpdateJetStreamLimits(map[string]server.JetStreamAccountLimits{"": {MaxMemory: -1, MaxStreams: -1, MaxConsumers: -1}}))
	_, err := r.Publish(r.ctx, "m", schemas.JSON, bulky, "")
	r.refused(err, schemas.ErrOverloaded, "disk or account is full")
	r.eventually("the process is not ready", func() bool { return p.Ready() != nil })
	must(r.Query(r.ctx, "m", at(0.5)))
	check(r.Delete(r.ctx, "other"))
	if _, err := r.Query(r.ctx, "other", at(0.5)); !errors.Is(err, schemas.ErrUnknownModel) {
		t.Errorf("a query of the deleted model gives %v", err)
	}

	check(s.GlobalAccount().UpdateJetStreamLimits(nil))
	r.send("m", 10)
	r.counts("m", 210, 0)
	r.eventually("the process is ready, and only one model's objects are left", func() bool { return p.Ready() == nil && r.stored("OBJ_ogive_snapshots") == 2 })
}

func TestAServerThatOthersHaveFilledFailsReadiness(t *testing.T) {
	r := newRig(t)
	p := r.moveTo(r.startNATS(t.TempDir(), "jetstream { store_dir: $DIR, max_file_store: 8MB }"), stream.Config{})
	filler := must(r.js.CreateStream(r.ctx, jetstream.StreamConfig{Name: "filler"}))
	for err := error(nil); !store.IsFull(err); {
		_, err = r.js.Publish(r.ctx, "filler", bulky)
		check(r.ctx.Err())
	}
	r.eventually("the process is not ready", func() bool { return p.Ready() != nil })
	check(filler.Purge(r.ctx))
	r.eventually("the process is ready", func() bool { return p.Ready() == nil })
	if stored := r.stored("KV_ogive_status"); stored > 0 {
		t.Errorf("the probes have stored %d messages", stored)
	}
}

func TestTheLimitsOfATierAreKept(t *testing.T) {
	r := newRig(t)
	operator, system, tenant, user := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateAccount()), must(nkeys.CreateUser())
	systemClaims, claims := jwt.NewAccountClaims(must(system.PublicKey())), jwt.NewAccountClaims(must(tenant.PublicKey()))
	claims.Limits.JetStreamTieredLimits = jwt.JetStreamTieredLimits{"R1": {DiskStorage: 96 << 20, Streams: -1, Consumer: -1, MaxBytesRequired: true}}
	s := r.startNATS(t.TempDir(), fmt.Sprintf("jetstream { store_dir: $DIR }\noperator: %s\nsystem_account: %s\nresolver: MEMORY\nresolver_preload { %[2]s: %s, %s: %s }",
		must(jwt.NewOperatorClaims(must(operator.PublicKey())).Encode(operator)),
		systemClaims.Subject, must(systemClaims.Encode(operator)), claims.Subject, must(claims.Encode(operator))))
	nc := must(connect.Options{Server: s.ClientURL(), JWT: must(jwt.NewUserClaims(must(user.PublicKey())).Encode(tenant)), Seed: string(must(user.Seed()))}.Dial())
	t.Cleanup(nc.Close)
	p := r.serveWith(stream.Config{Conn: nc})
	r.Client, r.reader = p.Client(), store.NewReader(nc, schemas.DefaultPrefix)
	r.fitted("m", streamtest.Spec(), 200)
	if limit := p.metric("ogive_stream_limit_bytes", "m"); p.Ready() != nil || limit < 48<<20 || limit > 96<<20 {
		t.Errorf("the stream's limit is %v, and readiness gives %v", limit, p.Ready())
	}
}

func TestARefusalThatCannotPassIsReportedAtOnce(t *testing.T) {
	for words, c := range map[string]struct {
		server string
		config stream.Config
	}{
		"JetStream is off":      {"", stream.Config{}},
		"--js-domain":           {"jetstream { store_dir: $DIR }", stream.Config{Domain: "elsewhere"}},
		"not part of a cluster": {"jetstream { store_dir: $DIR }", stream.Config{Replicas: 3}},
		"number of streams":     {account("max_streams: 2"), stream.Config{}},
		"no room":               {account("max_file: 1MB, max_bytes_required: true"), stream.Config{}},
	} {
		t.Run(words, func(t *testing.T) {
			r := newRig(t)
			c.config.Conn = r.dial(r.startNATS(t.TempDir(), c.server).ClientURL())
			// One that was waited out would be blamed on the servers.
			if _, err := stream.Start(r.ctx, c.config); err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "not answering") {
				t.Errorf("the start gives %v", err)
			}
		})
	}
}

func TestAProcessOnALeafUsesTheHubsDomain(t *testing.T) {
	r := newRig(t)
	hub := r.startNATS(t.TempDir(), `jetstream { store_dir: $DIR, domain: hub }, leafnodes { listen: "127.0.0.1:-1" }`)
	leaf := r.startNATS(t.TempDir(), fmt.Sprintf(`jetstream { store_dir: $DIR, domain: edge }, leafnodes { remotes: [{url: "nats://127.0.0.1:%d"}] }`, must(hub.Varz(nil)).LeafNode.Port))
	r.eventually("the hub answers on the leaf", func() bool {
		nc := r.dial(leaf.ClientURL())
		defer nc.Close()
		_, err := must(jetstream.NewWithDomain(nc, "hub")).AccountInfo(r.ctx)
		return err == nil
	})
	config := stream.Config{Domain: "hub"}
	p := r.moveTo(leaf, config)
	r.fitted("m", streamtest.Spec(), 200)
	// In base64 this is above max_payload. The checkpoint's cursor comes to rest on it.
	must(r.Publish(r.ctx, "m", schemas.JSON, append(bytes.Repeat([]byte(" "), 900_000), bulky...), ""))
	must(r.RefitAndWait(r.ctx, "m", nil))
	link := must(hub.Leafz(nil)).Leafs[0].ID
	p.kill()
	r.moveTo(leaf, config)
	r.send("m", 10)
	r.counts("m", 211, 0)
	if now := must(hub.Leafz(nil)).Leafs; len(now) != 1 || now[0].ID != link {
		t.Error("the leaf's link was dropped")
	}

	if _, err := stream.Start(r.ctx, stream.Config{Conn: r.dial(leaf.ClientURL())}); err == nil || !strings.Contains(err.Error(), "--js-domain") {
		t.Errorf("a start in the leaf's own domain gives %v", err)
	}
}
