package schemas

import (
	"cmp"
	"fmt"
	"math"
)

// DecodeQuery reads a query. It refuses an unknown option, and takes a null
// one as absent. [Query.Validate] checks the values.
func (e Encoding) DecodeQuery(body []byte) (*Query, error) {
	q := new(Query)
	err := e.scan(body, func(s scanner, first token) error {
		return scanOptions(s, first, func(name string, t token) error { return q.scanOption(s, name, t) })
	})
	if err != nil {
		return nil, err
	}
	return q, nil
}

// scanOptions reads an object, and names the option in any error.
func scanOptions(s scanner, first token, option func(name string, t token) error) error {
	if first.kind != objectToken {
		return badRequest("an object is needed")
	}
	return s.object(func(key []byte) error {
		name := string(key)
		t, err := s.next()
		if err == nil && t.kind != nullToken {
			err = option(name, t)
		}
		if err != nil {
			return fmt.Errorf("%.40q: %w", name, err)
		}
		return nil
	})
}

// scanList reads an array of at most limit members.
func scanList(s scanner, first token, limit int, member func(t token) error) error {
	if first.kind != arrayToken {
		return badRequest("an array is needed")
	}
	n := 0
	return s.array(func() error {
		if n++; n > limit {
			return tooLarge("there are more than the limit of %d", limit)
		}
		t, err := s.next()
		if err != nil {
			return err
		}
		return member(t)
	})
}

func (q *Query) scanOption(s scanner, name string, t token) (err error) {
	switch name {
	case "row":
		q.Row, err = scanRow(s, t)
	case "rows":
		q.Rows, err = scanQueryRows(s, t)
	case "future":
		q.Future, err = scanQueryRows(s, t)
	case "quantiles":
		q.Quantiles, err = scanLevels(s, t)
	case "shortfall":
		q.Shortfall, err = scanLevels(s, t)
	case "horizon":
		q.Horizon, err = t.count()
	case "paths":
		q.Paths, err = t.count()
	case "draws":
		q.Draws, err = t.count()
	case "sum":
		q.Sum, err = t.flag()
	case "explain":
		q.Explain, err = t.flag()
	case "portfolio":
		q.Portfolio = make(map[string]float64)
		return scanOptions(s, t, func(name string, t token) (err error) {
			q.Portfolio[name], err = t.float()
			return cmp.Or(err, checkCount("the number of weights", len(q.Portfolio), 1, MaxTargets))
		})
	case "grid":
		q.Grid, err = t.count()
	case "joint_grid":
		q.JointGrid, err = t.count()
	case "samples":
		q.Samples, err = t.count()
	case "min_version":
		var n int
		n, err = t.count()
		q.MinVersion = uint64(n)
	case "seed":
		if t.kind != numberToken || t.number != math.Trunc(t.number) || math.Abs(t.number) > 1<<64 {
			return badRequest("a whole number of at most 64 bits is needed")
		}
		q.Seed = new(int64(math.Mod(t.number, 1<<63)))
	case "corrected":
		q.Corrected = new(false)
		*q.Corrected, err = t.flag()
	case "given":
		return q.scanGiven(s, t)
	case "rectangle":
		return q.scanRectangle(s, t)
	default:
		return badRequest(`this is no option of a query; fields go inside "row", and the options are ` +
			"rows, quantiles, shortfall, grid, samples, seed, min_version, corrected, explain, horizon, future, sum, paths, portfolio, draws, given, rectangle and joint_grid")
	}
	return err
}

// maxQueryValues bounds the memory of a query, whose rows take far more room
// decoded than encoded.
const maxQueryValues = 500_000

func scanQueryRows(s scanner, first token) ([]Row, error) {
	rows := []Row{}
	values := 0
	err := scanList(s, first, MaxQueryRows, func(t token) error {
		row, err := scanRow(s, t)
		rows = append(rows, row)
		if values += len(row); values > maxQueryValues {
			return tooLarge("there are more than the limit of %d values", maxQueryValues)
		}
		return err
	})
	return rows, err
}

func scanLevels(s scanner, first token) (levels []float64, err error) {
	err = scanList(s, first, MaxQuantiles, func(t token) error {
		p, err := t.float()
		levels = append(levels, p)
		return err
	})
	return levels, err
}

func (t token) flag() (bool, error) {
	if t.kind != boolToken {
		return false, badRequest("true or false is needed")
	}
	return t.number == 1, nil
}

func (q *Query) scanGiven(s scanner, first token) error {
	q.Given = &Given{Value: math.NaN()}
	return scanOptions(s, first, func(name string, t token) (err error) {
		switch {
		case name == "target" && t.kind == textToken:
			q.Given.Target = string(t.text)
		case name == "op" && t.kind == textToken:
			q.Given.Op = string(t.text)
		case name == "value":
			q.Given.Value, err = t.float()
		default:
			err = errGiven
		}
		return err
	})
}

func (q *Query) scanRectangle(s scanner, first token) error {
	q.Rectangle = make(map[string]Interval, 2)
	return scanOptions(s, first, func(name string, t token) error {
		if len(q.Rectangle) == 2 {
			return badRequest("a rectangle has two sides at most")
		}
		var side Interval
		err := side.scan(s, t)
		q.Rectangle[name] = side
		return err
	})
}

func (t token) float() (float64, error) {
	if t.kind != numberToken {
		return 0, badRequest("a number is needed")
	}
	return t.number, nil
}

func (t token) count() (int, error) {
	if t.kind != numberToken || t.number < 0 || t.number != math.Trunc(t.number) {
		return 0, badRequest("a whole number, 0 or more, is needed")
	}
	if t.number > math.MaxInt32 {
		return 0, tooLarge("%g is past the limit", t.number)
	}
	return int(t.number), nil
}
