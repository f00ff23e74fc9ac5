package nonlinear

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/order"
	"github.com/lsq/lsq/internal/rows"
)

// A curve's start is chosen on a few hundred groups of rows, each of which stands for its rows by their means.
// The rows are first gathered into many small cells, and the cells are merged into groups. Most groups are of one size,
// but they are narrow around the few details that stand out most from the noise: see details.go.

const (
	usualGroups = 256  // into which rows are divided where nothing stands out
	mostSorted  = 4096 // rows, beyond which it is quicker to bin them
	blockRows   = 256  // that a pass takes between looks at the context
)

// A group is some rows that are neighbours in x.
type group struct {
	x, y            float64 // the weighted means
	weight          float64
	least, most     float64 // of x
	lowest, highest float64 // of y; only in a cell that is a bin
	size            int     // the number of rows, or 1 if they all have the same x
}

// add merges into g the rows of o, which come after its own.
// The means are running ones, so that no sum overflows, and equal x keep their value.
func (g *group) add(o group) {
	if g.size == 0 {
		*g = o
		return
	}
	g.weight += o.weight
	share := o.weight / g.weight
	g.x += (o.x - g.x) * share
	g.y += (o.y - g.y) * share
	g.most = o.most
	if g.least < g.most {
		g.size += o.size
	}
}

// points are the rows of a problem, in the caller's order.
type points struct {
	x, y, roots []float64 // as in the observations
	heaviest    float64   // the root that counts as 1 here
	watch       check.Watch
}

// row returns the y and the weight of row i.
func (p *points) row(i int) (y, weight float64) {
	if p.roots == nil {
		return p.y[i], 1
	}
	root := max(p.roots[i]/p.heaviest, 1e-100)
	return p.y[i] / p.roots[i], root * root
}

// at returns row i as a group.
func (p *points) at(i int) group {
	y, weight := p.row(i)
	return group{x: p.x[i], y: y, weight: weight, least: p.x[i], most: p.x[i], size: 1}
}

// groups returns the groups in order of x.
func (p *points) groups(robust bool) ([]group, error) {
	if len(p.x) <= usualGroups {
		return p.sorted(), nil
	}
	crowd := len(p.x) / usualGroups / 4 // so that a group is made of several cells
	cells, err := p.cells(crowd)
	if err != nil {
		return nil, err
	}
	if robust { // a mean would keep the outliers, and each of those would be taken for a detail
		return p.medians(merge(cells, evenStarts(cells)))
	}
	cells, details, err := p.resolveDetails(cells)
	if err != nil {
		return nil, err
	}
	starts := evenStarts(cells)
	for _, d := range details {
		d.markStarts(starts)
	}
	return merge(cells, starts), nil
}

// merge joins cells into groups, of which one begins at each cell that is marked in starts.
func merge(cells []group, starts []bool) (groups []group) {
	for k, cell := range cells {
		if starts[k] {
			groups = append(groups, group{})
		}
		groups[len(groups)-1].add(cell)
	}
	return groups
}

// medians replaces each group with its median row, and returns the groups.
func (p *points) medians(groups []group) ([]group, error) {
	members, err := p.members(groups)
	if err != nil {
		return nil, err
	}
	for k, rows := range members {
		groups[k] = p.median(rows)
	}
	return groups, nil
}

// sorted returns a group for each row, in order of x.
func (p *points) sorted() []group {
	numbers := make([]int, 0, usualGroups) // which is on the stack for a small fit
	for i := range p.x {
		numbers = append(numbers, i)
	}
	slices.SortFunc(numbers, func(a, b int) int { return cmp.Compare(p.x[a], p.x[b]) })
	rows := make([]group, len(numbers))
	for k, i := range numbers {
		rows[k] = p.at(i)
	}
	return rows
}

// mergeTies merges the sorted rows that have the same x, in the same memory.
func mergeTies(rows []group) []group {
	cells := rows[:1]
	for _, row := range rows[1:] {
		if last := &cells[len(cells)-1]; row.x == last.x {
			last.add(row)
		} else {
			cells = append(cells, row)
		}
	}
	return cells
}

// cells returns the finest groups in order of x. Rows with the same x share one.
// Many rows are put in equal bins, and a bin that holds more than a crowd of them is divided again.
func (p *points) cells(crowd int) (cells []group, err error) {
	const leastCrowd = 128
	span := rows.Widen(rows.NoSpan, p.x)
	halfWidth := span[1]/2 - span[0]/2 // as the whole width could overflow
	if len(p.x) <= mostSorted || halfWidth == 0 {
		return mergeTies(p.sorted()), nil
	}
	cells, err = p.bins(span[0], halfWidth)
	if err != nil {
		return nil, err
	}
	return p.divide(cells, crowd, func(k int) bool { return cells[k].size > max(crowd, leastCrowd) })
}

// bins returns the groups that equal ranges of x make, apart from empty ones. This is
// the one pass that most fits need, so it keeps plain sums, which are quicker than running means.
func (p *points) bins(least, halfWidth float64) ([]group, error) {
	const rowsInBin = 16
	empty := group{least: math.Inf(1), most: math.Inf(-1), lowest: math.Inf(1), highest: math.Inf(-1)}
	bins := slices.Repeat([]group{empty}, max(mostSorted, len(p.x)/rowsInBin))
	for from := 0; from < len(p.x); from += blockRows {
		if err := p.watch.Err(); err != nil {
			return nil, err
		}
		p.addToBins(bins, from, min(from+blockRows, len(p.x)), least, halfWidth)
	}
	filled := bins[:0]
	for _, bin := range bins {
		if bin.size == 0 {
			continue
		}
		bin.x = max(bin.least, min(2*(least/2+bin.x/bin.weight*halfWidth), bin.most))
		bin.y = bin.y / bin.weight / shrink
		if bin.least == bin.most {
			bin.size = 1
		}
		filled = append(filled, bin)
	}
	return filled, nil
}

// addToBins adds a block of rows to the sums in their bins. A bin's x is the sum of w·place, where a row's place runs
// from 0 to 1 over the range, and its y is the sum of w·y·shrink.
func (p *points) addToBins(bins []group, from, to int, least, halfWidth float64) {
	// If x is in no order, nearly every row misses the cache. The first loop is short, so that its misses overlap.
	var places [blockRows]float64
	last := float64(len(bins) - 1)
	for k, x := range p.x[from:to] {
		places[k] = (x/2 - least/2) / halfWidth
		bins[int(places[k]*last)].size++
	}
	for k, x := range p.x[from:to] {
		y, weight := p.row(from + k)
		bin := &bins[int(places[k]*last)]
		bin.x += weight * places[k]
		bin.y += weight * shrink * y
		bin.weight += weight
		bin.least, bin.most = min(bin.least, x), max(bin.most, x)
		bin.lowest, bin.highest = min(bin.lowest, y), max(bin.highest, y)
	}
}

// divide replaces each chosen cell with the cells of its own rows.
func (p *points) divide(cells []group, crowd int, chosen func(k int) bool) ([]group, error) {
	var numbers []int
	for k := range cells {
		if chosen(k) {
			numbers = append(numbers, k)
		}
	}
	if numbers == nil {
		return cells, nil
	}
	members, err := p.members(pick(cells, numbers))
	if err != nil {
		return nil, err
	}
	var pieces [][]group
	next := 0 // the first cell that is in no piece yet
	for m, k := range numbers {
		finer, err := p.subset(members[m]).cells(crowd)
		if err != nil {
			return nil, err
		}
		pieces = append(pieces, cells[next:k], finer)
		next = k + 1
	}
	return slices.Concat(append(pieces, cells[next:])...), nil
}

// members lists the rows of each of some groups, which are in order.
func (p *points) members(groups []group) ([][]int, error) {
	// Most rows are often in none of the groups. A table of the slots of x that the groups touch spares those a search.
	const slots = 4096
	least, most := groups[0].least, groups[len(groups)-1].most
	halfWidth := max(most/2-least/2, math.SmallestNonzeroFloat64)
	slot := func(x float64) int { return int((x/2 - least/2) / halfWidth * (slots - 1)) }
	var touched [slots]bool
	for _, g := range groups {
		for k := slot(g.least); k <= slot(g.most); k++ {
			touched[k] = true
		}
	}

	members := make([][]int, len(groups))
	for k, g := range groups {
		members[k] = make([]int, 0, g.size)
	}
	for i, x := range p.x {
		if i%blockRows == 0 {
			if err := p.watch.Err(); err != nil {
				return nil, err
			}
		}
		if x < least || x > most || !touched[slot(x)] {
			continue
		}
		k := sort.Search(len(groups)-1, func(k int) bool { return groups[k].most >= x })
		if groups[k].least <= x && x <= groups[k].most {
			members[k] = append(members[k], i)
		}
	}
	return members, nil
}

// subset returns the points of the listed rows alone.
func (p *points) subset(rows []int) *points {
	some := &points{x: pick(p.x, rows), y: pick(p.y, rows), heaviest: p.heaviest, watch: p.watch}
	if p.roots != nil {
		some.roots = pick(p.roots, rows)
	}
	return some
}

// evenStarts marks the cells that begin a group, if the groups are to be of one size. A group
// also ends where it would span much of the range, so that a few rows which lie apart from a crowd stay apart.
func evenStarts(cells []group) []bool {
	const leastAcross = 64 // groups, over the range of x
	total := 0
	for _, cell := range cells {
		total += cell.size
	}
	fullSize := (total + usualGroups - 1) / usualGroups
	widest := cells[len(cells)-1].most/leastAcross - cells[0].least/leastAcross
	starts := make([]bool, len(cells))
	size := fullSize // of the latest group, so that the first cell begins one
	from := 0.0      // its least x
	for k, cell := range cells {
		if size >= fullSize || cell.most-from > widest {
			starts[k] = true
			size = 0
			from = cell.least
		}
		size += cell.size
	}
	return starts
}

// median returns the row whose y is the median of the listed rows.
func (p *points) median(rows []int) group {
	values := make([]float64, len(rows))
	for k, i := range rows {
		values[k] = p.at(i).y
	}
	median := order.Nth(values, len(values)/2)
	k := slices.IndexFunc(rows, func(i int) bool { return p.at(i).y == median })
	return p.at(rows[max(k, 0)])
}
