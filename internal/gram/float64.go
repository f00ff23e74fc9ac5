package gram

import (
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// Rough sums are taken in plain float64, which is four times as fast, and says so in their error bound.

// addInFloat64 is addProducts for those. The sums of the ones and y alone, from which R² comes, still get every digit.
func (s *Sums) addInFloat64(p *Panel, used, rows int, weighted bool) error {
	left, slots := p.sides(used, weighted), p.slots[:used]
	exact := func(i, j int) {
		kernel.Tiles(&p.products, left[i:i+1], p.plain[j:], 1, rows, p.lows(i, j, j, weighted))
		Accumulate(&s.G[index(slots[i].column, slots[j].column)], p.products[0][0].Hi, p.products[0][0].Lo)
	}
	exact(0, 0)
	y := -1
	if slots[used-1].column == s.Y() {
		y = used - 1
		exact(y, 0)
		exact(y, y)
	}
	return p.eachInner(left, p.plain, used, rows, func(i, first int, products []float64) {
		if first == 0 && (i == 0 || i == y) {
			products[0] = 0
		}
		if i == y && first+len(products) > y {
			products[y-first] = 0
		}
		for k, v := range products {
			p.products[0][k] = dd.Of(v)
		}
		addRow(s.G[Triangle(slots[i].column):], slots[first:][:len(products)], p.products[0][:])
		if used > 4*kernel.Width && i+3 < used { // the sums are then too many for the cache
			left[i+3].Expect(&s.G[Triangle(slots[i+3].column)+slots[first].column])
		}
	})
}

// eachInner offers the products of each strip i on the left with those on the right up to i, some at a time.
func (p *Panel) eachInner(left, right []kernel.Strip, used, rows int, take func(i, first int, products []float64)) error {
	for first := 0; first < used; first += kernel.Width {
		if err := p.Watch.Err(); err != nil {
			return err
		}
		for i := first; i < used; i += 3 {
			last := min(i+3, used, first+kernel.Width) - 1
			kernel.Inners(&p.inners, left[i:], right[first:], last-first+1, rows)
			for row := range min(3, used-i) {
				take(i+row, first, p.inners[row][:min(i+row, last)+1-first])
			}
		}
	}
	return nil
}

// Round returns strips that hold the given columns of b as the axes store them, rounded to float64, and raises
// reach[k] to the largest magnitude in each. The strips last until p is used again.
func (p *Panel) Round(b *Block, axes []Axis, columns []int, reach []float64) []kernel.Strip {
	p.prepare(len(columns)+2, b.Rows, false)
	if b.Dense != nil {
		p.scatter(b, axes, columns)
	}
	for k, j := range columns {
		c := OnesColumn(b.Rows)
		if j != Ones {
			c = b.Columns[j]
		}
		if c.Hi == nil {
			c = Column{Hi: p.plain[k+1].Hi[:b.Rows], Exp: axes[j].Exp}
		}
		if scan := p.load(k+1, &c, &axes[j]); reach != nil {
			reach[k] = max(reach[k], scan.Max, 0*scan.Squares) // which is NaN if a value is not finite
		}
	}
	return p.plain[1:] // as the first keeps its ones
}

// scatter fills the strips of those columns that are sparse.
func (p *Panel) scatter(b *Block, axes []Axis, columns []int) {
	p.strips = Zeroed(p.strips, len(axes))
	for k, j := range columns {
		if j != Ones && b.Columns[j].Hi == nil {
			p.strips[j] = k + 1
			clear(p.plain[k+1].Hi[:b.Rows])
		}
	}
	for i := range b.Rows {
		b.eachSparse(i, axes, func(j int, z dd.Num) {
			if k := p.strips[j]; k != 0 {
				p.plain[k].Hi[i] = z.Plus(p.plain[k].Hi[i]).Hi
			}
		})
	}
}

// AddSlopes takes the n strips z of the last Round. It adds Σ curvature·zᵢ·zⱼ to a lower triangle, and Σ pull·zⱼ to a last row after that.
func (p *Panel) AddSlopes(triangle []float64, n int, pull, curvature []float64) error {
	z, rows := p.plain[1:], len(pull)
	if len(p.weighted) < len(p.plain) {
		p.weighted = make([]kernel.Strip, len(p.plain))
	}
	for k := range n {
		kernel.Times(p.weighted[k].Hi[:rows], z[k].Hi[:], curvature)
		clear(p.weighted[k].Hi[rows:kernel.Padded(rows)])
		p.weighted[k].Follow(&z[k])
	}
	Shift(&p.weighted[n], pull, 0, 0)
	return p.eachInner(p.weighted, z, n+1, rows, func(i, first int, products []float64) {
		sums := triangle[Triangle(i)+first:]
		for k, v := range products {
			sums[k] += v
		}
	})
}
