package schemas_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"io/fs"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ogive-project/ogive/schemas"
)

var updateContracts = flag.Bool("update", false, "rewrite the schemas that are derived from Go types")

// derived lists the messages that ogive writes. Their schemas come from their
// types. Those of the messages that it reads are written by hand, with limits.
var derived = []struct {
	file, about string
	message     reflect.Type
}{
	{"ack.json", "The reply to an observation over HTTP.", reflect.TypeFor[schemas.Ack]()},
	{"deleted.json", "The reply to the admin verb delete.", reflect.TypeFor[schemas.Deleted]()},
	{"description.json", "What a fit chose: the reply to the admin verb describe.", reflect.TypeFor[schemas.Description]()},
	{"error.json", "The reply to any request that failed.", reflect.TypeFor[schemas.ErrorReply]()},
	{"event.json", "What is published to ogive.event.MODEL.KIND.", reflect.TypeFor[schemas.Event]()},
	{"event_page.json", "A page of a model's kept events, over HTTP.", reflect.TypeFor[schemas.EventPage]()},
	{"incidents.json", "The reply to the admin verb incidents.", reflect.TypeFor[schemas.Incidents]()},
	{"keys_page.json", "The reply to the admin verb keys.", reflect.TypeFor[schemas.KeysPage]()},
	{"past.json", "An entity's latest rows: the reply to the admin verb past.", reflect.TypeFor[schemas.Past]()},
	{"scores.json", "What is published to ogive.score.MODEL.", reflect.TypeFor[schemas.Scores]()},
	{"history.json", "Recent rows and scores: the reply to the admin verb history.", reflect.TypeFor[schemas.History]()},
	{"info.json", "A model's state: the reply to info, and to the verbs that change it.", reflect.TypeFor[schemas.Info]()},
	{"listing.json", "The reply to the admin verb list.", reflect.TypeFor[schemas.Listing]()},
	{"reply.json", "The reply to a query.", reflect.TypeFor[schemas.Reply]()},
	{"snapshot_part.json", "The reply to the admin verb export.", reflect.TypeFor[schemas.SnapshotPart]()},
	{"sources.json", "The reply to the admin verb sources.", reflect.TypeFor[schemas.Sources]()},
}

type object = map[string]any

// special has the schemas of types, and of fields, that their kind does not give.
var special = map[string]object{
	"time.Time":        {"type": "string", "format": "date-time"},
	"[]uint8":          {"type": "string", "contentEncoding": "base64"},
	"schemas.Spec":     {"$ref": "spec.json"},
	"schemas.Interval": {"$ref": "interval.json"},
	"schemas.Value":    {"type": []string{"number", "string", "null"}},
	"schemas.Row":      {"$ref": "row.json"},
	"schemas.Samples":  {"type": "array", "items": object{"type": []string{"number", "array"}, "items": object{"type": "number"}}},
	"schemas.Code": {"enum": []schemas.Code{
		schemas.CodeBadRequest, schemas.CodeUnknownModel, schemas.CodeNotReady, schemas.CodeTooLarge, schemas.CodeOverloaded, schemas.CodeInternal,
	}},
	"Event.kind":  {"enum": []string{schemas.EventUpdated, schemas.EventFailed, schemas.EventRejected, schemas.EventDrift, schemas.EventAlert}},
	"Alert.state": {"enum": []string{schemas.AlertOpen, schemas.AlertResolved}},
}

// definitions gathers the schemas of the structs that a message holds.
type definitions object

func (d definitions) of(t reflect.Type) object {
	if s, found := special[t.String()]; found {
		return s
	}
	switch t.Kind() {
	case reflect.Pointer:
		return d.of(t.Elem())
	case reflect.Struct:
		if _, begun := d[t.Name()]; !begun {
			d[t.Name()] = nil // an Answer holds Answers
			d[t.Name()] = d.structure(t)
		}
		return object{"$ref": "#/$defs/" + t.Name()}
	case reflect.Map:
		return object{"type": "object", "additionalProperties": d.of(t.Elem())}
	case reflect.Slice, reflect.Array:
		return object{"type": "array", "items": d.of(t.Elem())}
	case reflect.String:
		return object{"type": "string"}
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.Float64:
		return object{"type": "number"}
	}
	return object{"type": "integer"}
}

func (d definitions) structure(t reflect.Type) object {
	properties, required := object{}, []string{}
	for field := range t.Fields() {
		if field.Anonymous { // the embedded types are pointers, so their fields are optional
			maps.Copy(properties, d.structure(field.Type.Elem())["properties"].(object))
			continue
		}
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		s := special[t.Name()+"."+name]
		if s == nil {
			s = d.of(field.Type)
		}
		if options == "" {
			required = append(required, name)
		}
		if nullable[t.Name()+"."+name] {
			s = object{"anyOf": []object{s, {"type": "null"}}}
		}
		properties[name] = s
	}
	return object{"type": "object", "properties": properties, "required": required}
}

// nullable lists the fields that may be null. An empty list or map never is.
var nullable = map[string]bool{"CopulaDescription.simplifying": true}

func TestDerivedContractsAreCurrent(t *testing.T) {
	for _, c := range derived {
		defs := definitions{}
		s := defs.structure(c.message)
		s["$schema"], s["title"], s["description"] = "https://json-schema.org/draft/2020-12/schema", c.message.Name(), c.about
		if len(defs) > 0 {
			s["$defs"] = defs
		}
		want, err := json.MarshalIndent(s, "", "  ")
		if err != nil {
			t.Fatal(err)
		}
		want = append(want, '\n')
		if *updateContracts {
			if err := os.WriteFile("contracts/"+c.file, want, 0o644); err != nil {
				t.Fatal(err)
			}
		} else if got, _ := fs.ReadFile(schemas.Contracts, c.file); !bytes.Equal(got, want) {
			t.Errorf("%s is not that of %v; run go test ./schemas -run Derived -update", c.file, c.message)
		}
	}
}

func TestRequestContractsNameEveryField(t *testing.T) {
	for file, message := range map[string]reflect.Type{
		"query.json":         reflect.TypeFor[schemas.Query](),
		"spec.json":          reflect.TypeFor[schemas.Spec](),
		"admin_request.json": reflect.TypeFor[schemas.AdminRequest](),
	} {
		var contract struct{ Properties map[string]json.RawMessage }
		text, _ := fs.ReadFile(schemas.Contracts, file)
		if err := json.Unmarshal(text, &contract); err != nil {
			t.Fatal(file, err)
		}
		want := slices.Sorted(maps.Keys(definitions{}.structure(message)["properties"].(object)))
		if got := slices.Sorted(maps.Keys(contract.Properties)); !slices.Equal(got, want) {
			t.Errorf("%s has %v, but %v has %v", file, got, message, want)
		}
	}
}
