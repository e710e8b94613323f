// Package contracttest checks JSON against the schemas in [schemas.Contracts].
package contracttest

import (
	"bytes"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/ogive-project/ogive/schemas"
)

const base = "contracts:///"

type loader struct{}

func (loader) Load(url string) (any, error) {
	file, err := schemas.Contracts.Open(strings.TrimPrefix(url, base))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return jsonschema.UnmarshalJSON(file)
}

// Validate returns the ways in which body breaks a schema. The name is that of
// a file, such as "query.json", and may end in a JSON pointer into it.
func Validate(t testing.TB, name string, body []byte) error {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(loader{})
	compiler.AssertFormat()
	schema, err := compiler.Compile(base + name)
	if err != nil {
		t.Fatal(err)
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

// Check fails the test unless body follows the named schema.
func Check(t testing.TB, name string, body []byte) {
	t.Helper()
	if err := Validate(t, name, body); err != nil {
		t.Errorf("%v\nin %.400s", err, body)
	}
}
