package main

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/cmd/internal/render"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/client"
)

// asker is the query command.
type asker struct {
	source  modelFlags
	answers answerFlags
	format  format
	query   schemas.Query
}

func queryCommand() *cobra.Command {
	a := new(asker)
	cmd := &cobra.Command{
		Use:   "query NAME [field=value ...]",
		Short: "Ask for the distribution at one row",
		Long: `Ask for the distribution at one row. A field that is left out is missing. A row without
a time means its entity's next step, or now if the model uses no history. Give the
target too, to see how likely that value is.`,
		Example: `  ogive query delay carrier=UA distance=1400 dep_delay=25
  ogive query delay dep_delay=25 arr_delay=60 --quantiles .5,.99 --json
  ogive query delay carrier=UA dep_delay=25 --explain
  ogive query --model weather.ogive pressure=1005 --rectangle temp=,32 --rectangle humid=90,`,
		ValidArgsFunction: a.source.complete,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.source.run(cmd, args, a.askFile, a.askService) },
	}
	flags := cmd.Flags()
	a.source.register(cmd, &a.query)
	a.answers.register(cmd)
	flags.BoolVar(&a.query.Explain, "explain", false, "say which fields moved the answer, and which widened it")
	flags.IntVar(&a.query.Grid, "grid", 0, "give the density and cdf at `N` points")
	flags.IntVar(&a.query.Samples, "samples", 0, "draw `N` samples")
	flags.Var(seedFlag(&a.query.Seed), "seed", "seed of the samples")
	flags.Var(funcFlag{"CONDITION", a.setGiven}, "given", "what is known of one of several targets: y2=1.5, 'y2<1.5' or 'y2>1.5'")
	flags.Var(funcFlag{"TARGET=LO,HI", a.addSide}, "rectangle", "ask for P(LO < TARGET ≤ HI); leave an end empty, and repeat for other targets")
	a.format.register(cmd)
	a.source.server.register(cmd)
	return cmd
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

// question returns the query about a row.
func (a *asker) question(row schemas.Row) render.Question {
	q := a.query
	q.Row = row
	if a.answers.fill(&q); q.Grid == 0 && !a.format.json {
		q.Grid = render.PlotGrid
	}
	return render.Question{Query: &q, ListGrid: a.query.Grid > 0}
}

func (a *asker) askFile(_ context.Context, model *batch.Model, row schemas.Row) error {
	q := a.question(row)
	reply, err := model.Answer(q.Query, nil, time.Now())
	if err != nil {
		return err
	}
	return a.show(q, reply, new(model.Describe()))
}

func (a *asker) askService(ctx context.Context, c *client.Client, name string, row schemas.Row) error {
	q := a.question(row)
	reply, err := c.Query(ctx, name, q.Query)
	if err != nil {
		return err
	}
	if a.format.json && len(reply.Ignored)+len(reply.Unseen)+len(reply.Outside) == 0 {
		return a.show(q, reply, nil)
	}
	return a.show(q, reply, describeLive(ctx, c, name))
}

// show prints the reply, after notes on what the model did not know. d may be nil.
func (a *asker) show(q render.Question, reply *schemas.Reply, d *schemas.Description) error {
	noteUnknown(q.Row, reply, d)
	switch {
	case d != nil:
		q.Targets = d.Targets
	case reply.Answer.Margins != nil:
		q.Targets = slices.Sorted(maps.Keys(reply.Answer.Margins))
	default:
		q.Targets = []string{"the target"}
	}
	return report(a.format, reply, q.Answer)
}

// noteUnknown points out what a reply says that the model does not know of the
// row, with the nearest match if d is not nil.
func noteUnknown(row schemas.Row, reply *schemas.Reply, d *schemas.Description) {
	for _, name := range reply.Ignored {
		hint := ""
		if d != nil {
			hint = "; " + schemas.Hint(name, askable(d), "fields")
		}
		status.Notef("ignored %q, which the model does not know%s", name, hint)
	}
	for _, name := range reply.Unseen {
		level, hint := row.Get(name).String(), ""
		if d != nil && slices.Contains(d.Features, name) {
			hint = "; " + schemas.Hint(level, d.Fields[slices.Index(d.Features, name)].Levels, "values")
		}
		status.Notef("took %s as a new level, since the model does not know %q%s", name, level, hint)
	}
	for _, name := range reply.Outside {
		status.Notef("%s=%s is outside the range that the model was fitted to, so the answer is less sure", name, row.Get(name))
	}
}
