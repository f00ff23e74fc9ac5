package nonlinear

import (
	"math"
	"slices"
)

// A family is a kind of built-in curve: height·shape(x), plus an offset if it has one.
// The height and the offset are linear, so a start has only to guess the one or two parameters of the shape.
//
// The parameters are the height, then those of the shape, and then any offset.
// With plateaus, they are the offset, then offset + height, and then those of the shape.
type family struct {
	name     string
	names    []string // of the parameters
	equation string
	offset   bool
	plateaus bool
	ratios   bool // the shape depends on ratios of x, which must be 0 or more

	// signed holds the parameters that keep their sign, as the other sign gives no curve, or the same one mirrored.
	// Each has the ratio to its estimate beyond which the curve is as good as at its limit.
	signed map[int]float64

	// positive lists the parameters that have a meaning only above 0, where their intervals therefore stay.
	positive []int

	// places lists the parameters that are values of x.
	places []int

	// shape sets out to the shape at each x. The parameters of the shape are b[1] and b[2].
	shape func(out, x []float64, origin float64, b []float64)

	// slopes sets out[k−1] to the derivative of height·shape in b[k], given the values of the shape.
	slopes func(out [][]float64, shape, x []float64, origin, height float64, b []float64)

	// guesses returns the shapes to try for a start, in runs, of which each is a line through the shape's parameters.
	guesses func(s *sketch) []guess

	// reach, unless it is nil, returns the range of x outside which a guessed curve is about 0.
	reach func(g guess) (from, to float64)

	// toUsualOrigin is nil unless the shape is exp(b[1]·distance) from an origin. Such a curve is fitted about an origin
	// among the data, which keeps it well conditioned. This gives the distance from there to the usual origin.
	toUsualOrigin func(origin float64) float64
}

// withOffset returns the family of the same curves on a baseline.
func (f family) withOffset() *family {
	f.name += " with offset"
	f.names = append(slices.Clip(f.names), "offset")
	f.equation += " + offset"
	f.offset = true
	f.reach = nil
	return &f
}

// linearParameters returns the numbers of the parameters that multiply the shape, and that add to it.
// The second means nothing if the family has no offset.
func (f *family) linearParameters() (height, offset int) {
	if f.plateaus {
		return 1, 0
	}
	return 0, len(f.names) - 1
}

// isLinear reports whether parameter j multiplies the shape or adds to it.
func (f *family) isLinear(j int) bool {
	jHeight, jOffset := f.linearParameters()
	return j == jHeight || f.offset && j == jOffset
}

// split returns the height and the offset in b, and the parameters as the shape numbers them.
func (f *family) split(b []float64) (height, offset float64, ofShape []float64) {
	jHeight, jOffset := f.linearParameters()
	height = b[jHeight]
	if f.offset {
		offset = b[jOffset]
	}
	if f.plateaus {
		height -= offset
	}
	return height, offset, b[jHeight:]
}

// usualOrigin returns the x at which a scale is the curve's value.
func (f *family) usualOrigin() float64 {
	if f.ratios {
		return 1
	}
	return 0
}

// A curve is a family about the origin at which it is fitted. Only an exponential or a power depends on that.
type curve struct {
	family *family
	origin float64
}

// values sets out to the curve at each x.
func (c curve) values(b, x, out []float64) {
	height, offset, ofShape := c.family.split(b)
	out = out[:len(x)]
	c.family.shape(out, x, c.origin, ofShape)
	for i, v := range out {
		out[i] = height*v + offset
	}
}

// model returns the curve as the model of a Result.
func (c curve) model() fittedModel {
	return fittedModel{curve: c, function: func(x float64, b []float64) float64 {
		pair := []float64{x, 0}
		c.values(b, pair[:1], pair[1:])
		return pair[1]
	}}
}

// scaleFactor returns the factor that turns b[0] into the scale at the usual origin, or 1 if that is out of range.
func (c curve) scaleFactor(b []float64) float64 {
	if c.family.toUsualOrigin == nil {
		return 1
	}
	factor := math.Exp(b[1] * c.family.toUsualOrigin(c.origin))
	if scale := math.Abs(b[0] * factor); scale > 1e-300 && scale < 1e300 {
		return factor
	}
	return 1
}

// movesScale reports whether the scale in b is reported at another origin than the one that it was fitted about.
func (c curve) movesScale(b []float64) bool { return c.family != nil && c.scaleFactor(b) != 1 }

// coefficients are the parameters of a fit as the caller sees them.
type coefficients struct {
	values, stdErr []float64
	covariance     [][]float64
	free           []float64 // nil, or the values without the bounds
	origin         float64   // about which a scale is given, or 0 for the usual one
}

// report returns the fitted coefficients, whose uncertainty is u, with any scale moved to the usual origin if it is in
// range there. It reuses the memory of their standard errors, covariance and free values.
func (c curve) report(fitted coefficients, u *uncertainty) coefficients {
	if c.family.toUsualOrigin == nil {
		return fitted
	}
	b, stdErr, covariance := fitted.values, fitted.stdErr, fitted.covariance
	distance := c.family.toUsualOrigin(c.origin)
	factor := c.scaleFactor(b)
	if factor == 1 && math.Abs(b[1]*distance) > 1 {
		fitted.origin = c.origin
		return fitted
	}

	// The new scale changes by factor·(δb₀ + lever·δb₁). Its standard error comes from
	// the correlation, as the variances themselves may be out of range.
	lever := b[0] * distance
	rateColumn := slices.Index(u.moving, 1)
	if rateColumn < 0 { // the rate is fixed
		lever = 0
	}
	var correlation, fromRate float64
	if lever != 0 {
		fromRate = lever * stdErr[1]
		if rateColumn == 1 && u.fit != nil {
			correlation = u.fit.Correlation(1, 2)
		}
	}
	independent := math.Sqrt(max(0, 1-correlation*correlation)) * fromRate
	stdErr[0] = factor * math.Hypot(stdErr[0]+correlation*fromRate, independent)
	for j := 1; j < len(b); j++ {
		covariance[0][j] *= factor
		if lever != 0 {
			covariance[0][j] += factor * lever * covariance[1][j]
		}
		covariance[j][0] = covariance[0][j]
	}
	covariance[0][0] = stdErr[0] * stdErr[0]

	values := slices.Clone(b)
	values[0] *= factor
	free := fitted.free
	if free != nil {
		free[0] = factor * (free[0] + float64(lever*(free[1]-b[1])))
	}
	return coefficients{values: values, stdErr: stdErr, covariance: covariance, free: free}
}
