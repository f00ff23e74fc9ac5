package expect

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

// JSON returns the value that a file holds, and panics if it cannot.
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
	Name string
	X    [][]float64 // by column
	Y    []float64

	Intercept      bool      // of a linear model
	Degree         int       // the highest power of each column in a linear model
	Start1, Start2 []float64 // the two starts of a nonlinear model

	// These are the certified values.
	Coef, StdErr   []float64
	Sigma, R2, RSS float64
	Mean, SD       float64 // of a univariate set
	F              *float64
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
		floats := Fill(len(values), func(i int) float64 { return float64(values[i]) })
		AllNear(t, name+": "+key, got[key], floats, tolerance)
	}
}
