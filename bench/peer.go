package main

import (
	"bufio"
	_ "embed"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"os/exec"
	"slices"
	"time"
)

//go:embed peers.py
var pythonScript string

//go:embed peers.R
var rScript string

// python is the peer that runs for as long as the program does.
var python *peer

// A peer is a program in another language that times itself. It reads a line
// "load rows columns" followed by the table, by columns, or a job and its arguments.
// It answers with a line of JSON: the seconds, and then the job's results.
//
// A nil peer is one that is not installed. Its methods do nothing, and its jobs sit out.
type peer struct {
	command *exec.Cmd
	in      io.WriteCloser
	out     *json.Decoder
}

func startPython(path string) *peer { return start(exec.Command(path, "-c", pythonScript)) }

func startR() *peer { return start(exec.Command("Rscript", "-e", rScript, "quantreg")) }

// startCondaR starts the R that the flag -conda names, with one of its libraries.
func startCondaR(library string) *peer {
	return start(exec.Command(*condaPath, "-e", rScript, library))
}

// start runs a peer, and waits until it is ready. It returns nil if the program or its libraries are not at hand.
func start(command *exec.Cmd) *peer {
	p := &peer{
		command: command,
		in:      must(command.StdinPipe()),
		out:     json.NewDecoder(must(command.StdoutPipe())),
	}
	var ready []float64
	if command.Start() != nil || p.out.Decode(&ready) != nil {
		fmt.Fprintf(os.Stderr, "leaving out %s: it is missing, or lacks a library\n", command.Args[0])
		return nil
	}
	return p
}

// stop ends the peer's input, and waits for it to exit.
func (p *peer) stop() {
	if p != nil {
		p.in.Close()
		check(p.command.Wait())
	}
}

// with returns the columns followed by some more, in a new slice.
func with(columns [][]float64, more ...[]float64) [][]float64 { return slices.Concat(columns, more) }

// load sends the peer the table for its next jobs.
func (p *peer) load(columns ...[]float64) {
	if p == nil {
		return
	}
	w := bufio.NewWriter(p.in)
	fmt.Fprintln(w, "load", len(columns[0]), len(columns))
	check(binary.Write(w, binary.LittleEndian, slices.Concat(columns...)))
	check(w.Flush())
}

// job returns a contestant that leaves its results in *results.
func (p *peer) job(name string, results *[]float64) contestant {
	if p == nil {
		return nil
	}
	return func() float64 {
		fmt.Fprintln(p.in, name)
		var answer []float64
		if err := p.out.Decode(&answer); err != nil {
			log.Fatalf("the peer failed at %s: %v", name, err)
		}
		time.Sleep(200 * time.Millisecond) // OpenBLAS's threads spin for a while
		*results = answer[1:]
		return answer[0]
	}
}

// agree stops the run if a peer that took part has solved another problem.
func agree(ours, theirs []float64, tolerance float64) {
	for j, c := range theirs {
		if math.Abs(ours[j]-c) > tolerance*math.Abs(c) {
			check(fmt.Errorf("lsq gives %v, and its peer %v", ours, theirs))
		}
	}
}
