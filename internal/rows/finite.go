package rows

import (
	"fmt"
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/label"
	"github.com/lsq/lsq/internal/model"
)

// CheckFinite requires every value in the block to be finite.
func (b *Block) CheckFinite() error {
	if b.finite() {
		return nil
	}
	return b.NotFinite()
}

// finite reports whether the block is free of NaNs, infinities and missing labels.
func (b *Block) finite() bool {
	for t, v := range b.values {
		if b.sample.inputs[t].labels != nil && b.anyBlank(t) {
			return false
		}
		if !AllFinite(v) {
			return false
		}
	}
	return AllFinite(b.Y)
}

// anyBlank reports whether term t lacks its label in some row.
func (b *Block) anyBlank(t int) bool {
	for i := range b.Rows {
		if b.blank(t, i) {
			return true
		}
	}
	return false
}

// blank reports whether term t has an empty label in row i, which is a missing value unless it is one of the levels.
func (b *Block) blank(t, i int) bool {
	labels := b.sample.inputs[t].labels
	if labels == nil || labels[b.Row(i)] != "" {
		return false
	}
	return b.sample.model.Terms[t].Codes.Code("") == label.Unknown
}

// explain turns gram.ErrNotFinite into an error that names the value. It leaves any other as it is.
func (b *Block) explain(err error) error {
	if err == gram.ErrNotFinite {
		return b.NotFinite()
	}
	return err
}

// NotFinite returns an error that names the block's first value that is NaN, infinite or an empty label.
// If there is none, it reports an overflow.
func (b *Block) NotFinite() error {
	terms := b.sample.model.Terms
	for i := range b.Rows {
		for t, v := range b.values {
			switch {
			case b.blank(t, i):
				return b.emptyLabel(t, i)
			case v == nil || dd.Finite(v[i]):
				continue
			case terms[t].Kind == model.Constant:
				return b.badValue("x", i, v[i])
			default:
				return b.badValue(fmt.Sprintf("column %q", terms.Name(t)), i, v[i])
			}
		}
		if b.Y != nil && !dd.Finite(b.Y[i]) {
			return b.badValue("y", i, b.Y[i])
		}
	}
	return fmt.Errorf("%w: a value computed from rows %d to %d overflows; rescale the data",
		check.ErrNotFinite, b.Row(0), b.Row(max(0, b.Rows-1)))
}

// emptyLabel returns the error for term t's lack of a label in row i.
func (b *Block) emptyLabel(t, i int) error {
	terms := b.sample.model.Terms
	advice := "fill it in"
	if terms[t].Kind == model.Factor {
		advice += `, list "" in Levels`
	}
	return b.adviseSkipping(fmt.Errorf("%w: factor %q has an empty label in row %d; %s",
		check.ErrNotFinite, terms.Name(t), b.Row(i), advice))
}

// badValue returns the error for the named value v of row i, which is NaN or infinite.
func (b *Block) badValue(name string, i int, v float64) error {
	err := check.NotFinite(name, b.Row(i), v)
	if math.IsNaN(v) {
		return b.adviseSkipping(err)
	}
	return err
}

// adviseSkipping mentions SkipMissing in the error for a missing value, if the call takes that option.
func (b *Block) adviseSkipping(err error) error {
	if b.sample.choice.OffersSkip {
		return fmt.Errorf("%w, or pass SkipMissing()", err)
	}
	return err
}

// zeros is as long as any block or row.
var zeros [check.MaxColumns]float64

// AllFinite reports whether no value in a block or a row is NaN or infinite, either of which times 0 is NaN.
func AllFinite(x []float64) bool { return kernel.Inner(x, zeros[:]) == 0 }
