package gram

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
)

// A factor's own block of MᵀM is diagonal. So eliminating it takes from each other column its weighted mean in each level.
//
// A dense column loses those row by row, before it is summed, so that nothing cancels. A sparse one
// would fill in, so its sums lose Σ W·m·mᵀ afterwards, over the levels' weights W and means m.

// Absorbed is what that leaves behind. It does not change once the sums are made, so results share it.
type Absorbed struct {
	Dense  []int // the dense columns, with y last
	Exps   []int // their means are stored times 2^−Exp, and those of sparse columns as they are
	Levels []Level
	Means  []Mean // a level's follow each other, one for each dense column

	between       []between // by column
	weightExp     int       // of those
	typicalShares int
}

// A Level has the weight Weight·2^Exp.
type Level struct {
	Weight dd.Num
	Exp    int
	Shares []Share // the means of the sparse columns, where they are not 0
}

// A Share is the mean of a sparse column in one level.
type Share struct {
	Column int
	Mean   dd.Num
}

// A Mean is Origin + Offset. The origin is the value in one of the level's heaviest rows, so
// the offset is as small as the variation within the level, and is exactly 0 if there is none.
type Mean struct {
	Origin float64
	Offset dd.Num
}

// Num rounds the mean to two parts.
func (m Mean) Num() dd.Num { return m.Offset.Plus(m.Origin) }

// NewAbsorbed has room for that many levels.
func NewAbsorbed(dense, exps []int, levels int) *Absorbed {
	return &Absorbed{Dense: dense, Exps: exps, Levels: make([]Level, levels), Means: make([]Mean, levels*len(dense))}
}

// MeansOf returns those of a level.
func (a *Absorbed) MeansOf(level int) []Mean { return a.Means[level*len(a.Dense):][:len(a.Dense)] }

// SharesOfRow is the number of shares in the level of a typical row.
func (a *Absorbed) SharesOfRow() int { return a.typicalShares }

// An Averager finds the means of some levels, from blocks in which the rows of each level follow each other.
type Averager struct {
	Magnitudes []int     // for each dense column, about log₂ of its largest value
	Roundings  []float64 // and its Rounding
	Longest    int       // the most rows in a level

	level, rows int
	sparse      Vector
	shares      []Share // room for them
	columns     []Column
	arena       Arena
}

// Reset begins afresh.
func (v *Averager) Reset(a *Absorbed) {
	v.Magnitudes, v.Roundings = Zeroed(v.Magnitudes, len(a.Dense)), Zeroed(v.Roundings, len(a.Dense))
	for k := range v.Magnitudes {
		v.Magnitudes[k] = dd.NoExponent
	}
	v.Longest, v.rows, v.shares = 0, 0, nil
	v.sparse.Reset(a.Dense[len(a.Dense)-1])
}

// Absorb takes in what o has seen of the columns.
func (v *Averager) Absorb(o *Averager) {
	for k := range v.Magnitudes {
		v.Magnitudes[k], v.Roundings[k] = max(v.Magnitudes[k], o.Magnitudes[k]), max(v.Roundings[k], o.Roundings[k])
	}
	v.Longest = max(v.Longest, o.Longest)
}

// Exps returns the scales that keep the means in range.
func (v *Averager) Exps() []int {
	exps := make([]int, len(v.Magnitudes))
	for k, magnitude := range v.Magnitudes {
		if max(magnitude, -magnitude) > 200 {
			exps[k] = roomyExp(magnitude)
		}
	}
	return exps
}

// rescaled returns c with that Exp.
func (a *Arena) rescaled(c Column, exp int) Column {
	for _, part := range [...]*[]float64{&c.Hi, &c.Lo, &c.Tail} {
		if *part != nil && c.Exp != exp {
			*part = Load(&a.Strip().Hi, *part, c.Exp-exp)
		}
	}
	c.Exp = exp
	return c
}

// AddBlock adds b's rows to their levels. It returns false if a value is not finite.
func (v *Averager) AddBlock(a *Absorbed, b *Block) bool {
	v.arena.Reset()
	v.columns = v.columns[:0]
	for k, j := range a.Dense {
		c := b.Columns[j]
		scan := Shift(v.arena.Strip(), c.Hi, 0, 0)
		if !dd.Finite(scan.Squares) && !dd.Finite(Largest(c.Hi)) {
			return false
		}
		v.Magnitudes[k], v.Roundings[k] = max(v.Magnitudes[k], c.Exp+dd.Exponent(scan.Max)), max(v.Roundings[k], c.Rounding)
		v.columns = append(v.columns, v.arena.rescaled(c, a.Exps[k]))
	}
	for i, code := range b.Levels {
		if int(code) != v.level {
			v.Finish(a)
			v.level = int(code)
		}
		v.addRow(a, b, i)
	}
	clear(v.columns)
	return true
}

// addRow sums w·(x − origin) in the place of each offset.
func (v *Averager) addRow(a *Absorbed, b *Block, i int) {
	const heavier = 10 // log₂ of the ratio of weights at which a row takes over as the origin
	level, means, w := &a.Levels[v.level], a.MeansOf(v.level), dd.Of(1)
	exp := 0
	if b.Weights != nil {
		w = dd.Num{Hi: b.Weights.Hi[i], Lo: b.Weights.Lo[i]}
		exp = b.WeightExp + dd.Exponent(w.Hi)
	}
	if v.rows == 0 || exp > level.Exp+heavier {
		for k := range means {
			m, x := &means[k], v.columns[k].Hi[i]
			if v.rows > 0 {
				m.Offset = m.Offset.AddMul(level.Weight, dd.Sum(m.Origin, -x)).Ldexp(level.Exp - exp)
			}
			m.Origin = x
		}
		v.sparse.Scale(level.Exp - exp)
		level.Weight, level.Exp = level.Weight.Ldexp(level.Exp-exp), exp
	}
	if b.Weights != nil {
		w = w.Ldexp(b.WeightExp - level.Exp)
	}
	v.rows++
	accumulate(&level.Weight, w.Hi, w.Lo)
	for k := range means {
		m, c := &means[k], &v.columns[k]
		d := dd.Sum(c.Hi[i], -m.Origin)
		if c.Lo != nil {
			d = d.Plus(c.Lo[i])
		}
		if b.Weights != nil {
			d = d.Mul(w)
		}
		accumulate(&m.Offset, d.Hi, d.Lo)
	}
	for f := range b.Factors {
		if j := int(b.Factors[f].Columns[i]); j != Ones {
			v.sparse.Add(j, b.Factors[f].At(i, 0).Mul(w))
		}
	}
}

// Finish ends the latest level.
func (v *Averager) Finish(a *Absorbed) {
	if v.rows == 0 {
		return
	}
	level, means, n := &a.Levels[v.level], a.MeansOf(v.level), len(v.sparse.Support)
	for k := range means {
		means[k].Offset = means[k].Offset.Div(level.Weight)
	}
	if len(v.shares) < n {
		v.shares = make([]Share, min(16*n+len(a.Levels), n+1<<13))
	}
	level.Shares, v.shares = v.shares[:n:n], v.shares[n:]
	for k, j := range v.sparse.Support {
		level.Shares[k] = Share{j, v.sparse.Values[j].Div(level.Weight)}
	}
	v.sparse.Reset(len(v.sparse.Values))
	v.Longest, v.rows = max(v.Longest, v.rows), 0
}

// Within takes the means from the dense columns of b, which keep three parts if exactly is set.
func (a *Absorbed) Within(b *Block, arena *Arena, exactly bool) {
	b.Absorbed = a
	for k, j := range a.Dense {
		if j == len(b.Columns) { // a block without y
			break
		}
		c, z, means, n := arena.rescaled(b.Columns[j], a.Exps[k]), arena.Strip(), a.Means[k:], len(a.Dense)
		b.Columns[j] = Column{Hi: z.Hi[:b.Rows], Lo: z.Lo[:b.Rows], Exp: c.Exp}
		if exactly {
			tail := arena.Strip().Hi[:b.Rows]
			for i, level := range b.Levels {
				m := &means[int(level)*n]
				v := c.triple(i).Plus(-m.Origin).Plus(-m.Offset.Hi).Plus(-m.Offset.Lo)
				z.Hi[i], z.Lo[i], tail[i] = v.Hi, v.Lo, v.Tail
			}
			b.Columns[j].Tail = tail
			continue
		}
		origins := arena.Strip().Hi[:b.Rows]
		for i, level := range b.Levels { // a short loop, so that its cache misses overlap
			m := &means[int(level)*n]
			origins[i], z.Hi[i], z.Lo[i] = m.Origin, m.Offset.Hi, m.Offset.Lo
		}
		for i, origin := range origins {
			d := dd.Sum(c.Hi[i], -origin)
			if c.Lo != nil {
				d = d.Plus(c.Lo[i])
			}
			accumulate(&d, -z.Hi[i], -z.Lo[i])
			z.Hi[i], z.Lo[i] = d.Hi, d.Lo
		}
	}
}

// weight returns that of a level, in units of 2^exp.
func (l *Level) weight(exp int) dd.Num { return l.Weight.Ldexp(l.Exp - exp) }

// Eliminate completes sums whose dense columns were taken Within the levels. v has seen all the rows.
//
// For n rows in the longest level, an offset is off by at most δ = (4n + 24)u² of the mean |x − origin|, and Within adds less than
// 8u² of it. That moves a sum by δ·‖x − origin‖·‖zᵢ‖, which addErrors shows how to cover. A sparse
// sum loses terms that are off by 2δ + 18u², in k steps that are each off by 12u², for a column that has k levels.
func (s *Sums) Eliminate(a *Absorbed, v *Averager) {
	for j := range s.Axes {
		s.SetShift(j, 0)
	}
	for j := 1; j < len(s.Axes); j++ {
		s.G[Triangle(j)] = dd.Num{}
	}
	delta, steps, before := float64(4*v.Longest+32)*dd.U2, make([]float64, len(s.Axes)), make([]float64, len(s.Axes))
	for j := range before {
		before[j] = s.Square(j)
	}
	var means Vector
	offsets := make([]float64, len(a.Dense)) // Σ W·offset²
	for l := range a.Levels {
		level := &a.Levels[l]
		weight := level.weight(s.WeightExp)
		for k, m := range a.MeansOf(l) {
			offsets[k] += float64(weight.Hi * m.Offset.Hi * m.Offset.Hi)
		}
		if len(level.Shares) == 0 {
			continue
		}
		means.Reset(s.Y())
		for _, share := range level.Shares {
			means.Add(share.Column, share.Mean.Ldexp(-s.Axes[share.Column].Exp))
			steps[share.Column]++
		}
		means.AddOuter(s.G, weight.Neg())
	}
	s.SetAbsorbed(a)
	eps := kernel.TileError(int(min(s.Count/32+1, BlockRows))) // at most that of the blocks
	for k, j := range a.Dense {
		if s.Square(j) == 0 && s.Axes[j].Err == 0 {
			s.SetExp(j, a.Exps[k])
		}
		by, d := 2*(a.Exps[k]-s.Axes[j].Exp), v.Roundings[k]
		s.Axes[j].Err += float64(delta * (2 + delta/eps) * (s.Square(j) + min(dd.Ldexp(offsets[k], by), largestSquare)))
		s.Axes[j].Err += float64(4 * d * (d / eps) * s.Uncentred(j))
	}
	for j := 1; j < len(s.Axes); j++ {
		if steps[j] == 0 {
			continue
		}
		s.Axes[j].Err += float64((2*delta + float64(eps+(12*steps[j]+18)*dd.U2)) * before[j])
		for i := 0; s.Square(j) <= s.Axes[j].Err && i < len(s.Axes); i++ { // the levels explain it all
			s.G[index(i, j)] = dd.Num{}
		}
	}
}

// between describes a column's means: their own mean, and their sum of squares about that.
type between struct {
	mean, squares dd.Num
	exp           int
}

// SetAbsorbed makes a, which is new, that of the sums, and finds those. Each dense column is taken about its origin in a heavy level.
func (s *Sums) SetAbsorbed(a *Absorbed) {
	var total dd.Num
	heaviest := 0
	for l := range a.Levels {
		if a.Levels[l].Exp > a.Levels[heaviest].Exp {
			heaviest = l
		}
	}
	s.Absorbed, a.between, a.weightExp = a, make([]between, len(s.Axes)), a.Levels[heaviest].Exp
	origins, y := a.MeansOf(heaviest), len(a.Dense)-1
	shares, squares := 1.0, 0.0 // a level with more shares has more rows
	for l := range a.Levels {
		weight := a.Levels[l].weight(a.weightExp)
		add := func(b *between, m dd.Num) {
			weighted := weight.Mul(m)
			b.mean, b.squares = b.mean.Add(weighted), b.squares.AddMul(weighted, m)
		}
		n := float64(len(a.Levels[l].Shares))
		total, shares, squares = total.Add(weight), shares+n, squares+float64(n*n)
		means := a.MeansOf(l)
		for k, m := range means[:y] { // which serve only bounds
			b, d := &a.between[a.Dense[k]], (m.Origin-origins[k].Origin)+m.Offset.Hi
			b.mean.Hi, b.squares.Hi = b.mean.Hi+float64(weight.Hi*d), b.squares.Hi+float64(weight.Hi*d*d)
		}
		add(&a.between[a.Dense[y]], dd.Sum(means[y].Origin, -origins[y].Origin).Add(means[y].Offset))
		for _, share := range a.Levels[l].Shares {
			add(&a.between[share.Column], share.Mean)
		}
	}
	a.typicalShares = int(squares / shares)
	for j := range a.between {
		b := &a.between[j]
		sum := b.mean
		b.mean = sum.Div(total)
		if b.squares = b.squares.AddMul(sum.Neg(), b.mean); b.squares.Hi < 0 {
			b.squares = dd.Num{}
		}
	}
	for k, j := range a.Dense {
		a.between[j].mean, a.between[j].exp = a.between[j].mean.Plus(origins[k].Origin), a.Exps[k]
	}
}

// Between returns the mean of column j, and the part of its variation that the levels explain, as the axis would store them.
func (s *Sums) Between(j int) (mean, squares dd.Num) {
	a := s.Absorbed
	b := &a.between[j]
	by := b.exp - s.Axes[j].Exp
	mean, squares = b.mean.Ldexp(by), b.squares.Ldexp(2*by+a.weightExp-s.WeightExp)
	if !(squares.Hi < largestSquare) { // beside which what is left of the column is nothing
		squares = dd.Of(largestSquare)
	}
	if !(math.Abs(mean.Hi) < 0x1p300) {
		mean = dd.Of(math.Copysign(0x1p300, b.mean.Hi))
	}
	return mean, squares
}

// Offsets returns, for each level, Σ coef·mean over the sparse columns, or nil if there are none.
func (s *Sums) Offsets(coef []dd.Num) []dd.Num {
	if s.Absorbed == nil || len(s.Absorbed.Dense) == s.Y() {
		return nil
	}
	offsets := make([]dd.Num, len(s.Absorbed.Levels))
	for l := range offsets {
		for _, share := range s.Absorbed.Levels[l].Shares {
			offsets[l] = offsets[l].AddMul(coef[share.Column], share.Mean.Ldexp(-s.Axes[share.Column].Exp))
		}
	}
	return offsets
}

// LevelMeans sets z to those of a level, y's included, as the axes would store them.
func (s *Sums) LevelMeans(z *Vector, level int) {
	a := s.Absorbed
	z.Reset(len(s.Axes))
	for k, m := range a.MeansOf(level) {
		z.Add(a.Dense[k], m.Num().Ldexp(a.Exps[k]-s.Axes[a.Dense[k]].Exp))
	}
	for _, share := range a.Levels[level].Shares {
		z.Add(share.Column, share.Mean.Ldexp(-s.Axes[share.Column].Exp))
	}
}

// LevelOf returns two things about the level of row i of b, which are 0 if no factor is absorbed:
// its mean y as the axis would store it, and the leverage that its own constant gives a row of weight 1.
func (s *Sums) LevelOf(b *Block, i int) (y, leverage dd.Num) {
	a := s.Absorbed
	if a == nil {
		return y, leverage
	}
	level, k := &a.Levels[b.Levels[i]], len(a.Dense)-1
	return a.MeansOf(int(b.Levels[i]))[k].Num().Ldexp(a.Exps[k] - s.Axes[s.Y()].Exp), dd.Of(1).Div(level.Weight).Ldexp(s.WeightExp - level.Exp)
}

// Pool makes s the sums that there would be if no factor were absorbed.
func (s *Sums) Pool() {
	a := s.Absorbed
	if a == nil {
		return
	}
	centre := make([]dd.Num, len(s.Axes))
	for _, j := range a.Dense {
		mean, _ := s.Between(j)
		centre[j], s.Axes[j].Shift = dd.Of(-mean.Hi), mean.Hi
	}
	var z Vector
	s.G[Ones] = dd.Num{}
	for l := range a.Levels {
		s.LevelMeans(&z, l)
		for _, j := range a.Dense {
			z.Add(j, centre[j])
		}
		z.Add(Ones, dd.Of(1))
		z.AddOuter(s.G, a.Levels[l].weight(s.WeightExp))
	}
	s.Absorbed = nil
}

// A Balance sums the weighted residuals of each level, which would be 0 but for rounding, and takes their part from a gradient.
// The sparse columns need that, as they keep their means. The rows of each level must follow each other.
type Balance struct {
	level int32
	sum   dd.Triple
}

func (v *Balance) add(g Gradient, b *Block, s *Sums, weighted *kernel.Strip) {
	by := b.WeightExp - s.WeightExp
	for i, level := range b.Levels {
		if level != v.level {
			v.Finish(g, s)
			v.level = level
		}
		v.sum = v.sum.Plus(dd.Ldexp(weighted.Hi[i], by)).Plus(dd.Ldexp(weighted.Lo[i], by))
	}
}

// Finish ends the latest level.
func (v *Balance) Finish(g Gradient, s *Sums) {
	sum := v.sum.Num()
	if v.sum = (dd.Triple{}); sum.Hi == 0 {
		return
	}
	level := &s.Absorbed.Levels[v.level]
	subtract := func(j int, x dd.Num) { g[j] = g[j].Plus(-x.Hi).Plus(-x.Lo) }
	for _, share := range level.Shares {
		subtract(share.Column, sum.Mul(share.Mean).Ldexp(-s.Axes[share.Column].Exp))
	}
	subtract(s.Y(), sum.Mul(sum.Div(level.Weight).Ldexp(s.WeightExp-level.Exp)))
}
