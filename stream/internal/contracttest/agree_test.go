package contracttest_test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/contracttest"
)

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
		`{}`, `{"target":"y","windows":10}`, `{"target":"y","start":"normal"}`,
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
	page, err := os.ReadFile("../../../docs/protocol.md")
	blocks := regexp.MustCompile("(?s)```json ([a-z_.]+)\n(.*?)```").FindAllSubmatch(page, -1)
	if len(blocks) == 0 {
		t.Fatal("found no examples:", err)
	}
	for _, block := range blocks {
		contracttest.Check(t, string(block[1]), block[2])
	}
}
