package main

import (
	"strings"
	"testing"
	"time"

	"github.com/lsq/lsq/internal/expect"
)

func TestForecast(t *testing.T) {
	for _, c := range []struct {
		in   string
		span time.Duration
		want string
	}{
		{"\uFEFFtime,used\r\n2026-03-01T01:00:00+01:00, 10\r\n\r\n\"2026-03-02T00:00:00Z\",20\r\n", 0, "reaches 100 at 2026-03-10T00:00:00Z"},
		{"1.5,20\n0.5,10\n2.5,30\n", 0, "reaches 100 at 1970-01-01T00:00:10Z"},
		{"0,1e17\n60,10\n120,20\n", 2 * time.Minute, "reaches 100 at 1970-01-01T00:10:00Z"},
		{"0,20\n60,10\n", 0, "so it never reaches"},
		{"0,90\n60,110\n", 0, "already above 100"},
		{"2026-01-01,1\n2026-01-02 00:00:00,9\n2026-01-03,2\n", 0, "cannot tell"},
		{"0,5\n60,5\n", 0, "never"},
		{"0,1\n\nnoon,2\n", 0, `line 3: the time "noon"`},
		{"0,1\n1,NaN\n", 0, `line 2: the value "NaN"`},
		{"0,x\n", 0, `line 1: the value "x"`},
		{"0,1\n1,2,3\n", 0, "line 2: wrong number of fields"},
		{"5,1\n4,2\n", time.Hour, "line 2: lsq: out of domain"},
		{"5,1\n5,2\n", 0, "two or more times"},
		{"", 0, "two or more times"},
	} {
		var out strings.Builder
		if err := forecast(strings.NewReader(c.in), &out, 100, c.span); err != nil {
			out.WriteString(err.Error())
		}
		expect.Contains(t, out.String(), c.want)
	}
}
