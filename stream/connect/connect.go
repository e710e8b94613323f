// Package connect opens NATS connections by the conventions of the nats
// command: the same credentials, the same TLS settings, the same variables and
// the same contexts.
//
// A connection reconnects for ever, notices a silent server within seconds, and
// never puts a secret in an error or a log line.
package connect

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/synadia-io/orbit.go/natscontext"
)

// DefaultServer is used when neither a flag nor NATS_URL names a server.
const DefaultServer = "nats://127.0.0.1:4222"

const (
	// reconnectDelay is the pause between rounds of the servers.
	reconnectDelay = 250 * time.Millisecond
	// A frozen server keeps its sockets open; only unanswered pings reveal it. So many
	// at this interval give up within three seconds, before its peers drop their routes.
	pingInterval = 500 * time.Millisecond
	maxPings     = 5
	// writeTimeout ends a write to a frozen server, which would hold up those pings.
	writeTimeout = 5 * time.Second
)

// Options says where NATS is and how to sign in. Each field is named after the
// nats command's flag; its variable is given beside it.
type Options struct {
	Server      string // NATS_URL: one URL, or several separated by commas
	User        string // NATS_USER; taken as a token when there is no password
	Password    string // NATS_PASSWORD
	Token       string // NATS_TOKEN
	Creds       string // NATS_CREDS: path of a credentials file
	NKey        string // NATS_NKEY: path of a seed file
	JWT         string // NATS_JWT: a user JWT, with Seed
	Seed        string // NATS_SEED: the seed that goes with JWT
	TLSCert     string // NATS_CERT: path of the client certificate
	TLSKey      string // NATS_KEY: path of its key
	TLSCA       string // NATS_CA: path of the authority to trust
	TLSFirst    bool   // shake hands before the server's greeting
	InboxPrefix string // replaces _INBOX in reply subjects
	JSDomain    string // the JetStream domain, which [Options.Connect] returns

	// Context (NATS_CONTEXT) names a context of the nats command, or is the absolute
	// path of its file. The other fields override its settings.
	Context string
	// UseSelected takes the context that `nats context select` chose, if neither
	// Context nor Server is set.
	UseSelected bool

	Name   string       // shown in the server's monitoring; "ogive" if empty
	Logger *slog.Logger // hears of lost connections and refused subjects; may be nil
}

// WithEnv fills the empty fields from the variables that getenv finds.
func (o Options) WithEnv(getenv func(string) string) Options {
	for name, field := range map[string]*string{
		"NATS_URL": &o.Server, "NATS_USER": &o.User, "NATS_PASSWORD": &o.Password,
		"NATS_TOKEN": &o.Token, "NATS_CREDS": &o.Creds, "NATS_NKEY": &o.NKey,
		"NATS_JWT": &o.JWT, "NATS_SEED": &o.Seed,
		"NATS_CERT": &o.TLSCert, "NATS_KEY": &o.TLSKey, "NATS_CA": &o.TLSCA, "NATS_CONTEXT": &o.Context,
	} {
		*field = cmp.Or(*field, getenv(name))
	}
	return o
}

// Address is the server list with any credentials removed, fit for printing.
func (o Options) Address() string {
	servers := strings.Split(cmp.Or(o.Server, DefaultServer), ",")
	for i, server := range servers {
		if !strings.Contains(server, "://") {
			server = "nats://" + server
		}
		u, err := url.Parse(strings.TrimSpace(server))
		if err != nil || u.Path != "" || u.RawQuery != "" || u.Fragment != "" {
			// A password with a reserved character may have landed in any part.
			return "the given server"
		}
		servers[i] = u.Scheme + "://" + u.Host
	}
	return strings.Join(servers, ",")
}

// LogValue keeps the secrets out of structured logs.
func (o Options) LogValue() slog.Value { return slog.StringValue(o.Address()) }

// Dial connects. The first attempt must succeed; after that the connection
// recovers by itself until it is closed.
func (o Options) Dial() (*nats.Conn, error) {
	nc, _, err := o.Connect()
	return nc, err
}

// Connect is [Options.Dial], and also returns the JetStream domain to use.
func (o Options) Connect() (nc *nats.Conn, domain string, err error) {
	security, err := o.security()
	if err != nil {
		return nil, "", err
	}
	var context natscontext.Settings
	var read bool // the options are applied only once the context has been read
	options := slices.Concat([]nats.Option{func(options *nats.Options) error {
		read = true
		o.override(options)
		return nil
	}}, o.behaviour(), security)
	if o.Context != "" || o.UseSelected && o.Server == "" {
		nc, context, err = natscontext.Connect(o.Context, options...)
	} else {
		nc, err = nats.Connect(o.Server, options...)
	}
	switch {
	case err != nil && !read:
		return nil, "", fmt.Errorf("cannot use the NATS context: %w; see `nats context ls`, or name the server with --server", err)
	case err != nil:
		return nil, "", o.explain(err)
	}
	return nc, cmp.Or(o.JSDomain, context.JSDomain), nil
}

// override replaces a context's server and credentials by any that are given. If the
// server is the context's, it notes that for the messages.
func (o *Options) override(options *nats.Options) {
	if o.Server == "" {
		o.Server = strings.Join(options.Servers, ",")
	} else if o.Context != "" {
		options.Servers = strings.Fields(strings.ReplaceAll(o.Server, ",", " "))
	}
	if cmp.Or(o.User, o.Token, o.Creds, o.NKey, o.JWT) != "" {
		options.User, options.Password, options.Token, options.Nkey, options.UserJWT, options.SignatureCB = "", "", "", "", nil, nil
	}
}

func (o Options) explain(err error) error {
	var malformed *url.Error
	switch {
	case errors.As(err, &malformed): // its text quotes the URL, password and all
		return errors.New("the NATS server's URL is malformed: write it as nats://host:port, and pass credentials by their own flags")
	case errors.Is(err, nats.ErrAuthorization):
		return fmt.Errorf("NATS at %s refused the credentials (%w): pass --token, --user and --password, --creds or --nkey", o.Address(), err)
	case errors.Is(err, nats.ErrNoServers):
		return fmt.Errorf("cannot reach NATS at %s (%w): start `ogive serve`, or name the server with --server", o.Address(), err)
	}
	return fmt.Errorf("cannot connect to NATS at %s: %w", o.Address(), err)
}

func (o Options) behaviour() []nats.Option {
	log := cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	options := []nats.Option{
		nats.Name(cmp.Or(o.Name, "ogive")),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(reconnectDelay),
		nats.PingInterval(pingInterval),
		nats.MaxPingsOutstanding(maxPings),
		nats.FlusherTimeout(writeTimeout),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				log.Warn("lost the connection to NATS", "error", err)
			}
		}),
		nats.ReconnectHandler(func(nc *nats.Conn) { log.Info("reconnected to NATS", "server", nc.ConnectedAddr()) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warn("NATS reported an error", "error", err) }),
	}
	if o.InboxPrefix != "" {
		options = append(options, nats.CustomInboxPrefix(o.InboxPrefix))
	}
	return options
}

func (o Options) security() ([]nats.Option, error) {
	var options []nats.Option
	switch {
	case (o.TLSCert == "") != (o.TLSKey == ""):
		return nil, errors.New("a client certificate needs both --tlscert and --tlskey")
	case (o.JWT == "") != (o.Seed == ""):
		return nil, errors.New("a user JWT needs its seed: set both NATS_JWT and NATS_SEED")
	case o.Password != "" && o.User == "":
		return nil, errors.New("a password needs a user: pass --user")
	case o.Creds != "":
		options = append(options, nats.UserCredentials(o.Creds))
	case o.JWT != "":
		options = append(options, nats.UserJWTAndSeed(o.JWT, o.Seed))
	case o.NKey != "":
		nkey, err := nats.NkeyOptionFromSeed(o.NKey)
		if err != nil {
			return nil, fmt.Errorf("--nkey must name a file that holds a user seed: %w", withoutPath(err))
		}
		options = append(options, nkey)
	}
	if o.Password != "" {
		options = append(options, nats.UserInfo(o.User, o.Password))
	} else if token := cmp.Or(o.Token, o.User); token != "" {
		options = append(options, nats.Token(token))
	}
	if o.TLSCert != "" {
		options = append(options, nats.ClientCert(o.TLSCert, o.TLSKey))
	}
	if o.TLSCA != "" {
		options = append(options, nats.RootCAs(o.TLSCA))
	}
	if o.TLSFirst {
		options = append(options, nats.TLSHandshakeFirst())
	}
	return options, nil
}

// withoutPath keeps only the innermost cause, since people paste the seed itself
// where its file's name belongs.
func withoutPath(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

// Loopback reports whether a listening address, host:port, can be reached from
// this machine alone. An empty host means every interface, so it cannot.
func Loopback(address string) bool {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return false
	}
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}
