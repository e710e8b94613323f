package console

import (
	"math"
	"slices"

	"github.com/ogive-project/ogive/schemas"
)

const (
	gridPoints  = 200
	jointPoints = 48
	// queryRows keeps a reply with densities within [schemas.MaxReplyNumbers].
	queryRows = 70
	// precision is how many parts of its span a plotted value is good to. No
	// plot shows more, and a report holds hundreds of them.
	precision = 1e4
)

// bandLevels are the levels of [schemas.Band].
var bandLevels = []float64{0.05, 0.25, 0.5, 0.75, 0.95}

// Explorer turns the settings of a model's controls into queries, and their
// answers into what the plots draw.
type Explorer struct {
	Description *schemas.Description `json:"description"`
	Controls    []Control            `json:"controls"`

	ask func(*schemas.Query) (*schemas.Reply, error)
}

// NewExplorer explores the described model, which answers through ask.
func NewExplorer(d *schemas.Description, ask func(*schemas.Query) (*schemas.Reply, error)) *Explorer {
	return &Explorer{Description: d, Controls: controlsOf(d), ask: ask}
}

// Slice is the model's answer at one setting of its controls.
type Slice struct {
	// Laws has an entry for each target. The other fields come with two.
	Laws []Law `json:"laws"`
	// Tau is Kendall's τ and the ends of its credible interval.
	Tau   []float64               `json:"tau,omitempty"`
	Tails *schemas.TailDependence `json:"tails,omitempty"`
	// Joint has only relative heights, as whole numbers.
	Joint *schemas.JointGrid `json:"joint,omitempty"`
}

// Law is the distribution of one target. Band has the quantiles of [schemas.Band].
type Law struct {
	Mean *float64      `json:"mean"`
	SD   *float64      `json:"sd"`
	Band []float64     `json:"band"`
	Grid *schemas.Grid `json:"grid,omitempty"`
	// Smooth is the density along Grid without its teeth, if it is a comb.
	Smooth []float64 `json:"smooth,omitempty"`
}

// Sweep has a slice for each stop of one control.
type Sweep struct {
	Control Control `json:"control"`
	Slices  []Slice `json:"slices"`
}

// At returns the slice, with its densities, at settings named by control.
func (e *Explorer) At(settings schemas.Row) (*Slice, error) {
	found, err := e.slices([]schemas.Row{settings}, true)
	if err != nil {
		return nil, err
	}
	return &found[0], nil
}

// Along sweeps one control, without densities, while the others keep their settings.
func (e *Explorer) Along(name string, settings schemas.Row) (*Sweep, error) {
	k := slices.IndexFunc(e.Controls, func(c Control) bool { return c.Name == name })
	if k < 0 {
		return nil, schemas.Errorf(schemas.CodeBadRequest, "the served version has no feature %.80q", name)
	}
	return e.sweep(e.Controls[k], settings, false)
}

func (e *Explorer) sweep(c Control, settings schemas.Row, densities bool) (*Sweep, error) {
	others := slices.DeleteFunc(slices.Clone(settings), func(f schemas.Field) bool { return f.Name == c.Name })
	rows := make([]schemas.Row, len(c.Stops))
	for stop := range rows {
		rows[stop] = append(slices.Clip(others), c.field(stop))
	}
	found, err := e.slices(rows, densities)
	return &Sweep{c, found}, err
}

func (e *Explorer) slices(settings []schemas.Row, densities bool) ([]Slice, error) {
	q := &schemas.Query{Quantiles: bandLevels}
	if densities {
		q.Grid = gridPoints
		if len(e.Description.Targets) == 2 {
			q.JointGrid = jointPoints
		}
	}
	var found []Slice
	for rows := range slices.Chunk(settings, queryRows) {
		q.Rows = nil
		for _, row := range rows {
			q.Rows = append(q.Rows, withTime(e.Description, row))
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
			found = append(found, slice)
		}
	}
	return found, nil
}

func (e *Explorer) sliceOf(a *schemas.Answer) (Slice, error) {
	if len(e.Description.Targets) == 1 && a.Tau == nil {
		return Slice{Laws: []Law{lawOf(a)}}, nil
	}
	s := Slice{Tails: a.TailDependence, Joint: a.JointGrid}
	for _, target := range e.Description.Targets {
		margin := a.Margins[target]
		if margin == nil {
			return s, schemas.Errorf(schemas.CodeNotReady, "the model has just been replaced; ask again")
		}
		s.Laws = append(s.Laws, lawOf(margin))
	}
	s.Tau = []float64{*a.Tau, *a.TauLo, *a.TauHi}
	if j := s.Joint; j != nil {
		smoothJoint(j, s.Laws)
		coarsen(j.Y1)
		coarsen(j.Y2)
		peak := slices.Max(slices.Concat(j.PDF...))
		for _, row := range j.PDF {
			for i := range row {
				row[i] = math.Round(row[i] / max(peak, math.SmallestNonzeroFloat64) * precision)
			}
		}
	}
	return s, nil
}

func lawOf(a *schemas.Answer) Law {
	law := Law{Mean: a.Mean, SD: a.SD, Band: a.Quantiles, Grid: a.Grid}
	if g := a.Grid; g != nil {
		coarsen(g.PDF)
		if width := law.smoothing(); width > 0 {
			law.Smooth = smoothed(g, g.Y, width)
			coarsen(law.Smooth)
		}
		coarsen(g.CDF)
		coarsen(g.Mass)
		if g.Mass == nil {
			coarsen(g.Y)
		}
	}
	return law
}

// coarsen drops the digits of values that are past precision.
func coarsen(values []float64) {
	if len(values) == 0 {
		return
	}
	unit := (slices.Max(values) - slices.Min(values)) / precision
	for i, x := range values {
		values[i] = roundTo(x, unit)
	}
}
