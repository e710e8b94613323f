// Package schemas holds what crosses ogive's boundaries: rows, model specs,
// queries and answers, events, subjects, errors and limits, with their JSON
// and MessagePack codecs, and the envelope of every stored format.
//
// Decoders treat their input as untrusted. They check each declared length
// against the bytes that are there, and bound the depth of nesting.
package schemas
