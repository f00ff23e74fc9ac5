package expect

import (
	"os"
	"strconv"
	"testing"

	"github.com/lsq/lsq/internal/kernel"
)

// The tests have three forms:
//
//	form      chosen by     Cases(n)                    Trials(n)
//	smallest  -short        a tenth of n                a tenth of n
//	plain     go test       an eighth, but 9 at least   n
//	long      LSQ_LONG=1    n                           n
//
// LSQ_CASES multiplies the numbers of the plain and the long form. Case k of a test is the same in every form.

// Long reports whether the tests run in their long form: LSQ_LONG is set, and -short is not.
func Long() bool { return os.Getenv("LSQ_LONG") != "" && !testing.Short() }

// Cases returns how many cases a property test should run, if its long form runs n.
// Each case must pass on its own, so any number of them is a valid test.
func Cases(n int) int {
	// Many tests choose among up to nine variants by the number of the case. The plain form keeps them all.
	const fewest = 9
	switch {
	case testing.Short():
		return (n + 9) / 10
	case Long():
		return n * multiplier()
	}
	return max((n+7)/8, min(n, fewest)) * multiplier()
}

// Trials returns how many trials a statistical test should run, if its limits were set for n. Such a test judges a
// share of its trials, such as the intervals that miss, and with fewer it could not tell a fault from chance. So only
// -short runs fewer, to show that the code works on another build.
func Trials(n int) int {
	if testing.Short() {
		return (n + 9) / 10
	}
	return n * multiplier()
}

// multiplier returns LSQ_CASES, or 1 if that is not a positive number.
func multiplier() int {
	times, _ := strconv.Atoi(os.Getenv("LSQ_CASES"))
	return max(1, times)
}

// EachKernel runs test with the assembly, if this build has it, and with its portable twin.
func EachKernel(t *testing.T, test func(t *testing.T)) {
	if kernel.Vector {
		t.Run("vector", test)
		kernel.Vector = false
		defer func() { kernel.Vector = true }()
	}
	t.Run("portable", test)
}
