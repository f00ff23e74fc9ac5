package gram

import (
	"errors"
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/parallel"
)

// BlockRows is the most rows that a Block holds.
const BlockRows = kernel.Rows

// A Column's values are (Hi + Lo + Tail)·2^Exp. Lo and Tail may be nil.
type Column struct {
	Hi, Lo, Tail []float64
	Exp          int
	Rounding     float64 // bounds the relative error of Hi + Lo
}

// At returns row i as the axis stores it.
func (c *Column) At(i int, a Axis) dd.Num {
	z := dd.Sum(dd.Ldexp(c.Hi[i], c.Exp-a.Exp), -a.Shift)
	if c.Lo != nil {
		z = z.Plus(dd.Ldexp(c.Lo[i], c.Exp-a.Exp))
	}
	return z
}

// Triple returns row i, without the Exp.
func (c *Column) Triple(i int) dd.Triple {
	v := dd.Triple{Hi: c.Hi[i]}
	if c.Lo != nil {
		v.Lo = c.Lo[i]
	}
	if c.Tail != nil {
		v.Tail = c.Tail[i]
	}
	return v
}

// OnesColumn returns a column of ones that is known for one without a look at its values.
func OnesColumn(rows int) Column { return Column{Hi: kernel.Ones[:rows]} }

// IsOnes reports whether c is such a column.
func (c *Column) IsOnes() bool { return &c.Hi[0] == &kernel.Ones[0] }

// holdsOnes reports whether the axis stores 1 as 0.
func (a *Axis) holdsOnes() bool { return a.Shift == 1 && a.Exp == 0 }

// A Block is a few rows, by column.
type Block struct {
	Rows      int
	Columns   []Column // that of Ones is not read
	Dense     []int    // those that have values, in order and with y last, if the Factors stand for the rest
	Factors   []Factor
	Weights   *kernel.Strip // positive, times 2^WeightExp; nil for weights of 1
	WeightExp int           // even
	Count     float64
	LogWeight float64

	Deductions Deductions
}

// Deductions are values that the sparse columns have lost, in whole groups of rows. They
// are kept apart, since taking them from the rows would fill the columns in. The zero value has none.
type Deductions struct {
	Groups  []int32   // by row
	Entries [][]Entry // by group
	Fitted  []dd.Num  // by group: Σ coef·entry, for the coefficients whose residuals are wanted
}

// An Entry is a value in one column.
type Entry struct {
	Column int
	Value  dd.Num
}

var everyColumn = func() (columns [check.MaxColumns + 1]int) {
	for k := range columns {
		columns[k] = k + 1
	}
	return columns
}()

// Filled returns the columns that have values. y is among them, if the block has it.
func (b *Block) Filled() []int {
	if b.Dense == nil {
		return everyColumn[:len(b.Columns)-1]
	}
	if last := len(b.Dense) - 1; b.Dense[last] == len(b.Columns) {
		return b.Dense[:last]
	}
	return b.Dense
}

// A Panel is the memory that one goroutine needs to work on blocks.
type Panel struct {
	Watch check.Watch // which a block of many columns asks as it goes

	plain, weighted []kernel.Strip // z and w·z, for the columns that are not all 0
	slots           []slot         // one for each strip
	onesRows        int            // how many ones plain[0] holds
	products        kernel.Products
	inners          [3][kernel.Width]float64
	spare           kernel.Strip
	arena           Arena
	parts           []part
	strips          []int // by column, for Round
}

type slot struct {
	column  int
	squares float64 // Σw·z²
	low     bool    // the plain strip has low parts
	dirty   bool    // the plain strip's low parts may hold leftovers
}

func (p *Panel) prepare(columns, rows int, weighted bool) {
	columns += 3 // which the kernels may read
	if len(p.plain) < columns {
		p.plain, p.slots, p.onesRows = make([]kernel.Strip, columns), make([]slot, columns), 0
	}
	if weighted && len(p.weighted) < columns {
		p.weighted = make([]kernel.Strip, columns)
	}
	if p.onesRows != rows {
		p.onesRows = rows
		kernel.Shift(&p.plain[0], kernel.Ones[:rows], 1, 0)
	}
}

// ErrNotFinite says that a block holds a NaN or an infinity. It is for the caller to find the row, and name it.
var ErrNotFinite = errors.New("a value in the block is not finite")

// AddBlock adds b's rows. An error is [ErrNotFinite] or that of the panel's watch, and leaves s unusable.
func (s *Sums) AddBlock(b *Block, p *Panel) error {
	if b.Rows == 0 {
		return nil
	}
	if s.Count == 0 {
		s.WeightExp = b.WeightExp
	}
	weighted := b.Weights != nil || s.WeightExp != 0
	if !weighted && b.Dense == nil && s.addNarrow(b) {
		return nil
	}
	filled := b.Filled()
	p.prepare(len(filled)+1, b.Rows, weighted)
	plain := !weighted
	p.slots[0].squares = float64(b.Rows)
	if weighted {
		p.slots[0].squares = s.loadWeights(b, p)
	}
	used := 1
	for _, j := range filled {
		scan, ok := s.loadColumn(j, &b.Columns[j], p, used, weighted)
		if !ok {
			return ErrNotFinite
		}
		if scan.Max != 0 {
			p.slots[used].low = scan.Low != 0
			plain = plain && scan.Low == 0
			used++
		}
	}
	var err error
	switch {
	case s.Float64:
		err = s.addInFloat64(p, used, b.Rows, weighted)
	case plain && used == 3:
		var pair kernel.Pair
		pair.Sum(p.plain[1].Hi[:b.Rows], p.plain[2].Hi[:b.Rows], 0, 0)
		s.addPair(&pair, b.Rows, p.slots[1].column, p.slots[2].column)
	default:
		err = s.addProducts(p, used, b.Rows, weighted)
	}
	if err != nil {
		return err
	}
	if len(b.Factors) > 0 {
		s.addFactors(b, p.sides(used, weighted), p.slots[:used])
	}
	s.addErrors(b, p.slots[:used])
	s.Count += b.Count
	s.LogWeight += b.LogWeight
	return nil
}

// loadWeights puts the weights in p.weighted[0], on the scale of s, and returns their sum.
func (s *Sums) loadWeights(b *Block, p *Panel) float64 {
	w := b.Weights
	if w == nil {
		w = &p.plain[0]
	}
	sum, _ := kernel.Multiply(&p.weighted[0], w, &p.plain[0], b.Rows)
	if b.WeightExp == s.WeightExp {
		return sum
	}
	s.setWeightExp(max(s.weightMagnitude(), b.WeightExp+dd.Exponent(sum)) &^ 1)
	by := b.WeightExp - s.WeightExp
	scaleStrip(&p.weighted[0], &p.weighted[0], b.Rows, by)
	return dd.Ldexp(sum, by)
}

func scaleStrip(dst, src *kernel.Strip, rows, by int) {
	Load(&dst.Hi, src.Hi[:rows], by)
	Load(&dst.Lo, src.Lo[:rows], by)
}

// Load sets dst to x·2^by, padded with zeros, and returns the part that holds x.
func Load(dst *[BlockRows]float64, x []float64, by int) []float64 {
	for i, v := range x {
		dst[i] = dd.Ldexp(v, by)
	}
	clear(dst[len(x):kernel.Padded(len(x))])
	return dst[:len(x)]
}

// Shift is kernel.Shift for a scale 2^by of any size.
func Shift(dst *kernel.Strip, x []float64, by int, shift float64) kernel.Scan {
	if by < -1022 || by > 1022 {
		x, by = Load(&dst.Hi, x, by), 0
	}
	return kernel.Shift(dst, x, dd.Pow2(by), shift)
}

// loadColumn puts column j in strip k, after moving its axis if the new rows call for that.
func (s *Sums) loadColumn(j int, c *Column, p *Panel, k int, weighted bool) (scan kernel.Scan, ok bool) {
	a := &s.Axes[j]
	if c.IsOnes() && (s.Count == 0 || a.holdsOnes()) {
		a.Shift = 1
		return scan, true
	}
	if a.Exp != c.Exp && a.Shift == 0 && s.Square(j) == 0 && a.Err == 0 {
		s.SetExp(j, c.Exp)
	}
	// A float64 mean is a little off, so the shift may need a few moves to settle.
	const mostMoves = 8
	for moves, rescaled := 0, false; ; moves++ {
		scan = p.load(k, c, a)
		sum, squares := scan.Sum, scan.Squares
		if weighted && scan.Max != 0 {
			sum, squares = kernel.Multiply(&p.weighted[k], &p.weighted[0], &p.plain[k], len(c.Hi))
		}
		if !rescaled && (!(scan.Squares <= LargestSquare) || scan.Max != 0 && squares+s.Square(j) < smallestSquare) {
			largest := Largest(c.Hi)
			if !dd.Finite(largest) {
				return scan, false
			}
			s.SetExp(j, RoomyExp(max(s.Magnitude(j), c.Exp+dd.Exponent(largest))))
			rescaled = true
			continue
		}
		shift := s.shiftWith(j, p.slots[0].squares, sum, squares)
		if shift == a.Shift || moves >= mostMoves {
			p.slots[k].column, p.slots[k].squares = j, squares
			return scan, true
		}
		s.SetShift(j, shift)
	}
}

// Largest returns the largest magnitude in x, or NaN if x holds one.
func Largest(x []float64) float64 {
	var bits uint64
	for _, v := range x {
		bits = max(bits, math.Float64bits(v)&^(1<<63))
	}
	return math.Float64frombits(bits)
}

// load writes c, as a stores it, to both parts of plain strip k.
func (p *Panel) load(k int, c *Column, a *Axis) kernel.Scan {
	z, dirty, rows := &p.plain[k], &p.slots[k].dirty, len(c.Hi)
	scan := Shift(z, c.Hi, c.Exp-a.Exp, a.Shift)
	switch {
	case c.Lo == nil && a.Shift == 0:
		if *dirty {
			z.Lo, *dirty = [BlockRows]float64{}, false
		}
		return scan
	case c.Lo == nil:
	case a.Shift == 0 && c.Exp == a.Exp:
		clear(z.Lo[copy(z.Lo[:], c.Lo):kernel.Padded(rows)])
		scan.Low = 1
	case a.Shift == 0:
		Load(&z.Lo, c.Lo, c.Exp-a.Exp)
		scan.Low = 1
	default:
		for i, lo := range Load(&p.spare.Hi, c.Lo, c.Exp-a.Exp) {
			v := dd.Sum(z.Hi[i], z.Lo[i]+lo)
			z.Hi[i], z.Lo[i] = v.Hi, v.Lo
		}
		scan = kernel.Shift(z, z.Hi[:rows], 1, 0)
		scan.Low = 1
	}
	*dirty = true
	return scan
}

// sides gives the strips their biases, and returns those that are on the left of each product.
func (p *Panel) sides(used int, weighted bool) []kernel.Strip {
	left := p.plain
	if weighted {
		left = p.weighted
	}
	for k := range used {
		bias := 1.75 * math.Sqrt(p.slots[k].squares)
		left[k].Bias, p.plain[k].Bias = bias, bias
	}
	return left
}

func (s *Sums) addProducts(p *Panel, used, rows int, weighted bool) error {
	left, slots := p.sides(used, weighted), p.slots[:used]
	for first := 0; first < used; first += kernel.Width {
		if err := p.Watch.Err(); err != nil {
			return err
		}
		for i := first; i < used; i += 2 {
			pair := left[i:min(i+2, used)]
			last := min(i+len(pair), first+kernel.Width) - 1
			kernel.Tiles(&p.products, pair, p.plain[first:], last-first+1, rows, p.lows(i, first, last, weighted))
			for row := range pair {
				addRow(s.G[Triangle(slots[i+row].column):], slots[first:min(i+row, last)+1], p.products[row][:])
			}
		}
	}
	return nil
}

// lows says which kernel the strips from i need against the strips first … last.
func (p *Panel) lows(i, first, last int, weighted bool) kernel.Lows {
	for k := first; k <= last; k++ {
		if p.slots[k].low {
			return kernel.Both
		}
	}
	if weighted || p.slots[i].low || p.slots[i+1].low {
		return kernel.Left
	}
	return kernel.Neither
}

// addRow adds products to a row of sums, as a vector once the slots' columns are consecutive.
func addRow(sums []dd.Num, slots []slot, products []dd.Num) {
	end := slots[len(slots)-1].column + 1
	for k := range slots {
		j, rest := slots[k].column, len(slots)-k
		if end-j == rest && rest%4 == 0 {
			kernel.AddMul(sums[j:end], dd.Of(1), products[k:])
			return
		}
		Accumulate(&sums[j], products[k].Hi, products[k].Lo)
	}
}

// Accumulate adds hi + lo to g, within 4u² of the larger.
func Accumulate(g *dd.Num, hi, lo float64) {
	v := dd.Sum(g.Hi, hi)
	*g = dd.Sum(v.Hi, (v.Lo+g.Lo)+lo)
}

// addErrors extends the bound. Errors of at most aᵢaⱼ and bᵢbⱼ add up to at
// most √(aᵢ² + bᵢ²)·√(aⱼ² + bⱼ²), so the squares add: ε for the block, and 4u²
// for Accumulate. A column x = z + shift that is rounded by δ moves a sum by
// δ‖xⱼ‖·‖zᵢ‖, which is (δ‖xⱼ‖/√ε)·(√ε‖zᵢ‖). The 4 is 2 for the rounding of
// either column, times 2 in ‖x‖² ≤ 2(‖z‖² + ‖shift‖²).
func (s *Sums) addErrors(b *Block, slots []slot) {
	eps := kernel.TileError(b.Rows)
	if s.Float64 {
		eps = kernel.InnersError(b.Rows)
	}
	for _, slot := range slots {
		j := slot.column
		a := &s.Axes[j]
		a.Err += float64(eps*slot.squares) + float64(4*dd.U2*s.Square(j))
		if j != Ones && b.Columns[j].Rounding != 0 {
			d := b.Columns[j].Rounding
			a.Err += float64(4 * d * (d / eps) * (slot.squares + float64(a.Shift*a.Shift*slots[0].squares)))
		}
	}
}

// ChunkRows is the length of the chunks of a pass over a table of that shape: long enough to repay a goroutine
// and a merge. It never depends on the number of goroutines, so neither does any sum.
func ChunkRows(rows, columns int) int {
	const leastWork, leastRows = 3 << 20, 4 * BlockRows
	n := max(leastWork/(columns*(columns+12)), leastRows, columns, rows/parallel.MostChunks+1)
	return (n + BlockRows - 1) / BlockRows * BlockRows
}
