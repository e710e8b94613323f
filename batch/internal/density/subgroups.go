package density

import (
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/internal/density/mixture"
	"github.com/ogive-project/ogive/schemas"
)

// subgroupShape is close to Student's t with 8 degrees of freedom, and has the
// 95% quantile of a standard normal.
var subgroupShape = mixture.Pack(mixture.Mixture{{Weight: 0.6, Rate: 1.13, Kind: mixture.Light}, {Weight: 0.4, Rate: 1.13, Kind: mixture.Heavy}})

// A subgroup is the rows with certain values of one feature, which the learners
// describe badly: usually a rare level on another scale than the rest.
type subgroup struct {
	Column int                     `json:"column"`
	Values schemas.Packed[float32] `json:"values"`
	Remedy remedy                  `json:"remedy"`
	Center float64                 `json:"center"`
	Scale  float64                 `json:"scale"`
}

// A remedy says what a subgroup does to the mixture of starts. Its values are stored.
type remedy uint8

const (
	// absolute replaces it by subgroupShape, at Center and Scale on the working scale.
	absolute remedy = iota
	// relative does the same, in spreads from the mixture's own centre.
	relative
	// widened keeps it, stretched by the factor Scale.
	widened
)

// apply changes the term that the starts give one of the subgroup's rows.
func (g *subgroup) apply(m *term) {
	switch g.Remedy {
	case widened:
		m.stretch(g.Scale)
		return
	case relative:
		m.center, m.spread = m.center+g.Center*m.spread, g.Scale*m.spread
	default:
		m.center, m.spread = g.Center, g.Scale
	}
	m.law, m.offset, m.rate = subgroupShape, m.center, 1/m.spread
}

// featureLevel is one value of one feature. All missing values are one level.
type featureLevel struct {
	column int
	bits   uint32
}

func levelOf(column int, v float32) featureLevel {
	if v != v {
		v = missing
	}
	return featureLevel{column, math.Float32bits(v + 0)}
}

// subgroupIndex finds a row's subgroup.
type subgroupIndex struct {
	subgroups []subgroup
	columns   []int
	places    map[featureLevel]int
}

func newSubgroupIndex(subgroups []subgroup, features int) (subgroupIndex, error) {
	index := subgroupIndex{subgroups: subgroups, places: map[featureLevel]int{}}
	for i, g := range slices.Backward(subgroups) {
		if g.Column < 0 || g.Column >= features || !(math.Abs(g.Center) < 1e30 && g.Scale > 1e-30 && g.Scale < 1e30) {
			return index, errDamaged
		}
		if !slices.Contains(index.columns, g.Column) {
			index.columns = append(index.columns, g.Column)
		}
		for _, v := range g.Values {
			index.places[levelOf(g.Column, v)] = i
		}
	}
	return index, nil
}

// of returns the first subgroup that holds the row, or nil.
func (index *subgroupIndex) of(x []float32) *subgroup {
	first := len(index.subgroups)
	for _, j := range index.columns {
		if i, found := index.places[levelOf(j, x[j])]; found {
			first = min(first, i)
		}
	}
	if first == len(index.subgroups) {
		return nil
	}
	return &index.subgroups[first]
}
