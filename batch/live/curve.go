package live

import "github.com/ogive-project/ogive/batch/dist"

// A corrected distribution follows the curve of the moved one, at other levels.
var _ dist.Curve = (*Corrected)(nil)

// Knots implements [dist.Curve].
func (c *Corrected) Knots(dst []dist.Point, tail float64) []dist.Point {
	first := len(dst)
	dst = dist.CurveOf(c.moved).Knots(dst, tail)
	c.shape.reshape(dst[first:])
	return dst
}

// Trace implements [dist.Curve].
func (c *Corrected) Trace(points []dist.Point) {
	dist.CurveOf(c.moved).Trace(points)
	c.shape.reshape(points)
}

// Values implements [dist.Curve].
func (c *Corrected) Values(places []float64) { dist.CurveOf(c.moved).Values(places) }

// Place implements [dist.Curve].
func (c *Corrected) Place(y float64) float64 { return dist.CurveOf(c.moved).Place(y) }
