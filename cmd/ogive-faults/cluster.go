//go:build unix

package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"path/filepath"
	"strings"

	"github.com/nats-io/nats.go"
)

const clusterSize = 3

// cluster is three NATS nodes, configured by the files in deploy, and three
// ogives that reach them through links.
type cluster struct {
	nodes, ogives []*process
	links         []*link // by ogive
	addresses     []string
	password      string
}

func newCluster(ctx context.Context, w *workspace) (*cluster, error) {
	addresses, err := freeAddresses(2 * clusterSize)
	if err != nil {
		return nil, err
	}
	c := &cluster{addresses: addresses[:clusterSize], password: "p" + rand.Text()}
	var routes []string
	for _, address := range addresses[clusterSize:] {
		routes = append(routes, fmt.Sprintf(`"nats://route:%s@%s"`, c.password, address))
	}
	for i, address := range c.addresses {
		name := fmt.Sprint("nats", i+1)
		env := []string{
			"NODE_NAME=" + name, fmt.Sprintf("NODE_STORE=%q", w.path(name)), "NODE_ROUTES=[" + strings.Join(routes, ",") + "]",
			fmt.Sprintf("NODE_LISTEN=%q", address), fmt.Sprintf("NODE_CLUSTER_LISTEN=%q", addresses[clusterSize+i]),
		}
		for _, user := range []string{"ROUTE", "SERVICE", "PRODUCER", "QUERIER", "ADMIN"} {
			env = append(env, user+"_PASSWORD="+c.password)
		}
		c.nodes = append(c.nodes, w.add(name, env, w.natsServer, "-c", filepath.Join(w.source, "deploy", "nats", "server.conf")))
	}
	for i := range clusterSize {
		l, relays := &link{open: make(map[net.Conn]bool)}, make([]string, clusterSize)
		for k := range relays {
			if relays[k], err = l.relay(ctx, c.addresses[k]); err != nil {
				return nil, err
			}
		}
		c.links = append(c.links, l)
		c.ogives = append(c.ogives, w.add(fmt.Sprint("ogive", i+1), []string{"NATS_USER=service", "NATS_PASSWORD=" + c.password},
			w.path("ogive"), "serve", "--server", strings.Join(relays, ","), "--open-subject", sourceSubject("*"), "--http", "127.0.0.1:0"))
	}
	return c, c.start(ctx)
}

// start starts every process, NATS first, and waits until each is ready.
func (c *cluster) start(ctx context.Context) error {
	if err := startAll(ctx, natsReady, c.nodes...); err != nil {
		return err
	}
	return startAll(ctx, ogiveReady, c.ogives...)
}

func startAll(ctx context.Context, ready string, processes ...*process) error {
	for _, p := range processes {
		if err := p.start(); err != nil {
			return err
		}
	}
	for _, p := range processes {
		if err := p.await(ctx, ready); err != nil {
			return err
		}
	}
	return nil
}

// dial connects as one of the users of deploy/nats/users.conf.
func (c *cluster) dial(user string) (*nats.Conn, error) {
	return dial(strings.Join(c.addresses, ","), nats.UserInfo(user, c.password), nats.CustomInboxPrefix("_INBOX_"+user))
}
