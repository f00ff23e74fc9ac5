package rows

// A fixed subsample takes one row out of each stretch of stride rows. Its place in the stretch depends on the row's
// number alone, so a fit is the same each time, and it follows no period of the data, as every tenth row might.

// Subsampled returns the row that the fixed subsample takes from the stretch of stride rows that begins at from.
func Subsampled(from, stride int) int { return from + int(Jitter(from)*float64(stride)) }

// Subsample returns the first n rows of the fixed subsample that takes one row out of each stride.
func Subsample(n, stride int) []int {
	chosen := make([]int, n)
	for k := range chosen {
		chosen[k] = Subsampled(k*stride, stride)
	}
	return chosen
}

// Jitter returns a number in [0, 1) that depends on the row alone, and looks random.
func Jitter(row int) float64 {
	const golden = 0x9e3779b97f4a7c15 // 2⁶⁴ over the golden ratio
	h := uint64(row) * golden
	h = (h ^ h>>32) * golden
	return float64(int64(h>>11)) * 0x1p-53
}

// Thin makes every pass from now on take one whole block out of so many, or all of them for 1.
// That is for a warm start, which makes several passes and needs no fair sample: a block is read at many times the
// speed of scattered rows.
func (s *Sample) Thin(thinning int) { s.thinning = thinning }
