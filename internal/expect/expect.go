// Package expect holds the assertions and fixtures that the module's tests share.
package expect

import (
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/lsq/lsq/internal/kernel"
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
	if got != want && !(math.IsNaN(got) && math.IsNaN(want)) && !(math.Abs(got/want-1) <= tolerance) {
		t.Errorf("%s = %.17g, want %.17g", what, got, want)
	}
}

// AllNear is Near for each value.
func AllNear(t testing.TB, what string, got, want []float64, tolerance float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s has %d values, want %d", what, len(got), len(want))
	}
	for i := range got {
		Near(t, what, got[i], want[i], tolerance)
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

// Rand returns a seeded generator.
func Rand(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0x15c)) }

// Fill returns f(0) … f(n−1).
func Fill[T any](n int, f func(i int) T) []T {
	v := make([]T, n)
	for i := range v {
		v[i] = f(i)
	}
	return v
}

// Normal returns n normal values.
func Normal(rng *rand.Rand, n int, mean, sd float64) []float64 {
	return Fill(n, func(int) float64 { return mean + float64(sd*rng.NormFloat64()) })
}

// Cases is how many cases a property test should run: n, or a tenth under -short. LSQ_CASES multiplies that.
func Cases(n int) int {
	if testing.Short() {
		return (n + 9) / 10
	}
	times, _ := strconv.Atoi(os.Getenv("LSQ_CASES"))
	return n * max(1, times)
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

// JSON reads a file.
func JSON[T any](path string) (v T) {
	OK(json.Unmarshal(Must(os.ReadFile(path)), &v))
	return v
}

// Golden returns a file in testdata that a release wrote. Such a file never
// changes. With LSQ_GOLDEN set, one that is missing is written from fresh.
func Golden(name string, fresh []byte) []byte {
	path := filepath.Join("testdata", name)
	if _, err := os.Stat(path); os.IsNotExist(err) && os.Getenv("LSQ_GOLDEN") != "" {
		OK(os.WriteFile(path, fresh, 0o644))
	}
	return Must(os.ReadFile(path))
}

// A NISTSet is one of NIST's Statistical Reference Datasets.
type NISTSet struct {
	Name                         string
	X                            [][]float64
	Y                            []float64
	Intercept                    bool
	Degree                       int
	Coef, StdErr, Start1, Start2 []float64
	Sigma, R2, RSS, Mean, SD     float64
	F                            *float64
}

// NIST reads one folder of the sets that LSQ_NIST names, and skips the test if that is unset.
func NIST(t testing.TB, folder string, count int) (sets []NISTSet) {
	root := os.Getenv("LSQ_NIST")
	if root == "" {
		t.Skip("LSQ_NIST is not set")
	}
	for _, path := range Must(filepath.Glob(filepath.Join(root, folder, "*.json"))) {
		sets = append(sets, JSON[NISTSet](path))
	}
	if len(sets) != count {
		t.Fatalf("found %d sets in %s, want %d", len(sets), folder, count)
	}
	return sets
}

// A Number is a float64 in a reference file, where null stands for NaN.
type Number float64

// UnmarshalJSON implements [json.Unmarshaler].
func (n *Number) UnmarshalJSON(data []byte) error {
	*n = Number(math.NaN())
	if text, err := strconv.Unquote(string(data)); err == nil { // such as "-Inf"
		*(*float64)(n), err = strconv.ParseFloat(text, 64)
		return err
	}
	return json.Unmarshal(data, (*float64)(n))
}

// Reference requires each list of reference values to be matched by the list of that name.
func Reference(t testing.TB, name string, got map[string][]float64, want map[string][]Number, tolerance float64) {
	t.Helper()
	if len(want) == 0 {
		t.Errorf("%s has no reference values", name)
	}
	for key, values := range want {
		AllNear(t, name+": "+key, got[key], Fill(len(values), func(i int) float64 { return float64(values[i]) }), tolerance)
	}
}
