package anchor

import (
	"math"
	"slices"

	"github.com/ogive-project/ogive/batch/internal/history"
)

const (
	// A lag's mean change is measured on about lagSamples pairs of values, and
	// on searchSamples while every lag up to maxSearchedLag is tried.
	lagSamples     = 20_000
	searchSamples  = 1500
	maxSearchedLag = 1500
	// A season of the calendar must lower the mean change by the share
	// calendarGain, and one found in the data by foundGain, and by calendarChance
	// or foundChance standard errors more.
	calendarGain   = 0.01
	calendarChance = 2
	foundGain      = 0.06
	foundChance    = 4
)

// MaxReach is the most steps of history that a forecast reads.
const MaxReach = 8192

// FindSeasons returns the rising lengths of the cycles that some series share,
// in steps. Each series holds values by age, with NaN in its gaps.
//
// A season shows as a dip in the variogram: values a whole cycle apart differ
// less than those a cycle and a half, or half a cycle, apart. The cycles of the
// calendar are tried first, and then every lag.
func FindSeasons(series [][]float64, clock history.Clock, reach int) (found []Season) {
	v := newVariogram(series)
	var seasons []float64
	for _, length := range calendarSeasons(clock) {
		if length >= 2 && length < 0.95*float64(min(reach, v.longest)) && len(seasons) < MaxSeasons {
			if gain, err := v.dip(length, seasons); gain > calendarGain+calendarChance*err {
				seasons = append(seasons, length)
			}
		}
	}
	if length := v.search(seasons, min(maxSearchedLag, reach/2, v.longest/3)); length > 0 && len(seasons) < MaxSeasons {
		seasons = append(seasons, length)
		slices.Sort(seasons)
	}
	for _, length := range seasons {
		// The weather keeps its pattern for longer than people keep their habits.
		if found = append(found, Season{length, slowCycles}); length*float64(clock.Span()) > 0.99*float64(history.Year) {
			found[len(found)-1].Cycles = maxCycles
		}
	}
	return found
}

// calendarSeasons returns the lengths, in steps, of the cycles that a step suggests.
func calendarSeasons(clock history.Clock) (lengths []float64) {
	span := clock.Span()
	for _, cycle := range []int64{history.Hour, history.Day, history.Week, history.Year} {
		length := float64(cycle) / float64(span)
		if whole := math.Round(length); math.Abs(length-whole) < 1e-6 {
			lengths = append(lengths, whole)
		} else if cycle == history.Year {
			lengths = append(lengths, length)
		}
	}
	return lengths
}

// variogram measures how far apart values are, by the lag between them.
type variogram struct {
	series [][]float64
	// perUnit holds one over each series' typical change.
	perUnit []float64
	longest int
	values  int
}

func newVariogram(series [][]float64) *variogram {
	v := new(variogram)
	for _, y := range series {
		var sum, count float64
		for age := range y {
			if change := math.Abs(y[age] - y[age/2]); change > 0 {
				sum, count = sum+change, count+1
			}
		}
		if count > 0 {
			v.series, v.perUnit = append(v.series, y), append(v.perUnit, count/sum)
			v.longest, v.values = max(v.longest, len(y)), v.values+len(y)
		}
	}
	return v
}

// at returns the mean change over a lag, from about so many pairs of values. With
// a trend of 1, it is that of the one-step changes. It also returns the standard
// error, for which pairs of one age count as one, since entities share their shocks.
func (v *variogram) at(lag, samples, trend int) (change, standardError float64) {
	const most = 4 // units, so that a few spikes do not decide
	var sum, pairs, squares, products, counts float64
	stride := v.values/samples | 1
	step := min(stride, v.longest/minAges|1)
	skip := stride / step
	for age := 0; age+lag+trend < v.longest; age += step {
		var own, count float64
		for k := 0; k < len(v.series); k += skip {
			y := v.series[k]
			if age+lag+trend >= len(y) {
				continue
			}
			d := y[age] - y[age+lag]
			if trend > 0 {
				d -= y[age+1] - y[age+lag+1]
			}
			if d = math.Abs(d) * v.perUnit[k]; !math.IsNaN(d) {
				own, count = own+min(d, most), count+1
			}
		}
		sum, pairs, squares, products, counts = sum+own, pairs+count, squares+own*own, products+own*count, counts+count*count
	}
	change = sum / pairs
	return change, math.Sqrt(max(squares-2*change*products+change*change*counts, 0)) / pairs
}

// minAges is how many ages a sample has before it leaves out entities instead.
const minAges = 200

// dip returns the share by which the change over a cycle falls short of the
// changes over lags half a cycle to either side, and that share's standard error.
// Those lags keep the phase of a shorter season that fits into the cycle.
func (v *variogram) dip(length float64, shorter []float64) (gain, standardError float64) {
	unit := 1
	for _, other := range shorter {
		if other < length && other == math.Round(other) && (math.Mod(length, other) == 0 || 8*other < length) {
			unit = int(other)
		}
	}
	lag := int(math.Round(length/float64(unit))) * unit
	aside := min(max(lag/2/unit, 1)*unit, lag-1)
	if lag+aside > v.longest*9/10 {
		aside = max(min(aside, v.longest*9/10-lag)/unit, 1) * unit
	}
	// Under a strong trend, a season shows only in the one-step changes.
	for trend := range 2 {
		dip, err := v.dipAmong(lag, aside, trend)
		// On the slope toward another cycle's dip, nearer lags show no dip of their own.
		if near := aside / 3 / unit * unit; dip > gain && near > 0 {
			if nearDip, nearErr := v.dipAmong(lag, near, trend); nearDip < -nearErr {
				return 0, 0
			}
		}
		if dip > gain {
			gain, standardError = dip, err
		}
	}
	return gain, standardError
}

func (v *variogram) dipAmong(lag, aside, trend int) (gain, standardError float64) {
	here, err := v.at(lag, lagSamples, trend)
	before, errBefore := v.at(lag-aside, lagSamples, trend)
	after, errAfter := v.at(lag+aside, lagSamples, trend)
	return 1 - 2*here/(before+after), math.Hypot(2*err, math.Hypot(errBefore, errAfter)) / (before + after)
}

// search returns the length of a cycle that the known seasons do not account
// for, or 0.
func (v *variogram) search(known []float64, farthest int) float64 {
	changes := make([]float64, farthest*3/2+2)
	for lag := 1; lag < len(changes); lag++ {
		changes[lag], _ = v.at(lag, searchSamples, 0)
	}
	// The shortest lag whose dip is nearly the deepest is the cycle itself, and
	// not a multiple of it.
	gains, best := make([]float64, farthest+1), 0.0
	for lag := 2; lag <= farthest; lag++ {
		before, after := changes[lag-lag/2:lag], changes[lag+1:lag+lag/2+1]
		if changes[lag] < slices.Min(before) && changes[lag] <= slices.Min(after) && !accountedFor(lag, known, changes) {
			gains[lag] = 1 - changes[lag]/min(slices.Max(before), slices.Max(after))
			best = max(best, gains[lag])
		}
	}
	lag := slices.IndexFunc(gains, func(gain float64) bool { return gain > 0 && gain >= 0.8*best })
	if lag < 0 {
		return 0
	}
	if gain, err := v.dip(float64(lag), known); gain <= foundGain+foundChance*err {
		return 0
	}
	// A far multiple tells the fraction of a step that the cycle has.
	length := float64(lag)
	for cycles := 2; cycles <= 8 && int(float64(cycles)*length)+2 < len(changes); cycles *= 2 {
		guess := int(float64(cycles)*length + 0.5)
		for _, other := range [2]int{guess - 1, guess + 1} {
			if changes[other] < 0.95*changes[guess] {
				length = float64(other) / float64(cycles)
			}
		}
	}
	return length
}

// accountedFor reports whether a lag is a known season, or a multiple of one that
// repeats no better than the season itself.
func accountedFor(lag int, known, changes []float64) bool {
	return slices.ContainsFunc(known, func(length float64) bool {
		cycles := math.Round(float64(lag) / length)
		if cycles < 1 || math.Abs(float64(lag)-cycles*length) > 1+0.05*length {
			return false
		}
		return cycles == 1 || changes[lag] > 0.9*changes[int(length+0.5)]
	})
}

// Reach returns how many steps of history a forecast with these seasons can use.
func Reach(seasons []Season) int {
	if len(seasons) == 0 {
		return meanSteps
	}
	longest := seasons[len(seasons)-1]
	return min(max(meanSteps, int(float64(longest.Cycles)*longest.Length)+errorSamples+longLevel), MaxReach)
}
