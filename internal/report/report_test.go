package report

import (
	"math"
	"testing"
)

func TestNumbersNamesAndTables(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Number(math.Copysign(0, -1)), "0"},
		{Number(1.23456789e-5), "1.23457e-05"},
		{Exact(1.7e9 + 0.5), "1700000000.5"},
		{Name("größe"), "größe"},
		{Name("a\tb"), `"a\tb"`},
		{Table([][]string{{"é", "bb"}, {"ccc", "d"}}, 1), "  é bb\nccc  d\n"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
