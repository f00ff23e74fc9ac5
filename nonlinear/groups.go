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
// Every row is in one, and the groups are narrow wherever y changes abruptly, so that no feature of the data is lost.

const (
	usualGroups = 256  // into which rows are divided where nothing stands out
	mostSorted  = 4096 // rows, beyond which it is quicker to bin them
	rowsPerLook = 4096 // between looks at the context
)

// A group is some rows that are neighbours in x.
type group struct {
	x, y        float64 // the weighted means
	weight      float64
	least, most float64 // of x
	size        int     // the number of rows, or 1 if they all have the same x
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
	cells, err := p.cells(len(p.x) / usualGroups / 4)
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
		starts[d.from], starts[d.middle], starts[d.to%len(cells)] = true, true, true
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

// sorted returns a group for each row.
func (p *points) sorted() []group {
	rows := make([]group, len(p.x))
	for i := range rows {
		rows[i] = p.at(i)
	}
	slices.SortFunc(rows, func(a, b group) int { return cmp.Compare(a.x, b.x) })
	return rows
}

// cells returns the finest groups in order of x. Rows with the same x share one.
// Many rows are put in equal bins, and a bin that holds more than a crowd of them is divided again.
func (p *points) cells(crowd int) (cells []group, err error) {
	const leastCrowd = 128
	span := rows.Widen(rows.NoSpan, p.x)
	halfWidth := span[1]/2 - span[0]/2 // as the whole width could overflow
	if len(p.x) <= mostSorted || halfWidth == 0 {
		for k, row := range p.sorted() {
			if k == 0 || row.x != cells[len(cells)-1].x {
				cells = append(cells, group{})
			}
			cells[len(cells)-1].add(row)
		}
		return cells, nil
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
	const (
		rowsInBin = 16
		shrink    = 0x1p-32 // keeps a sum of y from overflowing
	)
	empty := group{least: math.Inf(1), most: math.Inf(-1)}
	bins := slices.Repeat([]group{empty}, max(mostSorted, len(p.x)/rowsInBin))
	last := float64(len(bins) - 1)
	for i, x := range p.x {
		if i%rowsPerLook == 0 {
			if err := p.watch.Err(); err != nil {
				return nil, err
			}
		}
		y, weight := p.row(i)
		place := (x/2 - least/2) / halfWidth
		bin := &bins[int(place*last)]
		bin.x += weight * place
		bin.y += weight * shrink * y
		bin.weight += weight
		bin.size++
		if x < bin.least {
			bin.least = x
		}
		if x > bin.most {
			bin.most = x
		}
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

// divide replaces each chosen cell with the cells of its own rows.
func (p *points) divide(cells []group, crowd int, chosen func(k int) bool) ([]group, error) {
	var coarse, finer []group
	for k, cell := range cells {
		if chosen(k) {
			coarse = append(coarse, cell)
		}
	}
	if coarse == nil {
		return cells, nil
	}
	members, err := p.members(coarse)
	if err != nil {
		return nil, err
	}
	for k, cell := range cells {
		if !chosen(k) {
			finer = append(finer, cell)
			continue
		}
		parts, err := p.subset(members[0]).cells(crowd)
		if err != nil {
			return nil, err
		}
		finer = append(finer, parts...)
		members = members[1:]
	}
	return finer, nil
}

// members lists the rows of each of some groups, which are in order.
func (p *points) members(groups []group) ([][]int, error) {
	members := make([][]int, len(groups))
	for i, x := range p.x {
		if i%rowsPerLook == 0 {
			if err := p.watch.Err(); err != nil {
				return nil, err
			}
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
