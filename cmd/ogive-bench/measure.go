package main

import (
	"math"
	"runtime"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"
)

// cost is what some work took, in seconds. CPU covers all the process's threads.
type cost struct{ CPU, Wall float64 }

// measure runs work once, from a collected heap.
func measure(work func() error) (cost, error) {
	runtime.GC()
	cpu, start := processCPU(), time.Now()
	err := work()
	return cost{(processCPU() - cpu).Seconds(), time.Since(start).Seconds()}, err
}

// perCall repeats work for at least the given time, after one call to warm up,
// and returns the CPU seconds of a call.
func perCall(least time.Duration, work func()) float64 {
	work()
	runtime.GC()
	start := processCPU()
	for calls := 0; ; {
		for range calls/2 + 1 {
			work()
			calls++
		}
		if used := processCPU() - start; used >= least {
			return used.Seconds() / float64(calls)
		}
	}
}

// onCores runs work with the process held to so many cores.
func onCores(cores int, work func() error) error {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
	return work()
}

// median leaves out NaN, which marks a figure that was not measured. It is NaN
// if nothing is left.
func median(values []float64) float64 {
	sorted := measured(values)
	if len(sorted) == 0 {
		return math.NaN()
	}
	slices.Sort(sorted)
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// geometricMean treats NaN as median does.
func geometricMean(values []float64) float64 { return stat.GeometricMean(measured(values), nil) }

func measured(values []float64) []float64 { return slices.DeleteFunc(slices.Clone(values), math.IsNaN) }
