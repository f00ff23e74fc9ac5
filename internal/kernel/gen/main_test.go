package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/lsq/lsq/internal/expect"
)

func TestFilesAreCurrent(t *testing.T) {
	for name, want := range generate() {
		file, err := os.ReadFile("../" + name)
		if err != nil || strings.ReplaceAll(string(file), "\r\n", "\n") != want {
			t.Errorf("%s is stale: run go generate ./internal/kernel (%v)", name, err)
		}
	}
}

// Go's disassembler knows the instructions that its assembler does not.
func TestEncodingsMatchTheirMnemonics(t *testing.T) {
	if !expect.Long() {
		t.Skip("it builds the standard library for arm64, so only the long form runs it: set LSQ_LONG=1")
	}
	run := func(args ...string) string {
		command := exec.Command("go", args...)
		command.Env = os.Environ()
		if args[0] == "test" {
			command.Env = append(command.Env, "GOARCH=arm64", "GOOS=linux", "GOFLAGS=")
		}
		out, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("go %v: %v\n%s", args, err, out)
		}
		return string(out)
	}
	binary := filepath.Join(t.TempDir(), "kernel.test")
	run("test", "-c", "-o", binary, "..")
	listing := run("tool", "objdump", "-gnu", "-s", "Asm", binary)
	read := map[string]string{} // the disassembler's text for each encoding
	for _, m := range regexp.MustCompile(`\t([0-9a-f]{8})\t.*// (.*?)\s*\n`).FindAllStringSubmatch(listing, -1) {
		read[m[1]] = m[2]
	}
	seen := map[string]bool{}
	source := generate()["kernel_arm64.s"]
	for _, m := range regexp.MustCompile(`WORD \$0x(\w+) // ((\w+).*)`).FindAllStringSubmatch(source, -1) {
		word, text, mnemonic := m[1], m[2], m[3]
		seen[mnemonic] = true
		if read[word] != text {
			t.Errorf("%s is %q, and not %q", word, read[word], text)
		}
	}
	if len(seen) != len(encodings) {
		t.Errorf("of %d encodings, only %v are in use", len(encodings), seen)
	}
}
