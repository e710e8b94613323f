package correct

// speeds is the number of running means in a blend.
const speeds = 5

// Signals holds one value for each speed, fastest first.
type Signals [speeds]float64

// Blend weighs running means by how well they have lately predicted. It is a
// least-squares regression with forgetting, whose weights are non-negative
// and total at most 1. What they leave over is the weight of "no correction".
type Blend struct {
	Weights Signals `json:"weights"`
	// Gram and Moment are the sums of x·xᵀ and of x·y.
	Gram   [speeds]Signals `json:"gram"`
	Moment Signals         `json:"moment"`
}

// sweeps is how many passes of coordinate descent follow a message. They
// start from the last solution, which one message barely changes.
const sweeps = 2

func (b *Blend) predict(x Signals) float64 {
	sum := 0.0
	for i, w := range b.Weights {
		sum += w * x[i]
	}
	return sum
}

// add forgets a share of the past, and learns that x was followed by y.
func (b *Blend) add(x Signals, y, weight, forget float64) {
	for i := range speeds {
		b.Moment[i] += weight*x[i]*y - forget*b.Moment[i]
		for j := range speeds {
			b.Gram[i][j] += weight*x[i]*x[j] - forget*b.Gram[i][j]
		}
	}
}

// fade keeps the given share of the evidence.
func (b *Blend) fade(share float64) { b.add(Signals{}, 0, 0, 1-share) }

// solve improves the weights, under a ridge penalty that draws them to prior.
// Every step trades weight between two speeds, or between one and "none", so
// the constraints always hold.
func (b *Blend) solve(prior Signals, ridge float64) {
	var slope Signals
	spare := 1.0
	for i := range speeds {
		slope[i] = b.Moment[i] - b.predict(b.Gram[i]) + ridge*(prior[i]-b.Weights[i])
		spare -= b.Weights[i]
	}
	give := func(i int, step float64) {
		b.Weights[i] += step
		slope[i] -= ridge * step
		for j := range speeds {
			slope[j] -= b.Gram[i][j] * step
		}
	}
	for range sweeps {
		for i := range speeds {
			step := clamp(slope[i]/(b.Gram[i][i]+ridge), -b.Weights[i], max(spare, 0))
			give(i, step)
			spare -= step
			for j := range i {
				curvature := b.Gram[i][i] + b.Gram[j][j] - 2*b.Gram[i][j]
				step := clamp((slope[i]-slope[j])/(max(curvature, 0)+2*ridge), -b.Weights[i], b.Weights[j])
				give(i, step)
				give(j, -step)
			}
		}
	}
}

func clamp(x, lo, hi float64) float64 { return min(max(x, lo), hi) }
