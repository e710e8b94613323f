package console

import (
	"slices"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

// bandLevels are the levels of [schemas.Band].
var bandLevels = []float64{0.05, 0.25, 0.5, 0.75, 0.95}

// Explorer turns the settings of a model's controls into queries, and their
// answers into what the plots draw. A control that has no setting is missing,
// as it is in any query.
type Explorer struct {
	Description *schemas.Description `json:"description"`
	Controls    []Control            `json:"controls"`
	// Portfolio holds the weights to start from. It comes with three targets or more.
	Portfolio map[string]float64 `json:"portfolio,omitempty"`
	// Horizon is how many steps a forecast starts with: the model's own, if one reply can hold them.
	Horizon int `json:"horizon,omitempty"`

	ask func(*schemas.Query) (*schemas.Reply, error)
	now time.Time
}

// NewExplorer explores the described model, which answers through ask. Without
// history, a question that sets no time is about now.
func NewExplorer(d *schemas.Description, now time.Time, ask func(*schemas.Query) (*schemas.Reply, error)) *Explorer {
	e := &Explorer{Description: d, Controls: controlsOf(d), ask: ask, now: now.Truncate(time.Minute)}
	if len(d.Targets) > 2 {
		e.Portfolio = make(map[string]float64)
		for _, target := range d.Targets {
			e.Portfolio[target] = roundTo(1/float64(len(d.Targets)), 1/precision)
		}
	}
	if d.History != nil {
		q := schemas.Query{Row: schemas.Row{}, Quantiles: bandLevels, Horizon: max(d.History.Horizon, 1)}
		for q.Horizon > 1 && q.Validate(len(d.Targets)) != nil {
			q.Horizon /= 2
		}
		e.Horizon = q.Horizon
	}
	return e
}

// OfferKeys adds entities to the stops of the key's controls, and starts from the
// first. The commonest levels of several fields may together name no entity.
func (e *Explorer) OfferKeys(keys []schemas.Key) {
	for k := range e.Controls {
		c := &e.Controls[k]
		if !c.Key {
			continue
		}
		for i, key := range keys {
			value := key[c.Name]
			if value != "" && !slices.Contains(c.Stops, value) {
				c.Stops = append(c.Stops, value)
			}
			if i == 0 {
				c.Typical = slices.Index(c.Stops, value)
			}
		}
	}
}

// Question is what a reader has set: the controls by name, and any portfolio.
type Question struct {
	Settings  schemas.Row
	Portfolio map[string]float64
}

// Slice is the model's answer to one question.
type Slice struct {
	// Laws has an entry for each target, and a last one for any portfolio.
	Laws []Law `json:"laws"`
	// Taus has Kendall's τ and the ends of its interval for each pair of targets:
	// the first target's pairs first, as in [schemas.Answer.Pairs].
	Taus [][3]float64 `json:"taus,omitempty"`
	// Tails and Joint come with two targets.
	Tails *schemas.TailDependence `json:"tails,omitempty"`
	Joint *Joint                  `json:"joint,omitempty"`

	Moment *Moment `json:"moment,omitempty"`
	// Uncorrected has the Laws' bands without the live correction, if one applies.
	Uncorrected [][]float64 `json:"uncorrected,omitempty"`
	// Unseen and Outside are those of [schemas.Reply].
	Unseen  []string `json:"unseen,omitempty"`
	Outside []string `json:"outside,omitempty"`
}

// Sweep has a slice for each stop of one control.
type Sweep struct {
	Control Control  `json:"control"`
	Slices  []*Slice `json:"slices"`
}

// At returns the whole slice that answers a question.
func (e *Explorer) At(question Question) (*Slice, error) {
	clock, err := e.clockAt(question.Settings)
	if err != nil {
		return nil, err
	}
	row, moment := clock.row(question.Settings)
	brief := schemas.Query{Row: row, Quantiles: bandLevels, Portfolio: question.Portfolio}
	q := brief
	q.Grid, q.Explain = gridPoints, true
	if len(e.Description.Targets) == 2 {
		// One seed for every question keeps the regions from trembling as a slider moves.
		q.Samples, q.Seed = jointDraws, new(int64(1))
	}
	reply, slice, err := e.answer(&q)
	if err != nil {
		return nil, err
	}
	slice.Moment, slice.Unseen, slice.Outside = moment, reply.Unseen, reply.Outside
	if reply.Correction == 0 {
		return slice, nil
	}
	brief.Corrected = new(false)
	_, plain, err := e.answer(&brief)
	if err != nil {
		return nil, err
	}
	for _, law := range plain.Laws {
		slice.Uncorrected = append(slice.Uncorrected, law.Band)
	}
	return slice, nil
}

// Along sweeps one control while the others keep their settings. Its slices have only figures.
func (e *Explorer) Along(name string, question Question) (*Sweep, error) {
	k := slices.IndexFunc(e.Controls, func(c Control) bool { return c.Name == name && c.Kind != timeKind })
	if k < 0 {
		return nil, schemas.Errorf(schemas.CodeBadRequest, "the served version has no feature %.80q", name)
	}
	clock, err := e.clockAt(question.Settings)
	if err != nil {
		return nil, err
	}
	// So many rows of the most targets, with all their pairs, fit in one reply.
	const queryRows = 20
	sweep := &Sweep{Control: e.Controls[k], Slices: []*Slice{}}
	for stops := range slices.Chunk(sweep.Control.Stops, queryRows) {
		q := &schemas.Query{Quantiles: bandLevels, Portfolio: question.Portfolio}
		for _, stop := range stops {
			row, _ := clock.row(with(question.Settings, name, stop))
			q.Rows = append(q.Rows, row)
		}
		reply, err := e.ask(q)
		if err != nil {
			return nil, err
		}
		for i := range reply.Answers {
			slice, err := e.sliceOf(&reply.Answers[i])
			if err != nil {
				return nil, err
			}
			sweep.Slices = append(sweep.Slices, slice)
		}
	}
	return sweep, nil
}

// without returns a copy of the settings, never nil, that lacks the named ones.
func without(settings schemas.Row, names ...string) schemas.Row {
	return slices.DeleteFunc(append(schemas.Row{}, settings...), func(f schemas.Field) bool { return slices.Contains(names, f.Name) })
}

func with(settings schemas.Row, name, value string) schemas.Row {
	return append(without(settings, name), schemas.TextField(name, value))
}

func (e *Explorer) answer(q *schemas.Query) (*schemas.Reply, *Slice, error) {
	reply, err := e.ask(q)
	if err != nil {
		return nil, nil, err
	}
	slice, err := e.sliceOf(reply.Answer)
	return reply, slice, err
}

var errReplaced = schemas.Errorf(schemas.CodeNotReady, "the model has just been replaced; ask again")

func (e *Explorer) sliceOf(a *schemas.Answer) (*Slice, error) {
	targets := e.Description.Targets
	if len(targets) == 1 && a.Margins == nil {
		return &Slice{Laws: []Law{lawOf(a)}}, nil
	}
	s := &Slice{Tails: a.TailDependence}
	for _, target := range targets {
		if len(a.Margins) != len(targets) || a.Margins[target] == nil {
			return nil, errReplaced
		}
		s.Laws = append(s.Laws, lawOf(a.Margins[target]))
	}
	if a.Portfolio != nil {
		s.Laws = append(s.Laws, lawOf(a.Portfolio))
	}
	if a.Tau != nil {
		s.Taus = [][3]float64{{*a.Tau, *a.TauLo, *a.TauHi}}
	}
	for _, pair := range a.Pairs {
		s.Taus = append(s.Taus, [3]float64{pair.Tau, pair.TauLo, pair.TauHi})
	}
	if a.Samples != nil {
		s.Joint = jointOf(a.Samples.Rows)
	}
	return s, nil
}
