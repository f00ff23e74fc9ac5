package main

import (
	"strings"
	"testing"

	"github.com/lsq/lsq/internal/expect"
)

func TestOnlyThePlainFitIsMisled(t *testing.T) {
	var out strings.Builder
	expect.OK(report(&out))
	expect.Contains(t, out.String(), "on its own: an effect", "for users: no evidence")
}
