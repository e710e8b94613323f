// Package batch turns a table into an immutable model of one target's
// conditional distribution, or of several targets and their dependence, and
// answers questions from it.
//
// [Fit] makes a [Model], [Model.MarshalBinary] and [Load] store it, and
// [Model.Answer] is the one function behind every way of asking. With a time
// field, answers follow each entity's latest rows, which a [State] holds, and
// [Model.Forecast] describes the steps to come. Nothing here does I/O or reads a
// clock: time and seeds are arguments.
package batch
