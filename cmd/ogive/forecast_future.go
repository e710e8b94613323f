package main

import (
	"context"
	"slices"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/schemas/datafile"
)

// futureRows holds the rows of --future, by those fields of the key that the file has.
type futureRows struct {
	fields schemas.Names
	rows   map[string][]schemas.Row
}

func readFuture(ctx context.Context, files *fileFlags, path string, d *schemas.Description, keyFields schemas.Names) (*futureRows, error) {
	options, _ := files.optionsKnowing(d.Spec, d.Fields)
	r, err := openRequiring(path, options, d.Spec.TimeFields())
	if err != nil {
		return nil, err
	}
	defer r.Close()
	have := schemas.Names(r.Names())
	f := &futureRows{rows: make(map[string][]schemas.Row)}
	f.fields = slices.DeleteFunc(slices.Clone(keyFields), func(field string) bool { return !have.Has(field) })
	return f, eachChunk(ctx, r, "reading", func(chunk *datafile.Chunk) error {
		for i, key := range f.keys(chunk.Table) {
			f.rows[key] = append(f.rows[key], chunk.Table.Row(i, nil))
		}
		return nil
	})
}

// of returns the rows that concern an entity. f may be nil.
func (f *futureRows) of(entity schemas.Row) []schemas.Row {
	if f == nil {
		return nil
	}
	return f.rows[f.keys(schemas.TableOf(entity))[0]]
}

func (f *futureRows) keys(t *schemas.Table) []string {
	return batch.RowKeys(t.Bind(f.fields), f.fields, nil)
}
