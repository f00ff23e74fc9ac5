package nonlinear

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/rows"
)

// observations are the rows that take part in a fit, apart from their x, which only the model reads.
// A row is weighted by multiplying it by √w, which adds less rounding error than a model's own.
type observations struct {
	y     []float64  // weighted
	roots []float64  // √w, or nil
	total float64    // of the Counts, which are then the w, or 0 without that option
	kept  []int      // the caller's numbers for the rows, or nil if all take part
	span  [2]float64 // of x, if that is a float64

	knownScale   bool    // the weights are from Sigmas
	weighted     bool    // Weights were given
	skipsMissing bool    // SkipMissing was given
	missing      float64 // how many rows it left out
}

// chooseRows checks the caller's data, and returns the rows that take part, and their x.
func chooseRows[X any](choice *rows.Choice, limits parallel.Limits, x []X, y []float64) (observations, []X, error) {
	if err := check.Length("y", len(y), len(x)); err != nil {
		return observations{}, nil, err
	}
	numbers, _ := any(x).([]float64)
	data, err := newObservations(choice, limits, numbers, y)
	if err != nil {
		return observations{}, nil, err
	}
	x = pick(x, data.kept)
	if numbers, ok := any(x).([]float64); ok {
		data.span = rows.Widen(rows.NoSpan, numbers)
	}
	return data, x, nil
}

// newObservations chooses and weights the rows. x is nil unless it is a plain number, which can be checked too.
func newObservations(choice *rows.Choice, limits parallel.Limits, x, y []float64) (observations, error) {
	sample := rows.Open(choice, limits)
	defer sample.Close()
	var err error
	if x == nil {
		err = sample.TakeValues(y)
	} else {
		err = sample.TakePoints(model.Mean, x, y)
	}
	if err != nil {
		return observations{}, err
	}
	kept, err := sample.Kept()
	if err != nil {
		return observations{}, err
	}
	data := observations{
		y:            pick(y, kept),
		kept:         kept,
		knownScale:   choice.Weighting == rows.BySigmas,
		weighted:     choice.Weighting == rows.ByWeights,
		skipsMissing: choice.SkipMissing,
		missing:      sample.Missing(),
	}
	for _, times := range pick(choice.Counts, kept) {
		data.total += float64(times)
	}
	if err := model.Mean.CheckCount(data.count(), false); err != nil {
		return observations{}, err
	}
	if choice.Weighting == rows.Unweighted {
		return data, nil
	}

	data.roots = make([]float64, len(data.y))
	for i := range data.roots {
		w := choice.Weight(data.callersRow(i))
		if data.knownScale {
			data.roots[i] = 1 / w
		} else {
			data.roots[i] = math.Sqrt(w)
		}
	}
	data.y = slices.Clone(data.y)
	data.weigh(data.y, 0)
	return data, nil
}

// counted reports whether each row stands for a number of observations.
func (o *observations) counted() bool { return o.total > 0 }

// count returns the number of observations.
func (o *observations) count() float64 {
	if o.counted() {
		return o.total
	}
	return float64(len(o.y))
}

// rootTimes returns the square root of the number of times that row i was seen.
func (o *observations) rootTimes(i int) float64 {
	if o.counted() {
		return o.roots[i]
	}
	return 1
}

// countFromRoots makes the weights count as numbers of observations.
func (o *observations) countFromRoots() {
	length := norm(o.roots)
	o.total = length * length
}

// callersRow returns the caller's number for row i.
func (o *observations) callersRow(i int) int {
	if o.kept == nil {
		return i
	}
	return o.kept[i]
}

// weigh multiplies by √w the values v, which belong to the rows that begin at from.
func (o *observations) weigh(v []float64, from int) {
	if o.roots != nil {
		kernel.Times(v, v, o.roots[from:])
	}
}

// rms returns the root mean square, over the observations, of a weighted vector that has that length.
func (o *observations) rms(length float64) float64 {
	return length / math.Sqrt(o.count())
}

// onRows returns the y and the weights of some of the rows.
func (o *observations) onRows(chosen []int) observations {
	some := observations{y: pick(o.y, chosen)}
	if o.roots != nil {
		some.roots = pick(o.roots, chosen)
	}
	if o.counted() {
		some.countFromRoots()
	}
	return some
}
