// Package check holds the module's errors, and the input checks that its packages share.
package check

import (
	"errors"
	"fmt"

	"github.com/lsq/lsq/internal/dd"
)

// Package lsq exports and documents these.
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

// Columns requires at most MaxColumns.
func Columns(n int) error {
	if n > MaxColumns {
		return fmt.Errorf("%w: %d columns, and the limit is %d", ErrTooLarge, n, MaxColumns)
	}
	return nil
}

// Count requires at most MaxCount observations.
func Count(n float64) error {
	if n > MaxCount {
		return fmt.Errorf("%w: %g observations, and the limit is 2⁵³", ErrTooLarge, n)
	}
	return nil
}

// Degree requires a power from 0 to MaxDegree.
func Degree(k int) error {
	switch {
	case k < 0:
		return fmt.Errorf("%w: the degree is %d, and must be 0 or more", ErrDomain, k)
	case k > MaxDegree:
		return fmt.Errorf("%w: the degree is %d, and the limit is %d", ErrTooLarge, k, MaxDegree)
	}
	return nil
}

// Length requires one value for each row.
func Length(name string, length, rows int) error {
	if length != rows {
		return fmt.Errorf("%w: %s has %d values for %d rows", ErrShape, name, length, rows)
	}
	return nil
}

// NotFinite reports the value v, which is NaN or infinite. Rows count from 0.
func NotFinite(name string, row int, v float64) error {
	return fmt.Errorf("%w: %s is %v in row %d; correct or remove that row", ErrNotFinite, name, v, row)
}

// Finite requires every value to be finite.
func Finite(name string, values []float64) error {
	for i, v := range values {
		if !dd.Finite(v) {
			return NotFinite(name, i, v)
		}
	}
	return nil
}

// Domain reports a finite value v that is not what it must be.
func Domain(name string, row int, v float64, must string) error {
	return fmt.Errorf("%w: %s is %v in row %d, and must be %s", ErrDomain, name, v, row, must)
}

// Level requires a confidence level between 0 and 1.
func Level(level float64) error {
	if !(level > 0 && level < 1) {
		return fmt.Errorf("%w: the level is %v, and must be between 0 and 1, such as 0.95", ErrDomain, level)
	}
	return nil
}
