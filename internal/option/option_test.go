package option

import (
	"math/bits"
	"testing"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/expect"
)

func TestParseNamesTheMistake(t *testing.T) {
	for words, opts := range map[string][]Option{
		"Tuning does not apply to f":  {New(Tuning, nil)},
		"Weights is given twice":      {New(Weights, nil), New(Weights, nil)},
		"Weights and Counts conflict": {New(Counts, nil), New(Weights, nil)},
		"option 1 of f is nil":        {New(SkipMissing, nil), nil},
	} {
		expect.Error(t, new(Set).Parse(opts, Reading, "f"), check.ErrDomain, words)
	}
	expect.OK(new(Set).Parse([]Option{New(SkipMissing, nil), New(SkipMissing, nil)}, Reading, "f"))
	if len(names) != bits.Len64(uint64(Sparsest)) {
		t.Error("an option has no name")
	}
}
