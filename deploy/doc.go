// Package deploy holds ready-made configurations, and the tests that run as
// much of them as can run without a container engine.
package deploy
