package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ogive-project/ogive/cmd/internal/render"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/client"
)

// asker is the query command.
type asker struct {
	server    serverFlags
	format    format
	levels    levels
	query     schemas.Query
	file      string
	corrected bool
}

func queryCommand() *cobra.Command {
	a := new(asker)
	cmd := &cobra.Command{
		Use:   "query NAME [field=value ...]",
		Short: "Ask for the distribution at one row",
		Long: `Ask for the distribution at one row. A field that is left out is missing, and a
row without a time means now. Give the target too, to see how likely that value is.`,
		Example: `  ogive query delay carrier=UA distance=1400 dep_delay=25
  ogive query delay dep_delay=25 arr_delay=60 --quantiles .5,.99 --json
  ogive query --model weather.ogive pressure=1005 --rectangle temp=,32 --rectangle humid=90,`,
		ValidArgsFunction: a.complete,
		RunE: func(cmd *cobra.Command, args []string) error {
			if a.file != "" {
				return a.askFile(args)
			}
			if len(args) == 0 || strings.Contains(args[0], "=") {
				return errors.New("NAME is missing; usage: ogive query NAME field=value ..., or --model FILE in place of NAME")
			}
			if schemas.CheckModelName(args[0]) != nil && strings.ContainsAny(args[0], "./") {
				return fmt.Errorf("%q cannot name a live model; to ask a file, write --model %s", args[0], args[0])
			}
			return a.server.run(cmd.Context(), args, a.askLive)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&a.file, "model", "", "ask this model `FILE`, with no NAME and no server")
	a.levels.register(cmd)
	flags.IntVar(&a.query.Grid, "grid", 0, "give the density and cdf at `N` points")
	flags.IntVar(&a.query.Samples, "samples", 0, "draw `N` samples")
	flags.Var(funcFlag{"N", a.setSeed}, "seed", "seed of the samples")
	flags.Var(funcFlag{"CONDITION", a.setGiven}, "given", "what is known of one of two targets: y2=1.5, 'y2<1.5' or 'y2>1.5'")
	flags.Var(funcFlag{"TARGET=LO,HI", a.addSide}, "rectangle", "ask for P(LO < TARGET ≤ HI); leave an end empty, and repeat for the other target")
	flags.Uint64Var(&a.query.MinVersion, "min-version", 0, "wait briefly for this `VERSION`")
	flags.BoolVar(&a.corrected, "corrected", true, "apply the live correction; --corrected=false answers as the export does")
	a.format.register(cmd)
	a.server.register(cmd)
	return cmd
}

func (a *asker) setSeed(text string) error {
	seed, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return errors.New("write a whole number")
	}
	a.query.Seed = &seed
	return nil
}

var condition = regexp.MustCompile(`^\s*(.*[^<>\s])\s*([=<>])\s*([^=<>]+?)\s*$`)

func (a *asker) setGiven(text string) error {
	if m := condition.FindStringSubmatch(text); m != nil {
		if value, err := strconv.ParseFloat(m[3], 64); err == nil {
			a.query.Given = &schemas.Given{Target: m[1], Op: m[2], Value: value}
			return nil
		}
	}
	return errors.New("write a target, one of = < >, and a number, such as 'humid>90'")
}

func (a *asker) addSide(text string) error {
	name, ends, ok := strings.Cut(text, "=")
	if !ok {
		return errors.New("write TARGET=LO,HI, such as temp=,32 or humid=90,")
	}
	side, err := schemas.ParseInterval(ends)
	if a.query.Rectangle == nil {
		a.query.Rectangle = map[string]schemas.Interval{}
	}
	a.query.Rectangle[strings.TrimSpace(name)] = side
	return err
}

// question returns the query about the row that the arguments spell.
func (a *asker) question(args []string) (render.Question, error) {
	q := a.query
	q.Row, q.Quantiles, q.Corrected = schemas.Row{}, a.levels.values, &a.corrected
	for _, arg := range args {
		name, value, ok := strings.Cut(arg, "=")
		if name = strings.TrimSpace(name); !ok || name == "" {
			return render.Question{}, fmt.Errorf("%q is not field=value; write it as distance=1400, in quotes if it has spaces", arg)
		}
		if slices.ContainsFunc(q.Row, func(f schemas.Field) bool { return f.Name == name }) {
			return render.Question{}, fmt.Errorf("the field %q is given twice; keep one", name)
		}
		q.Row = append(q.Row, schemas.TextField(name, value))
	}
	if q.Grid == 0 && !a.format.json {
		q.Grid = render.PlotGrid
	}
	return render.Question{Query: &q, ListGrid: a.query.Grid > 0}, nil
}

func (a *asker) askFile(args []string) error {
	q, err := a.question(args)
	if err != nil {
		return err
	}
	model, err := loadModel(a.file)
	if err != nil {
		return err
	}
	reply, err := model.Answer(q.Query, nil, time.Now())
	if err != nil {
		return err
	}
	return a.show(q, reply, new(model.Describe()))
}

func (a *asker) askLive(ctx context.Context, c *client.Client, name string, args []string) error {
	q, err := a.question(args)
	if err != nil {
		return err
	}
	reply, err := c.Query(ctx, name, q.Query)
	if err != nil {
		return err
	}
	if a.format.json && len(reply.Ignored) == 0 {
		return a.show(q, reply, nil)
	}
	return a.show(q, reply, describeLive(ctx, c, name))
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

// show prints the reply, after notes on what the model did not know. d may be nil.
func (a *asker) show(q render.Question, reply *schemas.Reply, d *schemas.Description) error {
	for _, name := range reply.Ignored {
		if d == nil {
			status.Notef("ignored %q, which the model does not know", name)
		} else {
			status.Notef("ignored %q, which the model does not know; %s", name, schemas.Hint(name, askable(d), "fields"))
		}
	}
	switch {
	case d != nil:
		q.Targets = d.Targets
		noteUnseen(q.Row, d.Fields)
	case reply.Answer.Margins != nil:
		q.Targets = slices.Sorted(maps.Keys(reply.Answer.Margins))
	default:
		q.Targets = []string{"the target"}
	}
	return report(a.format, reply, q.Answer)
}

// askable lists the fields that a query can set.
func askable(d *schemas.Description) (names []string) {
	for _, f := range d.Fields {
		if !f.Calendar {
			names = append(names, f.Name)
		}
	}
	if d.Spec.Time != "" {
		names = append(names, d.Spec.Time)
	}
	return append(names, d.Targets...)
}

func noteUnseen(row schemas.Row, fields []schemas.FieldDescription) {
	for _, f := range fields {
		level := row.Get(f.Name).String()
		if level != "" && f.LevelCount > 0 && f.LevelCount == len(f.Levels) && !f.Calendar && !slices.Contains(f.Levels, level) {
			status.Notef("took %s as missing, since the model does not know %q; %s", f.Name, level, schemas.Hint(level, f.Levels, "values"))
		}
	}
}

// complete offers the shell models, then their fields, then a category's values.
func (a *asker) complete(cmd *cobra.Command, args []string, typed string) (words []string, _ cobra.ShellCompDirective) {
	var d *schemas.Description
	switch {
	case a.file != "":
		if model, err := loadModel(a.file); err == nil {
			d = new(model.Describe())
		}
	case len(args) == 0:
		return a.server.completeModel(cmd, args, typed)
	default:
		a.server.with(func(c *client.Client) error {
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
