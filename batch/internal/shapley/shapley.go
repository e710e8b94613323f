// Package shapley divides a model's output among its inputs by Shapley values.
//
// The players are the input fields. A coalition's payoff is the output for a row
// whose members have their own values and whose other fields come from a
// background row, averaged over the background (Štrumbelj and Kononenko, 2014).
package shapley

import (
	"math/bits"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/combin"
)

const (
	// budget is about how many outputs one explanation asks for. At 10 µs each it
	// keeps an explanation of 20 fields under 5 ms.
	budget = 320
	// maxExact is the most players for which every coalition fits in the budget
	// with ten background rows.
	maxExact = 5
	// minBackgrounds holds however many players there are, so that the background
	// stays a sample and not one odd row.
	minBackgrounds = 4
)

// Coalition is one row to evaluate.
type Coalition struct {
	// Background indexes the row that fills the fields that are not members.
	Background int
	// Members has an entry for each player.
	Members []bool
}

// Plan says which rows to evaluate, and how to combine their outputs.
type Plan struct {
	// Coalitions begins with the one of all players.
	Coalitions []Coalition
	// empty indexes the coalitions of no player, one for each background row in use.
	empty []int
	gains []gain
}

// gain is a weighted difference between two coalitions that differ in one player.
type gain struct {
	player, with, without int
	weight                float64
}

// NewPlan returns the plan for so many players, which uses as many of the first
// background rows as the budget allows. Up to five players get their exact values.
// More get the mean over one random order and its reverse for each background
// row, which is still exact unless three fields or more interact.
func NewPlan(players, backgrounds int) *Plan {
	p := &Plan{Coalitions: []Coalition{{Members: slices.Repeat([]bool{true}, players)}}}
	if players <= maxExact {
		for b := range min(backgrounds, budget>>players) {
			p.addSubsets(b, players)
		}
		return p
	}
	rng := rand.New(rand.NewPCG(1, 1))
	for b := range min(backgrounds, max(budget/(2*players-1), minBackgrounds)) {
		order, empty := rng.Perm(players), p.add(b, make([]bool, players))
		p.empty = append(p.empty, empty)
		p.addOrder(b, empty, order)
		slices.Reverse(order)
		p.addOrder(b, empty, order)
	}
	return p
}

// add returns the index of a coalition. That of all players needs no background.
func (p *Plan) add(background int, members []bool) int {
	if !slices.Contains(members, false) {
		return 0
	}
	p.Coalitions = append(p.Coalitions, Coalition{background, slices.Clone(members)})
	return len(p.Coalitions) - 1
}

func (p *Plan) addSubsets(background, players int) {
	index, members := make([]int, 1<<players), make([]bool, players)
	for set := range index {
		for j := range members {
			members[j] = set>>j&1 == 1
		}
		index[set] = p.add(background, members)
		for j, member := range members {
			if member {
				others := bits.OnesCount(uint(set)) - 1
				p.gains = append(p.gains, gain{j, index[set], index[set&^(1<<j)], 1 / float64(players*combin.Binomial(players-1, others))})
			}
		}
	}
	p.empty = append(p.empty, index[0])
}

func (p *Plan) addOrder(background, empty int, order []int) {
	members, without := make([]bool, len(order)), empty
	for _, j := range order {
		members[j] = true
		with := p.add(background, members)
		p.gains, without = append(p.gains, gain{j, with, without, 0.5}), with
	}
}

// Backgrounds is how many background rows the plan uses.
func (p *Plan) Backgrounds() int { return len(p.empty) }

// Values takes the output of each coalition. It returns the mean output over the
// background, and each player's value. Together they add up to the row's own output.
func (p *Plan) Values(outputs []float64) (base float64, values []float64) {
	values = make([]float64, len(p.Coalitions[0].Members))
	share := 1 / float64(len(p.empty))
	for _, c := range p.empty {
		base += share * outputs[c]
	}
	for _, g := range p.gains {
		values[g.player] += share * g.weight * (outputs[g.with] - outputs[g.without])
	}
	return base, values
}
