package batch_test

import (
	"bytes"
	"context"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
)

// quick is a spec whose fits cost next to nothing.
var quick = schemas.Spec{Target: one, Learner: "lasso", Start: "location-scale"}

func fit(t *testing.T, spec schemas.Spec, table *schemas.Table) *batch.Model {
	t.Helper()
	m, err := batch.Fit(t.Context(), spec, table, batch.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestScreenRejectsOnlyForTargetTimeOrWeight(t *testing.T) {
	row := func(y, at, weight, x string) schemas.Row {
		return schemas.Row{schemas.TextField("y", y), schemas.TextField("at", at), schemas.TextField("w", weight), schemas.TextField("x", x)}
	}
	spec := schemas.Spec{Target: one, Time: "at", Weight: "w", Support: &schemas.Interval{Lo: 0, Hi: math.Inf(1)}}
	s := batch.Screen(spec, schemas.TableOf(
		row("1", "2024-01-01", "1", "a word"),
		row("", "2024-01-01", "1", "1"),
		row("slow", "2024-01-01", "1", "1"),
		row("-1", "2024-01-01", "1", "1"),
		row("1e200", "2024-01-01", "1", "1"),
		row("1", "soon", "1", "1"),
		row("1", "2024-01-01", "-2", "1"),
		row("0", "1700000000", "0", ""),
	))
	if !slices.Equal(s.Usable, []int{0, 7}) {
		t.Errorf("the usable rows are %v", s.Usable)
	}
	for i, want := range [][2]string{{"y", "missing"}, {"y", "slow"}, {"y", "support"}, {"y", "limit"}, {"at", "soon"}, {"w", "negative"}} {
		if r := s.Rejected[i]; r.Row != i+1 || r.Field != want[0] || !strings.Contains(r.Cause, want[1]) {
			t.Errorf("rejection %d is %+v, and should name %q", i, r, want)
		}
	}
}

func TestRejectedRowsLeaveNoTrace(t *testing.T) {
	clean := kinds[0].table(100, 1)
	dirty := schemas.TableOf(schemas.Row{schemas.TextField("y", "broken"), schemas.TextField("site", "other")})
	dirty.AppendTable(clean)
	if !bytes.Equal(snapshotOf(t, fit(t, quick, clean)), snapshotOf(t, fit(t, quick, dirty))) {
		t.Error("a rejected row changed the model")
	}
}

func TestFeatureNamesHaveNoMeaning(t *testing.T) {
	plain := kinds[0].table(100, 1)
	want := answer(t, fit(t, quick, plain), &schemas.Query{Row: schemas.Row{schemas.NumberField("x", 0.3)}})
	for _, name := range []string{"z", "tau", "mean", "sd", "weight"} {
		renamed := kinds[0].table(100, 1)
		renamed.Find("x").Name = name
		if got := answer(t, fit(t, quick, renamed), &schemas.Query{Row: schemas.Row{schemas.NumberField(name, 0.3)}}); !reflect.DeepEqual(got, want) {
			t.Errorf("naming a feature %q changed the answer", name)
		}
	}
}

func TestWindowKeepsTheNewestRows(t *testing.T) {
	table := kindNamed(t, "timed").table(100, 1)
	table.Append(schemas.Row{schemas.NumberField("y", 1), schemas.TextField("at", "2099-01-01")})
	spec := quick
	spec.Time, spec.Window = "at", 40
	if rows := fit(t, spec, table).Rows(); rows != 40 {
		t.Errorf("a window of 40 holds %d rows", rows)
	}
	spec.Window, spec.WindowAge = 0, schemas.Duration(47*time.Hour)
	if rows := fit(t, spec, table).Rows(); rows != 49 {
		t.Errorf("47 hours of hourly rows and a wild timestamp give %d rows", rows)
	}
}

func TestFitSaysWhyItCannot(t *testing.T) {
	table := kinds[0].table(50, 1)
	for want, spec := range map[string]schemas.Spec{
		`"site"`:    {Target: schemas.Names{"site"}},
		`"absent"`:  {Target: schemas.Names{"absent"}},
		`"oracle"`:  {Target: one, Learner: "oracle"},
		`"wavelet"`: {Target: one, Basis: "wavelet"},
	} {
		if _, err := batch.Fit(t.Context(), spec, table, batch.Options{}); !errors.Is(err, schemas.ErrBadRequest) || !strings.Contains(err.Error(), want) {
			t.Errorf("the error %v should be a bad request that names %s", err, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := batch.Fit(ctx, kinds[0].spec, table, batch.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled fit gave %v", err)
	}
}
