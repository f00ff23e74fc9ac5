package lsq

import "github.com/lsq/lsq/internal/check"

// Errors wrap one of these, for [errors.Is]. The message names the row or
// column, and what to do about it. Rows count from 0.
var (
	ErrShape         = check.ErrShape         // lengths, columns or names do not agree
	ErrNotFinite     = check.ErrNotFinite     // a NaN or an infinity, or an answer beyond the range of float64
	ErrDomain        = check.ErrDomain        // a value or an option that is not allowed
	ErrTooFewRows    = check.ErrTooFewRows    // fewer rows than coefficients
	ErrSingular      = check.ErrSingular      // the data does not determine the answer
	ErrTooLarge      = check.ErrTooLarge      // past MaxColumns, MaxDegree or 2⁵³ observations
	ErrNoConvergence = check.ErrNoConvergence // an iterative fit did not reach its answer
	ErrFormat        = check.ErrFormat        // saved data is damaged, or from a newer version
)

// Past these limits a call returns [ErrTooLarge], before it allocates.
const (
	MaxColumns = 4096 // of a design, with its factors expanded, or of a square system
	MaxDegree  = 100  // of a power or a polynomial
)
