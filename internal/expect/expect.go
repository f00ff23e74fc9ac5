// Package expect holds what any test of this module may use: assertions on numbers and errors, seeded random values,
// readers of reference files, and the number of cases to run.
//
// It imports nothing of the library but internal/kernel, so that the tests inside a package can use it too.
// What needs the public API is in internal/fixture.
package expect

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
)

// Must returns v, and panics, which fails the test, if there is an error.
func Must[T any](v T, err error) T {
	OK(err)
	return v
}

// OK panics, which fails the test, if there is an error.
func OK(err error) {
	if err != nil {
		panic(err)
	}
}

// Err returns the error of a call with two results.
func Err[T any](_ T, err error) error { return err }

// Near requires got to be want, within a relative tolerance. NaN matches only NaN.
func Near(t testing.TB, what string, got, want, tolerance float64) {
	t.Helper()
	if !identical(got, want) && !(math.Abs(got/want-1) <= tolerance) {
		t.Errorf("%s = %.17g, want %.17g", what, got, want)
	}
}

// identical reports whether a and b are equal, or are both NaN.
func identical(a, b float64) bool { return a == b || math.IsNaN(a) && math.IsNaN(b) }

// AllNear requires each value of got to be that of want, within a relative tolerance. NaN matches only NaN.
func AllNear(t testing.TB, what string, got, want []float64, tolerance float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s has %d values, want %d", what, len(got), len(want))
	}
	for i := range got {
		Near(t, what, got[i], want[i], tolerance)
	}
}

// Within requires each value of got to be that of want, within a tolerance that is a share of the largest finite value
// of want. It suits lists in which some values are near 0.
func Within(t testing.TB, what string, got, want []float64, tolerance float64) {
	t.Helper()
	largest := 0.0
	for _, v := range want {
		if math.Abs(v) > largest && !math.IsInf(v, 0) {
			largest = math.Abs(v)
		}
	}
	near := func(a, b float64) bool { return identical(a, b) || math.Abs(a-b) <= tolerance*largest }
	if !slices.EqualFunc(got, want, near) {
		t.Errorf("%s = %.12g, want %.12g", what, got[:min(len(got), 8)], want[:min(len(want), 8)])
	}
}

// Finite requires that no value is NaN or infinite. It is for the answers of a call that gave no error.
func Finite(t testing.TB, values []float64) {
	t.Helper()
	if slices.ContainsFunc(values, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }) {
		t.Errorf("the values are %v, with no error", values)
	}
}

// Error requires err to wrap want, and to mention each of the words.
func Error(t testing.TB, err, want error, words ...string) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got the error %v, want %v", err, want)
		return
	}
	Contains(t, err.Error(), words...)
}

// Contains requires the text to hold each of the words.
func Contains(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, w := range words {
		if !strings.Contains(text, w) {
			t.Errorf("%q is missing from:\n%s", w, text)
		}
	}
}

// Digits returns the correct digits of the worst value, up to most. Where 0 is wanted, the error is absolute.
func Digits(got, want []float64, most float64) float64 {
	for i, w := range want {
		miss := math.Abs(got[i] - w)
		if w != 0 {
			miss /= math.Abs(w)
		}
		most = min(most, -math.Log10(miss))
	}
	return most
}
