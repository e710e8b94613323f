package forecast

import (
	"cmp"
	"context"
	"errors"
	"hash/fnv"
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/internal/history"
	"github.com/ogive-project/ogive/batch/internal/history/anchor"
	"github.com/ogive-project/ogive/batch/internal/parallel"
	"github.com/ogive-project/ogive/schemas"
)

// Data is the rows of a fit, in order of time. A fit changes none of it.
type Data struct {
	Times []int64
	// Entity gives each row's place in Keys.
	Entity []int32
	Keys   []string
	// Y has a column for each target, and Weights is nil or by row.
	Y       [][]float64
	Weights []float64
	// X holds the rows' features. Those that Key names say which entity it is.
	X        *feature.Matrix
	Features *feature.Set
	Key      []string
	// Numbers returns a numeric field as it came, by row.
	Numbers func(name string) []float64
	// Earlier returns a copy of what is held of an entity's rows, which may be
	// none: its targets, and then the named fields.
	Earlier func(key string, fields []string) *history.Series
}

// Options tune one fit.
type Options struct {
	// Spec gives the step, horizon, time zone, support, start and seed.
	Spec schemas.Spec
	// Previous, if set, is a model whose choices and regressions are kept, as
	// long as they suit the rows.
	Previous *Model
	// Capacity returns how many rows of so many values each entity may keep.
	Capacity func(width int) int
	Workers  int
}

// Fitted is a model, with what was made on the way to it.
type Fitted struct {
	Model    *Model
	Examples *Examples
	// Series holds each entity's rows: its targets, and then the model's fields.
	Series []*history.Series
	// Kept says that the model is the previous one, so its examples mean the same.
	Kept bool
}

type fitter struct {
	Data
	Options
	ctx    context.Context
	pool   parallel.Pool
	model  *Model
	series []*history.Series
	seeds  []uint64
	// borrowed is how many of the first rows come from the earlier history.
	borrowed int
	// candidates lists the features whose past the series hold after the targets.
	candidates []int
	// otherMass is, for each target, the share of values on point masses that
	// only the plain frame keeps.
	otherMass []float64
}

// A history needs minFollowers rows that follow another of their entity, and a
// mean of minRows rows to an entity.
const (
	minFollowers = 8
	minRows      = 3
)

// These say why a fit gives no model.
var (
	ErrTooShort = errors.New("the entities have too few rows for a history")
	ErrNoUse    = errors.New("the times are irregular, and their history does not help")
)

// Fit learns how to use the entities' history.
func Fit(ctx context.Context, d Data, o Options) (*Fitted, error) {
	f := &fitter{Data: d, Options: o, ctx: ctx, pool: parallel.New(o.Workers), seeds: make([]uint64, len(d.Keys))}
	for e, key := range d.Keys {
		hash := fnv.New64a()
		hash.Write([]byte(key))
		f.seeds[e] = hash.Sum64() + o.Spec.Seed
	}
	f.borrowRows()
	supports := f.findSupports()
	kept := f.inherit(supports)
	if !kept {
		if err := f.fitCold(supports); err != nil {
			return nil, err
		}
	}
	examples, err := f.encode(f.model, f.drawExamples())
	if err != nil {
		return nil, err
	}
	return &Fitted{f.model, examples, f.series, kept}, nil
}

func (f *fitter) findSupports() (supports []Support) {
	for _, y := range f.Y {
		s, other := findSupport(y, *cmp.Or(f.Spec.Support, &schemas.Everything))
		supports, f.otherMass = append(supports, s), append(f.otherMass, other)
	}
	return supports
}

// inherit takes over the previous model, if the targets still fit its supports
// and its fields are still there.
func (f *fitter) inherit(supports []Support) bool {
	if f.Previous == nil || !slices.EqualFunc(f.Previous.Targets, supports, func(t Target, s Support) bool { return t.Support == s }) {
		return false
	}
	m := *f.Previous
	if !m.bind(f.Features) || m.Covariates != (len(m.covariates) > 0) {
		return false
	}
	f.model = &m
	f.gather(m.FieldNames())
	return true
}

// gather puts each entity's rows after its earlier ones.
func (f *fitter) gather(fields []string) {
	var columns [][]float64
	for _, y := range f.Y {
		columns = append(columns, y[f.borrowed:])
	}
	times := f.Times[f.borrowed:]
	for _, name := range fields {
		columns = append(columns, f.Numbers(name))
	}
	f.series = make([]*history.Series, len(f.Keys))
	values := make([]float64, len(columns))
	for row, e := range f.Entity[f.borrowed:] {
		if f.series[e] == nil {
			f.series[e] = f.Earlier(f.Keys[e], fields)
			f.series[e].KeepBefore(times[row])
		}
		for j, column := range columns {
			values[j] = column[row]
		}
		f.series[e].Add(times[row], values, f.model.Unique)
	}
}

func (f *fitter) fitCold(supports []Support) error {
	if !f.chooseClock() {
		return ErrTooShort
	}
	m := f.model
	var names []string
	for _, j := range m.covariates {
		if field := &f.Features.Fields[j]; len(field.Levels) == 0 && len(names) < maxCandidateFields {
			f.candidates, names = append(f.candidates, j), append(names, field.Name)
		}
	}
	f.gather(names)
	lengths := make([]int, len(f.series))
	for e, s := range f.series {
		lengths[e] = s.Len()
	}
	slices.Sort(lengths)
	length := lengths[len(lengths)*9/10]
	if length < minRows {
		return ErrTooShort
	}
	f.chooseSeasons()
	f.chooseSampling(length)
	for k, y := range f.Y {
		m.Targets = append(m.Targets, Target{Frame: Scaled, Support: supports[k]})
		m.Targets[k].Center, m.Targets[k].Unit = centerAndUnit(y)
		f.findDates(k)
	}
	m.bind(f.Features)
	examples := f.drawExamples()
	if err := f.fitRegressions(examples); err != nil {
		return err
	}
	f.keepFields(f.chooseFields())
	if useful, err := f.chooseFrames(examples); !useful {
		return cmp.Or(err, ErrNoUse)
	}
	memoryless := true
	for k := range m.Targets {
		memoryless = memoryless && m.memoryless(k)
	}
	if memoryless {
		m.Sampling.First, m.Sampling.Most = memorylessFirstShare, memorylessExamples
	}
	return f.fitDependence()
}

// maxKeyLevels is the most entities that the estimator tells apart. With more,
// each has too few examples, and their histories tell them apart better.
const maxKeyLevels = 16

// chooseClock starts the model, and reports whether rows follow one another.
func (f *fitter) chooseClock() bool {
	spacing := history.FindSpacing(history.Rows{Times: f.Times, Entity: f.Entity, Entities: len(f.Keys), Y: f.Y[0]}, f.Spec.Zone())
	if f.Spec.Step != "" {
		spacing.Step, _ = f.Spec.Step.Spacing() // the spec is valid
	}
	clock := history.Clock{Spacing: spacing.Step, Zone: f.Spec.Zone()}
	f.model = &Model{Step: spacing.Step.Step(), Gap: spacing.Gap, Unique: clock.Regular() && spacing.Unique(), Key: f.Key, HideKey: len(f.Keys) > maxKeyLevels, clock: clock}
	f.model.bind(f.Features)
	f.model.Covariates = len(f.model.covariates) > 0
	return spacing.Gaps >= minFollowers
}

// seasonEntities is how many entities are enough to find seasons and dates.
const seasonEntities = 200

func (f *fitter) chooseSeasons() {
	m := f.model
	m.Reach = min(anchor.MaxReach, f.Capacity(len(f.Y)+min(len(f.candidates), maxFields)))
	if m.clock.Regular() {
		var grid history.Grid
		var sample [][]float64
		for _, e := range evenly(len(f.series), seasonEntities/len(f.Y)) {
			// A cycle as long as the reach leaves every gap as it is.
			grid.Set(m.clock, f.series[e], f.series[e].Believed(), 4*m.Reach, []int{m.Reach})
			for k := range f.Y {
				sample = append(sample, grid.Values(nil, k, 4*m.Reach, nil))
			}
		}
		m.Seasons = anchor.FindSeasons(sample, m.clock, m.Reach)
	}
	m.Reach = min(m.Reach, anchor.Reach(m.Seasons))
}

// chooseSampling sets the horizon and the examples, for entities with about so many rows.
func (f *fitter) chooseSampling(length int) {
	m := f.model
	m.Horizon = min(usualHorizon(m.clock), max(length/3, 1))
	if f.Spec.Horizon != nil {
		m.Horizon = *f.Spec.Horizon
	}
	// The last hundredth of the rows may have wild times.
	first, last := f.Times[len(f.Times)/100], f.Times[len(f.Times)-1-len(f.Times)/100]
	s := sampling{First: firstShare, Most: min(mostExamples, 1+float64(m.Horizon)), Last: last, Span: max(last-first, 1), Farthest: min(farLeads*m.Horizon, max(length/3, 2)), Panel: len(f.Keys) > 1}
	examples := min(maxExamples, baseExamples+rowExamples*float64(len(f.Times)))
	switch {
	case !m.clock.Regular():
		s.Least, s.Most, s.First = 1, 2, irregularFirstShare
		examples /= 4
	case m.Covariates:
		examples *= 2
	}
	s.setRate(f.Times, examples)
	m.Sampling = s
}

// usualHorizon is how far people commonly forecast at a step, as in the M4 and
// GIFT-Eval benchmarks.
func usualHorizon(clock history.Clock) int {
	switch span := clock.Span(); {
	case span == 0:
		return 64
	case span < history.Day:
		return 48
	case clock.BusinessDays > 0:
		return 10
	case span < history.Week:
		return 30
	case clock.Months == 0:
		return 13
	case clock.Months < 3:
		return 12
	case clock.Months < 12:
		return 8
	}
	return 6
}

// centerAndUnit returns the median of the later half of the values, and the mean
// distance of all from it, with the farthest hundredth held back.
func centerAndUnit(y []float64) (center, unit float64) {
	var sample []float64
	for _, i := range evenly(len(y), supportRows) {
		if !math.IsNaN(y[i]) {
			sample = append(sample, y[i])
		}
	}
	later := slices.Sorted(slices.Values(sample[len(sample)/2:]))
	center = later[len(later)/2]
	for i, v := range sample {
		sample[i] = math.Abs(v - center)
	}
	slices.Sort(sample)
	most := cmp.Or(sample[len(sample)*99/100], sample[len(sample)-1])
	for _, distance := range sample {
		unit += min(distance, most) / float64(len(sample))
	}
	return center, cmp.Or(unit, 1e-3*math.Abs(center), 1e-3)
}

// keepFields makes the model use the given fields, and drops the other
// candidates from the series.
func (f *fitter) keepFields(fields []Field) {
	var columns []int
	for k := range f.Y {
		columns = append(columns, k)
	}
	for _, field := range fields {
		columns = append(columns, len(f.Y)+slices.Index(f.candidates, field.column))
	}
	for e := 0; e < len(f.series) && len(f.candidates) > 0; e++ {
		f.series[e] = f.series[e].Select(columns)
	}
	f.model.Fields = fields
	f.model.bind(f.Features)
}
