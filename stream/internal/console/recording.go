package console

import (
	"cmp"
	"encoding/json"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
)

// These keep a report small enough to send by mail, however wide its model is.
const (
	// slicesBytes is about how much the recorded slices take, and mostSlices
	// bounds the time that recording them takes.
	slicesBytes = 3 << 20
	mostSlices  = 1000
	// leastStops is how many stops a control keeps, if it is recorded at all.
	leastStops = 5
	// forecastBytes is about how much the recorded forecasts take, and mostKeys
	// is the most entities that get one.
	forecastBytes = 1 << 20
	mostKeys      = 200
)

// recording is all that a report's page can show.
type recording struct {
	*Explorer
	// File is what commands call the model.
	File string `json:"file"`
	// Typical has every control at its typical stop, and Sweeps moves each in turn.
	// Omitted counts the controls that there was no room for.
	Typical *Slice          `json:"typical"`
	Sweeps  []recordedSweep `json:"sweeps"`
	Omitted int             `json:"omitted"`
	// Forecasts has some of the Entities, if the model uses history.
	Forecasts []recordedForecast `json:"forecasts,omitempty"`
	Entities  int                `json:"entities"`
	History   *heldOut           `json:"history,omitempty"`
	// Notes are those of [ReportOptions].
	Notes []string `json:"notes,omitempty"`
	// Notices holds the licences of the libraries in the page.
	Notices []string `json:"notices"`
}

// recordedSweep has whole slices, and one more in which its control is unset.
type recordedSweep struct {
	Sweep
	Unset *Slice `json:"unset"`
}

type recordedForecast struct {
	Past     *schemas.Past     `json:"past"`
	Forecast *schemas.Forecast `json:"forecast"`
}

func record(model *batch.Model, options ReportOptions) (r *recording, err error) {
	r = &recording{
		Explorer: NewExplorer(new(model.Describe()), options.Now, func(q *schemas.Query) (*schemas.Reply, error) {
			return model.Answer(q, nil, options.Now)
		}),
		File: cmp.Or(options.File, "MODEL"), Notes: options.Notes, Sweeps: []recordedSweep{},
		Notices: []string{string(asset("lib/d3.LICENSE")), string(asset("lib/plot.LICENSE"))},
	}
	if options.Rows != nil {
		if r.History, err = scoreHeldOut(model, options.Rows, options.Now); err != nil {
			return nil, err
		}
	}
	keys := r.chooseKeys(model)
	r.OfferKeys(keys)
	if model.UsesHistory() {
		if err := r.recordForecasts(model, keys); err != nil {
			return nil, err
		}
	}
	return r, r.recordSlices()
}

// chooseKeys returns the entities that were covered worst, and then the first of the others.
func (r *recording) chooseKeys(model *batch.Model) (keys []schemas.Key) {
	all := model.State().Keys()
	r.Entities = len(all)
	worst := make(map[string]bool)
	if r.History != nil {
		for _, scores := range r.History.Keys {
			worst[batch.RowKey(rowOf(scores.Key), model.KeyFields(), nil)] = true
		}
	}
	for _, wanted := range []bool{true, false} {
		for _, key := range all {
			if worst[key] == wanted && len(keys) < mostKeys {
				keys = append(keys, batch.KeyOf(model.KeyFields(), key))
			}
		}
	}
	return keys
}

func rowOf(key schemas.Key) schemas.Row {
	row := schemas.Row{}
	for name, value := range key {
		row = append(row, schemas.TextField(name, value))
	}
	return row
}

func (r *recording) recordForecasts(model *batch.Model, keys []schemas.Key) error {
	for size := 0; len(keys) > 0 && size < forecastBytes; keys = keys[1:] {
		past, err := model.PastOf(nil, keys[0], schemas.DefaultPastRows)
		if err != nil {
			return err
		}
		forecast, err := model.Forecast(&schemas.Query{Row: rowOf(keys[0]), Quantiles: bandLevels, Horizon: r.Horizon}, nil, r.now)
		if err != nil {
			return err
		}
		for step := range forecast.Answers {
			forecast.Answers[step].Pairs = nil // no plot shows them
		}
		r.Forecasts = append(r.Forecasts, recordedForecast{past, forecast})
		size += sizeOf(r.Forecasts[len(r.Forecasts)-1])
	}
	return nil
}

// sizeOf is the length of v as JSON. If v has none, writing the report says why.
func sizeOf[T any](v T) int {
	encoded, _ := json.Marshal(v)
	return max(len(encoded), 1)
}

func (r *recording) recordSlices() (err error) {
	var typical schemas.Row
	for _, c := range r.Controls {
		if c.Typical != unset {
			typical = append(typical, schemas.TextField(c.Name, c.Stops[c.Typical]))
		}
	}
	if r.Typical, err = r.At(Question{typical, r.Portfolio}); err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	recordInto := func(slice **Slice, settings schemas.Row) {
		group.Go(func() (err error) {
			*slice, err = r.At(Question{settings, r.Portfolio})
			return err
		})
	}
	var movable []Control
	movable, r.Omitted = shareStops(r.Controls, min(slicesBytes/sizeOf(r.Typical), mostSlices))
	r.Sweeps = make([]recordedSweep, len(movable))
	for k, c := range movable {
		sweep := &r.Sweeps[k]
		sweep.Control, sweep.Slices = c, make([]*Slice, len(c.Stops))
		for stop, value := range c.Stops {
			recordInto(&sweep.Slices[stop], with(typical, c.Name, value))
		}
		recordInto(&sweep.Unset, without(typical, c.Name))
	}
	err = group.Wait()
	// The page finds the stops in the sweeps, and needs only the typical one here.
	for k, c := range r.Controls {
		if c.Typical != unset {
			r.Controls[k].Stops, r.Controls[k].Typical = c.Stops[c.Typical:][:1], 0
		}
	}
	return err
}

// shareStops thins the controls that can be swept until they need about so many slices.
// As many as fit keep their least stops. The rest of the room goes to those that matter most.
func shareStops(controls []Control, room int) (kept []Control, omitted int) {
	ranked := slices.DeleteFunc(slices.Clone(controls), func(c Control) bool { return c.Kind == timeKind || len(c.Stops) == 0 })
	slices.SortStableFunc(ranked, byImportance)
	stops := make(map[string]int)
	for _, c := range ranked {
		if least := min(len(c.Stops), leastStops); room > least || len(stops) == 0 {
			stops[c.Name], room = least, room-least-1
		}
	}
	// A category with hundreds of levels waits until every slider has had its turn.
	for _, most := range []int{2 * sliderSteps, mostSlices} {
		for _, c := range ranked {
			if more := min(room, min(len(c.Stops), most)-stops[c.Name]); stops[c.Name] > 0 && more > 0 {
				stops[c.Name], room = stops[c.Name]+more, room-more
			}
		}
	}
	for _, c := range controls {
		if n := stops[c.Name]; n > 0 {
			kept = append(kept, c.thinned(n))
		}
	}
	return kept, len(ranked) - len(kept)
}
