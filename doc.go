// Package lsq fits models to data by least squares and maximum likelihood. A fit
// is right to the last digit, or returns an error that says why there is none.
//
//	line, err := lsq.FitLine(x, y)
//	fmt.Println(line) // y = 1.4 + 0.8·x
//
// [FitPolynomial], [FitExponential] and [FitPower] fit other curves. For any
// model that is linear in its coefficients, describe the columns with a
// [Design] and call [Fit]. If the rows are structs, a [Formula] builds the
// design, and its [Predictor] predicts one row at a time.
//
// [SolveCramer] and [SolveGauss] solve square systems, and [PoissonMLE] and [NormalMLE] estimate distributions.
// [NormalEquations] fits rows that are never all in memory. [FitTrend] and [Window] follow data over time.
// A fit's [Result] has standard errors, tests, intervals and diagnostics.
//
// The package examples are ten textbook problems, and the first shows every step of the method.
//
// # Other packages
//
// These build on this one. They take its designs and options, and return its errors.
//
//   - robust: fits that outliers cannot bend, and quantile regression
//   - glm: logistic, Poisson, negative binomial and gamma regression
//   - lasso: penalised fits, whose penalty is chosen by cross-validation
//   - nonlinear: curves that are not linear in their parameters
//   - orthogonal: lines and planes through points that have errors in every coordinate
//   - mle: distributions, and any other likelihood
//   - plot: pictures of fits, as SVG
//
// # Notation
//
// The model is y = Mc + ε. The design matrix M has a row for each observation
// and a column for each coefficient in c. The residuals are r = y − Mc, and w
// are the rows' weights. The shortest r is perpendicular to every column of M,
// which gives the normal equations MᵀM·c = Mᵀy. κ is the condition number of M,
// with its columns centred and scaled to length 1, and u = 2⁻⁵³.
package lsq

import "github.com/lsq/lsq/internal/check"

// An error from this module wraps one of these values, which [errors.Is] can test for. The error's
// message names the row or column at fault, and says what to do about it. Rows count from 0.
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
	MaxColumns = check.MaxColumns // 4,096: of a design, with its factors expanded, or of a square system
	MaxDegree  = check.MaxDegree  // 100: of a power or a polynomial
)
