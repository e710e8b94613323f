package batch

import (
	"time"

	"github.com/ogive-project/ogive/batch/dist"
	"github.com/ogive-project/ogive/batch/internal/pair"
	"github.com/ogive-project/ogive/batch/live"
)

// Prediction is the targets' distribution at one row. It belongs to its
// [Evaluator], and is valid until that moves on to another row.
type Prediction struct {
	// Joint is nil if there is one target.
	Joint *pair.Joint

	raw       []dist.Movable
	margins   []dist.Distribution
	corrected []live.Corrected
}

func newPrediction(targets int) Prediction {
	return Prediction{raw: make([]dist.Movable, targets), margins: make([]dist.Distribution, targets), corrected: make([]live.Corrected, targets)}
}

// Targets is the number of targets.
func (p *Prediction) Targets() int { return len(p.raw) }

// Margin is the distribution of target k, with any correction.
func (p *Prediction) Margin(k int) dist.Distribution { return p.margins[k] }

// Raw is the model's own distribution of target k. Correct moves it.
func (p *Prediction) Raw(k int) dist.Movable { return p.raw[k] }

// Correct applies c as it stands at the given time, in place of any earlier
// correction. A nil c removes that.
func (p *Prediction) Correct(c *live.Correction, now time.Time) {
	for k := range p.Targets() {
		p.setMargin(k, p.corrected[k].Apply(p.raw[k], c.Margin(k, now)))
	}
}

// LogProb is the joint log density of y, which has a value for each target.
func (p *Prediction) LogProb(y []float64) float64 {
	sum := p.LogCopula(y)
	for k, d := range p.margins {
		sum += d.LogProb(y[k])
	}
	return sum
}

// LogCopula is what LogProb gains over taking the targets as independent.
func (p *Prediction) LogCopula(y []float64) float64 {
	if p.Joint == nil {
		return 0
	}
	return p.Joint.LogCopula(y[0], y[1])
}

// setRaw makes d the model's own distribution of target k, with no correction.
func (p *Prediction) setRaw(k int, d dist.Movable) {
	p.raw[k] = d
	p.setMargin(k, d)
}

func (p *Prediction) setMargin(k int, d dist.Distribution) {
	if p.margins[k] = d; p.Joint != nil {
		p.Joint.SetMargin(k, d)
	}
}

func (p *Prediction) setJoint(joint *pair.Joint) {
	p.Joint = joint
	for k := range p.raw {
		p.setRaw(k, joint.Margin(k))
	}
}
