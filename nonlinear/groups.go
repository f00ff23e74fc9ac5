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
)

// A group is some rows that are neighbours in x.
type group struct {
	x, y        float64 // the weighted means
	weight      float64
	least, most float64 // of x
	size        int     // the number of rows, or 1 if they all have the same x
}

// add takes in the rows of o, which come after its own. The means are running ones, so that no sum overflows, and equal x keep their value.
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
	x, y, roots []float64 // as in a problem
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

// groups returns the groups in order of x. Under a robust loss each is its median row, as a mean would keep the outliers.
func (p *points) groups(robust bool) []group {
	if len(p.x) <= usualGroups {
		return p.sorted()
	}
	cells := p.cells(len(p.x) / usualGroups / 4)
	var details []detail
	if !robust {
		cells, details = p.resolveDetails(cells)
	}
	starts := evenStarts(cells)
	for _, d := range details {
		starts[d.from], starts[d.middle], starts[d.to%len(cells)] = true, true, true
	}
	var groups []group
	for k, cell := range cells {
		if starts[k] {
			groups = append(groups, group{})
		}
		groups[len(groups)-1].add(cell)
	}
	if robust {
		for k, rows := range p.members(groups) {
			groups[k] = p.median(rows)
		}
	}
	return groups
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
func (p *points) cells(crowd int) (cells []group) {
	const leastCrowd = 128
	span := rows.Widen(rows.NoSpan, p.x)
	halfWidth := span[1]/2 - span[0]/2
	if len(p.x) <= mostSorted || halfWidth == 0 {
		for k, row := range p.sorted() {
			if k == 0 || row.x != cells[len(cells)-1].x {
				cells = append(cells, group{})
			}
			cells[len(cells)-1].add(row)
		}
		return cells
	}
	cells = p.bins(span[0], halfWidth)
	return p.divide(cells, crowd, func(k int) bool { return cells[k].size > max(crowd, leastCrowd) })
}

// bins returns the groups that equal ranges of x make, apart from empty ones. This is
// the one pass that most fits need, so it keeps plain sums, which are quicker than running means.
func (p *points) bins(least, halfWidth float64) []group {
	const (
		rowsInBin = 16
		shrink    = 0x1p-32 // keeps a sum of y from overflowing
	)
	empty := group{least: math.Inf(1), most: math.Inf(-1)}
	bins := slices.Repeat([]group{empty}, max(mostSorted, len(p.x)/rowsInBin))
	last := float64(len(bins) - 1)
	for i, x := range p.x {
		if i%mostSorted == 0 {
			p.watch.Poll()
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
	return filled
}

// divide replaces each chosen cell with the cells of its own rows.
func (p *points) divide(cells []group, crowd int, chosen func(k int) bool) []group {
	var coarse, finer []group
	for k, cell := range cells {
		if chosen(k) {
			coarse = append(coarse, cell)
		}
	}
	if coarse == nil {
		return cells
	}
	members := p.members(coarse)
	for k, cell := range cells {
		if chosen(k) {
			finer = append(finer, p.some(members[0]).cells(crowd)...)
			members = members[1:]
		} else {
			finer = append(finer, cell)
		}
	}
	return finer
}

// members lists the rows of each of some groups, which are in order.
func (p *points) members(groups []group) [][]int {
	members := make([][]int, len(groups))
	for i, x := range p.x {
		if i%mostSorted == 0 {
			p.watch.Poll()
		}
		k := sort.Search(len(groups)-1, func(k int) bool { return groups[k].most >= x })
		if groups[k].least <= x && x <= groups[k].most {
			members[k] = append(members[k], i)
		}
	}
	return members
}

// some returns those rows alone.
func (p *points) some(rows []int) *points {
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
	starts, size, from := make([]bool, len(cells)), fullSize, 0.0
	for k, cell := range cells {
		if size >= fullSize || cell.most-from > widest {
			starts[k], size, from = true, 0, cell.least
		}
		size += cell.size
	}
	return starts
}

// median returns the one of those rows whose y is their median.
func (p *points) median(rows []int) group {
	values := make([]float64, len(rows))
	for k, i := range rows {
		values[k] = p.at(i).y
	}
	median := order.Nth(values, len(values)/2)
	k := slices.IndexFunc(rows, func(i int) bool { return p.at(i).y == median })
	return p.at(rows[max(k, 0)])
}
