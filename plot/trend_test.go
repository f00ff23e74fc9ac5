package plot

import (
	"io"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/expect"
)

var epoch = time.Date(2026, 3, 28, 9, 17, 0, 0, time.UTC)

func TestDatesAreRound(t *testing.T) {
	for span, want := range map[float64]string{
		0.5:        "09:17:00 09:17:00.1 09:17:00.2 09:17:00.3 09:17:00.4 09:17:00.5",
		3600:       "09:20 09:30 09:40 09:50 10:00 10:10",
		day:        "12:00 18:00 Mar 29 06:00",
		10 * day:   "Mar 30 Apr 1 Apr 3 Apr 5 Apr 7",
		year:       "May 2026 Jul 2026 Sep 2026 Nov 2026 Jan 2027 Mar 2027",
		100 * year: "2040 2060 2080 2100 2120",
	} {
		ticks, _ := (&axis{most: span, epoch: &epoch}).timeTicks(6)
		var labels []string
		for _, tick := range ticks {
			labels = append(labels, tick.label)
		}
		if got := strings.Join(labels, " "); got != want {
			t.Errorf("%v seconds have the ticks %s, want %s", span, got, want)
		}
	}
}

func TestDatesOverAChangeOfTheClocks(t *testing.T) {
	start := time.Date(2026, 3, 7, 23, 30, 0, 0, expect.Must(time.LoadLocation("America/New_York")))
	ticks, context := (&axis{most: 6 * 3600, epoch: &start}).timeTicks(4)
	if len(ticks) != 3 || ticks[1].label != "04:00" || context != " (from 2026-03-08, EST then EDT)" {
		t.Errorf("got the ticks %v and %q", ticks, context)
	}
}

func TestTrendShowsItsLimit(t *testing.T) {
	var times []time.Time
	for k := range 5 {
		times = append(times, epoch.AddDate(0, 0, 10*k))
	}
	y := []float64{11, 19, 30, 39, 51} // 10 + days, by least squares
	trend := expect.Must(lsq.FitTrend(times, y))
	for limit, want := range map[float64]string{110: "limit 110: 2026-07-06", 40: "limit 40: already past", -5: "limit -5: the trend stays above it"} {
		_, texts := drawn(t, func(w io.Writer) error { return Trend(w, times, y, trend, Limit(limit), PredictionBand()) })
		if !slices.Contains(texts, want) {
			t.Errorf("no %q in %q", want, texts)
		}
	}
	y = []float64{50, 52, 47, 51, 49}
	_, texts := drawn(t, func(w io.Writer) error { return Trend(w, times, y, expect.Must(lsq.FitTrend(times, y)), Limit(56)) })
	expect.Contains(t, strings.Join(texts, "|"), "stays below it, but may cross from 2026-")
	expect.Error(t, Trend(io.Discard, times, y, nil), lsq.ErrShape, "fit")
	expect.Error(t, Trend(io.Discard, times, y[1:], trend), lsq.ErrShape, "y")
	expect.Error(t, Trend(io.Discard, times, y, trend, LogX()), lsq.ErrDomain, "LogX")
}
