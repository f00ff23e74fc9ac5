package infer

import (
	"cmp"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/noise"
	"github.com/lsq/lsq/internal/solve"
)

// This file turns the record of a trend into the evidence on which package noise judges it.

// A cellMean describes the samples in one cell of time, in the working columns and the units of the sums.
type cellMean struct {
	weight   float64
	row      []float64 // the mean of each column
	variance float64   // of the time
	residual float64   // the mean
}

// halfLength returns half the length of a stretch of evenly spread times that has the cell's variance.
func (c *cellMean) halfLength() float64 { return math.Sqrt(3 * c.variance) }

// means returns the means of the cells of the trend x, in the order of time.
func (r *record) means(x *solve.Solution) (means []cellMean) {
	const leastWeight = 1e-200 // a cell with less tells nothing, and its variance could overflow
	axes := x.Sums.Axes
	var z []dd.Num
	for k, average := range r.cells.Averages(x.Sums.WeightExp) {
		if average.Weight < leastWeight {
			continue
		}
		z = x.CurveRow(z[:0], r.cells.Origin.Plus(average.Time))
		for h, sums := range r.seasons {
			j := model.FirstSeason + h
			z[j] = dd.Sum(dd.Ldexp(sums[k]/average.Weight, -axes[j].Exp), -axes[j].Shift)
		}
		mean := cellMean{
			weight:   average.Weight,
			row:      highParts(z),
			variance: dd.Ldexp(average.Variance, -2*axes[gram.LineX].Exp),
			residual: average.Y.Ldexp(-x.YAxis().Exp).Plus(-x.YAxis().Shift).Sub(dd.Dot(z, x.Gamma)).Hi,
		}
		means = append(means, mean)
	}
	if rest, ok := restOf(x, means); ok {
		means = append(means, rest)
		slices.SortFunc(means, func(a, b cellMean) int { return cmp.Compare(a.row[gram.LineX], b.row[gram.LineX]) })
	}
	return means
}

// highParts returns some values rounded to float64.
func highParts(values []dd.Num) []float64 {
	rounded := make([]float64, len(values))
	for j, v := range values {
		rounded[j] = v.Hi
	}
	return rounded
}

// restOf returns the mean of the samples of a stream that the cells lack, and reports whether there are any. A window
// drops a cell as soon as its first sample leaves. The rest is the fit's sums less the cells', as all residuals add to 0.
func restOf(x *solve.Solution, means []cellMean) (rest cellMean, ok bool) {
	if x.Weighted || x.KnownScale || len(x.Model.Seasons()) > 0 { // which no stream's sums are
		return cellMean{}, false
	}
	weight := x.Sums.Weight()
	time, square := x.Sums.At(gram.LineX, gram.Ones), x.Sums.At(gram.LineX, gram.LineX)
	residual := 0.0
	for _, c := range means {
		t := c.row[gram.LineX]
		weight -= c.weight
		time = time.Sub(dd.Product(c.weight, t))
		square = square.Sub(dd.Product(t, t).Plus(c.variance).Times(c.weight))
		residual -= c.weight * c.residual
	}
	if samples := dd.Ldexp(weight, x.Sums.WeightExp); samples < 1 {
		return cellMean{}, false
	}
	mean := time.Hi / weight
	return cellMean{
		weight:   weight,
		row:      []float64{gram.Ones: 1, gram.LineX: mean},
		variance: max(0, square.Hi/weight-mean*mean),
		residual: residual / weight,
	}, true
}

// An averaged trend is one that is seen through the means of its cells. Each inner list has an entry for each cell.
type averaged struct {
	noise.Evidence
	start, span float64     // of the samples, in the working column of time
	means       [][]float64 // by column
	sums        [][]float64 // by column: the means times the weights
	influences  [][]float64 // by column: how far the mean of y moves its coefficient
}

// newAveraged returns the trend x as its cells show it. It takes G⁻¹, and the textbook's σ.
func newAveraged(x *solve.Solution, cells []cellMean, inverse []dd.Num, sigma float64) *averaged {
	a := &averaged{start: math.Inf(1)}
	end := math.Inf(-1)
	for _, c := range cells {
		a.start = min(a.start, c.row[gram.LineX]-c.halfLength())
		end = max(end, c.row[gram.LineX]+c.halfLength())
	}
	a.span = end - a.start
	a.Count = x.Sums.Count

	columns := x.Y()
	a.means, a.sums, a.influences = lists(columns, len(cells)), lists(columns, len(cells)), lists(columns, len(cells))
	for k, c := range cells {
		middle, half := (c.row[gram.LineX]-a.start)/a.span, c.halfLength()/a.span
		a.Stretches = append(a.Stretches, noise.Stretch{From: middle - half, To: middle + half, Weight: c.weight})
		a.Residuals = append(a.Residuals, c.residual/sigma)
		for j, mean := range c.row {
			a.means[j][k], a.sums[j][k] = mean, c.weight*mean
		}
	}
	for j := range columns {
		for l := range columns {
			kernel.AddScaled(a.influences[j], inverse[j*columns+l].Hi, a.sums[l])
		}
	}
	a.Slope = make([]float64, len(cells))
	kernel.AddScaled(a.Slope, 1/math.Sqrt(inverse[gram.LineX*columns+gram.LineX].Hi), a.influences[gram.LineX])
	a.findFitted(&x.Sums)
	return a
}

// lists returns that many lists of n zeros.
func lists(count, n int) [][]float64 {
	return slices.Collect(slices.Chunk(make([]float64, count*n), n))
}

// findFitted sets a.Fitted to orthonormal columns that span those whose fit has taken noise out of the cells' means.
// A harmonic that is faster than the cells is fitted mostly to the changes within them, and so is not among those.
func (a *averaged) findFitted(sums *gram.Sums) {
	const leastShare = 0.25 // of a harmonic's sum of squares that must lie between the cells; this is empirical
	weights, weighted := a.sums[gram.Ones], make([]float64, len(a.Stretches))
	for j, means := range a.means {
		own := slices.Clone(means)
		for _, earlier := range a.Fitted {
			kernel.Times(weighted, own, weights)
			kernel.AddScaled(own, -kernel.Inner(weighted, earlier), earlier)
		}
		kernel.Times(weighted, own, weights)
		square := kernel.Inner(weighted, own)
		if j == gram.Ones || j == gram.LineX || square > leastShare*sums.Square(j) {
			unit := make([]float64, len(own))
			kernel.AddScaled(unit, 1/math.Sqrt(square), own)
			a.Fitted = append(a.Fitted, unit)
		}
	}
}
