package batch

import (
	"slices"
	"strings"
	"time"

	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/schemas"
)

// The key or id of one field is its label. That of several is their labels with
// commas between them, and with any comma or percent sign in them escaped as in a URL.
var (
	escapeLabel   = strings.NewReplacer("%", "%25", ",", "%2C")
	unescapeLabel = strings.NewReplacer("%25", "%", "%2C", ",")
)

func joinLabels(fields int, label func(k int) string) string {
	if fields == 1 {
		return label(0)
	}
	labels := make([]string, fields)
	for k := range labels {
		labels[k] = escapeLabel.Replace(label(k))
	}
	return strings.Join(labels, ",")
}

// RowKeys returns the key that the fields give each row of the bound table t.
// With no fields, every key is "". If features is not nil, a value is spelled as
// the level that it matches there.
func RowKeys(t *schemas.Table, fields schemas.Names, features *feature.Set) []string {
	keys := make([]string, t.Rows)
	if len(fields) == 0 {
		return keys
	}
	columns := make([]*schemas.Column, len(fields))
	for k, name := range fields {
		columns[k] = findOrBlank(t, name)
	}
	for i := range keys {
		keys[i] = joinLabels(len(fields), func(k int) string { return label(features, fields[k], columns[k].Value(i)) })
	}
	return keys
}

// RowKey is [RowKeys] for one bound row.
func RowKey(row schemas.Row, fields schemas.Names, features *feature.Set) string {
	return joinLabels(len(fields), func(k int) string { return label(features, fields[k], valueOf(row, fields[k])) })
}

func label(features *feature.Set, name string, v schemas.Value) string {
	if features != nil {
		if j := features.Index(name); j >= 0 {
			return features.Fields[j].Label(v)
		}
	}
	return v.String()
}

// KeyOf takes apart a key that the fields gave. It is nil if there are none.
func KeyOf(fields schemas.Names, key string) schemas.Key {
	switch len(fields) {
	case 0:
		return nil
	case 1:
		return schemas.Key{fields[0]: key}
	}
	parts := make(schemas.Key, len(fields))
	for _, name := range fields {
		var label string
		label, key, _ = strings.Cut(key, ",")
		parts[name] = unescapeLabel.Replace(label)
	}
	return parts
}

// rowIDs returns each row's id, or "" if it lacks some part of one. An event time
// in an id counts by its instant, so that exports may write it in different ways.
func rowIDs(spec schemas.Spec, t *schemas.Table, times []time.Time) []string {
	if len(spec.ID) == 0 {
		return nil
	}
	columns := make([]*schemas.Column, len(spec.ID))
	for k, name := range spec.ID {
		columns[k] = findOrBlank(t, name)
	}
	timeAt := slices.Index(spec.ID, spec.Time)
	ids := make([]string, t.Rows)
	for i := range ids {
		whole := true
		id := joinLabels(len(columns), func(k int) string {
			label := columns[k].Value(i).String()
			if k == timeAt && !times[i].IsZero() {
				label = times[i].UTC().Format(time.RFC3339Nano)
			}
			whole = whole && label != ""
			return label
		})
		if whole {
			ids[i] = id
		}
	}
	return ids
}
