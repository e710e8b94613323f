package live

import "github.com/ogive-project/ogive/batch/dist"

// A corrected distribution follows the curve of the moved one, at other levels.
var _ dist.Curve = (*Corrected)(nil)

// Knots implements [dist.Curve].
func (c *Corrected) Knots(dst []dist.Point, tail float64) []dist.Point {
	first := len(dst)
	dst = dist.CurveOf(c.moved).Knots(dst, tail)
	for i := first; i < len(dst); i++ {
		dst[i] = c.reshape(dst[i])
	}
	return dst
}

// At implements [dist.Curve].
func (c *Corrected) At(t float64) dist.Point { return c.reshape(dist.CurveOf(c.moved).At(t)) }

// Value implements [dist.Curve].
func (c *Corrected) Value(t float64) float64 { return dist.CurveOf(c.moved).Value(t) }

// Place implements [dist.Curve].
func (c *Corrected) Place(y float64) float64 { return dist.CurveOf(c.moved).Place(y) }

func (c *Corrected) reshape(p dist.Point) dist.Point {
	p.Density *= c.shape.Density(p.Below)
	if p.Below < p.Above {
		p.Below = c.shape.Below(p.Below)
		p.Above = 1 - p.Below
	} else {
		p.Above = c.shape.Above(p.Above)
		p.Below = 1 - p.Above
	}
	return p
}
