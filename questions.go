package lsq

// TestTerm tests whether all the coefficients of a term are 0, given the other terms. The name is that of a column, such as
// "x" or "x^2", or of a factor, a spline or an interaction, such as "x:g". It is Wald's test, with the fit's own
// covariance. For a plain fit that is the F test of R's drop1.
func (r *Result) TestTerm(name string) (Test, error) {
	test, err := r.fit().TestTerm(name, r.Coef())
	return Test(test), err
}

// Combine estimates Σ weights[j]·cⱼ, such as the difference of two levels, or one group's slope. The answer has
// one entry, with its error, test and interval. One that depends on which column was dropped is [ErrSingular].
func (r *Result) Combine(weights []float64) (Estimates, error) {
	e, err := r.fit().Combine(weights, r.fit())
	return Estimates(e), err
}
