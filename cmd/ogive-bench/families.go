package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"time"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/copula/family"
)

func init() {
	cmd := &cobra.Command{
		Use:   "families",
		Short: "Time each copula family's density and h-functions beside pyvinecopulib's",
		Args:  cobra.NoArgs,
	}
	points := cmd.Flags().Uint("points", 10_000, "points in a call")
	tau := cmd.Flags().Float64("tau", 0.5, "Kendall's tau, above 0")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return benchFamilies(cmd.Context(), cmd.OutOrStdout(), int(*points), *tau)
	}
	root.AddCommand(cmd)
}

func benchFamilies(ctx context.Context, w io.Writer, n int, tau float64) error {
	rng := rand.New(rand.NewPCG(1, 1))
	points := make([]float64, 2*n)
	for i := range points {
		points[i] = family.Uniform(rng).P
	}
	path, err := writePoints(points)
	defer os.Remove(path)
	if err != nil {
		return err
	}
	out := newTable("Family: ns a point, ours / pyvinecopulib's", "Density", "h1", "h2", "Inverse h1", "Inverse h2")
	for _, kind := range family.Kinds {
		// pyvinecopulib is quickest at a whole, even ν.
		f, err := family.New(kind, 0, 4)
		if err != nil {
			return err
		}
		row, err := timeFamily(ctx, f, tau, points, path)
		if err != nil {
			return err
		}
		out.add(row...)
	}
	return out.print(w)
}

// timeFamily times both libraries on the pairs of points, which path also holds, and
// checks that they computed the same thing.
func timeFamily(ctx context.Context, f *family.Family, tau float64, points []float64, path string) ([]string, error) {
	args := []string{path, f.Kind().String(), fmt.Sprint(f.Theta(tau))}
	if f.Kind() == family.Student {
		args = append(args, fmt.Sprint(f.Nu()))
	}
	var peer [5]struct{ Seconds, Mean float64 }
	if err := runPeer(ctx, "families.py", &peer, args...); err != nil {
		return nil, err
	}
	n, taus := len(points)/2, []float64{tau}
	u, v, h, values := make([]family.Prob, n), make([]family.Prob, n), make([]family.Prob, n), make([]float64, n)
	conditional := func(function func(dst []family.Prob, tau []float64, u, v []family.Prob)) func() {
		return func() {
			function(h, taus, u, v)
			for i, p := range h {
				values[i] = p.P
			}
		}
	}
	density := func() { f.Density(values, taus, u, v) }
	row := []string{f.Kind().String()}
	for k, function := range []func(){density, conditional(f.H1), conditional(f.H2), conditional(f.InvH1), conditional(f.InvH2)} {
		// Like the peer's, the time runs from plain floats to plain floats.
		seconds := perCall(100*time.Millisecond, func() {
			for i := range u {
				u[i], v[i] = family.At(points[2*i]), family.At(points[2*i+1])
			}
			function()
		})
		if mean := stat.Mean(values, nil); !(math.Abs(mean-peer[k].Mean) < 1e-6) {
			return nil, fmt.Errorf("function %d of the %v copula averages %v, but the peer's %v", k+1, f.Kind(), mean, peer[k].Mean)
		}
		nanos := 1e9 / float64(n)
		row = append(row, fmt.Sprintf("%.0f / %.0f = %.2f", seconds*nanos, peer[k].Seconds*nanos, seconds/peer[k].Seconds))
	}
	return row, nil
}
