package nonlinear

import (
	"cmp"
	"math"
	"slices"
)

// A detail is the difference in mean y between the two halves of the cells from … to−1, over its standard error for σ = 1.
// It is a coefficient of Haar's wavelets. A narrow peak has large ones at its own width, wherever it lies.
type detail struct {
	from, middle, to int
	size             float64
}

// resolveDetails finds the details, and first divides any cells that are too coarse for them.
func (p *points) resolveDetails(cells []group) ([]group, []detail, error) {
	const fewCells = 8 // which do not show the shape of a peak
	details, coarse := findDetails(cells), make([]bool, len(cells))
	for _, d := range details {
		for k := d.from; k < d.to && d.to-d.from <= fewCells; k++ {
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
	return cells, findDetails(cells), nil
}

// findDetails returns the largest narrow details, of those that stand out from the noise.
func findDetails(cells []group) []detail {
	const mostDetails = 32
	widest := max(2, 2*len(cells)/usualGroups) // even groups show any wider one
	var largest []detail                       // in falling order
	var finest, count float64
	var halve func(from, to int) (y, weight float64)
	halve = func(from, to int) (y, weight float64) {
		if to-from == 1 {
			return cells[from].y, cells[from].weight
		}
		middle := (from + to) / 2
		leftY, left := halve(from, middle)
		rightY, right := halve(middle, to)
		share := right / (left + right)
		size := math.Abs(rightY-leftY) * math.Sqrt(left*share)
		if to-from == 2 {
			count++
			finest += (size - finest) / count
		}
		if to-from <= widest && (len(largest) < mostDetails || size > largest[mostDetails-1].size) {
			k, _ := slices.BinarySearchFunc(largest, size, func(d detail, size float64) int { return cmp.Compare(size, d.size) })
			largest = slices.Insert(largest[:min(len(largest), mostDetails-1)], k, detail{from, middle, to, size})
		}
		return leftY + (rightY-leftY)*share, left + right
	}
	halve(0, len(cells))
	// The finest details are nearly all noise, whose mean size is 0.8σ. Of n such, hardly any exceeds √(2·ln n) σ by a fifth.
	threshold := 1.2 * math.Sqrt(2*math.Log(float64(len(cells)))) * finest / 0.8
	return slices.DeleteFunc(largest, func(d detail) bool { return !(d.size > threshold) })
}
