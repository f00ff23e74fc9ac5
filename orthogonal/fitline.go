package orthogonal

import (
	"fmt"
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/rows"
)

// FitLine fits y = a + b·x to points that have errors in both x and y. With the variances vx and vy of those errors,
// it finds the global minimum of
//
//	χ² = Σ (y − a − b·x)²/(vy + b²·vx)
//
// The answer depends on the variances, so FitLine needs either [VarianceRatio] or [Sigmas]. It has 13 digits in any
// units and at any origin. If the best line is vertical, or no direction is the best, the error is [lsq.ErrSingular].
func FitLine(x, y []float64, opts ...Option) (*Line, error) {
	var set option.Set
	settings, err := readLineOptions(&set, opts)
	if err != nil {
		return nil, err
	}
	sample := rows.Open(&set.Rows, set.Limits)
	defer sample.Close()
	points, err := takePoints(sample, x, y)
	if err != nil {
		return nil, err
	}

	line := &Line{
		ratio:   settings.ratio,
		origin:  points.displayOrigin(),
		count:   points.count,
		missing: sample.Missing(),
	}
	if set.Has(option.VarianceRatio) {
		line.fit, err = fitDeming(points, settings.ratio)
	} else {
		line.fit, err = fitYork(points, settings.sigmaX, settings.sigmaY)
	}
	if err != nil {
		return nil, err
	}
	tilted := line.fit.slope.Hi != 0
	line.fit.rescale(points.expX, points.expY)
	if !line.fit.isFinite() || tilted && line.fit.slope.Hi == 0 {
		return nil, fmt.Errorf("%w: the slope or the intercept is beyond the range of float64; use other units",
			check.ErrNotFinite)
	}
	line.setEstimates()
	return line, nil
}

var (
	errVertical = fmt.Errorf("%w: the best line is vertical; swap x and y, or use FitPlane", check.ErrSingular)

	errNoDirection = fmt.Errorf("%w: the points have no direction, as lines of different slopes fit them equally well",
		check.ErrSingular)
)

// A cloud is the points of a line. Both methods work in standard units, in which x and y each have a spread of about 1.
// Those differ from the caller's by powers of two, so nothing is rounded.
type cloud struct {
	sample         *rows.Sample
	x              []float64
	count          int
	expX, expY     int     // a standard unit is 2^exp of the caller's
	scaleX, scaleY float64 // 2^−exp
	mean           point
	xx, xy, yy     dd.Num // the sums of products about the mean
}

// A point is a place in double-double.
type point struct{ x, y dd.Num }

// takePoints gives the sample its points, and sums them.
func takePoints(sample *rows.Sample, x, y []float64) (*cloud, error) {
	if err := sample.TakeCurve(model.LineForm, 1, false, x, y); err != nil {
		return nil, err
	}
	equations, err := sample.Sum(sample.Model())
	if err != nil {
		return nil, err
	}
	sums := &equations.Sums
	if err := sample.Model().CheckCount(sums.Count, true); err != nil {
		return nil, err
	}
	columnX, columnY := gram.LineX, sums.Y()
	c := &cloud{
		sample: sample,
		x:      x,
		count:  int(sums.Count),
		expX:   spreadExp(sums, columnX),
		expY:   spreadExp(sums, columnY),
	}
	c.scaleX, c.scaleY = dd.Pow2(-c.expX), dd.Pow2(-c.expY)
	c.mean = point{sums.Centre(columnX).Scaled(c.scaleX), sums.Centre(columnY).Scaled(c.scaleY)}
	c.xx = centredProduct(sums, columnX, columnX, 2*c.expX)
	c.xy = centredProduct(sums, columnX, columnY, c.expX+c.expY)
	c.yy = centredProduct(sums, columnY, columnY, 2*c.expY)
	switch {
	case c.xx.Hi <= 0 && c.yy.Hi <= 0:
		return nil, fmt.Errorf("%w: the points are all the same, and so have no direction", check.ErrSingular)
	case c.xx.Hi <= 0:
		return nil, errVertical
	}
	return c, nil
}

// displayOrigin returns the x, in the caller's units, about which to print a line through the points.
func (c *cloud) displayOrigin() float64 {
	spread := math.Sqrt(c.xx.Hi / float64(c.count))
	return infer.OriginOfLine(dd.Ldexp(c.mean.x.Hi, c.expX), dd.Ldexp(spread, c.expX))
}

// rounding returns the share by which the rounding of the points' coordinates may have changed their sums. It has a
// limit, because coordinates that are far from 0 may well be exact.
func (c *cloud) rounding() float64 {
	const limit = 1e-6 // which is above the rounding of a spread of 1 at Unix seconds
	return min(16*dd.U*(1+math.Abs(c.mean.x.Hi)+math.Abs(c.mean.y.Hi)), limit)
}

// spreadExp returns the binary exponent of the standard deviation of column j, or of its value if it is constant.
func spreadExp(sums *gram.Sums, j int) int {
	const limit = 1000 // so that the power of two and its reciprocal are both normal numbers

	size := math.Sqrt(sums.Centred(j) / sums.Weight())
	if size == 0 {
		size = math.Abs(sums.Axes[j].Shift)
	}
	if size == 0 {
		return 0
	}
	return max(-limit, min(sums.Axes[j].Exp+dd.Exponent(size), limit))
}

// centredProduct returns the sum of the products of two of the caller's columns about their means, in units of 2^exp.
// The weights keep the scale that they have in the sums.
func centredProduct(sums *gram.Sums, i, j, exp int) dd.Num {
	return sums.CentredProduct(i, j).Ldexp(sums.Axes[i].Exp + sums.Axes[j].Exp - exp)
}

// eachPoint is a pass whose visitor does dozens of operations for each point.
var eachPoint = rows.Pass{Costly: true}
