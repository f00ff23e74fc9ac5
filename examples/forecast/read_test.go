package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lsq/lsq/internal/expect"
)

// readAll returns the samples of a file as text, followed by any error.
func readAll(file, column string) string {
	var out strings.Builder
	err := read(strings.NewReader(file), column, func(t time.Time, value float64) error {
		fmt.Fprint(&out, t.UTC().Format(time.RFC3339Nano), " ", value, "|")
		return nil
	})
	if err != nil {
		out.WriteString(err.Error())
	}
	return out.String()
}

func TestSpellingsOfASample(t *testing.T) {
	times := []string{
		"2026-03-25T08:00:00Z", "2026-03-25t08:00:00z", "2026-03-25T08:00:00", "2026-03-25 08:00", "2026-03-25T08:00Z",
		"2026-03-25T08:00:00+0000", "2026-03-25 09:00:00+01", "2026-03-25 02:30:00 -0530", "2026-03-25 08:00:00 UTC",
		"2026-03-25 08:00:00.000 +0000 UTC", "2026-03-25 09:00:00 +0100 CET", "2026/03/25 08:00", "2026/3/25 8:00:00",
		"25.03.2026 08:00", "25/03/2026 08:00", "3/25/2026 8:00 AM", "1774425600", "1774425600.0", "1774425600000",
	}
	files := []string{
		"@,61.5", "@;61.5", "@;61,5", "@\t61.5", "@\t61,5", "@ 61.5", "  @    61.5 ", "@  61.5  web1", "@, 6.15e1,",
		"@,61.5,web1", "web1,@,61.5", "@,10.0.0.1,61.5", `"@","61,5"`, `"@" "61.5"`, `@,"a, b; c",61.5`, "@;61,5;a, b",
		"\uFEFF@,61.5\r\n", "time,used\r@,61.5\r", "# 1 note\n\nDisk\ntime,used,host,\n@,61.5\n,,\n# end",
		"time;count;Value\n@;7;61,5", "time,value,count\n@,61.5,7\ntime,value,count",
	}
	for _, when := range times {
		for _, file := range files {
			file = strings.Replace(file, "@", when, 1)
			if got := readAll(file, ""); got != "2026-03-25T08:00:00Z 61.5|" {
				t.Errorf("%q reads as %s", file, got)
			}
		}
	}
}

func TestWhatIsAmbiguous(t *testing.T) {
	for _, c := range []struct{ file, column, want string }{
		{"2026-03-01,08:30,5", "", "2026-03-01T08:30:00Z 5|"},
		{"5,2026-03-01", "", "2026-03-01T00:00:00Z 5|"},
		{"1774425600123,1800000000", "", "2026-03-25T08:00:00.123Z 1.8e+09|"},
		{"t,a,b\n2026-03-01,1,2", "b", "Z 2|"},
		{"2026-03-01,1,2", "2", "Z 1|"},
		{"2026-03-01  8,5", "", "Z 8.5|"},
		{"2026-03-01;1,234", "", "Z 1.234|"},
		{"2026-03-01,1,2", "c", `line 1: there is no column "c"`},
		{"t,v\r\n\r\n03/04/2026,5", "", "line 3: the time 03/04/2026 is ambiguous"},
		{"t,v\r2026-03-01,1\r2026-02-30,5", "", `line 3: the time "2026-02-30"`},
		{"2026-03-01,61,5", "", "line 1: there are several numbers"},
		{"2026-03-01,61%,5", "", "line 1: there are several numbers"},
		{"time,value\n2026-03-01,61,5", "", "line 2: there are more numbers than headings"},
		{"time,value,count\n2026-03-01,,5", "", `line 2: the value ""`},
		{"2026-03-01,1,\n2026-03-02,,5", "", `line 2: the value ""`},
		{"2026-03-01 08,5", "", "line 1: the time"},
		{"2026-03-01 1 234", "", "line 1: the time"},
		{"2026-03-01 08:00 CET 5", "", "line 1: the time"},
		{"20260301,500000000", "", "line 1: the time 20260301 is ambiguous"},
		{"202603010800,5", "", "line 1: the times could be Unix seconds or dates"},
		{"2026-03-01\t1,234", "", "line 1: the value 1,234 is ambiguous"},
		{"2026-03-01;999\n2026-03-02;1.000", "", "line 2: the value 1.000 is ambiguous"},
		{"2026-03-01;1,5\n2026-03-02;1.000", "", "line 2: the value 1.000 is ambiguous"},
		{"2026-03-01;1.234,5", "", `line 1: the value "1.234,5"`},
	} {
		expect.Contains(t, readAll(c.file, c.column), c.want)
	}
}
