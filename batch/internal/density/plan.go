package density

import "github.com/ogive-project/ogive/batch/internal/fold"

// plan divides rows among the folds, and says which of them are scored.
type plan struct {
	splits []fold.Split
	// rows lists the scored rows, fold after fold, and slots gives a scored
	// row's index among them.
	rows, slots []int32
	// probes lists the rows that two folds hold out.
	probes []int32
}

// newPlan takes the splits of some rows of a table that has so many.
func newPlan(splits []fold.Split, tableRows int) *plan {
	p := &plan{splits: splits, slots: make([]int32, tableRows)}
	for _, s := range splits {
		p.rows, p.probes = append(p.rows, s.Valid[:s.Own]...), append(p.probes, s.Valid[:s.Probes]...)
	}
	for slot, row := range p.rows {
		p.slots[row] = int32(slot)
	}
	return p
}

// rowsOf returns the scored rows of the first so many folds.
func (p *plan) rowsOf(folds int) []int32 {
	var n int
	for _, s := range p.splits[:folds] {
		n += s.Own
	}
	return p.rows[:n]
}

// probesOf returns the probes that two of the first so many folds hold out.
func (p *plan) probesOf(folds int) []int32 {
	if folds == len(p.splits) {
		return p.probes
	}
	var n int
	for _, s := range p.splits[:folds-1] {
		n += s.Probes
	}
	return p.probes[:n]
}

// A source says which fold's models speak of a row.
type source int

const (
	own    source = iota // those of the row's own fold
	second               // those of the next fold, which hold out a probe too
	both                 // the average of the two
)

// heldOut holds a regression's outputs at rows that its models did not learn
// from. A nil one has no outputs.
type heldOut struct {
	plan   *plan
	width  int
	values [both][]float32
	// apart says that the outputs of two folds are listed, and not averaged.
	apart bool
}

// at returns the outputs at a scored row. They are read-only.
func (h *heldOut) at(row int32, v source) []float32 {
	if h == nil {
		return nil
	}
	if v != both {
		return h.values[v][int(h.plan.slots[row])*h.width:][:h.width:h.width]
	}
	outputs := append(h.at(row, own), h.at(row, second)...)
	if h.apart {
		return outputs
	}
	for j := range h.width {
		outputs[j] = (outputs[j] + outputs[h.width+j]) / 2
	}
	return outputs[:h.width]
}

// column returns the one output by row of the table.
func (h *heldOut) column() []float32 {
	column := make([]float32, len(h.plan.slots))
	for row, slot := range h.plan.slots {
		column[row] = h.values[own][slot]
	}
	return column
}
