package main

import (
	"strings"
	"testing"

	"github.com/lsq/lsq/internal/expect"
)

// R's survreg gives these buckets the log-normal fit 4.08605 and 0.792088, whose 99th percentile is 375.7.
func TestThePercentileAgreesWithR(t *testing.T) {
	var out strings.Builder
	expect.OK(report(&out, edges, requests))
	expect.Contains(t, out.String(), "log-normal distribution", "percentile is 376 ms")
}

func TestARejectedFamilyGivesNoPercentile(t *testing.T) {
	var out strings.Builder
	twoPeaks := []int{900, 1500, 200, 50, 100, 900, 700, 20} // a cache's hits, and its misses
	expect.OK(report(&out, edges, twoPeaks))
	expect.Contains(t, out.String(), "goodness of fit: distance", "None of these")
	if strings.Contains(out.String(), "percentile") {
		t.Error(out.String())
	}
}
