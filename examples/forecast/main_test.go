package main

import (
	"os"
	"path/filepath"
	"slices"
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
		{
			in:   "\uFEFFtime,used\r\n2026-03-01T01:00:00+01:00, 10\r\n\r\n\"2026-03-02T00:00:00Z\",20\r\n",
			want: "reaches 100 at 2026-03-10T00:00:00Z",
		},
		{"1700000001.5,20\n1700000000.5,10\n1700000002.5,30\n", 0, "reaches 100 at 2023-11-14T22:13:30Z"},
		{"1700000000,1e17\n1700000060,10\n1700000120,20\n", 2 * time.Minute, "reaches 100 at 2023-11-14T22:23:20Z"},
		{
			in:   "2026-01-01,10\n2026-01-02,20\n2027-01-03,0\n2026-01-04,40\n2026-01-03,30\n",
			span: 99 * time.Hour,
			want: "At 2026-01-04T00:00:00Z the trend is 40,",
		},
		{"2026-01-01,20\n2026-01-02,10\n", 0, "so it never reaches"},
		{"2026-01-01,90\n2026-01-02,110\n", 0, "already above 100"},
		{"2026-01-01,1\n2026-01-02 00:00:00,9\n2026-01-03,2\n", 0, "cannot tell"},
		{"2026-01-01,10\n2026-01-02,21\n2026-01-03,29\n2026-01-04,40\n", 0, "It reaches 100 at 2026-01-10T03:40:24Z (95%: "},
		{"2026-01-01,1\n2026-01-02,9\n2026-01-03,2\n", 0, "perhaps never"},
		{"2026-01-01,5\n2026-01-02,5\n", 0, "never"},
		{"2026-01-01,1\n\nnoon,2\n", 0, `line 3: the time "noon"`},
		{"2026-01-01,1\n2026-01-02,NaN\n", 0, `line 2: the value "NaN"`},
		{"2026-01-01,x\n", 0, `line 1: the value "x"`},
		{"2026-01-01,1\n2026-01-02,2,3\n", 0, "line 2: there are several numbers"},
		{"2026-01-01 00:00:00Z,10\n \n2026-01-02,20\n,\n", 0, "reaches 100 at 2026-01-10"},
		{"20260301,1\n20260302,2\n", 0, "20260301 is ambiguous"},
		{"2023,1\n2024,2\n", 0, "2023 is ambiguous"},
		{"46082,1\n46083,2\n", 0, "46082 is ambiguous"},
		{"17000000000,1\n17000000010,2\n", 0, "is ambiguous"},
		{"2026-01-01,10\n2026-01-02,11\n2026-02-01,99\n", 72 * time.Hour, "waiting for another sample"},
		{"2026-01-01,10\n2026-01-02,11\n2026-02-01,98\n2026-02-02,99\n", 72 * time.Hour, "100 at 2026-02-03"},
		{"2026030108,1\n2026030109,2\n", 0, "Unix seconds or dates"},
		{"2026-01-01,1\n2026-01-01,2\n", 0, "two or more times"},
		{"", 0, "two or more times"},
	} {
		var out strings.Builder
		if err := forecast(strings.NewReader(c.in), &out, settings{limit: 100, span: c.span}); err != nil {
			out.WriteString(err.Error())
		}
		expect.Contains(t, out.String(), c.want)
	}
}

func TestSeasonsWithAndWithoutASpan(t *testing.T) {
	load := string(expect.Must(os.ReadFile("load.csv")))
	for _, span := range []string{"0", "21d"} {
		set := settings{limit: 80, picture: filepath.Join(t.TempDir(), "load.svg")}
		expect.OK(set.setSpan(span))
		expect.OK(set.setSeasons("1d, 168h"))
		var out strings.Builder
		expect.OK(forecast(strings.NewReader(load), &out, set))
		// The generator's peaks are 56 + 0.55 a day, and pass 80 on 15 April.
		expect.Contains(t, out.String(), "It reaches 80 at 2026-04-1")
		expect.Contains(t, out.String(), "memory in the noise")
		expect.Contains(t, string(expect.Must(os.ReadFile(set.picture))), "95% range: 2026-0")
	}
}

func TestOnlyPicturesAndSeasonsKeepSamples(t *testing.T) {
	s := expect.Must(newSeries(settings{}))
	expect.OK(s.add(time.Unix(0, 0), 1))
	if s.times != nil {
		t.Error("a plain forecast kept a sample")
	}
}

func TestDurations(t *testing.T) {
	var set settings
	expect.OK(set.setSeasons("90m,0.5d,7d"))
	if want := []time.Duration{90 * time.Minute, 12 * time.Hour, 168 * time.Hour}; !slices.Equal(set.seasons, want) {
		t.Errorf("got %v, want %v", set.seasons, want)
	}
	for _, bad := range []string{"", "7", "d", "1h2d", "1d,", "999999d"} {
		if set.setSeasons(bad) == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}
