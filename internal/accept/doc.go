// Package accept holds the tests that cut across every package: that intervals cover, that every call can be cancelled,
// that nil and zero values claim nothing, that every type prints and logs, that no input causes a panic, that the
// manual runs, and that every build gives the same bits.
//
// A test of one subject sits beside that subject's package, and uses internal/fixture as these do.
package accept
