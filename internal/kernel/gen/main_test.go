package main

import (
	"os"
	"strings"
	"testing"
)

func TestAssemblyIsCurrent(t *testing.T) {
	file, err := os.ReadFile("../kernel_amd64.s")
	if err != nil {
		t.Fatal(err)
	}
	if strings.ReplaceAll(string(file), "\r\n", "\n") != generate() {
		t.Error("kernel_amd64.s is stale: run go generate ./internal/kernel")
	}
}
