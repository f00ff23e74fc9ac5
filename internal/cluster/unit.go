package cluster

import (
	"slices"

	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
)

// A unit holds the rows of one cluster, in columns of its own: first the fit's columns that it uses, and then the
// absorbed levels that it shares with other units. The levels' columns are orthonormal over the whole fit, and
// orthogonal to the others. A level that lies wholly in the unit needs no column, as neither the residuals nor any
// influence has a part along it.
type unit struct {
	problem   *Problem
	rows      int
	active    []int     // the fit's columns that it uses
	values    []float64 // row after row
	residuals []float64
	places    []int // in time, only for NeweyWest

	// Only if the rows are sparse.
	slots   []int32   // by value: its place in active
	starts  []int     // by row, and one more: its first value
	slotOf  []int32   // by the fit's column: its place in active, counting from 1, or 0
	inverse []float64 // (ZᵀZ)⁻¹ for the active columns

	// Only if a factor is absorbed.
	levels       []int32         // those that it has, and once it is finished those that it shares
	shares       []float64       // by level: how much of its weight is here
	levelSlots   []int32         // by row: its level's place in levels
	loadings     []float64       // by row: its value in the column of its level
	levelSlotOf  map[int32]int32 // by level, for all but the first
	largestShare float64         // of a shared level
}

func (u *unit) start(p *Problem) {
	u.problem = p
	u.starts = []int{0}
	if u.sparse() {
		u.slotOf = make([]int32, p.Width)
		return
	}
	for j := range p.Width {
		u.active = append(u.active, j)
	}
}

func (u *unit) sparse() bool { return u.problem.Inverse != nil }

// width returns the number of the unit's own columns.
func (u *unit) width() int { return len(u.active) + len(u.levels) }

func (u *unit) add(row *Row) {
	u.rows++
	u.residuals = append(u.residuals, row.Residual*row.Root)
	if u.problem.Estimator == NeweyWest {
		u.places = append(u.places, row.Place)
	}
	for _, v := range row.Values {
		u.values = append(u.values, v*row.Root)
	}
	if u.sparse() {
		for _, j := range row.Columns {
			if u.slotOf[j] == 0 {
				u.active = append(u.active, j)
				u.slotOf[j] = int32(len(u.active))
			}
			u.slots = append(u.slots, u.slotOf[j]-1)
		}
		u.starts = append(u.starts, len(u.values))
	}
	if u.problem.Levels > 0 {
		slot := u.levelSlot(row.Level)
		u.shares[slot] += float64(row.Loading * row.Loading)
		u.levelSlots = append(u.levelSlots, slot)
		u.loadings = append(u.loadings, row.Loading)
	}
}

// levelSlot returns the place of a level in levels, and adds the level if it is new.
func (u *unit) levelSlot(level int32) int32 {
	next := int32(len(u.levels))
	if next > 0 {
		if level == u.levels[0] {
			return 0
		}
		if slot, found := u.levelSlotOf[level]; found {
			return slot
		}
		if u.levelSlotOf == nil {
			u.levelSlotOf = map[int32]int32{}
		}
		u.levelSlotOf[level] = next
	}
	u.levels = append(u.levels, level)
	u.shares = append(u.shares, 0)
	return next
}

// finish prepares the unit for use, after its last row.
func (u *unit) finish() {
	u.dropNestedLevels()
	if !u.sparse() {
		return
	}
	u.inverse = u.inverse[:0]
	for _, j := range u.active {
		u.slotOf[j] = 0
		row := u.problem.Inverse[j*u.problem.Width:]
		for _, i := range u.active {
			u.inverse = append(u.inverse, row[i])
		}
	}
}

// dropNestedLevels leaves only the levels that the unit shares with others.
func (u *unit) dropNestedLevels() {
	const nested = -1
	u.largestShare = 0
	var room [8]int32
	moved := room[:0] // the new place of each level
	kept := 0
	for slot, level := range u.levels {
		if slot > 0 {
			delete(u.levelSlotOf, level)
		}
		if 1-u.shares[slot] < leastSpare {
			moved = append(moved, nested)
			continue
		}
		u.largestShare = max(u.largestShare, u.shares[slot])
		moved = append(moved, int32(kept))
		u.levels[kept] = level
		kept++
	}
	u.levels = u.levels[:kept]
	if kept == 0 {
		u.levelSlots = u.levelSlots[:0]
	}
	for i, slot := range u.levelSlots {
		u.levelSlots[i] = max(0, moved[slot])
		if moved[slot] == nested {
			u.loadings[i] = 0
		}
	}
}

// reset empties the unit.
func (u *unit) reset() {
	u.rows = 0
	u.values = u.values[:0]
	u.residuals = u.residuals[:0]
	u.places = u.places[:0]
	u.levels = u.levels[:0]
	u.shares = u.shares[:0]
	u.levelSlots = u.levelSlots[:0]
	u.loadings = u.loadings[:0]
	if u.sparse() {
		u.active = u.active[:0]
		u.slots = u.slots[:0]
		u.starts = u.starts[:1]
	}
}

// row returns the values of row i, without its level. If the rows are sparse, it also returns their places.
func (u *unit) row(i int) (values []float64, slots []int32) {
	if !u.sparse() {
		k := len(u.active)
		return u.values[i*k:][:k], nil
	}
	from, to := u.starts[i], u.starts[i+1]
	return u.values[from:to], u.slots[from:to]
}

// spread writes row i into dst, which must be zeros, with column j at dst[j·step].
func (u *unit) spread(dst []float64, step, i int) {
	values, slots := u.row(i)
	for j, v := range values {
		if slots != nil {
			j = int(slots[j])
		}
		dst[j*step] = v
	}
	if len(u.levels) > 0 {
		dst[(len(u.active)+int(u.levelSlots[i]))*step] = u.loadings[i]
	}
}

// addScaled adds a multiple of x, which is in the active columns, to dst, which is in all the fit's.
func (u *unit) addScaled(dst []float64, multiple float64, x []float64) {
	if !u.sparse() {
		kernel.AddScaled(dst, multiple, x)
		return
	}
	for slot, j := range u.active {
		dst[j] += float64(multiple * x[slot])
	}
}

// leverage returns the leverage of row i, without that of its level.
func (u *unit) leverage(i int) (h float64) {
	values, slots := u.row(i)
	if !u.sparse() {
		return squares(values)
	}
	for c, v := range values {
		inverse := u.inverse[int(slots[c])*len(u.active):]
		sum := 0.0
		for d, w := range values {
			sum += float64(w * inverse[slots[d]])
		}
		h += float64(v * sum)
	}
	return h
}

// trace returns the total leverage of the rows, without that of their levels.
func (u *unit) trace() (sum float64) {
	if !u.sparse() {
		return squares(u.values)
	}
	for i := range u.rows {
		sum += u.leverage(i)
	}
	return sum
}

// shortRow is the length below which a plain loop is quicker than a call to package kernel.
const shortRow = 16

// gather sets s, which has a value for each of the unit's columns, to Zᵀv.
func (u *unit) gather(s, v []float64) {
	clear(s)
	switch k := len(u.active); {
	case u.sparse():
		for i, m := range v {
			values, slots := u.row(i)
			for c, z := range values {
				s[slots[c]] += float64(m * z)
			}
		}
	case k < shortRow:
		for j := range k {
			sum, at := 0.0, j
			for _, m := range v {
				sum += float64(m * u.values[at])
				at += k
			}
			s[j] = sum
		}
	default:
		for i, m := range v {
			kernel.AddScaled(s[:k], m, u.values[i*k:])
		}
	}
	for i, slot := range u.levelSlots {
		s[len(u.active)+int(slot)] += float64(v[i] * u.loadings[i])
	}
}

// evaluate sets v, which has a value for each row, to Z·s.
func (u *unit) evaluate(v, s []float64) {
	switch k := len(u.active); {
	case u.sparse():
		for i := range v {
			values, slots := u.row(i)
			sum := 0.0
			for c, z := range values {
				sum += float64(z * s[slots[c]])
			}
			v[i] = sum
		}
	case k < shortRow:
		for i := range v {
			row := u.values[i*k:][:k]
			sum := 0.0
			for j, m := range s[:k] {
				sum += float64(m * row[j])
			}
			v[i] = sum
		}
	default:
		for i := range v {
			v[i] = kernel.Inner(s[:k], u.values[i*k:])
		}
	}
	for i, slot := range u.levelSlots {
		v[i] += float64(s[len(u.active)+int(slot)] * u.loadings[i])
	}
}

// solve returns (ZᵀZ)⁻¹s. That is s itself for whitened rows, and is otherwise in *room.
func (u *unit) solve(s []float64, room *[]float64) []float64 {
	if !u.sparse() {
		return s
	}
	*room = append((*room)[:0], s...)
	k := len(u.active)
	for j := range k {
		(*room)[j] = kernel.Inner(s[:k], u.inverse[j*k:])
	}
	return *room
}

// influence returns the influence of a row on each direction. The row is in the active columns, or in those at slots.
func (a *Accumulator) influence(values []float64, slots []int32) []float64 {
	p := a.problem
	a.influences = gram.Zeroed(a.influences, p.directions.Stride)
	for j, v := range values {
		if slots != nil {
			j = int(slots[j])
		}
		kernel.AddScaled(a.influences, v, p.directions.Row(a.unit.active[j], p.directions.Stride))
	}
	return a.influences[:p.count]
}

// sumInfluences sets own to |e_g|² for each direction. The trace is that for all the columns together.
func (a *Accumulator) sumInfluences(trace float64) {
	const batch = 64 // rows whose influences stay in the cache

	p, u := a.problem, &a.unit
	a.own[p.count] = trace
	if u.sparse() {
		for i := range u.rows {
			addSquares(a.own, 1, a.influence(u.row(i)))
		}
		return
	}
	// Rows of zeros fill the last tile of the product.
	padded := (u.rows + 3) &^ 3
	u.values = slices.Grow(u.values, (padded-u.rows)*p.Width)
	values := u.values[:padded*p.Width]
	clear(values[len(u.values):])
	stride := p.directions.Stride
	for first := 0; first < u.rows; first += batch {
		rows := min(batch, padded-first)
		a.influences = gram.Zeroed(a.influences, rows*stride)
		e := kernel.ByRows(a.influences, stride)
		kernel.AddProduct(e, kernel.ByRows(values[first*p.Width:], p.Width), p.directions, rows, stride, p.Width)
		for i := range min(batch, u.rows-first) {
			addSquares(a.own, 1, e.Row(i, p.count))
		}
	}
}

// addSquares adds weight·x[j]² to each sums[j].
func addSquares(sums []float64, weight float64, x []float64) {
	sums = sums[:len(x)]
	for j, v := range x {
		sums[j] += float64(weight * v * v)
	}
}
