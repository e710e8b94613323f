package schemas

import "strings"

// Names is a list of fields. It reads from an array, or from one string with
// commas as on the command line.
type Names []string

// ParseNames splits text at its commas.
func ParseNames(text string) Names {
	var names Names
	for name := range strings.SplitSeq(text, ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// Has reports whether name is in the list. Names match as in [Names.Index].
func (n Names) Has(name string) bool { return n.Index(name) >= 0 }

// Index returns the position of name, or -1. The exact spelling comes first,
// and then one with the same [NameKey].
func (n Names) Index(name string) int {
	return findName(name, len(n), func(i int) string { return n[i] })
}

// UnmarshalJSON implements [json.Unmarshaler].
func (n *Names) UnmarshalJSON(b []byte) error { return n.decode(JSON, b) }

// UnmarshalMsgpack implements [msgpack.Unmarshaler].
func (n *Names) UnmarshalMsgpack(b []byte) error { return n.decode(MessagePack, b) }

func (n *Names) decode(e Encoding, b []byte) error {
	var text string
	if e.Unmarshal(b, &text) == nil {
		*n = ParseNames(text)
		return nil
	}
	return e.Unmarshal(b, (*[]string)(n))
}
