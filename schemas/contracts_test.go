package schemas_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/schemas/contracttest"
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

// agree checks that a schema and the decoder take the good bodies and refuse the bad.
func agree(t *testing.T, file string, decode func([]byte) error, good, bad []string) {
	for i, body := range slices.Concat(good, bad) {
		bySchema, byDecoder := contracttest.Validate(t, file, []byte(body)), decode([]byte(body))
		if want := i < len(good); (bySchema == nil) != want || (byDecoder == nil) != want {
			t.Errorf("%.80s: want valid = %t; the schema says %.200v, and the decoder %v", body, want, bySchema, byDecoder)
		}
	}
}

func repeated(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }

func TestQueryContractAgreesWithDecoder(t *testing.T) {
	good := []string{
		`{"row":{}}`,
		`{"rows":[{"a":1,"b":"x","c":null,"d":true}],"quantiles":[0.01],"seed":-3,"min_version":7,"corrected":false}`,
		`{"row":{},"given":{"target":"y","op":"<","value":1},"rectangle":{"y":[null,0]}}`,
	}
	bad := []string{
		`{}`, `{"row":{},"rows":[{}]}`, `{"row":{},"quantile":[0.5]}`, `{"row":{},"quantiles":[1]}`, `{"row":{},"grid":1}`,
		`{"row":{},"given":{"target":"y","op":"!","value":1}}`, `{"row":{},"given":{"target":"y","op":"="}}`, `{"row":{},"rectangle":{"y":[0]}}`,
	}
	for _, body := range []func(over int) string{
		func(over int) string { return fmt.Sprintf(`{"row":{},"grid":%d}`, schemas.MaxGrid+over) },
		func(over int) string { return fmt.Sprintf(`{"row":{},"samples":%d}`, schemas.MaxSamples+over) },
		func(over int) string { return fmt.Sprintf(`{"row":{},"joint_grid":%d}`, schemas.MaxJointGrid+over) },
		func(over int) string {
			return `{"row":{},"quantiles":` + repeated("0.5", schemas.MaxQuantiles+over) + "}"
		},
		func(over int) string { return `{"rows":` + repeated("{}", schemas.MaxQueryRows+over) + "}" },
		func(over int) string { return `{"row":{"` + strings.Repeat("n", schemas.MaxNameBytes+over) + `":1}}` },
	} {
		good, bad = append(good, body(0)), append(bad, body(1))
	}
	agree(t, "query.json", func(body []byte) error {
		q, err := schemas.JSON.DecodeQuery(body)
		if err != nil {
			return err
		}
		return q.Validate(2)
	}, good, bad)
}

func TestSpecContractAgreesWithDecoder(t *testing.T) {
	filled, err := json.Marshal(schemas.Spec{
		Target: schemas.Names{"a", "b"}, Time: "t", WindowAge: schemas.Duration(36 * time.Hour), AlertTail: "upper", Support: &schemas.Everything,
	}.WithLiveDefaults())
	if err != nil {
		t.Fatal(err)
	}
	good := []string{string(filled), `{"target":"a,b","family":"joe","window_age":"2w"}`}
	bad := []string{
		`{}`, `{"target":["a","b","c"]}`, `{"target":"y","windows":10}`, `{"target":"y","start":"normal"}`,
		`{"target":"y","refit_every":"soon"}`, `{"target":"y","alert_rate":0.5}`, `{"target":"y","folds":1}`,
	}
	for field, limit := range map[string]int{
		"window": schemas.MaxWindow, "min_rows": schemas.MaxWindow, "delay": schemas.MaxDelay, "folds": schemas.MaxFolds, "max_terms": schemas.MaxTerms,
	} {
		const body = `{"target":"y",%q:%d}`
		good, bad = append(good, fmt.Sprintf(body, field, limit)), append(bad, fmt.Sprintf(body, field, limit+1))
	}
	agree(t, "spec.json", func(body []byte) error {
		var spec schemas.Spec
		if err := schemas.JSON.Unmarshal(body, &spec); err != nil {
			return err
		}
		return spec.Validate()
	}, good, bad)
}

func TestObservationContractAgreesWithDecoder(t *testing.T) {
	agree(t, "observation.json", func(body []byte) error {
		_, err := schemas.JSON.DecodeRows(body)
		return err
	}, []string{`{"y":1}`, `[{"y":1},{"y":"2","x":null}]`, repeated("{}", schemas.MaxMessageRows)}, []string{`7`, repeated("{}", schemas.MaxMessageRows+1)})
}

// Each JSON block of the protocol's page names its schema after its language.
func TestDocumentedMessagesFollowContracts(t *testing.T) {
	page, err := os.ReadFile("../docs/protocol.md")
	blocks := regexp.MustCompile("(?s)```json ([a-z_.]+)\n(.*?)```").FindAllSubmatch(page, -1)
	if len(blocks) == 0 {
		t.Fatal("found no examples:", err)
	}
	for _, block := range blocks {
		contracttest.Check(t, string(block[1]), block[2])
	}
}
