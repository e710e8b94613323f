package anchor

import (
	"cmp"
	"math"
	"slices"
	"sync/atomic"
	"time"
)

// A rule picks out recurring dates. Rules are numbered, kind after kind, and
// stored by their numbers. A date counts the days of a leap year, from 0.
const (
	// A date, such as 25 December: on any day, from Monday to Friday, or at the weekend.
	ruleDate        = 0
	ruleWorkdayDate = ruleDate + 366
	ruleWeekendDate = ruleWorkdayDate + 366
	// A date when it falls on one weekday, such as a Monday 26 December.
	ruleDateOnWeekday = ruleWeekendDate + 366
	// The first such weekday from a date on, such as the Thursday from 22 November.
	ruleWeekdayFromDate = ruleDateOnWeekday + 7*366
	// So many days from Easter Sunday, up to easterDays either way.
	ruleEaster = ruleWeekdayFromDate + 7*366
	easterDays = 63
	// A day of every month, from its start or, in its last week, from its end.
	ruleMonthDay = ruleEaster + 2*easterDays + 1
	ruleMonthEnd = ruleMonthDay + 31
	rules        = ruleMonthEnd + 7
)

// appendRules appends the rules that hold so many days after 1970-01-01.
func appendRules(dst []int, day int) []int {
	t := time.Unix(int64(day)*86400, 0).UTC()
	year, month, monthDay := t.Date()
	date, weekday := time.Date(2000, month, monthDay, 0, 0, 0, 0, time.UTC).YearDay()-1, int(t.Weekday())
	kind := ruleWorkdayDate
	if t.Weekday() == time.Saturday || t.Weekday() == time.Sunday {
		kind = ruleWeekendDate
	}
	dst = append(dst, ruleDate+date, kind+date, ruleDateOnWeekday+7*date+weekday, ruleMonthDay+monthDay-1)
	for back := range 7 {
		dst = append(dst, ruleWeekdayFromDate+7*((date+366-back)%366)+weekday)
	}
	if since := t.YearDay() - easter(year).YearDay(); since >= -easterDays && since <= easterDays {
		dst = append(dst, ruleEaster+easterDays+since)
	}
	if left := time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day() - monthDay; left < 7 {
		dst = append(dst, ruleMonthEnd+left)
	}
	return dst
}

// easter returns Western Easter Sunday, by Gauss's rule as Lichtenberg amended it.
func easter(year int) time.Time {
	century, lunar := year/100, year%19
	leaps := (3*century + 3) / 4
	seed := (19*lunar + 15 + leaps - (8*century+13)/25) % 30
	fullMoon := 21 + seed - (seed+lunar/11)/29
	firstSunday := 7 - (year+year/4+2-leaps)%7
	return time.Date(year, time.March, fullMoon+7-(fullMoon-firstSunday)%7, 0, 0, 0, 0, time.UTC)
}

// Dates holds the effects of recurring dates, such as holidays and pay days. No
// country's calendar is built in: they are found in the data.
type Dates struct {
	// Rules rise, and each multiplies a value by 1 plus its entry in Effects.
	Rules   []int     `json:"rules"`
	Effects []float64 `json:"effects"`
	// A row covers the days from From to To after its date, both included.
	From int `json:"from"`
	To   int `json:"to"`
	// Last is the latest day that was learned from.
	Last int `json:"last"`

	// Optimism is how many times larger errors are on new days than on those that
	// the effects were fitted to.
	Optimism float64 `json:"optimism"`

	// blocks holds Factor for blockDays days each, from firstDay on. Each is filled when
	// it is first needed.
	blocks [dayBlocks]atomic.Pointer[[blockDays]float32]
}

const (
	// minFactor keeps a closed day's factor positive.
	minFactor = 0.02
	// The blocks cover the years from 1791 to 2148.
	blockDays = 512
	dayBlocks = 256
	firstDay  = -blockDays * dayBlocks / 2
)

// Valid checks stored dates.
func (d *Dates) Valid() bool {
	return len(d.Rules) == len(d.Effects) && d.From >= -7 && d.To <= 7 && d.Optimism >= 1 && d.Optimism <= maxOptimism && slices.IsSorted(d.Rules) &&
		!slices.ContainsFunc(d.Effects, func(e float64) bool { return !(math.Abs(e) < 1e3) })
}

// Factor is the effect on a row whose date is so many days after 1970-01-01. It is
// safe for concurrent use.
func (d *Dates) Factor(day int) float64 {
	i := uint(day - firstDay)
	if i >= blockDays*dayBlocks {
		return float64(d.computeFactor(day))
	}
	block := d.blocks[i/blockDays].Load()
	if block == nil {
		block = new([blockDays]float32)
		for k := range block {
			block[k] = d.computeFactor(day - int(i%blockDays) + k)
		}
		d.blocks[i/blockDays].Store(block)
	}
	return float64(block[i%blockDays])
}

func (d *Dates) computeFactor(day int) float32 {
	var memory [128]int
	factor := 1.0
	for _, rule := range d.covered(memory[:0], day) {
		if k, found := slices.BinarySearch(d.Rules, rule); found {
			factor += d.Effects[k]
		}
	}
	return float32(max(factor, minFactor))
}

func (d *Dates) covered(dst []int, day int) []int {
	for offset := d.From; offset <= d.To; offset++ {
		dst = appendRules(dst, day+offset)
	}
	return dst
}

// DayEffect says by what share the values of one day exceeded those around it.
type DayEffect struct {
	Day    int
	Effect float64
}

const (
	// maxRules bounds the rules of one target.
	maxRules = 80
	// minEvidence is the t statistic that a rule needs. About 7,000 are tried, and
	// normal noise passes it once in 150,000.
	minEvidence = 4.5
	// effectHalfLife is the age, in days, at which a day counts half for an
	// effect's size, since habits change.
	effectHalfLife = 6 * 365
)

// FindDates returns the recurring dates among days in rising order, or nil. span
// is the number of days that a row covers, up to 7. Whether those follow its
// date or lead up to it is found too.
func FindDates(days []DayEffect, span int) *Dates {
	if len(days) == 0 {
		return nil
	}
	best, gain := pursue(days, 0, span-1)
	if span > 1 {
		if other, more := pursue(days, 1-span, 0); more > gain {
			best = other
		}
	}
	if len(best.Rules) == 0 {
		return nil
	}
	// This is Akaike's final prediction error, for so many parameters.
	n, p := float64(len(days)), float64(len(best.Rules))
	best.Optimism = min(math.Sqrt((n+p)/max(n-p, 1)), maxOptimism)
	return best
}

// pursue takes one rule after another, each the one that explains most of what
// is left (matching pursuit). It also returns the sum of squares explained.
func pursue(days []DayEffect, from, to int) (d *Dates, gain float64) {
	d = &Dates{From: from, To: to, Last: days[len(days)-1].Day}
	members := make([][]int32, rules)
	left, sizes := make([]float64, len(days)), make([]float64, len(days))
	var covered []int
	for i, day := range days {
		left[i], sizes[i], covered = day.Effect, math.Abs(day.Effect), d.covered(covered[:0], day.Day)
		for _, rule := range covered {
			members[rule] = append(members[rule], int32(i))
		}
	}
	// Nine tenths of normal noise lie within 1.645 standard deviations.
	slices.Sort(sizes)
	noise := max(sizes[len(sizes)*9/10]/1.645, 1e-4)
	effects := make(map[int]float64)
	move := func(rule int, by float64) {
		effects[rule] += by
		for _, i := range members[rule] {
			left[i] -= by
		}
	}
	for len(effects) < maxRules {
		rule, effect, explained := strongestRule(members, left, noise)
		if explained == 0 {
			break
		}
		move(rule, effect)
		gain += explained
	}
	for rule := range effects {
		d.Rules = append(d.Rules, rule)
	}
	slices.Sort(d.Rules)
	// Rules overlap, so each is sized again with the others in place.
	for range 3 {
		for _, rule := range d.Rules {
			var sum, total float64
			for _, i := range members[rule] {
				weight := math.Exp2(float64(days[i].Day-d.Last) / effectHalfLife)
				sum, total = sum+weight*left[i], total+weight
			}
			move(rule, sum/cmp.Or(total, 1))
		}
	}
	for _, rule := range d.Rules {
		d.Effects = append(d.Effects, effects[rule])
	}
	return d, gain
}

// strongestRule returns the rule whose days' mean explains most, among those
// that stand out from the noise and from the spread of their own days.
func strongestRule(members [][]int32, left []float64, noise float64) (best int, effect, explained float64) {
	for rule, days := range members {
		if len(days) < 2 {
			continue
		}
		var sum, squares float64
		for _, i := range days {
			sum, squares = sum+left[i], squares+left[i]*left[i]
		}
		n := float64(len(days))
		gain := sum * sum / n
		variance := max((squares-gain)/(n-1), noise*noise)
		// Among equals, the earlier and more general kind stays.
		if gain > explained*(1+1e-9) && gain > minEvidence*minEvidence*variance*(1+2/n) {
			best, effect, explained = rule, sum/n, gain
		}
	}
	return best, effect, explained
}
