// Package dataset holds the example data that comes with the binary.
package dataset

import (
	"bytes"
	_ "embed"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat/distuv"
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
	{"returns", "six simulated years of daily returns of four assets, in percent", returns},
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

// returns has calm and stormy spells: each shock follows a GARCH(1,1) with the
// persistence of daily stock returns. Three assets fall with the market, and bonds rise a little.
func returns() []byte {
	rng := rand.New(rand.NewPCG(3, 3))
	assets := []struct {
		name      string
		beta, own float64
	}{{"banks", 1.3, 0.8}, {"energy", 0.9, 1.1}, {"retail", 0.7, 0.7}, {"bonds", -0.1, 0.3}}
	variances := slices.Repeat([]float64{1}, len(assets)+1)
	shock := func(k int) float64 {
		const freedom = 6
		x := math.Sqrt(variances[k]*(freedom-2)/freedom) * distuv.StudentsT{Sigma: 1, Nu: freedom, Src: rng}.Rand()
		variances[k] = 0.02 + 0.08*x*x + 0.9*variances[k]
		return x
	}
	out := bytes.NewBufferString("date")
	for _, asset := range assets {
		out.WriteString("," + asset.name)
	}
	for day := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC); day.Year() < 2026; day = day.AddDate(0, 0, 1) {
		if day.Weekday() == time.Saturday || day.Weekday() == time.Sunday {
			continue
		}
		out.WriteString("\n" + day.Format(time.DateOnly))
		market := shock(len(assets))
		for k, asset := range assets {
			fmt.Fprintf(out, ",%.4f", asset.beta*market+asset.own*shock(k))
		}
	}
	return append(out.Bytes(), '\n')
}
