package gram

import (
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// Sums in plain float64 are four times as fast as those in double-double, and their error bound says what they lose.

// innerStrips is the number of strips on the left that kernel.Inners takes at once.
const innerStrips = 3

// addInFloat64 adds the product of every pair of strips, in float64.
// The three sums of the ones and y alone, from which R² comes, still get every digit.
func (s *Sums) addInFloat64(p *Panel, used, rows int, weighted bool) error {
	const cachedStrips = 4 * kernel.Width // with more than these, the sums are too many for the cache
	left := p.leftStrips(used, weighted)
	slots := p.slots[:used]
	addInDoubleDouble := func(i, j int) {
		kernel.Tiles(&p.products, left[i:i+1], p.plain[j:], 1, rows, p.lows(i, j, j, weighted))
		Accumulate(&s.G[index(slots[i].column, slots[j].column)], p.products[0][0].Hi, p.products[0][0].Lo)
	}
	addInDoubleDouble(0, 0)
	y := -1 // the strip of y, which has none if it is all 0
	if slots[used-1].column == s.Y() {
		y = used - 1
		addInDoubleDouble(y, 0)
		addInDoubleDouble(y, y)
	}
	return p.eachInner(left, p.plain, used, rows, func(i, first int, products []float64) {
		// Leave out the three sums that have been added already.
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

		// Have the next call of the kernel prefetch the sums to which its products go.
		// That saves about a sixth at 3,000 columns.
		if next := i + innerStrips; used > cachedStrips && next < used {
			left[next].Expect(&s.G[Triangle(slots[next].column)+slots[first].column])
		}
	})
}

// eachInner finds the products, in float64, of each strip i on the left with the strips 0 … i on the right.
// It calls take with some at a time: those of strip i with the strips from first on.
func (p *Panel) eachInner(
	left, right []kernel.Strip, used, rows int, take func(i, first int, products []float64),
) error {
	for first := 0; first < used; first += kernel.Width {
		if err := p.Watch.Err(); err != nil {
			return err
		}
		for i := first; i < used; i += innerStrips {
			last := min(i+innerStrips, used, first+kernel.Width) - 1
			kernel.Inners(&p.inners, left[i:], right[first:], last-first+1, rows)
			for row := range min(innerStrips, used-i) {
				take(i+row, first, p.inners[row][:min(i+row, last)+1-first])
			}
		}
	}
	return nil
}

// Round returns strips that hold the given columns of b as the axes store them, rounded to float64. They last until p
// is used again. Unless reach is nil, Round raises reach[k] to the largest magnitude in strip k, or makes it NaN if a
// value is not finite.
func (p *Panel) Round(b *Block, axes []Axis, columns []int, reach []float64) []kernel.Strip {
	p.prepare(len(columns)+2, b.Rows, false) // one more strip for the ones, and one for AddDerivatives
	if b.Dense != nil {
		p.scatter(b, axes, columns)
	}
	for k, j := range columns {
		c := OnesColumn(b.Rows)
		if j != Ones {
			c = b.Columns[j]
		}
		if c.Hi == nil { // it is sparse, and has been scattered into its strip
			c = Column{Hi: p.plain[k+1].Hi[:b.Rows], Exp: axes[j].Exp}
		}
		scan := p.load(k+1, &c, &axes[j])
		if reach != nil {
			reach[k] = max(reach[k], scan.Max, 0*scan.Squares) // 0 times an infinity or a NaN is NaN
		}
	}
	return p.plain[1:] // strip 0 keeps its ones
}

// scatter writes out the values of the given columns that are sparse. columns[k] goes to strip k+1.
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

// AddDerivatives adds a block's part of a Newton step, in float64, for the n strips z of the last [Panel.Round]. It adds the
// Hessian Σ curvature·zᵢ·zⱼ to the first n rows of a lower triangle, and Σ pull·zⱼ to the row after them.
// pull and curvature have a value for each row of the block.
func (p *Panel) AddDerivatives(triangle []float64, n int, pull, curvature []float64) error {
	z := p.plain[1:]
	rows := len(pull)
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
		kernel.AddScaled(triangle[Triangle(i)+first:][:len(products)], 1, products)
	})
}
