package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/client"
)

// modelFlags choose whom a command asks: the live model NAME, or a model file.
// The arguments after that spell a row.
type modelFlags struct {
	server serverFlags
	file   string
}

// register adds the flags, but for those of the server, and makes them set q.
func (m *modelFlags) register(cmd *cobra.Command, q *schemas.Query) {
	cmd.Flags().StringVar(&m.file, "model", "", "ask this model `FILE`, with no NAME and no server")
	cmd.Flags().Uint64Var(&q.MinVersion, "min-version", 0, "wait briefly for this `VERSION`")
	q.Corrected = cmd.Flags().Bool("corrected", true, "apply the live correction")
}

func (m *modelFlags) run(cmd *cobra.Command, args []string,
	askFile func(context.Context, *batch.Model, schemas.Row) error,
	askService func(ctx context.Context, c *client.Client, name string, row schemas.Row) error,
) error {
	if m.file != "" {
		row, err := parseRow(args)
		if err != nil {
			return err
		}
		model, err := loadModel(m.file)
		if err != nil {
			return err
		}
		return askFile(cmd.Context(), model, row)
	}
	if len(args) == 0 || strings.Contains(args[0], "=") {
		return fmt.Errorf("NAME is missing; usage: ogive %s NAME field=value ..., or --model FILE in place of NAME", cmd.Name())
	}
	if schemas.CheckModelName(args[0]) != nil && strings.ContainsAny(args[0], "./") {
		return fmt.Errorf("%q cannot name a live model; to ask a file, write --model %s", args[0], args[0])
	}
	row, err := parseRow(args[1:])
	if err != nil {
		return err
	}
	return m.server.run(cmd.Context(), args, func(ctx context.Context, c *client.Client, name string, _ []string) error {
		return askService(ctx, c, name, row)
	})
}

// parseRow returns the row that arguments such as distance=1400 spell.
func parseRow(args []string) (schemas.Row, error) {
	row := schemas.Row{}
	for _, arg := range args {
		name, value, ok := strings.Cut(arg, "=")
		if name = strings.TrimSpace(name); !ok || name == "" {
			return nil, fmt.Errorf("%q is not field=value; write it as distance=1400, in quotes if it has spaces", arg)
		}
		if slices.ContainsFunc(row, func(f schemas.Field) bool { return f.Name == name }) {
			return nil, fmt.Errorf("the field %q is given twice; keep one", name)
		}
		row = append(row, schemas.TextField(name, value))
	}
	return row, nil
}

// describeLive returns a live model's description, or nil if that is not to be had at once.
func describeLive(ctx context.Context, c *client.Client, name string) *schemas.Description {
	ctx, cancel := context.WithTimeout(ctx, hintTimeout)
	defer cancel()
	d, err := c.Describe(ctx, name)
	if err != nil {
		return nil
	}
	return d
}

// askable lists the fields that a query can set.
func askable(d *schemas.Description) (names []string) {
	for _, f := range d.Fields {
		if !f.Calendar {
			names = append(names, f.Name)
		}
	}
	if d.Key != nil {
		names = append(names, slices.DeleteFunc(slices.Clone(d.Key.Fields), schemas.Names(names).Has)...)
	}
	return slices.Concat(names, d.Spec.TimeFields(), d.Targets)
}

// complete offers the shell models, then their fields, then a category's values.
func (m *modelFlags) complete(cmd *cobra.Command, args []string, typed string) (words []string, _ cobra.ShellCompDirective) {
	var d *schemas.Description
	switch {
	case m.file != "":
		if model, err := loadModel(m.file); err == nil {
			d = new(model.Describe())
		}
	case len(args) == 0:
		return m.server.completeModel(cmd, args, typed)
	default:
		m.server.with(func(c *client.Client) error {
			d = describeLive(cmd.Context(), c, args[0])
			return nil
		})
	}
	if d == nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	if name, _, ok := strings.Cut(typed, "="); ok {
		if j := slices.Index(d.Features, name); j >= 0 {
			for _, level := range d.Fields[j].Levels {
				words = append(words, name+"="+level)
			}
		}
		return words, cobra.ShellCompDirectiveNoFileComp
	}
	for _, name := range askable(d) {
		words = append(words, name+"=")
	}
	return words, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
