// Package dataset holds the example data that comes with the binary.
package dataset

import (
	"bytes"
	_ "embed"
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

// Credit names the makers of the flights and weather data.
const Credit = "nycflights13 1.0.2 (Hadley Wickham, CC0), from the US Bureau of Transportation Statistics and the Iowa Environmental Mesonet"

// Flights and Weather are CSV files, in time order. They are read-only.
var (
	//go:embed flights.csv
	Flights []byte
	//go:embed weather.csv
	Weather []byte
)

// Dataset is one example file.
type Dataset struct {
	Name, About string
	CSV         func() []byte
}

// All lists the examples.
var All = []Dataset{
	{"flights", "20,000 departures from New York in 2013, with their delays", func() []byte { return Flights }},
	{"weather", "a year of hourly weather at JFK airport", func() []byte { return Weather }},
	{"latency", "3,000 simulated requests to three routes, with a time-out of 2 seconds", latency},
	{"demand", "two simulated years of daily sales in three stores", demand},
}

// latency is log-normal about a route's cost, and grows with the size of the reply.
func latency() []byte {
	rng := rand.New(rand.NewPCG(1, 1))
	routes := []struct {
		name         string
		cost, spread float64
	}{{"/health", 3, 0.2}, {"/search", 60, 0.35}, {"/export", 450, 0.6}}
	out := bytes.NewBufferString("route,kilobytes,ms\n")
	for range 3000 {
		route := routes[rng.IntN(len(routes))]
		size := math.Ceil(route.cost / 3 * rng.ExpFloat64())
		ms := (route.cost + size) * math.Exp(route.spread*rng.NormFloat64())
		fmt.Fprintf(out, "%s,%.0f,%.1f\n", route.name, size, min(ms, 2000))
	}
	return out.Bytes()
}

// demand counts customers who arrive at random, faster on weekends and in promotions.
func demand() []byte {
	rng := rand.New(rand.NewPCG(2, 2))
	stores := []struct {
		name string
		rate float64
	}{{"harbour", 4}, {"market", 18}, {"station", 40}}
	out := bytes.NewBufferString("day,store,promotion,units\n")
	for day := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC); day.Year() < 2026; day = day.AddDate(0, 0, 1) {
		for _, store := range stores {
			rate, promotion := store.rate*math.Exp(0.15*rng.NormFloat64()), "no"
			if day.Weekday() == time.Saturday || day.Weekday() == time.Sunday {
				rate *= 1.5
			}
			if rng.IntN(7) == 0 {
				rate, promotion = 1.8*rate, "yes"
			}
			units := 0
			for clock := rng.ExpFloat64(); clock < rate; clock += rng.ExpFloat64() {
				units++
			}
			fmt.Fprintf(out, "%s,%s,%s,%d\n", day.Format(time.DateOnly), store.name, promotion, units)
		}
	}
	return out.Bytes()
}
