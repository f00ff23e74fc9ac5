// Package noise judges how much memory the noise about a trend has, from independent samples to a random walk.
//
// The work is on averages, so that it takes the same time and memory for any number of samples:
//
//  1. [Cells] sum the samples over at most [MostCells] stretches of time, as they arrive.
//  2. [Judge] scores a grid of models on the cells' mean residuals, and chooses a cautious one among those that fit.
//  3. The chosen [Model] gives the covariance of any weighted sums of the noise, and so of the trend's coefficients.
package noise

import (
	"cmp"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/wire"
)

// MostCells is the most cells that hold samples. Once there have been more, at least half as many remain.
const MostCells = 120

// Cells sum samples over a grid of time. Only cells that hold a sample are kept, so a gap costs nothing. The cells are
// 2^level nanoseconds wide, for the least level that leaves at most MostCells. So they depend on the origin and on the
// samples, and not on the order in which those were added or merged. The zero value is empty.
type Cells struct {
	Origin dd.Num // the Unix nanoseconds at which cell 0 begins

	earliest  float64 // see [Cells.Earliest]
	level     int
	weightExp int    // each weight is in units of 2^weightExp
	list      []cell // in order of time
}

// A cell holds sums over its samples. Each has a weight w, and lies a share u of the way through the cell.
type cell struct {
	number       float64 // an integer: the cell begins that many widths after the origin
	weight       float64 // Σw
	time, square float64 // Σw·u and Σw·u²
	base, rise   float64 // the first y, and Σw·(y − base), which keeps a far origin of y out of the sum
}

// NewCells returns empty cells that have all the memory that they will need for so many samples.
func NewCells(origin dd.Num, samples int) Cells {
	return Cells{Origin: origin, earliest: math.Inf(1), list: make([]cell, 0, min(samples, MostCells+1))}
}

// Len returns the number of cells that hold samples.
func (c *Cells) Len() int { return len(c.list) }

// Earliest returns the least nanoseconds after the origin of any sample, for cells that came from [NewCells].
func (c *Cells) Earliest() float64 { return c.earliest }

// Weight returns the sum of the weights of samples that were added with a weightExp of 0.
func (c *Cells) Weight() (total float64) {
	for _, sums := range c.list {
		total += sums.weight
	}
	return total
}

// Clone returns a copy that shares no memory with c.
func (c *Cells) Clone() Cells {
	clone := *c
	clone.list = slices.Clone(c.list)
	return clone
}

// AddOne adds a sample of weight 1, taken at the Unix nanoseconds t. The first sample's time becomes the origin.
func (c *Cells) AddOne(t dd.Num, y float64) {
	if len(c.list) == 0 && c.level == 0 {
		c.Origin = t
	}
	c.Add([]float64{t.Sub(c.Origin).Hi}, []float64{y}, nil, 0)
}

// Add adds samples whose times are x nanoseconds after the origin, and whose weights are w·2^weightExp, or 1 if w is nil.
func (c *Cells) Add(x, y, w []float64, weightExp int) {
	factor := c.shareUnit(weightExp)
	for len(x) > 0 {
		perWidth := dd.Pow2(-c.level)
		home := c.find(math.Floor(x[0]*perWidth), y[0])
		taken := home.take(x, y, w, perWidth, factor)
		if home == &c.list[0] {
			for _, t := range x[:taken] {
				if t < c.earliest {
					c.earliest = t
				}
			}
		}
		x, y, w = x[taken:], y[taken:], w[min(taken, len(w)):]
		if len(c.list) > MostCells {
			c.keepFew()
		}
	}
}

// take adds the first sample, and those after it until one lies outside the cell. It returns how many that was.
// The weights are w times the factor, or just the factor if w is nil.
func (c *cell) take(x, y, w []float64, perWidth, factor float64) (taken int) {
	const one = 0x3ff << 52 // the bits of 1, which exceed those of just the values from 0 up to 1
	var weight, time, square, rise float64
	number, base := c.number, c.base
	y = y[:len(x)]
	for ; taken < len(x); taken++ {
		u := float64(x[taken]*perWidth) - number
		if math.Float64bits(u) >= one && taken > 0 { // the first u may have been rounded up to 1
			break
		}
		wu, wy := u, y[taken]-base
		if w != nil {
			weight += w[taken]
			wu, wy = float64(w[taken]*wu), float64(w[taken]*wy)
		}
		time += wu
		square += float64(wu * u)
		rise += wy
	}
	if w == nil {
		weight = float64(taken)
	}
	c.weight += float64(factor * weight)
	c.time += float64(factor * time)
	c.square += float64(factor * square)
	c.rise += float64(factor * rise)
	return taken
}

// add adds the sums of o, which has the same place and width, with its weights multiplied by factor.
func (c *cell) add(o *cell, factor float64) {
	c.weight += float64(factor * o.weight)
	c.time += float64(factor * o.time)
	c.square += float64(factor * o.square)
	c.rise += float64(factor * (o.rise + float64(o.weight*(o.base-c.base))))
}

// find returns the cell of that number. If there is none, it inserts one that has the given base and no samples.
func (c *Cells) find(number, base float64) *cell {
	n := len(c.list)
	if n == 0 || number > c.list[n-1].number {
		c.list = append(c.list, cell{})
		c.list[n].number, c.list[n].base = number, base
		return &c.list[n]
	}
	// Counting back from the end finds the last cell at once, and any other unless there is a gap.
	place := 0
	if back := c.list[n-1].number - number; back < float64(n) {
		place = n - 1 - int(back)
	}
	for c.list[place].number < number {
		place++
	}
	if c.list[place].number != number {
		c.list = slices.Insert(c.list, place, cell{number: number, base: base})
	}
	return &c.list[place]
}

// shareUnit makes the unit of the weights at least 2^exp, and returns the factor that takes such weights to it.
func (c *Cells) shareUnit(exp int) float64 {
	if exp == c.weightExp {
		return 1
	}
	if exp > c.weightExp || len(c.list) == 0 {
		for k, old := range c.list {
			c.list[k] = cell{number: old.number, base: old.base}
			c.list[k].add(&old, dd.Ldexp(1, c.weightExp-exp))
		}
		c.weightExp = exp
	}
	return dd.Ldexp(1, exp-c.weightExp)
}

// keepFew widens the cells until there are at most MostCells.
func (c *Cells) keepFew() {
	for len(c.list) > MostCells {
		nearest := math.Inf(1)
		for k := range c.list[1:] {
			if gap := c.list[k+1].number - c.list[k].number; gap < nearest {
				nearest = gap
			}
		}
		_, levels := math.Frexp(nearest) // with fewer levels, not even the nearest two could share a cell
		c.widen(levels)
	}
}

// widen raises the level by that many, and merges the cells that then coincide.
func (c *Cells) widen(levels int) {
	c.level += levels
	share := dd.Pow2(-levels)
	for k := range c.list {
		c.list[k].widen(share)
	}
	kept := 0
	for k := range c.list {
		if kept > 0 && c.list[kept-1].number == c.list[k].number {
			c.list[kept-1].add(&c.list[k], 1)
		} else {
			c.list[kept] = c.list[k]
			kept++
		}
	}
	c.list = c.list[:kept]
}

// widen makes the sums of c those of the wider cell that holds it, of whose width it has that share.
func (c *cell) widen(share float64) {
	start := float64(c.number * share)
	c.number = math.Floor(start)
	start -= c.number // so that u becomes start + share·u
	time := float64(share * c.time)
	c.time = time + float64(start*c.weight)
	c.square = float64(share*share*c.square) + float64(start*(time+c.time))
}

// Merge adds the samples of o, which must have the same origin, and which it may change.
func (c *Cells) Merge(o *Cells) {
	if o.level > c.level {
		c.widen(o.level - c.level)
	}
	c.earliest = min(c.earliest, o.earliest)
	factor := c.shareUnit(o.weightExp)
	for k := range o.list {
		theirs := &o.list[k]
		theirs.widen(dd.Pow2(o.level - c.level))
		c.find(theirs.number, theirs.base).add(theirs, factor)
		c.keepFew()
	}
}

// DropThrough removes each cell that begins at or before the Unix nanoseconds t, with all of its samples.
func (c *Cells) DropThrough(t dd.Num) {
	last := t.Sub(c.Origin).Hi * dd.Pow2(-c.level)
	for len(c.list) > 0 && c.list[0].number <= last {
		c.list = c.list[1:]
	}
}

// TooWide reports whether so many cells have been dropped that the rest should be narrower. Cells that have just been
// widened never are, with a margin that keeps a window from widening and narrowing by turns.
func (c *Cells) TooWide() bool {
	const margin = 8
	return c.level > 0 && len(c.list) < MostCells/2-margin
}

// Place returns the place, in the order of time, of the cell for x nanoseconds after the origin. There must be cells.
func (c *Cells) Place(x float64) int {
	number := math.Floor(x * dd.Pow2(-c.level))
	place, _ := slices.BinarySearchFunc(c.list, number, func(c cell, number float64) int {
		return cmp.Compare(c.number, number)
	})
	return min(place, len(c.list)-1)
}

// An Average describes the samples in one cell.
type Average struct {
	Weight   float64
	Time     float64 // the mean, in nanoseconds after the origin
	Variance float64 // of the times
	Y        dd.Num  // the mean
}

// Averages returns the averages of the cells in the order of time, with their weights in units of 2^weightExp.
func (c *Cells) Averages(weightExp int) []Average {
	width := dd.Pow2(c.level)
	averages := make([]Average, len(c.list))
	for k, sums := range c.list {
		mean := sums.time / sums.weight
		averages[k] = Average{
			Weight:   dd.Ldexp(sums.weight, c.weightExp-weightExp),
			Time:     (sums.number + mean) * width,
			Variance: max(0, sums.square/sums.weight-mean*mean) * width * width,
			Y:        dd.Sum(sums.base, sums.rise/sums.weight),
		}
	}
	return averages
}

// Code saves or loads cells whose samples have no weights, as the codec directs.
func (c *Cells) Code(codec *wire.Codec) {
	const (
		mostLevel       = 100
		mostNanoseconds = 1e29 // above the 2⁶⁴ seconds between any two values of time.Time
	)
	codec.Float(&c.Origin.Hi, mostNanoseconds)
	codec.Float(&c.Origin.Lo, mostNanoseconds)
	codec.Int(&c.level, 0, mostLevel)
	previous := math.Inf(-1)
	wire.List(codec, &c.list, MostCells, func(sums *cell) {
		codec.Float(&sums.number, dd.Ldexp(mostNanoseconds, -c.level)+1)
		codec.Statistics(&sums.weight, &sums.time, &sums.square, &sums.base, &sums.rise)
		codec.Require(sums.number > previous && sums.number == math.Floor(sums.number) && sums.weight >= 1, "cells")
		previous = sums.number
	})
}
