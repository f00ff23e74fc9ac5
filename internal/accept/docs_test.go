package accept

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/lsq/lsq/internal/expect"
)

// The Go code of the manual runs from a module outside this one, and prints what its comments say.
func TestTheManualRuns(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil || testing.Short() {
		t.Skip("needs the go command, and a few seconds")
	}
	const module = "github.com/lsq/lsq"
	dir := t.TempDir()
	write := func(name, text string) { expect.OK(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644)) }
	write("go.mod", fmt.Sprintf("module user\ngo 1.24\nrequire %s v0.0.0\nreplace %[1]s => %q\n", module, expect.Must(filepath.Abs("../.."))))
	run := func(program string) {
		write("main.go", program)
		command := exec.Command("go", "run", ".")
		command.Dir, command.Env = dir, append(os.Environ(), "GOWORK=off")
		want := ""
		for _, comment := range regexp.MustCompile(`fmt\.Print.* // (.*)`).FindAllStringSubmatch(program, -1) {
			want += comment[1] + "\n"
		}
		if got, err := command.CombinedOutput(); err != nil || string(got) != want || want == "" {
			t.Errorf("%v: got\n%s\nwant\n%s", err, got, want)
		}
	}
	blocks := func(path string) (code []string) {
		text := strings.ReplaceAll(string(expect.Must(os.ReadFile(path))), "\r", "")
		for _, block := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(text, -1) {
			code = append(code, block[1])
		}
		return code
	}
	for _, program := range blocks("../../README.md") {
		run(program)
	}

	program := "package main\n"
	for _, path := range strings.Fields("bytes context encoding/json errors fmt log math time . ./glm ./lasso ./mle ./nonlinear ./orthogonal ./plot ./robust") {
		program += fmt.Sprintf("import %q\n", strings.Replace(path, ".", module, 1))
	}
	program += "func main() {\n"
	for _, page := range expect.Must(filepath.Glob("../../docs/*.md")) {
		for _, code := range blocks(page) {
			program += "{\n" + code + "}\n"
		}
	}
	run(program + "}\n")
}
