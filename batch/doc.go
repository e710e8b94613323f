// Package batch turns a table into an immutable model of one target's
// conditional distribution, or of two targets and their dependence, and
// answers questions from it.
//
// [Fit] makes a [Model], [Model.MarshalBinary] and [Load] store it, and
// [Model.Answer] is the one function behind every way of asking. The
// estimators are in packages density and pair. Nothing here does I/O or reads
// a clock: time and seeds are arguments.
package batch
