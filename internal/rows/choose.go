package rows

import (
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/option"
)

// CheckLengths requires each list among the options to have one value for each row.
func CheckLengths(s *option.Set, rows int) error {
	if s.Given == 0 {
		return nil
	}
	for _, list := range [...]struct {
		kind   option.Kind
		length int
	}{{option.Weighting, len(s.Weights) + len(s.Counts)}, {option.Trials, len(s.Trials)}, {option.Offset, len(s.Offset)}, {option.Exposure, len(s.Exposure)},
		{option.Censored, len(s.Running)}, {option.Between, len(s.Ends)}, {option.Clusters, len(s.Clusters)}} {
		if s.Has(list.kind) && list.length != rows {
			return check.Length((s.Given & list.kind).String(), list.length, rows)
		}
	}
	return nil
}

// Keeps says whether a row takes part in the fit, if its weight, sigma or count is v.
func Keeps(weighting option.Kind, row int, v float64) (bool, error) {
	switch {
	case !dd.Finite(v) && weighting == option.Sigmas:
		return false, check.NotFinite("the sigma", row, v)
	case !dd.Finite(v):
		return false, check.NotFinite("the weight", row, v)
	case v <= 0 && weighting == option.Sigmas:
		return false, check.Domain("the sigma", row, v, "positive")
	case v < 0 && weighting == option.Counts:
		return false, check.Domain("the count", row, v, "0 or more")
	case v < 0:
		return false, check.Domain("the weight", row, v, "0 or more")
	}
	return v > 0, nil
}

// allPositive reports whether every value is above 0 and finite.
func allPositive(x []float64) bool {
	var worst uint64
	for _, v := range x {
		worst = max(worst, math.Float64bits(v)-1)
	}
	return worst < math.Float64bits(math.MaxFloat64)
}

// choose removes the rows of weight 0, with skipMissing those that hold a NaN, and those that admit refuses.
func (b *Block) choose(weighting option.Kind, skipMissing bool, admit func(row int) (bool, error)) error {
	var out [gram.BlockRows]bool
	if skipMissing {
		b.markMissing(&out)
	}
	for i, w := range b.W {
		if w > 0 && w <= math.MaxFloat64 || skipMissing && math.IsNaN(w) {
			continue
		}
		if _, err := Keeps(weighting, b.Row(i), w); err != nil {
			return err
		}
		out[i] = true
	}
	for i := 0; admit != nil && i < b.Rows; i++ {
		if !out[i] {
			keep, err := admit(b.Row(i))
			if err != nil {
				return err
			}
			out[i] = !keep
		}
	}
	b.remove(&out)
	return nil
}

// markMissing marks the rows that hold a NaN or an empty label, and counts those that would otherwise take part.
func (b *Block) markMissing(out *[gram.BlockRows]bool) {
	markNaN := func(x []float64) {
		for i, v := range x {
			out[i] = out[i] || math.IsNaN(v)
		}
	}
	options := &b.sample.Options
	markNaN(b.Y)
	markNaN(b.W)
	for _, list := range [...][]float64{options.Offset, options.Exposure} {
		if list != nil {
			markNaN(b.View(list))
		}
	}
	for i := 0; options.Clusters != nil && i < b.Rows; i++ {
		out[i] = out[i] || options.Clusters[b.Row(i)] == ""
	}
	for t, v := range b.values {
		markNaN(v)
		for i := 0; b.sample.inputs[t].labels != nil && i < b.Rows; i++ {
			out[i] = out[i] || b.blank(t, i)
		}
	}
	for i, missing := range out[:b.Rows] {
		if missing && (b.W == nil || b.W[i] != 0) {
			b.missing += b.sample.timesSeen(b.Row(i))
		}
	}
}

func (b *Block) remove(out *[gram.BlockRows]bool) {
	var places [gram.BlockRows]uint8
	kept := places[:0]
	for i := range b.Rows {
		if !out[i] {
			kept = append(kept, uint8(i))
		}
	}
	if len(kept) == b.Rows {
		return
	}
	for n, i := range kept {
		b.kept[n] = int32(b.Row(int(i)) - b.from)
		if b.Sorted != nil {
			b.Sorted[n] = b.Sorted[i]
		}
	}
	b.Rows, b.expanded = len(kept), nil
	compact := func(x []float64) []float64 {
		if x == nil {
			return nil
		}
		some := b.Buffer()
		for n, i := range kept {
			some[n] = x[i]
		}
		return some
	}
	for t, v := range b.values {
		b.values[t] = compact(v)
	}
	b.Y, b.W = compact(b.Y), compact(b.W)
}
