package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/client"
	"github.com/ogive-project/ogive/stream/connect"
)

// hintTimeout bounds a request that only improves a message, and that the user's
// credentials may not allow.
const hintTimeout = time.Second

// serverFlags say where NATS is and how to sign in, as the nats command's flags do.
type serverFlags struct {
	options   connect.Options
	prefix    string
	noContext bool
}

func (f *serverFlags) register(cmd *cobra.Command) {
	defer section(cmd, "Connection")()
	flags, o := cmd.Flags(), &f.options
	// The variables are read later, so that help never prints a secret as a default.
	flags.StringVarP(&o.Server, "server", "s", "", "NATS `URL`s ($NATS_URL; default "+connect.DefaultServer+")")
	flags.StringVar(&f.prefix, "prefix", schemas.DefaultPrefix, "first `TOKEN` of every subject")
	flags.StringVar(&o.Token, "token", "", "`TOKEN` to sign in with ($NATS_TOKEN)")
	flags.StringVar(&o.User, "user", "", "user `NAME` ($NATS_USER)")
	flags.StringVar(&o.Password, "password", "", "that user's `PASSWORD` ($NATS_PASSWORD)")
	flags.StringVar(&o.Creds, "creds", "", "credentials `FILE` ($NATS_CREDS)")
	flags.StringVar(&o.NKey, "nkey", "", "nkey seed `FILE` ($NATS_NKEY)")
	flags.StringVar(&o.TLSCert, "tlscert", "", "client certificate `FILE` ($NATS_CERT)")
	flags.StringVar(&o.TLSKey, "tlskey", "", "its key `FILE` ($NATS_KEY)")
	flags.StringVar(&o.TLSCA, "tlsca", "", "`FILE` of the authority to trust ($NATS_CA)")
	flags.BoolVar(&o.TLSFirst, "tlsfirst", false, "shake hands before the server's greeting")
	flags.StringVar(&o.InboxPrefix, "inbox-prefix", "", "`PREFIX` of reply subjects, in place of _INBOX")
	flags.StringVar(&o.JSDomain, "js-domain", "", "JetStream `DOMAIN` that holds the models")
	flags.StringVar(&o.Context, "context", "", "`NAME` of a context of the nats command ($NATS_CONTEXT)")
	flags.BoolVar(&f.noContext, "no-context", false, "use no context, not even the selected one")
}

func (f *serverFlags) connection() connect.Options {
	options := f.options.WithEnv(os.Getenv)
	if options.UseSelected = !f.noContext; f.noContext {
		options.Context = ""
	}
	return options
}

// with calls use with a client of the service.
func (f *serverFlags) with(use func(*client.Client) error) error {
	if err := schemas.CheckPrefix(f.prefix); err != nil {
		return err
	}
	conn, domain, err := f.connection().Connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	c, err := client.New(conn, client.Options{Prefix: f.prefix, Domain: domain})
	if err != nil {
		return err
	}
	return use(c)
}

// modelAction is the work of a command whose first argument names a live model.
type modelAction func(ctx context.Context, c *client.Client, name string, rest []string) error

// onModel makes cmd run an action, and adds the connection's flags.
func onModel(cmd *cobra.Command, action modelAction) *cobra.Command {
	server := new(serverFlags)
	server.register(cmd)
	cmd.ValidArgsFunction = server.completeModel
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return server.run(cmd.Context(), args, action) }
	return cmd
}

func (f *serverFlags) run(ctx context.Context, args []string, action modelAction) error {
	return f.with(func(c *client.Client) error {
		return explainUnknown(ctx, c, args[0], action(ctx, c, args[0], args[1:]))
	})
}

// explainUnknown adds the nearest name to the error for a model that does not exist.
func explainUnknown(ctx context.Context, c *client.Client, name string, err error) error {
	if !errors.Is(err, schemas.ErrUnknownModel) {
		return err
	}
	names, listErr := modelNames(ctx, c)
	if listErr != nil {
		return err
	}
	if match, ok := schemas.Nearest(name, names); ok && match != name {
		return fmt.Errorf("there is no model %q; did you mean %q?", name, match)
	}
	return err
}

func modelNames(ctx context.Context, c *client.Client) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, hintTimeout)
	defer cancel()
	models, err := c.List(ctx)
	names := make([]string, len(models))
	for i, m := range models {
		names[i] = m.Model
	}
	return names, err
}

// completeModel offers the shell the names of the live models, and then files.
func (f *serverFlags) completeModel(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	f.with(func(c *client.Client) (err error) {
		names, err = modelNames(cmd.Context(), c)
		return err
	})
	return names, cobra.ShellCompDirectiveNoFileComp
}
