package anchor

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// analogCycles is how many past cycles are searched for ones that began as the
// present one has, and analogAges the ages at which they are compared.
const analogCycles = 32

var analogAges = [...]int{0, 1, 2, 3, 5, 7, 10, 14, 19, 26, 35, 47, 63}

// Season is a cycle of a series.
type Season struct {
	// Length need not be a whole number of steps, as that of a year is not in weeks.
	Length float64 `json:"length"`
	// Cycles is how many past cycles its slow profile averages.
	Cycles int `json:"cycles"`
}

// Steps is the nearest whole length.
func (s Season) Steps() int { return int(s.Length + 0.5) }

// Valid checks a stored season.
func (s Season) Valid() bool {
	return s.Length >= 1.5 && s.Length <= MaxReach && s.Cycles >= fastCycles && s.Cycles <= maxCycles
}

// season reads a window's past cycles.
type season struct {
	Season
	// blur is how many neighbours on each side are averaged with a past value. It
	// takes out a shorter season whose phase the long one does not keep.
	blur int
	// analogs weighs the past cycles by how like the latest values theirs were.
	analogs []float64
	// total is the memory for the sum of past cycles and their neighbours, by age.
	total []float64
}

func (s *season) set(own Season, shorter []Season, y []float64) {
	s.Season, s.blur = own, 0
	for _, other := range shorter {
		if _, fraction := math.Modf(s.Length / other.Length); fraction > 1e-6 && 8*other.Length < s.Length {
			s.blur = other.Steps() / 2
		}
	}
	s.weighAnalogs(y)
}

// lag is the age of the same phase, so many cycles ago.
func (s *season) lag(cycles int) int { return int(float64(cycles)*s.Length + 0.5) }

// ages is how many of n values have one a cycle before them.
func (s *season) ages(n int) int { return max(n-s.lag(1)-s.blur, 0) }

// value is the window's blurred value at an age.
func (s *season) value(w *Window, age int) float64 {
	if s.blur == 0 {
		return w.y[age]
	}
	return w.meanOf(age-s.blur, 2*s.blur+1)
}

// extend finds the residuals about the season's profiles up to an age.
func (s *season) extend(w *Window, bases []base, ages int) {
	from, to := len(bases[0].residuals), min(ages, bases[0].ages)
	if from >= to {
		return
	}
	s.total = slices.Grow(s.total[:0], to-from)[:to-from]
	clear(s.total)
	// Older ages have fewer cycles behind them. done[p] is the age from which
	// profile p has all that it will get.
	depths, done := [profiles]int{1, fastCycles, s.Cycles}, [profiles]int{to, to, to}
	for p := range bases {
		bases[p].grow(to)
	}
	for cycles := 1; done[profiles-1] > from; cycles++ {
		lag, total := s.lag(cycles), s.total[:done[profiles-1]-from]
		if s.blur == 0 {
			floats.Add(total, w.y[from+lag:][:len(total)])
		} else {
			before, through := w.sums[from+lag-s.blur:][:len(total)], w.sums[from+lag+s.blur+1:][:len(total)]
			for i := range total {
				total[i] += through[i] - before[i]
			}
		}
		next := max(min(to, len(w.y)-s.lag(cycles+1)-s.blur), from)
		for p, depth := range depths {
			first := next
			if cycles >= depth {
				first = from
			}
			if end := done[p]; first < end {
				floats.AddScaledTo(bases[p].residuals[first:end], w.y[first:end], -1/float64(cycles*(2*s.blur+1)), s.total[first-from:end-from])
				done[p] = first
			}
		}
	}
	for p := range bases {
		bases[p].accumulate(from)
	}
}

// weighAnalogs gives each past cycle a weight that falls with the fourth power
// of its distance from the present one. Half of any offset between them is forgiven.
func (s *season) weighAnalogs(y []float64) {
	s.analogs = s.analogs[:0]
	count, _ := slices.BinarySearch(analogAges[:], max(int(s.Length), shortLevel))
	ages, nearest, sum := analogAges[:count], math.Inf(1), 0.0
	for cycles := 1; cycles <= analogCycles && s.lag(cycles)+ages[count-1] < len(y); cycles++ {
		past := y[s.lag(cycles):]
		offset, distance := (y[0]-past[0])/2, 0.0
		for _, age := range ages {
			distance += math.Abs(y[age] - past[age] - offset)
		}
		s.analogs, sum = append(s.analogs, distance), sum+distance
		if distance < nearest {
			nearest = distance
		}
	}
	// The slack keeps one lucky match from taking all the weight.
	slack := 0.05*sum/float64(len(s.analogs)) + math.SmallestNonzeroFloat64
	for k, distance := range s.analogs {
		ratio := (nearest + slack) / (distance + slack)
		s.analogs[k] = ratio * ratio * ratio * ratio
	}
}

// outlook is what the past cycles say of one step to come, on the window's scale.
type outlook struct {
	profiles [profiles]float64
	// median is the median of the same phase, and change the median of how far
	// the series moved from the present phase to that one.
	median, change float64
	// analog and analogChange are means of the same two, weighted by likeness.
	analog, analogChange float64
	// smooth is the slow profile, averaged over neighbouring phases.
	smooth float64
	// These are mean distances from median, change and analogChange.
	levelSpread, changeSpread, analogSpread float64
}

// look fills in the outlook so many steps ahead, and reports whether the window
// reaches back to that phase.
func (s *season) look(w *Window, phase int, o *outlook) bool {
	first := max(int(math.Ceil(float64(phase+s.blur)/s.Length)), 1)
	var levelMemory, changeMemory [maxCycles]float64
	values, changes, sum, smooth := levelMemory[:0], changeMemory[:0], 0.0, 0.0
	reach := max(s.blur, 1, int(s.Length)/48)
	for cycles := first; len(values) < s.Cycles; cycles++ {
		lag := s.lag(cycles)
		age := lag - phase
		if age+s.blur >= len(w.y) {
			break
		}
		v := s.value(w, age)
		values, sum = append(values, v), sum+v
		if smooth += w.meanOf(age-min(reach, age), 2*min(reach, age)+1); lag+s.blur < len(w.y) {
			changes = append(changes, v-s.value(w, lag))
		}
		if len(values) <= fastCycles {
			o.profiles[1] = sum / float64(len(values))
		}
	}
	if len(values) == 0 {
		return false
	}
	o.profiles[0], o.profiles[2], o.smooth = values[0], sum/float64(len(values)), smooth/float64(len(values))
	o.median, o.levelSpread = medianAndSpread(values)
	o.change, o.changeSpread = medianAndSpread(changes)
	s.lookAtAnalogs(w, phase, first, o)
	return true
}

func (s *season) lookAtAnalogs(w *Window, phase, first int, o *outlook) {
	o.analog, o.analogChange, o.analogSpread = o.median, o.change, o.changeSpread
	if first > len(s.analogs) {
		return
	}
	var changes [analogCycles]float64
	var level, change, spread, total float64
	weights := s.analogs[first-1:]
	for k, weight := range weights {
		lag := s.lag(first + k)
		changes[k] = w.y[lag-phase] - w.y[lag]
		level, change, total = level+weight*w.y[lag-phase], change+weight*changes[k], total+weight
	}
	if total == 0 {
		return
	}
	for k, weight := range weights {
		spread += weight * math.Abs(changes[k]-change/total)
	}
	o.analog, o.analogChange, o.analogSpread = level/total, change/total, spread/total
}

// medianAndSpread returns the median of at most maxCycles values, and their mean
// distance from it. Both are 0 if there are none.
func medianAndSpread(values []float64) (median, spread float64) {
	n := len(values)
	if n == 0 {
		return 0, 0
	}
	// This is insertion with no branch to mispredict, which takes integers.
	var memory [maxCycles]int64
	sorted := memory[:n]
	for i, v := range values {
		carried := flipNegative(int64(math.Float64bits(v)))
		for j, other := range sorted[:i] {
			sorted[j], carried = min(other, carried), max(other, carried)
		}
		sorted[i] = carried
	}
	at := func(i int) float64 { return math.Float64frombits(uint64(flipNegative(sorted[i]))) }
	for i := range n / 2 {
		spread += at(n-1-i) - at(i)
	}
	return (at((n-1)/2) + at(n/2)) / 2, spread / float64(max(n-1, 1))
}

// flipNegative maps the bits of floats to integers in the same order, and back.
func flipNegative(bits int64) int64 { return bits ^ int64(uint64(bits>>63)>>1) }
