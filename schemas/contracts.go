package schemas

import (
	"embed"
	"io/fs"
)

//go:embed contracts
var contracts embed.FS

// Contracts holds a JSON Schema for each message, such as query.json, and
// openapi.json, which refers to them by those names.
var Contracts, _ = fs.Sub(contracts, "contracts") // the name is valid
