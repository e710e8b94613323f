package online

import (
	"math"
	"time"

	"github.com/ogive-project/ogive/batch/live"
	"github.com/ogive-project/ogive/online/internal/correct"
)

// A correction holds for gapsHeld of the stream's usual gaps between
// messages, or for leastHold if that is longer, before it starts to fade.
const (
	gapsHeld  = 8
	leastHold = 10 * time.Minute
)

// corrector keeps the live correction.
type corrector struct {
	Estimators [2]correct.Estimator
	// Row is the last row behind the estimators, or 0, and At its arrival.
	Row, At int64
	// Gap is the usual time between messages, in nanoseconds.
	Gap float64
	// Past holds earlier views, oldest first, when outcomes are delayed.
	Past []pastViews
}

type pastViews struct {
	Row   int64
	Views [2]correct.View
}

// Correction returns what answers from the served model should be corrected
// by, or nil. It is new whenever its ID or Version is.
func (l *Loop) Correction() *live.Correction {
	c := &l.s.Corrector
	if c.Row == 0 || !l.scoring() {
		return nil
	}
	correction := correctionOf(c.views(), len(l.s.Spec.Target))
	correction.ID, correction.Version, correction.At, correction.HalfLife = c.Row, l.s.Version, c.At, c.halfLife()
	return correction
}

func correctionOf(views [2]correct.View, targets int) *live.Correction {
	return &live.Correction{Margins: []live.Margin{views[0].Margin, views[1].Margin}[:targets]}
}

func (c *corrector) views() [2]correct.View {
	return [2]correct.View{c.Estimators[0].View(), c.Estimators[1].View()}
}

func (c *corrector) halfLife() time.Duration {
	if c.At == 0 {
		return 0
	}
	return max(leastHold, time.Duration(min(gapsHeld*c.Gap, math.MaxInt64/2)))
}

// wait fades the estimators as clients have faded their correction by now.
func (c *corrector) wait(now int64) {
	if now <= c.At {
		return
	}
	if c.At != 0 {
		timing := live.Correction{At: c.At, HalfLife: c.halfLife()}
		if strength := timing.Strength(fromNanos(now)); strength < 1 {
			c.fade(strength)
		}
		// The bound keeps one long silence from setting the pace.
		c.Gap += (float64(min(now-c.At, int64(4*timing.HalfLife))) - c.Gap) / 8
	}
	c.At = now
}

func (c *corrector) fade(strength float64) {
	c.Estimators[0].Fade(strength)
	c.Estimators[1].Fade(strength)
	c.Past = nil
}

// begin returns the correction that clients had after the given row, and
// starts the lessons under it.
func (c *corrector) begin(targets int, asked int64) (*live.Correction, [2]correct.Lesson) {
	for len(c.Past) > 1 && c.Past[1].Row <= asked {
		c.Past = c.Past[1:]
	}
	views := c.views()
	if asked < c.Row && len(c.Past) > 0 {
		if views = c.Past[0].Views; asked < c.Past[0].Row {
			views = [2]correct.View{} // the question came before any correction
		}
	}
	return correctionOf(views, targets), [2]correct.Lesson{views[0].Lesson(), views[1].Lesson()}
}

// pastPerDelay is how many views are kept over the length of a delay.
const pastPerDelay = 16

// end closes the lessons of the message that ends at row.
func (c *corrector) end(lessons *[2]correct.Lesson, row int64, delay int) {
	c.Estimators[0].Close(&lessons[0])
	c.Estimators[1].Close(&lessons[1])
	c.Row = row
	switch n := len(c.Past); {
	case delay == 0:
		c.Past = nil
	case n == 0 || row-c.Past[n-1].Row >= int64(delay/pastPerDelay):
		c.Past = append(c.Past, pastViews{row, c.views()})
	}
}
