package nonlinear

import (
	"math"
	"slices"
)

// Groups of one size would hide a peak or a step that is narrower than they are. This file finds such details, by a
// scan of the cells at every scale from one cell up to one group, so that the groups can be made narrow around them.
//
// At each scale the cells are summed in blocks. The scan compares the mean of y in every two neighbouring blocks with
// its mean in the few blocks on either side. The windows overlap, so it matters little where a peak lies among them.
// A Gaussian peak stands out most in a window of about three times its width, and a step stands out at every scale.

const (
	windowBlocks = 2 // in a window of the scan
	flankBlocks  = 4 // on each side of a window
	mostAtScale  = 3 // details that are kept at each scale

	// shrink keeps a plain sum of y from overflowing.
	shrink = 0x1p-32
)

// A detail is a window in which y differs from its surroundings.
type detail struct {
	from  int     // the first cell of the window
	block int     // the cells in a block at this scale
	score float64 // the difference, over its standard error if a row of weight 1 has σ = 1
}

// extent returns the cells from … to−1 that the window and one more block on each side cover, of that many cells.
func (d detail) extent(cells int) (from, to int) {
	return max(0, d.from-d.block), min(d.from+(windowBlocks+1)*d.block, cells)
}

// markStarts marks a group to begin at every half block of the detail, which gives a peak several points across it.
func (d detail) markStarts(starts []bool) {
	from, to := d.extent(len(starts))
	for k := from; k <= to && k < len(starts); k += max(1, d.block/2) {
		starts[k] = true
	}
}

// resolveDetails returns the details, and the cells that they refer to. Those are the given cells, except that any
// which are too coarse to show the shape of a detail, or which hide a row that stands out, are first divided.
func (p *points) resolveDetails(cells []group) ([]group, []detail, error) {
	const fewCells = 2 // in a block, which cannot show a peak that is any narrower than its window
	sigma := noiseOf(cells)
	details := findDetails(cells, sigma)
	coarse := make([]bool, len(cells))
	for _, d := range slices.Concat(details, findSpikes(cells, sigma, len(p.x))) {
		if d.block > fewCells {
			continue
		}
		from, to := d.extent(len(cells))
		for k := from; k < to; k++ {
			coarse[k] = cells[k].size > 1
		}
	}
	if !slices.Contains(coarse, true) {
		return cells, details, nil
	}
	cells, err := p.divide(cells, 0, func(k int) bool { return coarse[k] })
	if err != nil {
		return nil, nil, err
	}
	return cells, findDetails(cells, sigma), nil
}

// noiseOf estimates the σ of a row of weight 1, from the differences between neighbouring cells.
func noiseOf(cells []group) float64 {
	const meanSize = 0.8 // of a normal deviate, in units of σ
	pairs := len(cells) / 2
	mean := 0.0
	for k := range pairs {
		a, b := &cells[2*k], &cells[2*k+1]
		mean += contrast(a.y, a.weight, b.y, b.weight) / float64(pairs)
	}
	return mean / meanSize
}

// contrast returns the size of the difference between two means of those weights, over its standard error for σ = 1.
func contrast(y, weight, otherY, otherWeight float64) float64 {
	return math.Abs(y-otherY) * math.Sqrt(weight*(otherWeight/(weight+otherWeight)))
}

// largestOf returns the size that the largest of n normal deviates exceeds only about one time in five.
// That is a low bar, as a false detail costs only a little time.
func largestOf(n int) float64 { return math.Sqrt(2 * math.Log(float64(n))) }

// A blockSum is Σw·y·shrink and Σw over some cells.
type blockSum struct{ y, weight float64 }

func (a blockSum) plus(b blockSum) blockSum { return blockSum{a.y + b.y, a.weight + b.weight} }

// findDetails returns the strongest details at each scale, of those that stand out from noise of that σ.
func findDetails(cells []group, sigma float64) (details []detail) {
	threshold := largestOf(len(cells)) * sigma
	blocks := make([]blockSum, len(cells))
	for k := range cells {
		blocks[k] = blockSum{cells[k].weight * shrink * cells[k].y, cells[k].weight}
	}
	widest := max(1, len(cells)/usualGroups) // as even groups show any wider detail
	for size := 1; size <= widest; size *= 2 {
		details = append(details, scan(blocks, size, threshold)...)
		blocks = sumPairs(blocks)
	}
	return details
}

// sumPairs returns blocks of twice the size, in the same memory.
func sumPairs(blocks []blockSum) []blockSum {
	for k, block := range blocks {
		if k%2 == 0 {
			blocks[k/2] = block
		} else {
			blocks[k/2] = blocks[k/2].plus(block)
		}
	}
	return blocks[:(len(blocks)+1)/2]
}

// scan returns the strongest details whose score is above a threshold, among blocks of that many cells.
func scan(blocks []blockSum, size int, threshold float64) (strongest []detail) {
	for k := range len(blocks) - 1 {
		window := blocks[k].plus(blocks[k+1])
		var flanks blockSum
		for _, block := range blocks[max(0, k-flankBlocks):k] {
			flanks = flanks.plus(block)
		}
		for _, block := range blocks[k+windowBlocks : min(k+windowBlocks+flankBlocks, len(blocks))] {
			flanks = flanks.plus(block)
		}
		score := contrast(window.y/window.weight, window.weight, flanks.y/flanks.weight, flanks.weight) / shrink
		if score > threshold {
			strongest = keepStrongest(strongest, detail{from: k * size, block: size, score: score})
		}
	}
	return strongest
}

// findSpikes returns the cells whose highest or lowest row stands out most from the cells on either side, among that many rows.
// A peak that is much narrower than a cell shows there, and hardly at all in the cell's mean.
func findSpikes(cells []group, sigma float64, rows int) (strongest []detail) {
	threshold := largestOf(rows) * sigma
	for k := range cells {
		cell := &cells[k]
		level := cells[max(k-1, 0)].y/2 + cells[min(k+1, len(cells)-1)].y/2
		deviation := max(cell.highest-level, level-cell.lowest)
		score := deviation * math.Sqrt(cell.weight/float64(cell.size))
		if cell.size > 1 && score > threshold {
			strongest = keepStrongest(strongest, detail{from: k, block: 1, score: score})
		}
	}
	return strongest
}

// keepStrongest adds a detail to the strongest few that lie before it at the same scale. A peak also shows in the
// windows that have it in a flank, so of two details that are so near each other, only the stronger is kept.
func keepStrongest(kept []detail, d detail) []detail {
	if last := len(kept) - 1; last >= 0 && d.from-kept[last].from < (windowBlocks+flankBlocks)*d.block {
		if d.score > kept[last].score {
			kept[last] = d
		}
		return kept
	}
	kept = append(kept, d)
	if len(kept) <= mostAtScale {
		return kept
	}
	weakest := 0
	for k := range kept {
		if kept[k].score < kept[weakest].score {
			weakest = k
		}
	}
	return slices.Delete(kept, weakest, weakest+1)
}
