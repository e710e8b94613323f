package schemas

import "bytes"

// BareWords puts quotes around NaN, Infinity and -Infinity, which Python writes
// though JSON has no such words. The zero value is at the start of a text.
type BareWords struct{ quoted, escaped, word, minus bool }

// Quote appends the next part of the text to out, with its bare words in quotes.
// A final minus sign waits for the part that follows it.
func (b *BareWords) Quote(out, part []byte) []byte {
	for _, c := range part {
		if b.quoted {
			b.quoted, b.escaped = b.escaped || c != '"', !b.escaped && c == '\\'
			out = append(out, c)
			continue
		}
		word := c == 'N' || c == 'I' || b.word && 'a' <= c && c <= 'z'
		if word != b.word {
			out = append(out, '"')
		}
		if b.minus && c != 'N' {
			out = append(out, '-')
		}
		if b.word, b.minus, b.quoted = word, c == '-', c == '"'; !b.minus {
			out = append(out, c)
		}
	}
	return out
}

// quoteBareWords copies a message only if it may need quotes.
func quoteBareWords(body []byte) []byte {
	if !bytes.Contains(body, []byte("NaN")) && !bytes.Contains(body, []byte("Infinity")) {
		return body
	}
	var words BareWords
	// The space ends a word, or a minus sign, that ends the message.
	return words.Quote(words.Quote(make([]byte, 0, len(body)+len(body)/8), body), []byte(" "))
}
