package label

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/expect"
	"github.com/lsq/lsq/internal/parallel"
)

func TestCodesAreThoseOfAMap(t *testing.T) {
	rng := expect.Rand(1)
	for _, n := range []int{0, 1, 100, 300_000} { // the last has hashes that collide
		labels, want := expect.Fill(n, func(int) string { return strings.Repeat("0", rng.IntN(4)*rng.IntN(7)) + strconv.Itoa(rng.IntN(n))[1:] }), map[string]int32{}
		index, codes, err := Collect(labels, parallel.Limits{})
		expect.OK(err)
		again := make([]int32, n)
		index.CopyText().Find(again, labels)
		for i, l := range labels {
			if _, seen := want[l]; !seen {
				want[l] = int32(len(want))
			}
			if codes[i] != want[l] || again[i] != want[l] || index.Labels[codes[i]] != l {
				t.Fatalf("%q has the codes %d and %d, want %d", l, codes[i], again[i], want[l])
			}
		}
		if index.Code("x") != Unknown || len(index.Labels) != len(want) {
			t.Errorf("%d labels, want %d", len(index.Labels), len(want))
		}
	}
}

func TestGroups(t *testing.T) {
	g := expect.Must(Group([]int32{2, 0, Unknown, 2, 0, 2}, 4, check.Watch{}))
	if borders := expect.Fill(7, g.Border); !slices.Equal(g.Order, []int32{2, 1, 4, 0, 3, 5}) || !slices.Equal(borders, []int{0, 1, 3, 3, 6, 6, 6}) {
		t.Errorf("the order is %v, with the borders %v", g.Order, borders)
	}
}
