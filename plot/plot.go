// Package plot draws a fit, a trend, residuals, a distribution or a lasso's path as SVG, with the standard library
// alone.
//
// A picture has its own background, light or dark as the viewer prefers. Points
// that fall on the same spot are drawn once, so any number of them makes a file
// under 1 MB, with every outlier in it.
//
// Besides the options here, Fit, Trend and Histogram take [lsq.SkipMissing], to leave out points that hold a NaN.
// Residuals and QQ always leave those out, as diagnostics have NaN for each row that a fit left out.
package plot

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/lsq/lsq"
)

// A Curve is anything that can be evaluated, such as an [lsq.Line]. If it also
// has MeanInterval(x, level float64) (lo, hi float64), it is drawn with that band.
type Curve interface {
	At(x float64) float64
}

// Fit draws the points (x[i], y[i]) with the curve and its confidence band.
// With [lsq.Sigmas], each point has an error bar of one sigma each way.
func Fit(w io.Writer, x, y []float64, curve Curve, opts ...Option) error {
	set, err := parse(opts, fitOptions, "Fit")
	if err != nil {
		return err
	}
	if curve == nil && len(set.curves) == 0 {
		return fmt.Errorf("%w: the curve is nil", lsq.ErrShape)
	}
	c := newChart(set, labels{"x", "y"})
	if err := c.readPoints(x, y, set); err != nil {
		return err
	}
	extent := c.x // of the points, without the place for 0
	c.x.placeZero()
	for _, label := range slices.Sorted(maps.Keys(set.curves)) {
		k := slices.Index(c.groups.legend, label)
		if k < 0 || set.curves[label] == nil {
			return fmt.Errorf("%w: the curve of group %q is nil, or has no points", lsq.ErrShape, label)
		}
		if err := c.addCurve(set.curves[label], k+1, c.groups.extents[k], set); err != nil {
			return err
		}
	}
	if curve != nil {
		if err := c.addCurve(curve, noGroup, extent, set); err != nil {
			return err
		}
	}
	return c.write(w)
}

// Residuals draws residuals against fitted values, as [lsq.Diagnostics] holds
// them. A curve or a funnel in the points shows what the model has missed.
func Residuals(w io.Writer, fitted, residuals []float64, opts ...Option) error {
	set, err := parse(opts, commonOptions, "Residuals")
	if err != nil {
		return err
	}
	c := newChart(set, labels{"fitted value", "residual"})
	if err := c.setPoints(fitted, residuals, skipMissing); err != nil {
		return err
	}
	c.y.include(0)
	c.lines = []line{{points: []point{{c.x.least, 0}, {c.x.most, 0}}, fixed: true}}
	return c.write(w)
}
