package family

import (
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"strconv"
	"testing"
)

// goldenRow is one line of a reference file, by column name.
type goldenRow map[string]string

func readGolden(t *testing.T, name string, want int) []goldenRow {
	file, err := os.Open("../../testdata/golden/" + name)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	records, err := csv.NewReader(file).ReadAll()
	if err != nil || len(records) != want+1 {
		t.Fatalf("read %d lines of %s: %v", len(records), name, err)
	}
	rows := make([]goldenRow, want)
	for i, record := range records[1:] {
		rows[i] = goldenRow{}
		for j, column := range records[0] {
			rows[i][column] = record[j]
		}
	}
	return rows
}

func (r goldenRow) number(t *testing.T, column string) float64 {
	v, err := strconv.ParseFloat(r[column], 64)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func (r goldenRow) family(t *testing.T) *Family {
	if r["nu"] != "" {
		return must(t, Student, 0, r.number(t, "nu"))
	}
	kind, err := ParseKind(r["family"])
	if err != nil {
		t.Fatal(err)
	}
	return must(t, kind, int(r.number(t, "rotation")), 0)
}

// check compares with a column, to a relative plus an absolute tolerance.
func (r goldenRow) check(t *testing.T, column string, got, relative, absolute float64) {
	t.Helper()
	if want := r.number(t, column); !(math.Abs(got-want) <= relative*math.Abs(want)+absolute) {
		label := fmt.Sprint(r["family"], " ", r["rotation"], " τ=", r["tau_nominal"], " ν=", r["nu"], " at ", r["u1"], ",", r["u2"])
		t.Errorf("%s: %s = %.15g, want %.15g", label, column, got, want)
	}
}

// The extreme rows are held to the same tolerances as the interior ones, and
// probabilities to a relative tolerance as well as the absolute one.
func TestGoldenValues(t *testing.T) {
	for _, r := range readGolden(t, "bicop.csv", 1520) {
		f := r.family(t)
		tau, u, v := f.Tau(r.number(t, "par")), At(r.number(t, "u1")), At(r.number(t, "u2"))
		var pdf [1]float64
		f.Density(pdf[:], []float64{tau}, []Prob{u}, []Prob{v})
		r.check(t, "pdf", pdf[0], 1e-9, 1e-300)
		r.check(t, "logpdf", logDensity(f, tau, u, v), 1e-12, 1e-10)
		for column, got := range map[string]float64{
			"cdf": f.CDF(tau, u, v),
			"h1":  one(f.H1, tau, u, v).P, "hinv1": one(f.InvH1, tau, u, v).P,
			"h2": one(f.H2, tau, u, v).P, "hinv2": one(f.InvH2, tau, u, v).P,
		} {
			r.check(t, column, got, 0, 1e-10)
			r.check(t, column, got, 1e-8, 10*minTail)
		}
	}
}

func TestGoldenTauAndTails(t *testing.T) {
	for _, r := range readGolden(t, "tau_par.csv", 177) {
		f := r.family(t)
		tau := f.Tau(r.number(t, "par"))
		r.check(t, "tau_of_par", tau, 0, 1e-13)
		r.check(t, "par_exact", f.Theta(r.number(t, "tau_nominal")), 1e-11, 0)
		tails := f.Tails(tau)
		for column, got := range map[string]float64{
			"lambda_LL": tails[0][0], "lambda_LU": tails[0][1], "lambda_UL": tails[1][0], "lambda_UU": tails[1][1],
		} {
			r.check(t, column, got, 0, 1e-10)
		}
	}
}
