package main

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/ogive-project/ogive/schemas"
)

// traits is a set of the things that make an ordinary table awkward.
type traits uint8

const (
	withGroups traits = 1 << iota
	withCopies
	withRareLevels
	withSkew
	withZeros
	withFewRows
	withSorting
	withUselessFeatures
)

func (t traits) String() string {
	var names []string
	for i, name := range []string{"groups", "copies", "rare levels", "skew", "zeros", "few rows", "sorted", "useless features"} {
		if t&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

// A subgroup is a kind of fresh row.
type subgroup int

const (
	ordinary subgroup = iota
	noisiest
	newGroup
	rareLevel
	otherScale
	blankLevel
	unseenLevel
	beyondRange
	withoutTrend
	withoutSpread
	subgroups
)

var subgroupNames = [subgroups]string{
	"Ordinary", "Noisiest quarter", "New group", "Rare level", "Level on another scale", "Blank level", "Unseen level",
	"Beyond the range", "No location feature", "No spread feature",
}

// A population is a simulated source of rows. Its target has a trend in one
// feature and a spread set by another, and adds the effects of a category's
// level and of a customer, whom only an age and an income identify.
type population struct {
	traits
	rng       *rand.Rand
	rows      int
	customers []customer
	// effects go by level: the common levels, and then the rare ones.
	effects []float64
}

type customer struct{ age, income, effect float64 }

const (
	commonLevels = 8
	rareLevels   = 20
	// These are numbers of training rows.
	rareLevelRows  = 2
	otherScaleRows = 25
	blankRows      = 25
	customerRows   = 12
)

func newPopulation(t traits, rng *rand.Rand) *population {
	p := &population{traits: t, rng: rng, rows: 900}
	if t&withFewRows != 0 {
		p.rows = 240
	}
	for range commonLevels + rareLevels {
		p.effects = append(p.effects, p.levelEffect())
	}
	for range p.rows / customerRows {
		p.customers = append(p.customers, p.newCustomer())
	}
	return p
}

func (p *population) levelEffect() float64 { return 2 * p.rng.NormFloat64() }

func (p *population) newCustomer() customer {
	c := customer{age: float64(20 + p.rng.IntN(50)), income: math.Round(500+100*p.rng.NormFloat64()) / 10}
	if c.effect = c.age / 25; p.traits&withGroups != 0 {
		c.effect += 2 * p.rng.NormFloat64()
	}
	return c
}

func (p *population) has(g subgroup) bool {
	switch g {
	case newGroup:
		return p.traits&withGroups != 0
	case rareLevel, otherScale, blankLevel:
		return p.traits&withRareLevels != 0
	}
	return true
}

// observation is one row. A feature that it lacks is NaN or empty.
type observation struct {
	customer
	level            string
	trend, spread, y float64
	useless          []float64
}

// draw returns a row of a subgroup.
func (p *population) draw(g subgroup) observation {
	rng := p.rng
	o := observation{customer: p.customers[rng.IntN(len(p.customers))], trend: rng.Float64(), spread: rng.Float64()}
	if p.traits&withGroups == 0 || g == newGroup {
		o.customer = p.newCustomer()
	}
	level, scale := rng.IntN(commonLevels), 1.0
	if g == rareLevel {
		level = commonLevels + rng.IntN(rareLevels)
	}
	o.level = fmt.Sprint("k", level)
	effect := p.effects[level]
	switch g {
	case noisiest:
		o.spread = 0.75 + o.spread/4
	case otherScale:
		o.level, scale = "large", 30
	case blankLevel:
		o.level, effect = "", 7
	case unseenLevel:
		o.level, effect = fmt.Sprint("new", rng.Int()), p.levelEffect()
	case beyondRange:
		o.trend = 1.2 + 0.6*o.trend
	}
	o.y = 6*o.trend + effect + o.effect + 0.3*math.Exp(1.8*o.spread)*rng.NormFloat64()
	if p.traits&withSkew != 0 {
		o.y = math.Exp(o.y / 3)
	}
	if o.y *= scale; p.traits&withZeros != 0 && rng.Float64() < 0.2+0.3*o.spread {
		o.y = 0
	}
	switch g {
	case withoutTrend:
		o.trend = math.NaN()
	case withoutSpread:
		o.spread = math.NaN()
	}
	for i := 0; i < 8 && p.traits&withUselessFeatures != 0; i++ {
		o.useless = append(o.useless, rng.NormFloat64())
	}
	return o
}

// row writes an observation as it is sent for the given time.
func (p *population) row(o observation, attempt int) schemas.Row {
	row := schemas.Row{{Name: "y", Value: schemas.NumberValue(o.y)}, {Name: "kind", Value: schemas.Parse(o.level)}}
	add := func(name string, x float64) {
		if !math.IsNaN(x) {
			row = append(row, schemas.Field{Name: name, Value: schemas.NumberValue(x)})
		}
	}
	add("trend", o.trend)
	add("spread", o.spread)
	add("age", o.age)
	add("income", o.income)
	add("attempt", float64(attempt))
	for j, x := range o.useless {
		add(fmt.Sprint("useless", j), x)
	}
	return row
}

func (p *population) trainingTable() *schemas.Table {
	kinds := slices.Repeat([]subgroup{ordinary}, p.rows)
	if p.traits&withRareLevels != 0 {
		for g, rows := range [subgroups]int{rareLevel: rareLevels * rareLevelRows, otherScale: otherScaleRows, blankLevel: blankRows} {
			kinds = append(kinds, slices.Repeat([]subgroup{subgroup(g)}, rows)...)
		}
	}
	type sending struct {
		observation
		attempt int
	}
	var sent []sending
	for _, g := range kinds {
		o := p.draw(g)
		if sent = append(sent, sending{o, 1}); p.traits&withCopies != 0 && p.rng.Float64() < 0.7 {
			sent = append(sent, sending{o, 2})
		}
	}
	p.rng.Shuffle(len(sent), func(i, j int) { sent[i], sent[j] = sent[j], sent[i] })
	if p.traits&withSorting != 0 {
		slices.SortStableFunc(sent, func(a, b sending) int {
			if p.traits&withGroups != 0 {
				return cmp.Compare(a.income, b.income)
			}
			return cmp.Or(cmp.Compare(a.level, b.level), cmp.Compare(a.y, b.y))
		})
	}
	t := new(schemas.Table)
	for _, s := range sent {
		t.Append(p.row(s.observation, s.attempt))
	}
	return t
}
