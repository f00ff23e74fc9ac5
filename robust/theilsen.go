package robust

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/slopes"
)

// A Line is y = Intercept() + Slope()·x, as [FitTheilSen] fits it. It never changes, and is safe for concurrent use.
// It keeps a copy of the points, 16 bytes for each, from which it works out an interval or a test when asked.
// A saved Line has no points. The numbers of a nil or zero Line are NaN.
type Line struct {
	slope     float64
	intercept dd.Num  // whose low part keeps At accurate far from x = 0
	origin    float64 // the x about which the equation is printed
	n         int
	missing   int // the points that SkipMissing left out
	inference *senInference
}

// FitTheilSen fits the Theil-Sen line to the points (x[i], y[i]). Up to 29% of them may be outliers, in x or in y.
// The slope is the exact median of the slopes between all points with different x, rounded once, and the intercept is
// the median of y − slope·x. It takes O(n) memory and expected O(n log n) time. The points may be in any order.
//
// The interval and the test take the points to be independent. For a time series, use [lsq.FitTrend].
// The options are [lsq.SkipMissing], [lsq.Workers] and [lsq.Context].
func FitTheilSen(x, y []float64, opts ...Option) (*Line, error) {
	var set option.Set
	if err := set.Parse(opts, option.SkipMissing|option.Workers, "robust.FitTheilSen"); err != nil {
		return nil, err
	}
	kept, err := readPoints(x, y, &set.Rows)
	if err != nil {
		return nil, err
	}
	n := len(kept)
	points, err := slopes.New(kept, set.Limits)
	if err != nil {
		return nil, err
	}
	if points.Pairs() == 0 {
		return nil, fmt.Errorf("%w: x does not vary", lsq.ErrSingular)
	}
	slope, err := points.Median(set.Limits)
	if err != nil {
		return nil, err
	}
	if !dd.Finite(slope) {
		return nil, fmt.Errorf("%w: the slope overflows; rescale the data", lsq.ErrNotFinite)
	}
	intercept, err := points.Intercept(slope, set.Limits)
	if err != nil {
		return nil, err
	}
	if !dd.Finite(intercept.Hi) {
		return nil, fmt.Errorf("%w: the intercept overflows; rescale the data", lsq.ErrNotFinite)
	}
	return &Line{
		slope:     slope,
		intercept: intercept,
		origin:    infer.OriginOfLine(points.Point(n/2).X, spreadOfX(points, n)),
		n:         n,
		missing:   len(x) - n,
		inference: &senInference{points: points, n: n, workers: set.Limits.Workers},
	}, nil
}

// readPoints returns a copy of the points that take part, which are finite, and enough for a line.
func readPoints(x, y []float64, choice *rows.Choice) ([]slopes.Point, error) {
	if err := check.Length("y", len(y), len(x)); err != nil {
		return nil, err
	}
	if len(x) > slopes.MaxPoints {
		return nil, fmt.Errorf("%w: %d points, and the limit is %d", lsq.ErrTooLarge, len(x), slopes.MaxPoints)
	}
	points := make([]slopes.Point, 0, len(x))
	for i := range x {
		switch {
		case choice.SkipMissing && (math.IsNaN(x[i]) || math.IsNaN(y[i])):
			continue
		case !dd.Finite(x[i]):
			return nil, badCoordinate("x", i, x[i])
		case !dd.Finite(y[i]):
			return nil, badCoordinate("y", i, y[i])
		}
		points = append(points, slopes.Point{X: x[i], Y: y[i]})
	}
	if len(points) < 2 {
		return nil, fmt.Errorf("%w: a line needs 2 complete points, and the data has %d", lsq.ErrTooFewRows, len(points))
	}
	return points, nil
}

// badCoordinate returns the error for a NaN or an infinity v in a row of the named list.
func badCoordinate(name string, row int, v float64) error {
	err := check.NotFinite(name, row, v)
	if math.IsNaN(v) {
		return fmt.Errorf("%w, or pass SkipMissing()", err)
	}
	return err
}

// spreadOfX returns the interquartile range of the x of n points, or their whole range if that is 0.
func spreadOfX(points *slopes.Set, n int) float64 {
	if spread := points.Point(n-1-n/4).X - points.Point(n/4).X; spread > 0 {
		return spread
	}
	return points.Point(n-1).X - points.Point(0).X
}

// noLine stands in for a nil or zero Line.
var noLine = &Line{slope: math.NaN(), intercept: dd.Of(math.NaN()), inference: &senInference{test: infer.NoTest}}

func (l *Line) orNone() *Line {
	if l == nil || l.inference == nil {
		return noLine
	}
	return l
}

// N returns the number of points that the fit used. It includes the outliers.
func (l *Line) N() int { return l.orNone().n }

// Slope returns the change in y for each unit of x.
func (l *Line) Slope() float64 { return l.orNone().slope }

// Intercept returns the value at x = 0.
func (l *Line) Intercept() float64 { return l.orNone().intercept.Hi }

// At returns the value of the line at x. Unlike Intercept() + Slope()·x, it stays accurate for data far from x = 0.
func (l *Line) At(x float64) float64 {
	l = l.orNone()
	if y := dd.Product(l.slope, x).Add(l.intercept).Hi; dd.Finite(y) {
		return y
	}
	return math.FMA(l.slope, x, l.intercept.Hi) // the product alone may have overflowed
}

// SlopeInterval returns Sen's confidence interval for the slope, at a level such as 0.95, as scipy's theilslopes does.
// Its ends are two of the slopes between the points. But if y is rounded, and that has biased an end by over half
// a standard error, the end is moved out. Finding the interval takes about twice as long as the fit did, or several
// times that if y is coarsely rounded, and the fit's Context does not cancel it.
//
// The ends are NaN if the level is not between 0 and 1, if there are too few points to reach it, or if so many slopes
// are equal that the interval would have no width. [Line.String] gives the reason for the level 0.95.
//
// A loaded Line has the intervals at the levels 0.5, 0.68, 0.8, 0.9, 0.95, 0.98, 0.99 and 0.999. For another level it
// gives that of the next higher one, and above 0.999 it gives NaN.
func (l *Line) SlopeInterval(level float64) (lo, hi float64) {
	interval := l.orNone().inference.interval(level)
	return interval.lo, interval.hi
}

// MannKendall tests whether y tends to rise or to fall with x, by the signs of the slopes. It allows for ties in both
// variables. The statistic is z², a χ² on 1 degree of freedom, where z is Kendall's score over its standard deviation,
// with no continuity correction. The p-value is two-sided, is rough below 10 points, and is NaN if y does not vary.
func (l *Line) MannKendall() lsq.Test { return lsq.Test(l.orNone().inference.mannKendall()) }

// String returns the equation of the line, the 95% interval of its slope, and the Mann-Kendall test.
func (l Line) String() string {
	if l.orNone() == noLine {
		return infer.NoFit
	}
	interval := l.inference.interval(summaryLevel)
	ends := report.Number(interval.lo) + " to " + report.Number(interval.hi)
	if interval.gap != noGap {
		ends = "none, as " + interval.gap.String()
	}
	lines := []string{
		infer.EquationOfLine(l.origin, l.At(l.origin), l.slope),
		fmt.Sprintf("Theil-Sen, %d points; 95%% interval of the slope: %s", l.n, ends),
		"Mann-Kendall: " + l.MannKendall().String(),
		infer.MissingLine(float64(l.missing)),
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}
