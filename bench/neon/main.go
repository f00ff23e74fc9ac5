// Neon estimates the speed of the kernels on arm64, and prints that table of docs/performance.md.
//
//	go run ./neon
//
// It runs each call of BenchmarkKernels once under qemu-aarch64, records the instructions that were
// executed, and has llvm-mca schedule them. That takes every load to hit the first-level cache, and every
// branch to be predicted. It needs LLVM 22: earlier versions lack true models of these processors.
package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const kernel = "github.com/lsq/lsq/internal/kernel"

var processors = []string{"neoverse-n1", "neoverse-v2"}

func main() {
	folder := must(os.MkdirTemp("", "neon"))
	defer os.RemoveAll(folder)
	p := program{path: filepath.Join(folder, "kernel.test")}
	run(nil, "env", "GOARCH=arm64", "GOOS=linux", "go", "test", "-c", "-o", p.path, kernel)
	p.disassemble()
	fmt.Println("| Kernel | N1: loops ÷ pipes | twin ÷ NEON | V2: loops ÷ pipes | twin ÷ NEON |\n|---|---|---|---|---|")
	calls := p.trace()
	for k, name := range p.names {
		if len(os.Args) > 1 && !slices.Contains(os.Args[1:], name) {
			continue
		}
		vector, twin := calls[2*k], calls[2*k+1]
		fmt.Print("| ", name)
		for _, cpu := range processors {
			var worst float64
			for _, loop := range p.innerLoops(vector) {
				cycles, _ := p.schedule(cpu, loop, 200)
				_, pipes := p.schedule(cpu, slices.DeleteFunc(loop, func(at int) bool { return strings.HasPrefix(p.text[at], "mov\tv") }), 200)
				worst = max(worst, cycles/pipes)
			}
			ours, _ := p.schedule(cpu, vector, 2)
			theirs, _ := p.schedule(cpu, twin, 2)
			fmt.Printf(" | %.2f | %.1f×", worst, theirs/ours)
		}
		fmt.Println(" |")
	}
}

// A program is the benchmark, with the instructions of the module's own code by address.
type program struct {
	path         string
	text, symbol map[int]string
	ranges       []string
	names        []string
}

func hex(s string) int { return int(must(strconv.ParseInt(s, 16, 64))) }

func (p *program) disassemble() {
	p.text, p.symbol = map[int]string{}, map[int]string{}
	function := regexp.MustCompile(`(?m)^\w+ <(github.com/lsq/lsq/.*|runtime.mem(?:move|clrNoHeapPointers).*)>:\n((?:.+\n)+)`)
	instruction, target := regexp.MustCompile(`(?m)^ *(\w+):\s+(.*)`), regexp.MustCompile(`0x\w+ <.*|//.*`)
	for _, f := range function.FindAllStringSubmatch(run(nil, "llvm-objdump-22", "-d", "--no-show-raw-insn", p.path), -1) {
		all := instruction.FindAllStringSubmatch(f[2], -1)
		for _, i := range all {
			p.symbol[hex(i[1])], p.text[hex(i[1])] = f[1], target.ReplaceAllStringFunc(i[2], func(s string) string { return map[byte]string{'0': "."}[s[0]] })
		}
		p.ranges = append(p.ranges, fmt.Sprintf("0x%s..0x%s", all[0][1], all[len(all)-1][1]))
	}
}

// trace returns the addresses that each call executes, from the start of the benchmark's repeat to its return.
func (p *program) trace() (calls [][]int) {
	out := run(nil, "env", "QEMU_SINGLESTEP=1", "QEMU_ONE_INSN_PER_TB=1", "GOGC=off", "GOMAXPROCS=1", "GODEBUG=asyncpreemptoff=1", "qemu-aarch64",
		"-d", "exec,nochain", "-dfilter", strings.Join(p.ranges, ","), "-D", p.path+".log", p.path, "-test.run=^$", "-test.bench=Kernels", "-test.benchtime=1x")
	for _, m := range regexp.MustCompile(`Kernels/(\w+)/vector`).FindAllStringSubmatch(out, -1) {
		p.names = append(p.names, m[1])
	}
	var call []int
	for line := range bytes.Lines(must(os.ReadFile(p.path + ".log"))) {
		at := hex(string(bytes.Split(line, []byte("/"))[1]))
		inRepeat := p.symbol[at] == kernel+".repeat"
		if inRepeat || call != nil {
			call = append(call, at)
		}
		if inRepeat && p.text[at] == "ret" {
			calls, call = append(calls, call), nil
		}
	}
	return calls
}

// innerLoops returns the bodies of the assembly's loops that run several times on end.
func (p *program) innerLoops(call []int) (loops [][]int) {
	start, repeats := 0, 0
	for i := 1; i < len(call); i++ {
		if call[i] > call[i-1] {
			continue
		}
		if repeats++; call[i] != call[start] {
			repeats = 0
		}
		if body := call[start:i]; repeats == 2 && strings.Contains(p.symbol[call[i]], "Asm") && !slices.ContainsFunc(loops, func(l []int) bool { return l[0] == call[i] }) {
			loops = append(loops, slices.Clone(body))
		}
		start = i
	}
	return loops
}

// schedule returns the cycles that one run of the instructions takes, and those for which they keep the vector pipes busy.
func (p *program) schedule(cpu string, addresses []int, times int) (cycles, pipes float64) {
	var source []byte
	for _, at := range addresses {
		source = fmt.Appendln(source, p.text[at])
	}
	report := run(source, "llvm-mca-22", "-mtriple=aarch64", "-mcpu="+cpu, "-call-latency=1", "-instruction-info=0", fmt.Sprint("-iterations=", times))
	after := func(pattern string) []string {
		return strings.Fields(regexp.MustCompile(pattern).FindStringSubmatch(report)[1])
	}
	pressures := after(`Resource pressure per iteration:\n.*\n(.*)`)
	for k, unit := range regexp.MustCompile(`(?m)^\[[\d.]+\] +- (\w+)`).FindAllStringSubmatch(report, -1) {
		if busy, err := strconv.ParseFloat(pressures[k], 64); err == nil && strings.Contains(unit[1], "UnitV") {
			pipes += busy / map[string]float64{"neoverse-n1": 2, "neoverse-v2": 4}[cpu]
		}
	}
	return must(strconv.ParseFloat(after(`Total Cycles:(.*)`)[0], 64)) / float64(times), pipes
}

func run(input []byte, name string, args ...string) string {
	command := exec.Command(name, args...)
	var complaints bytes.Buffer
	command.Stdin, command.Stderr = bytes.NewReader(input), &complaints
	out, err := command.Output()
	if err != nil {
		log.Fatalf("%s: %v\n%.500s", name, err, &complaints)
	}
	return string(out)
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
