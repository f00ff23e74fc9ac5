package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestFilesAreCurrent(t *testing.T) {
	for name, want := range generate() {
		if file, err := os.ReadFile("../" + name); err != nil || strings.ReplaceAll(string(file), "\r\n", "\n") != want {
			t.Errorf("%s is stale: run go generate ./internal/kernel (%v)", name, err)
		}
	}
}

// Go's disassembler knows the instructions that its assembler does not.
func TestEncodingsMatchTheirMnemonics(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs the go command")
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
	binary, read := filepath.Join(t.TempDir(), "kernel.test"), map[string]string{}
	run("test", "-c", "-o", binary, "..")
	for _, m := range regexp.MustCompile(`\t([0-9a-f]{8})\t.*// (.*?)\s*\n`).FindAllStringSubmatch(run("tool", "objdump", "-gnu", "-s", "Asm", binary), -1) {
		read[m[1]] = m[2]
	}
	seen := map[string]bool{}
	for _, m := range regexp.MustCompile(`WORD \$0x(\w+) // ((\w+).*)`).FindAllStringSubmatch(generate()["kernel_arm64.s"], -1) {
		if seen[m[3]] = true; read[m[1]] != m[2] {
			t.Errorf("%s is %q, and not %q", m[1], read[m[1]], m[2])
		}
	}
	if len(seen) != len(encodings) {
		t.Errorf("of %d encodings, only %v are in use", len(encodings), seen)
	}
}
