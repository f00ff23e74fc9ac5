// Neon estimates the speed of the kernels on arm64, and prints that table of docs/performance.md.
//
//	go run ./neon
//
// It runs each call of BenchmarkKernels once under qemu-aarch64, records the instructions that were
// executed, and has llvm-mca schedule them. That takes every load to hit the first-level cache, and every
// branch to be predicted. It needs LLVM 22: earlier versions lack true models of these processors.
//
// Arguments, if there are any, name the kernels to report.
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

// A processor is one of llvm-mca's models.
type processor struct {
	name        string
	vectorPipes float64
}

var processors = []processor{{"neoverse-n1", 2}, {"neoverse-v2", 4}}

func main() {
	folder := must(os.MkdirTemp("", "neon"))
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "kernel.test")
	run(nil, "env", "GOARCH=arm64", "GOOS=linux", "go", "test", "-c", "-o", path, kernel)
	p := disassemble(path)

	fmt.Println("| Kernel | N1: loops ÷ pipes | twin ÷ NEON | V2: loops ÷ pipes | twin ÷ NEON |")
	fmt.Println("|---|---|---|---|---|")
	names, calls := p.trace()
	for k, name := range names {
		if len(os.Args) > 1 && !slices.Contains(os.Args[1:], name) {
			continue
		}
		vector, twin := calls[2*k], calls[2*k+1]
		fmt.Print("| ", name)
		for _, cpu := range processors {
			worst := p.worstLoop(cpu, vector)
			vectorCycles, _ := p.schedule(cpu, vector, 2)
			twinCycles, _ := p.schedule(cpu, twin, 2)
			fmt.Printf(" | %.2f | %.1f×", worst, twinCycles/vectorCycles)
		}
		fmt.Println(" |")
	}
}

// A program is the benchmark's binary, with the instructions of the module's own code.
type program struct {
	path   string
	text   map[int]string // the instruction at each address
	symbol map[int]string // the function at each address
	ranges []string       // the addresses of each function, as qemu takes them
}

func hex(s string) int { return int(must(strconv.ParseInt(s, 16, 64))) }

// These match the output of llvm-objdump.
var (
	// functionPattern matches the module's functions, and the runtime's that copy and clear memory.
	functionPattern = regexp.MustCompile(
		`(?m)^\w+ <(github.com/lsq/lsq/.*|runtime.mem(?:move|clrNoHeapPointers).*)>:\n((?:.+\n)+)`)
	instructionPattern = regexp.MustCompile(`(?m)^ *(\w+):\s+(.*)`)
	commentPattern     = regexp.MustCompile(`//.*`)
	targetPattern      = regexp.MustCompile(`0x\w+ <.*`)
)

// disassemble reads the binary at a path. The target of each branch becomes ".", which llvm-mca can assemble.
func disassemble(path string) *program {
	p := &program{path: path, text: map[int]string{}, symbol: map[int]string{}}
	listing := run(nil, "llvm-objdump-22", "-d", "--no-show-raw-insn", path)
	for _, function := range functionPattern.FindAllStringSubmatch(listing, -1) {
		name, body := function[1], function[2]
		instructions := instructionPattern.FindAllStringSubmatch(body, -1)
		for _, instruction := range instructions {
			at := hex(instruction[1])
			text := commentPattern.ReplaceAllString(instruction[2], "")
			p.text[at] = targetPattern.ReplaceAllString(text, ".")
			p.symbol[at] = name
		}
		first, last := instructions[0][1], instructions[len(instructions)-1][1]
		p.ranges = append(p.ranges, fmt.Sprintf("0x%s..0x%s", first, last))
	}
	return p
}

// trace runs the benchmark, and returns the kernels' names and two calls for each: the assembly's, and then its twin's.
// A call is the addresses that were executed, from the start of the benchmark's repeat to its return.
func (p *program) trace() (names []string, calls [][]int) {
	logPath := p.path + ".log"
	out := run(nil, "env",
		"QEMU_SINGLESTEP=1", "QEMU_ONE_INSN_PER_TB=1", // two versions' names for logging every instruction
		"GOGC=off", "GOMAXPROCS=1", "GODEBUG=asyncpreemptoff=1", // so that nothing interrupts a call
		"qemu-aarch64", "-d", "exec,nochain", "-dfilter", strings.Join(p.ranges, ","), "-D", logPath,
		p.path, "-test.run=^$", "-test.bench=Kernels", "-test.benchtime=1x")
	for _, m := range regexp.MustCompile(`Kernels/(\w+)/vector`).FindAllStringSubmatch(out, -1) {
		names = append(names, m[1])
	}
	var call []int
	for line := range bytes.Lines(must(os.ReadFile(logPath))) {
		at := hex(string(bytes.Split(line, []byte("/"))[1]))
		inRepeat := p.symbol[at] == kernel+".repeat"
		if inRepeat || call != nil {
			call = append(call, at)
		}
		if inRepeat && p.text[at] == "ret" {
			calls = append(calls, call)
			call = nil
		}
	}
	return names, calls
}

// innerLoops returns the bodies of the assembly's loops that run several times on end.
func (p *program) innerLoops(call []int) (loops [][]int) {
	seen := map[int]bool{} // the first address of each of those loops
	start := 0             // where in the call the latest jump backwards landed
	repeats := 0           // the jumps on end that have landed on the same address again
	for i := 1; i < len(call); i++ {
		at := call[i]
		if at > call[i-1] {
			continue
		}
		if at == call[start] {
			repeats++
		} else {
			repeats = 0
		}
		if repeats == 2 && strings.Contains(p.symbol[at], "Asm") && !seen[at] {
			seen[at] = true
			loops = append(loops, slices.Clone(call[start:i]))
		}
		start = i
	}
	return loops
}

// worstLoop returns the highest ratio, over a call's inner loops, of the cycles that a loop takes to
// those for which it needs the vector pipes. Moves between registers do not count as a need.
func (p *program) worstLoop(cpu processor, call []int) (worst float64) {
	const iterations = 200
	isMove := func(at int) bool { return strings.HasPrefix(p.text[at], "mov\tv") }
	for _, loop := range p.innerLoops(call) {
		cycles, _ := p.schedule(cpu, loop, iterations)
		_, pipes := p.schedule(cpu, slices.DeleteFunc(loop, isMove), iterations)
		worst = max(worst, cycles/pipes)
	}
	return worst
}

// These match the report of llvm-mca.
var (
	cyclesPattern   = regexp.MustCompile(`Total Cycles:(.*)`)
	unitPattern     = regexp.MustCompile(`(?m)^\[[\d.]+\] +- (\w+)`)
	pressurePattern = regexp.MustCompile(`Resource pressure per iteration:\n.*\n(.*)`)
)

// schedule returns the cycles that one run of the instructions takes, and those for which
// they keep the vector pipes busy. Each is the mean over some iterations.
func (p *program) schedule(cpu processor, addresses []int, iterations int) (cycles, pipes float64) {
	var source []byte
	for _, at := range addresses {
		source = fmt.Appendln(source, p.text[at])
	}
	report := run(source, "llvm-mca-22", "-mtriple=aarch64", "-mcpu="+cpu.name,
		"-call-latency=1", "-instruction-info=0", fmt.Sprint("-iterations=", iterations))
	fields := func(pattern *regexp.Regexp) []string { return strings.Fields(pattern.FindStringSubmatch(report)[1]) }

	pressures := fields(pressurePattern)
	for k, unit := range unitPattern.FindAllStringSubmatch(report, -1) {
		busy, err := strconv.ParseFloat(pressures[k], 64) // an idle unit has "-"
		if err == nil && strings.Contains(unit[1], "UnitV") {
			pipes += busy / cpu.vectorPipes
		}
	}
	total := must(strconv.ParseFloat(fields(cyclesPattern)[0], 64))
	return total / float64(iterations), pipes
}

// run returns the output of a command, or stops the program if it fails.
func run(input []byte, name string, args ...string) string {
	var stderr bytes.Buffer
	command := exec.Command(name, args...)
	command.Stdin = bytes.NewReader(input)
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		log.Fatalf("%s: %v\n%.500s", name, err, &stderr)
	}
	return string(out)
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
