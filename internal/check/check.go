// Package check holds the module's errors, and the checks of input that its packages share, so that one
// mistake gets one message wherever it is made. A check returns nil for good input, and otherwise an error
// that wraps one of the values below. The package also has [Watch], by which long work learns of a cancellation.
package check

import (
	"errors"
	"fmt"

	"github.com/lsq/lsq/internal/dd"
)

// The kinds of error. Package lsq exports and documents them.
var (
	ErrShape         = errors.New("lsq: wrong shape")
	ErrNotFinite     = errors.New("lsq: not finite")
	ErrDomain        = errors.New("lsq: out of domain")
	ErrTooFewRows    = errors.New("lsq: too few rows")
	ErrSingular      = errors.New("lsq: singular")
	ErrTooLarge      = errors.New("lsq: too large")
	ErrNoConvergence = errors.New("lsq: no convergence")
	ErrFormat        = errors.New("lsq: unreadable")
)

// The limits behind ErrTooLarge.
const (
	MaxColumns = 4096
	MaxDegree  = 100
	MaxCount   = 1 << 53 // observations, as a float64 counts no further
)

// ErrNoFit is the error of a nil or zero result.
var ErrNoFit = fmt.Errorf("%w: the result is empty, and not that of a fit", ErrShape)

// Columns returns an error if n columns are more than MaxColumns.
func Columns(n int) error {
	if n > MaxColumns {
		return fmt.Errorf("%w: %d columns, and the limit is %d", ErrTooLarge, n, MaxColumns)
	}
	return nil
}

// Count returns an error if n observations are more than MaxCount.
func Count(n float64) error {
	if n > MaxCount {
		return fmt.Errorf("%w: %g observations, and the limit is 2⁵³", ErrTooLarge, n)
	}
	return nil
}

// Degree returns an error unless the power k is from 0 to MaxDegree.
func Degree(k int) error {
	switch {
	case k < 0:
		return fmt.Errorf("%w: the degree is %d, and must be 0 or more", ErrDomain, k)
	case k > MaxDegree:
		return fmt.Errorf("%w: the degree is %d, and the limit is %d", ErrTooLarge, k, MaxDegree)
	}
	return nil
}

// Length returns an error unless the named list has one value for each row.
func Length(name string, length, rows int) error {
	if length != rows {
		return fmt.Errorf("%w: %s has %d values for %d rows", ErrShape, name, length, rows)
	}
	return nil
}

// NotFinite returns the error for a NaN or an infinity v in a row of the named list. Rows count from 0.
func NotFinite(name string, row int, v float64) error {
	return fmt.Errorf("%w: %s is %v in row %d; correct or remove that row", ErrNotFinite, name, v, row)
}

// Finite returns an error for the first NaN or infinity in the named list, if it has one.
func Finite(name string, values []float64) error {
	for i, v := range values {
		if !dd.Finite(v) {
			return NotFinite(name, i, v)
		}
	}
	return nil
}

// Domain returns the error for a finite value v that is not allowed in a row of the named list. must says
// what is allowed, such as "0 or more".
func Domain(name string, row int, v float64, must string) error {
	return fmt.Errorf("%w: %s is %v in row %d, and must be %s", ErrDomain, name, v, row, must)
}

// Level returns an error unless the confidence level is strictly between 0 and 1.
func Level(level float64) error {
	if !(level > 0 && level < 1) {
		return fmt.Errorf("%w: the level is %v, and must be between 0 and 1, such as 0.95", ErrDomain, level)
	}
	return nil
}
