package cluster

import (
	"math"

	"github.com/lsq/lsq/internal/kernel"
)

// keptModes are the modes of every unit of a small problem, apart from the unseen ones. For a unit that is too large
// to have its modes found, any orthonormal vectors q that span its influences serve as well.
type keptModes struct {
	units  []keptUnit
	modes  []keptMode
	values []float64 // for each mode: its row Zᵀq in the fit's columns, and then its image in its unit's columns
	levels []int32   // those that each unit shares with others
}

type keptUnit struct {
	modes, levels int // how many it has
	times         float64
}

type keptMode struct {
	weight float64 // f(λ)·√(1 − λ), times the root of the unit's copies
	spare  float64 // 1 − λ
}

func (k *keptModes) startUnit(levels []int32, times float64) {
	k.units = append(k.units, keptUnit{levels: len(levels), times: times})
	k.levels = append(k.levels, levels...)
}

// add keeps a mode of the latest unit, for which own is f(λ)²·(1 − λ). Its image is Zᵀf(H_g)q/f(λ), which for a true
// mode is its row in all of the unit's columns.
func (k *keptModes) add(row, image []float64, own, spare float64) {
	u := &k.units[len(k.units)-1]
	u.modes++
	k.modes = append(k.modes, keptMode{weight: math.Sqrt(own * u.times), spare: spare})
	k.values = append(append(k.values, row...), image...)
}

func (k *keptModes) merge(o *keptModes) {
	k.units = append(k.units, o.units...)
	k.modes = append(k.modes, o.modes...)
	k.values = append(k.values, o.values...)
	k.levels = append(k.levels, o.levels...)
}

// numberLevels replaces each shared level with a column number after the fit's own, and returns the number of columns.
func (k *keptModes) numberLevels(width int) int {
	columnOf := map[int32]int32{}
	for i, level := range k.levels {
		if _, found := columnOf[level]; !found {
			columnOf[level] = int32(width + len(columnOf))
		}
		k.levels[i] = columnOf[level]
	}
	return width + len(columnOf)
}

// each visits every mode, with its unit, its row, its image, and the levels that have the image's last columns.
func (k *keptModes) each(width int, visit func(unit, mode int, row, image []float64, levels []int32)) {
	values, levels := k.values, k.levels
	mode := 0
	for g, u := range k.units {
		for range u.modes {
			visit(g, mode, values[:width], values[width:][:width+u.levels], levels[:u.levels])
			values = values[2*width+u.levels:]
			mode++
		}
		levels = levels[u.levels:]
	}
}

// refine replaces the bounds on the degrees of freedom with exact values, for as many targets as the work allows.
func (k *keptModes) refine(p *Problem, all []Moments) error {
	const (
		mostForTarget = mostWork / 4
		mostProjected = 4 * mostKept // float64s
	)

	columns := k.numberLevels(p.Width)
	weighted := k.weightedColumns(p.Width)
	units, left := float64(len(k.units)), float64(mostWork)
	for i, t := range p.Targets {
		q := float64(t.Size)
		work := q * (float64(len(k.values)) + 3*q*float64(len(k.modes)))
		if t.Directions == nil || all[i].Mean < 1-MostUnseen || work > min(left, mostForTarget) {
			continue
		}
		if err := p.Watch.Err(); err != nil {
			return err
		}
		left -= work
		e := influencesOn(t.Directions, weighted, len(k.modes))
		total, bound := k.ownTerms(e)
		work = q * q * units * float64(columns) * min(units, float64(columns))
		if work > min(left, mostForTarget) || q*units*float64(columns) > mostProjected {
			total += 2 * bound
		} else {
			left -= work
			cross, err := k.project(e, p.Width, columns).crossTerms(p.Watch)
			if err != nil {
				return err
			}
			total += cross
		}
		if df := q * (q + 1) / total; df > 0 {
			all[i].DF = max(1, df)
		}
	}
	return nil
}

// weightedColumns returns the rows of the modes, times their weights, as a matrix that has a row for each column.
func (k *keptModes) weightedColumns(width int) kernel.Matrix {
	columns := kernel.ByRows(make([]float64, width*len(k.modes)), len(k.modes))
	k.each(width, func(_, mode int, row, _ []float64, _ []int32) {
		for j, v := range row {
			columns.Data[j*columns.Stride+mode] = k.modes[mode].weight * v
		}
	})
	return columns
}

// influencesOn returns the influence of every mode on each direction, from [keptModes.weightedColumns].
// They are made orthonormal, so that ΣΩ_gg is the identity.
func influencesOn(directions [][]float64, columns kernel.Matrix, modes int) (all [][]float64) {
	for _, direction := range directions {
		e := make([]float64, modes)
		for j, c := range direction {
			kernel.AddScaled(e, c, columns.Row(j, modes))
		}
		deflate(e, all)
		kernel.Scale(e, 1/math.Sqrt(squares(e)))
		all = append(all, e)
	}
	return all
}

// ownTerms returns Σ tr(Ω_gg)² + tr(Ω_gg²), and the bound of [tally.crossBound].
func (k *keptModes) ownTerms(e [][]float64) (sum, crossBound float64) {
	var t tally
	from := 0
	for _, u := range k.units {
		to := from + u.modes
		var trace, square, projected float64
		for s, es := range e {
			own := squares(es[from:to])
			trace += own
			square += float64(own * own)
			for _, other := range e[:s] {
				entry := kernel.Inner(es[from:to], other[from:to])
				square += float64(2 * entry * entry)
			}
			for i, m := range k.modes[from:to] {
				projected += es[from+i] * es[from+i] * (1 - m.spare) / m.spare
			}
		}
		sum += (float64(trace*trace) + square) / u.times
		t.add(trace/u.times, projected/u.times, u.times)
		from = to
	}
	return sum, t.crossBound()
}

// project returns the a_g of each estimate.
func (k *keptModes) project(e [][]float64, width, columns int) *projections {
	// Summing the outer products of the a_g loses the square of 1/(1 − λ) to cancellation.
	const leastSummedSpare = 0.01

	a := &projections{units: k.units, size: len(e), columns: columns, apart: make([]bool, len(k.units))}
	a.values = make([]float64, len(k.units)*a.size*columns)
	for g := range a.apart {
		a.apart[g] = len(k.units) <= columns // so that pairs are the quicker way
	}
	k.each(width, func(g, mode int, _, image []float64, levels []int32) {
		spare := k.modes[mode].spare
		a.apart[g] = a.apart[g] || spare < leastSummedSpare
		gain := 1 / math.Sqrt(spare)
		for s := range e {
			multiple := e[s][mode] * gain
			dst := a.of(g, s)
			kernel.AddScaled(dst[:width], multiple, image)
			for l, j := range levels {
				dst[j] += float64(multiple * image[width+l])
			}
		}
	})
	return a
}
