package density

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/basis"
	"github.com/ogive-project/ogive/batch/internal/density/mixture"
	"github.com/ogive-project/ogive/batch/internal/density/series"
	"github.com/ogive-project/ogive/batch/internal/learner/mlp"
	"github.com/ogive-project/ogive/schemas"
)

// The names of the starts. A spec can ask for any but the network, which is a
// mixture whose weights, centres and widths are the outputs of an MLP.
const (
	uniform       = "uniform"
	marginal      = "marginal"
	locationScale = "location-scale"
	network       = "network"

	maxStarts = 3
)

// normalDeviation is a normal's standard deviation over its mean absolute one.
const normalDeviation = 1.25

// start is a first guess at the distribution on the working scale, with the
// series that corrects it.
type start struct {
	Name   string  `json:"name"`
	Weight float64 `json:"weight"`
	// Kernels is the distribution of the target or, for the location-scale
	// start, of its standardised residual. The network start has Network instead.
	Kernels mixture.Mixture `json:"kernels"`
	Network *regression     `json:"network"`
	// Location and Spread, the log of the scale, belong to the location-scale
	// start. Its Spread and its Series take the location as their last feature.
	Location *regression `json:"location"`
	Spread   *regression `json:"spread"`
	// Limits, unless nil, bound what these regressions say.
	Limits *limits `json:"limits,omitempty"`

	Basis string `json:"basis"`
	// Series is nil if Terms is 1. It has an output for each later entry of Risk.
	Series *regression `json:"series"`
	Terms  int         `json:"terms"`
	Risk   []float64   `json:"risk"`
	// Floor is the share of the uncorrected start, which keeps every value possible.
	Floor float64 `json:"floor"`

	table *series.Table
	// middles are the medians of equally likely parts of Kernels.
	middles [32]float64
}

func (s *start) prepare(levels []int) error {
	scales := s.Name == locationScale
	if s.Terms < 1 || s.Terms > len(s.Risk) || len(s.Risk) > schemas.MaxTerms || (s.Series == nil) != (s.Terms == 1) ||
		s.Limits != nil && !s.Limits.valid() ||
		!(s.Floor >= 0 && s.Floor <= 1) || (s.Name == network) != (s.Network != nil) || scales != (s.Location != nil) || scales != (s.Spread != nil) {
		return errDamaged
	}
	if s.Network != nil {
		if len(s.Network.Members) != 1 || s.Network.Members[0] == nil || s.Network.Members[0].Learner != mlp.Name || s.Series != nil || s.Kernels != nil {
			return errDamaged
		}
		return s.Network.prepare(levels, mixture.NetworkOutputs)
	}
	if !s.Kernels.Valid() {
		return errDamaged
	}
	extended := levels
	if scales {
		extended = append(slices.Clip(levels), 0)
	}
	return errors.Join(s.tabulate(), s.Location.prepare(levels, 1), s.Spread.prepare(extended, 1), s.Series.prepare(extended, len(s.Risk)-1))
}

// tabulate derives the tables of a start that has kernels.
func (s *start) tabulate() error {
	b, err := basis.Lookup(s.Basis)
	if err != nil {
		return err
	}
	if s.table = nil; s.Terms > 1 {
		s.table = series.NewTable(b, s.Terms)
	}
	if s.middles == [len(s.middles)]float64{} {
		packed := mixture.Pack(s.Kernels)
		for i := range s.middles {
			s.middles[i] = packed.Quantile((float64(i) + 0.5) / float64(len(s.middles)))
		}
	}
	return nil
}

// component is a start at one x.
type component struct {
	*start
	limits *limits
	// packed is the distribution of (t − center)·rate, whose bulk is at kernelCenter ± kernelSpread.
	packed                     *mixture.Packed
	center, rate               float64
	kernelCenter, kernelSpread float64
	networks                   mixture.Networks
	warp                       *series.Warp
}

func newComponent(s *start) component {
	c := component{start: s, limits: cmp.Or(s.Limits, &noLimits), packed: mixture.Pack(s.Kernels), rate: 1}
	c.kernelCenter, c.kernelSpread = s.Kernels.Bulk()
	if s.table != nil {
		c.warp = s.table.NewWarp()
	}
	return c
}

// set takes the regressions' outputs at x, of which the k-th start's own are its
// series, or the outputs of one network after another.
func (c *component) set(o *outputs, k int) {
	own := o.starts[k]
	switch c.Name {
	case locationScale:
		c.center, c.rate = c.limits.scale(o.location, o.spread)
	case network:
		kernels := c.networks.Set(own)
		c.limits.confine(kernels)
		c.packed.Set(kernels)
		c.kernelCenter, c.kernelSpread = kernels.Bulk()
	}
	if c.warp != nil && o.tabulated {
		c.table.Project(c.warp, own, c.Floor)
	} else if c.warp != nil {
		c.table.Set(c.warp, own, c.Floor)
	}
}

// bare evaluates the start without its series.
func (c *component) bare(t float64) mixture.Point {
	p := c.packed.At((t - c.center) * c.rate)
	p.Density *= c.rate
	return p
}

// addToGrid adds the start, with its series and weight, to g. Spare is scratch.
func (c *component) addToGrid(g, spare *mixture.Grid, at mixture.Places) {
	c.packed.OnGrid(spare, at.Standardised(c.center, c.rate))
	if c.warp != nil {
		c.warp.ApplyToGrid(spare, at.Count)
	}
	g.Add(c.Weight, c.rate, spare)
}

func (c *component) corrected(p mixture.Point) mixture.Point {
	if c.warp == nil {
		return p
	}
	return c.warp.Apply(p)
}

// bulk is as in mixture.Mixture, on the working scale.
func (c *component) bulk() (center, spread float64) {
	if c.warp == nil {
		return c.center + c.kernelCenter/c.rate, c.kernelSpread / c.rate
	}
	var shares [len(c.middles)]float64
	c.warp.Shares(shares[:])
	for i, r := range &c.middles {
		center += shares[i] * r
	}
	for i, r := range &c.middles {
		spread += shares[i] * math.Abs(r-center)
	}
	return c.center + center/c.rate, max(normalDeviation*spread, 1e-9) / c.rate
}
