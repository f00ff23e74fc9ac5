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
