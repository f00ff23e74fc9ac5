package orthogonal

import (
	"fmt"
	"math"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/report"
)

// A Line is y = Intercept() + Slope()·x, with its Estimates in that order. It never changes, is safe for concurrent
// use, and keeps none of the caller's data. A statistic that the fit does not define is NaN, as are all those of a nil
// or zero Line.
//
// Tests and intervals use Student's t after [VarianceRatio], and the normal distribution after [Sigmas]. Where the
// slope is fixed only loosely, or by a few distant points, they are widened so that they cover, and the summary says by
// how much. If the points do not rule out a vertical line, the intervals are unbounded.
type Line struct {
	lsq.Estimates
	fit     lineFit
	ratio   float64 // of Deming's fit, or 0 for York's
	origin  float64 // the x about which the equation is printed
	count   int
	missing float64
}

// A lineFit is a line with its uncertainty. It is held about a point among the data, so nothing cancels far from 0.
type lineFit struct {
	pivot     point // on the line
	slope     dd.Num
	chiSquare float64

	waist               float64 // the x, measured from the pivot, at which the height is uncorrelated with the slope
	heightErr, slopeErr float64 // the standard errors of that height and of the slope
	widening            float64 // of the standard errors, in tests and intervals
	note                string  // why there are no standard errors
}

// withoutStdErr returns f with no standard errors, for the given reason.
func (f lineFit) withoutStdErr(reason string) lineFit {
	f.heightErr, f.slopeErr = math.NaN(), math.NaN()
	f.widening = 1
	f.note = "no standard errors: " + reason
	return f
}

// rescale multiplies every x by 2^expX, and every y by 2^expY.
func (f *lineFit) rescale(expX, expY int) {
	f.pivot = point{f.pivot.x.Ldexp(expX), f.pivot.y.Ldexp(expY)}
	f.slope = f.slope.Ldexp(expY - expX)
	f.waist = dd.Ldexp(f.waist, expX)
	f.heightErr = dd.Ldexp(f.heightErr, expY)
	f.slopeErr = dd.Ldexp(f.slopeErr, expY-expX)
}

func (f *lineFit) isFinite() bool { return dd.Finite(f.slope.Hi) && dd.Finite(f.at(0)) }

// at returns the height of the line at x.
func (f *lineFit) at(x float64) float64 {
	const rounding = 0x1p-98 // of the pivot and the slope, below which a height that has cancelled is 0

	height := f.pivot.y.AddMul(f.slope, f.pivot.x.Neg().Plus(x)).Hi
	switch {
	case math.IsNaN(height): // as double-double makes of any overflow
		return f.pivot.y.Hi + 2*(f.slope.Hi*(x/2-f.pivot.x.Hi/2))
	case math.Abs(height) < rounding*math.Abs(f.pivot.y.Hi):
		return 0
	}
	return height
}

// slopeErrAt returns the part of the standard error of the height at x that is due to the slope, with a sign.
func (f *lineFit) slopeErrAt(x float64) float64 {
	return f.slopeErr * f.pivot.x.Neg().Plus(x).Plus(-f.waist).Hi
}

// stdErrAt returns the standard error of the height at x.
func (f *lineFit) stdErrAt(x float64) float64 { return math.Hypot(f.heightErr, f.slopeErrAt(x)) }

// correlation returns the correlation of the intercept with the slope.
func (f *lineFit) correlation() dd.Num {
	whole := f.stdErrAt(0)
	ofSlope, ofHeight := f.slopeErrAt(0)/whole, f.heightErr/whole
	return dd.Of(ofSlope).Div(dd.Product(ofSlope, ofSlope).Add(dd.Product(ofHeight, ofHeight)).Sqrt())
}

// setEstimates fills the Estimates from the other fields.
func (l *Line) setEstimates() {
	f := &l.fit
	interceptErr := f.stdErrAt(0)
	cross := f.slopeErrAt(0) * f.slopeErr
	e := infer.NewEstimates(
		[]string{"intercept", "x"},
		[]float64{f.at(0), f.slope.Hi},
		[]float64{interceptErr, f.slopeErr},
		[][]float64{{interceptErr * interceptErr, cross}, {cross, f.slopeErr * f.slopeErr}},
		l.errorDF(),
	)
	l.Estimates = lsq.Estimates(e.Widened(f.widening))
}

// errorDF returns the degrees of freedom of the tests and intervals.
func (l *Line) errorDF() float64 {
	if l.isYork() {
		return math.Inf(1)
	}
	return float64(l.DF())
}

func (l *Line) isYork() bool { return l.ratio == 0 }

// noLine stands in for a nil or zero Line.
var noLine = &Line{fit: lineFit{slope: dd.Of(math.NaN()), slopeErr: math.NaN()}}

func (l *Line) orNone() *Line {
	if l == nil || l.count == 0 {
		return noLine
	}
	return l
}

// Intercept returns the value at x = 0.
func (l *Line) Intercept() float64 { return l.At(0) }

// Slope returns the change in y for each unit of x.
func (l *Line) Slope() float64 { return l.orNone().fit.slope.Hi }

// SlopeInterval returns a confidence interval for the slope, or NaN if the level is not between 0 and 1.
func (l *Line) SlopeInterval(level float64) (lo, hi float64) {
	return infer.Estimates(l.orNone().Estimates).SlopeInterval(level)
}

// At returns the value of the line at x. It keeps its digits far from 0, where Intercept() + Slope()·x does not.
func (l *Line) At(x float64) float64 { return l.orNone().fit.at(x) }

// MeanInterval returns a confidence interval for the value of the line at a true x, at a level such as 0.95.
// The ends are NaN if the level is not between 0 and 1, or if the fit has no standard errors.
func (l *Line) MeanInterval(x, level float64) (lo, hi float64) {
	l = l.orNone()
	halfWidth := dist.Critical(level, l.errorDF()) * l.fit.widening * l.fit.stdErrAt(x)
	height := l.At(x)
	return height - halfWidth, height + halfWidth
}

// N returns the number of points that the fit used.
func (l *Line) N() int { return l.orNone().count }

// DF returns the residual degrees of freedom, which are two fewer than the points.
func (l *Line) DF() int { return max(0, l.N()-2) }

// ChiSquare tests whether the points are as near to the line as their [Sigmas] say. A small p-value means that the
// sigmas are too small, or that the truth is no line. After [VarianceRatio] there is no test, and P is NaN.
func (l *Line) ChiSquare() lsq.Test {
	if l.DF() == 0 || !l.isYork() {
		return lsq.Test(infer.NoTest)
	}
	return lsq.Test{Statistic: l.fit.chiSquare, DF: l.DF(), P: dist.ChiSquareTail(l.fit.chiSquare, float64(l.DF()))}
}

// Derive is [lsq.Result.Derive] for this fit.
func (l *Line) Derive(f func(coef []float64) float64) (lsq.Estimates, error) {
	l = l.orNone()
	e, err := infer.Estimates(l.Estimates).DerivePair(l.fit.correlation(), f)
	return lsq.Estimates(e), err
}

// String returns the equation of the line, as [lsq.Line.String] writes it, and then the table of its statistics.
func (l Line) String() string {
	if l.count == 0 {
		return infer.NoFit
	}
	notes := []string{l.methodLine(), l.fit.note, l.wideningLine(), infer.MissingLine(l.missing)}
	return infer.EquationOfLine(l.origin, l.At(l.origin), l.Slope()) + "\n" + infer.Estimates(l.Estimates).Summary(notes...)
}

// methodLine returns the line of a summary that names the method.
func (l *Line) methodLine() string {
	if l.isYork() {
		return fmt.Sprintf("York's fit of %d points: %v", l.count, l.ChiSquare())
	}
	return fmt.Sprintf("Deming's fit of %d points: variance ratio %s, errors by the jackknife",
		l.count, report.Number(l.ratio))
}

// wideningLine returns the line of a summary that explains any widening of the intervals.
func (l *Line) wideningLine() string {
	switch {
	case math.IsInf(l.fit.widening, 1):
		return "the intervals are unbounded: the points do not rule out a vertical line"
	case l.fit.widening > 1:
		return fmt.Sprintf("tests and intervals take the errors times %s, as the slope is fixed loosely or by few points",
			report.Short(l.fit.widening))
	}
	return ""
}

// The methods of the embedded Estimates are repeated here, so that a nil line has them too.

// Names returns the names of the coefficients, "intercept" and "x".
func (l *Line) Names() []string { return l.orNone().Estimates.Names() }

// Coef returns the intercept and the slope.
func (l *Line) Coef() []float64 { return l.orNone().Estimates.Coef() }

// StdErr returns the standard errors of the intercept and the slope: the jackknife's, or York's.
func (l *Line) StdErr() []float64 { return l.orNone().Estimates.StdErr() }

// Covariance returns the covariance matrix of the intercept and the slope.
func (l *Line) Covariance() [][]float64 { return l.orNone().Estimates.Covariance() }

// TValues returns each coefficient over its standard error, and over any widening.
func (l *Line) TValues() []float64 { return l.orNone().Estimates.TValues() }

// PValues returns the two-sided p-value for the intercept being 0, and for the slope.
func (l *Line) PValues() []float64 { return l.orNone().Estimates.PValues() }

// CoefIntervals returns confidence intervals for the intercept and the slope, at a level such as 0.95.
func (l *Line) CoefIntervals(level float64) (lo, hi []float64) {
	return l.orNone().Estimates.CoefIntervals(level)
}
