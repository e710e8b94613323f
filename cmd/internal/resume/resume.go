// Package resume works out how much of a file a model already has.
//
// A model remembers, for each source id, how many of its rows have arrived. The id of a
// file is its row count and a digest of its values, so it is the same under any name, in
// any format. A file continues an earlier one if its first rows have that one's digest.
// Files that merely begin alike have nothing in common, unless they do so for long: then
// one is probably the other, cut short or edited, and the user has to decide.
package resume

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

// leadRows is how many first rows two files must share to be taken for versions of one.
const leadRows = 100

// Plan says what to publish.
type Plan struct {
	// Source is the file's id.
	Source string
	// Rows counts the file's rows, of which the model has the first Known.
	Rows, Known int64
	// Resembles, unless 0, is the length of an earlier file that begins with the same
	// rows, and of which the model has more than this file is known to repeat.
	Resembles int64
}

// Again returns the plan that publishes every row once more, or that finishes such a
// repeat if sources shows that one was interrupted.
func (p Plan) Again(sources map[string]int64) Plan {
	for _, id := range slices.Sorted(maps.Keys(sources)) {
		if strings.HasPrefix(id, p.Source+".") && sources[id] < p.Rows {
			return Plan{Source: id, Rows: p.Rows, Known: sources[id]}
		}
	}
	return Plan{Source: p.Source + "." + rand.Text()[:12], Rows: p.Rows}
}

// With returns the plan, knowing also what another reading of the same rows has found.
func (p Plan) With(other Plan) Plan {
	if other.Known > p.Known {
		p.Known, p.Resembles = min(other.Known, p.Rows), other.Resembles
	} else if other.Known == p.Known {
		p.Resembles = max(p.Resembles, other.Resembles)
	}
	return p
}

// prefix is the start of an earlier source, and how many rows of that source arrived.
type prefix struct {
	digest  string
	arrived int64
}

// Planner digests a file, table by table, and compares it with the earlier sources.
type Planner struct {
	earlier map[int64][]prefix // by length
	hash    hash.Hash
	times   schemas.TimeParser
	plan    Plan
	// butLast is the digest of all rows but the last.
	butLast string
	// lead is the digest of the first leadRows rows, and byLead holds the earlier sources by theirs.
	lead   string
	byLead map[string][]source
}

// source is an earlier file's length, and how many of its rows arrived.
type source struct{ rows, arrived int64 }

// NewPlanner returns a planner for a model with the given rows from each source.
// An id is "ROWS.DIGEST.BUTLAST.LEAD", and may go on. Those of other forms are passed over.
func NewPlanner(sources map[string]int64) *Planner {
	p := &Planner{earlier: map[int64][]prefix{}, byLead: map[string][]source{}, hash: sha256.New(), times: schemas.TimeParser{Zone: time.UTC}}
	for id, arrived := range sources {
		parts := strings.Split(id, ".")
		if rows, err := strconv.ParseInt(parts[0], 10, 64); err == nil && len(parts) >= 4 {
			p.earlier[rows] = append(p.earlier[rows], prefix{parts[1], arrived})
			p.earlier[rows-1] = append(p.earlier[rows-1], prefix{parts[2], arrived})
			p.byLead[parts[3]] = append(p.byLead[parts[3]], source{rows, arrived})
		}
	}
	return p
}

// Add digests the file's next rows. Digests are stored, so their form never changes: a
// name counts without any of its separators, and a number without its spelling.
func (p *Planner) Add(t *schemas.Table) {
	type keyed struct {
		key string
		*schemas.Column
	}
	columns := make([]keyed, len(t.Columns))
	for j := range columns {
		columns[j] = keyed{strings.ReplaceAll(schemas.NameKey(t.Columns[j].Name), "_", ""), &t.Columns[j]}
	}
	slices.SortStableFunc(columns, func(a, b keyed) int { return strings.Compare(a.key, b.key) })

	var row []byte
	for i := range t.Rows {
		if i == t.Rows-1 {
			p.butLast = p.digest()
		}
		row = row[:0]
		for _, c := range columns {
			row = p.appendValue(row, c.key, c.Value(i))
		}
		row = append(row, '\n')
		p.hash.Write(row)
		if p.plan.Rows++; p.plan.Rows == leadRows {
			p.lead = p.digest()
		}
		for _, earlier := range p.earlier[p.plan.Rows] {
			if earlier.digest == p.digest() {
				p.plan.Known = max(p.plan.Known, min(earlier.arrived, p.plan.Rows))
			}
		}
	}
}

// appendValue gives a time one form, since a spreadsheet saves it again in another.
func (p *Planner) appendValue(b []byte, key string, v schemas.Value) []byte {
	switch {
	case v.Kind == schemas.Number:
		return binary.LittleEndian.AppendUint64(appendText(append(b, 'n'), key), math.Float64bits(v.Number))
	case v.Kind != schemas.Text:
		return b
	case schemas.IsISO(v.Text):
		if at, ok := p.times.Parse(v); ok {
			return binary.AppendVarint(appendText(append(b, 'd'), key), at.UnixNano())
		}
	}
	return appendText(appendText(append(b, 't'), key), v.Text)
}

func appendText(b []byte, text string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

func (p *Planner) digest() string { return hex.EncodeToString(p.hash.Sum(nil)[:12]) }

// Plan ends the file. If it is unfinished, its last row may have been caught half
// written, and a later file continues it even if that row has changed.
func (p *Planner) Plan(unfinished bool) Plan {
	butLast := ""
	if unfinished {
		butLast = p.butLast
	}
	p.plan.Source = fmt.Sprintf("%d.%s.%s.%s", p.plan.Rows, p.digest(), butLast, p.lead)
	for _, earlier := range p.byLead[p.lead] {
		// The one row allowed for is a half-written last one.
		if p.lead != "" && p.plan.Known < p.plan.Rows && earlier.arrived > p.plan.Known+1 {
			p.plan.Resembles = max(p.plan.Resembles, earlier.rows)
		}
	}
	return p.plan
}
